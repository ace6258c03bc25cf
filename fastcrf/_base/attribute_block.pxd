"""The fields and inline methods of `AttributeBlock`, for the Cython modules that fill one."""

cimport cython
from libc.stdint cimport int64_t

from .buffer cimport Buffer, push
from .strings cimport Strings, StringTable


cdef inline bint is_usable(double value) noexcept nogil:
    """Return whether a value is small enough that squares and scores stay finite in float32.

    NaN is not usable.
    """
    return -1e15 <= value <= 1e15


@cython.final
cdef class AttributeBlock:
    cdef Strings names  # the entries' names that `number` has not yet turned into ids
    cdef Buffer ids  # int32, one for each entry that has been numbered
    cdef Buffer values  # float32, (n_entries,)
    cdef Buffer token_starts  # int64, (n_tokens + 1,): each token's first entry
    cdef Buffer starts  # int64, (sequences + 1,): each sequence's first token
    cdef int64_t n_entries
    cdef readonly int64_t n_tokens
    cdef bint has_values  # This is set once any value is not 1.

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
