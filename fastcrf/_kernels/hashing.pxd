"""An integer mixer, for hashes and for random numbers that are the same on every platform."""

from libc.stdint cimport uint64_t


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    """Mix the bits of x, one to one, so that nearby numbers give unrelated results."""
    x = (x ^ (x >> 32)) * 0xD6E8FEB86659FD93ULL
    x = (x ^ (x >> 32)) * 0xD6E8FEB86659FD93ULL
    return x ^ (x >> 32)
