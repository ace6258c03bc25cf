"""Sequences of named, valued attributes, with no Python object for each."""

cimport cython
from libc.stdint cimport int32_t, int64_t

import numpy as np

from .._buffer cimport Buffer, push
from .._strings cimport Strings, StringTable


@cython.final
cdef class AttributeBlock:
    def __cinit__(self):
        self.names = Strings.__new__(Strings)
        self.ids = Buffer.__new__(Buffer)
        self.values = Buffer.__new__(Buffer)
        self.token_starts = Buffer.__new__(Buffer)
        self.starts = Buffer.__new__(Buffer)
        push(self.token_starts, <int64_t>0)
        push(self.starts, <int64_t>0)

    cdef int reserve_like(self, AttributeBlock other) except -1:
        """Growing by doubling would copy it all, and touch twice the pages."""
        self.names.text.grow(other.names.text.size * 9 // 8)
        self.names.offsets.grow(other.names.offsets.size * 9 // 8)
        return self.values.grow(other.values.size * 9 // 8)

    cdef int number(self, StringTable table, bint grow) except -1 nogil:
        cdef int32_t* ids = <int32_t*>self.ids.extend(sizeof(int32_t) * self.names.count)
        table.resolve(self.names, ids, grow)
        self.names.clear()
        return 0

    def to_arrays(self, StringTable table not None, bint grow):
        """The fields of a `Batch`, with ids from `table`. This uses up the names."""
        with nogil:
            self.number(table, grow)
        return (
            self.starts.to_array(np.int64),
            self.token_starts.to_array(np.int64),
            self.ids.to_array(np.int32),
            self.values.to_array(np.float32) if self.has_values else None,
        )
