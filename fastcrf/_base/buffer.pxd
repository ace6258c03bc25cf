"""The fields and inline methods of `Buffer`, so that other Cython modules can append quickly."""

cimport cython
from libc.stdint cimport int32_t, int64_t

ctypedef fused number:
    int32_t
    int64_t
    float
    double


@cython.final
cdef class Buffer:
    cdef char* data
    cdef int64_t size  # in bytes
    cdef int64_t capacity  # in bytes

    cdef int grow(self, int64_t n_bytes) except -1 nogil
    cdef object to_array(self, dtype)

    cdef inline void* extend(self, int64_t n_bytes) except NULL nogil:
        """Append uninitialised bytes and return them. Earlier pointers may go stale."""
        if self.size + n_bytes >= self.capacity:
            self.grow(n_bytes)
        self.size += n_bytes
        return self.data + self.size - n_bytes


cdef inline int push(Buffer buffer, number value) except -1 nogil:
    (<number*>buffer.extend(sizeof(number)))[0] = value
    return 0
