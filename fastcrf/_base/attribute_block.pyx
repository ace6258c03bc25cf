"""Sequences of named, valued attributes, with no Python object for each."""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

import numpy as np

from .buffer cimport Buffer, push
from .strings cimport Strings, StringTable


cdef int _append(Buffer buffer, Buffer other) except -1:
    if other.size:
        memcpy(buffer.extend(other.size), other.data, other.size)
    return 0


cdef int _append_offsets(Buffer buffer, Buffer other, int64_t shift) except -1:
    cdef int64_t i
    for i in range(1, other.size // <int64_t>sizeof(int64_t)):
        push(buffer, shift + (<int64_t*>other.data)[i])
    return 0


@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class AttributeBlock:
    """Sequences of attributes in native buffers, on their way to becoming a `Batch`.

    The code that fills a block writes each attribute's name to `names`, and calls `end_attribute`,
    `end_token` and `end_sequence` as it goes. `number` then replaces the names with ids.
    """

    def __cinit__(self):
        self.names = Strings.__new__(Strings)
        self.ids = Buffer.__new__(Buffer)
        self.values = Buffer.__new__(Buffer)
        self.token_starts = Buffer.__new__(Buffer)
        self.starts = Buffer.__new__(Buffer)
        push(self.token_starts, <int64_t>0)
        push(self.starts, <int64_t>0)

    cdef int reserve_like(self, AttributeBlock other) except -1:
        """Reserve a little more room than another block has used.

        Growing by doubling instead would copy everything, and touch twice as many pages.
        """
        self.names.text.grow(other.names.text.size * 9 // 8)
        self.names.offsets.grow(other.names.offsets.size * 9 // 8)
        return self.values.grow(other.values.size * 9 // 8)

    cdef int number(self, StringTable table, bint grow) except -1 nogil:
        cdef int32_t* ids = <int32_t*>self.ids.extend(sizeof(int32_t) * self.names.count)
        table.resolve(self.names, ids, grow)
        self.names.clear()
        return 0

    def numbered(self, StringTable table not None, bint grow):
        """Replace the names with ids from `table`, and return this block.

        A name that the table lacks is added to it if `grow`, and otherwise gets -1.
        """
        with nogil:
            self.number(table, grow)
        return self

    def extend(self, AttributeBlock other not None):
        """Append the sequences of another block. Both must be numbered."""
        _append(self.ids, other.ids)
        _append(self.values, other.values)
        _append_offsets(self.token_starts, other.token_starts, self.n_entries)
        _append_offsets(self.starts, other.starts, self.n_tokens)
        self.n_entries += other.n_entries
        self.n_tokens += other.n_tokens
        self.has_values |= other.has_values

    def to_arrays(self):
        """Return the first four fields of a `Batch`. The block must be numbered."""
        return (
            self.starts.to_array(np.int64),
            self.token_starts.to_array(np.int64),
            self.ids.to_array(np.int32),
            self.values.to_array(np.float32) if self.has_values else None,
        )
