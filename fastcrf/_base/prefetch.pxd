"""Ask the processor for memory that will soon be read. For MSVC, setup.py defines it away."""

cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* address)
