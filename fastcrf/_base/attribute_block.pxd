cimport cython
from libc.stdint cimport int64_t

from .buffer cimport Buffer, push
from .strings cimport Strings, StringTable


cdef inline bint is_usable(double value) noexcept nogil:
    """Within the limit that keeps squares and scores finite in float32. NaN is not."""
    return -1e15 <= value <= 1e15


@cython.final
cdef class AttributeBlock:
    cdef Strings names  # those that `number` has not yet turned into ids
    cdef Buffer ids
    cdef Buffer values
    cdef Buffer token_starts
    cdef Buffer starts
    cdef int64_t n_entries
    cdef readonly int64_t n_tokens
    cdef bint has_values

    cdef inline int end_attribute(self, float value) except -1:
        """End the entry whose name has been written to `names`."""
        self.n_entries += 1
        self.has_values |= value != 1
        self.names.finish()
        return push(self.values, value)

    cdef inline int end_token(self) except -1:
        self.n_tokens += 1
        return push(self.token_starts, self.n_entries)

    cdef inline int end_sequence(self) except -1:
        return push(self.starts, self.n_tokens)

    cdef int reserve_like(self, AttributeBlock other) except -1
    cdef int number(self, StringTable table, bint grow) except -1 nogil
