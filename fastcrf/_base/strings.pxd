"""The fields and inline methods of strings.pyx's classes, for other Cython modules."""

cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DATA, PyUnicode_GET_LENGTH
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy

from .buffer cimport Buffer, push

cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object text)


@cython.final
cdef class Strings:
    cdef Buffer text  # the bytes of all the strings, end to end
    cdef Buffer offsets  # int64, (count + 1,): where each string starts in `text`
    cdef int64_t count

    cdef inline int write(self, const char* piece, int64_t length) except -1 nogil:
        """Add to the string under construction."""
        cdef char* out = <char*>self.text.extend(length)
        # Most pieces are short, and two overlapping moves beat a call to memcpy.
        if length > 16:
            memcpy(out, piece, length)
        elif length >= 8:
            memcpy(out, piece, 8)
            memcpy(out + length - 8, piece + length - 8, 8)
        elif length >= 4:
            memcpy(out, piece, 4)
            memcpy(out + length - 4, piece + length - 4, 4)
        elif length > 0:
            out[0] = piece[0]
            out[length // 2] = piece[length // 2]
            out[length - 1] = piece[length - 1]
        return 0

    cdef inline int write_str(self, piece) except -1:
        """Add a piece that is known to be a str."""
        cdef Py_ssize_t length
        if PyUnicode_IS_COMPACT_ASCII(piece):
            return self.write(<char*>PyUnicode_DATA(piece), PyUnicode_GET_LENGTH(piece))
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
        return self.write(other.start(index), other.length(index))

    cdef int extend(self, Strings other) except -1
    cpdef list to_list(self)


cdef struct Bucket:
    uint32_t hash
    int32_t id  # -1 when free


@cython.final
cdef class StringTable:
    cdef readonly Strings strings
    cdef Bucket* buckets  # (mask + 1,), a power of two; probed linearly
    cdef uint32_t mask

    cdef int resolve(self, Strings keys, int32_t* ids, bint grow) except -1 nogil
    cdef inline void _prefetch_strings(
        self, const uint32_t* hashes, int64_t n, int32_t* scratch
    ) noexcept nogil
    cdef inline int32_t _find(
        self, const char* key, int64_t length, uint32_t hashed, bint grow
    ) except -2 nogil
    cdef int _make_room(self, int64_t n_strings) except -1 nogil
