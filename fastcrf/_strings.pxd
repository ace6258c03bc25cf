cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy

from ._buffer cimport Buffer, push


@cython.final
cdef class Strings:
    cdef Buffer text
    cdef Buffer offsets  # int64; one more than there are strings
    cdef int64_t count

    cdef inline int write(self, const char* piece, int64_t length) except -1 nogil:
        """Add to the string under construction."""
        memcpy(self.text.extend(length), piece, length)
        return 0

    cdef inline int write_str(self, piece) except -1:
        cdef Py_ssize_t length
        cdef const char* utf8 = PyUnicode_AsUTF8AndSize(piece, &length)
        return self.write(utf8, length)

    cdef inline int finish(self) except -1 nogil:
        """End the string under construction."""
        self.count += 1
        return push(self.offsets, self.text.size)

    cdef inline void clear(self) noexcept nogil:
        self.count = self.text.size = 0
        self.offsets.size = sizeof(int64_t)

    cdef inline const char* start(self, int64_t index) noexcept nogil:
        return self.text.data + (<int64_t*>self.offsets.data)[index]

    cdef inline int64_t length(self, int64_t index) noexcept nogil:
        return self.start(index + 1) - self.start(index)

    cdef inline int write_from(self, Strings other, int64_t index) except -1 nogil:
        cdef int64_t length = other.length(index)
        if length > 16:
            return self.write(other.start(index), length)
        # A copy of fixed size is one instruction, and both buffers have slack for it.
        memcpy(self.text.extend(length), other.start(index), 16)
        return 0

    cdef int extend(self, Strings other) except -1
    cpdef list to_list(self)


cdef struct Bucket:
    uint32_t hash
    int32_t id  # -1 when free


@cython.final
cdef class StringTable:
    cdef readonly Strings strings
    cdef Bucket* buckets
    cdef uint32_t mask

    cdef int resolve(self, Strings keys, int32_t* ids, bint grow) except -1 nogil
    cdef int _make_room(self, int64_t n_strings) except -1 nogil
