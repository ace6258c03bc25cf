"""Growable native memory, for arrays whose size is not known until they are full."""

cimport cython
from libc.stdint cimport int64_t
from libc.stdlib cimport free, realloc

import numpy as np

cdef enum:
    SLACK = 16  # These spare bytes past the end let strings be read and moved 16 bytes at a time.
    FIRST_BYTES = 768  # This holds a short sequence, and is small enough for malloc's fast path.


@cython.final
@cython.freelist(16)
cdef class Buffer:
    """An array of bytes that can grow without the GIL. Growing may move its data."""

    def __dealloc__(self):
        free(self.data)

    cdef int grow(self, int64_t n_bytes) except -1 nogil:
        """Make room for at least `n_bytes` more, without changing `size`."""
        cdef int64_t capacity = max(2 * self.capacity, self.size + n_bytes + 1, FIRST_BYTES)
        cdef char* data = <char*>realloc(self.data, capacity + SLACK)
        if data == NULL:
            raise MemoryError()
        self.data = data
        self.capacity = capacity
        return 0

    cdef object to_array(self, dtype):
        """Return a read-only copy of the content, as a NumPy array."""
        return np.frombuffer(self.data[:self.size] if self.size else b"", dtype)
