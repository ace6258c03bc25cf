"""UTF-8 strings packed end to end, and a hash table that numbers them."""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcmp, memcpy, memset

import numpy as np

from .buffer cimport Buffer, push
from .prefetch cimport prefetch

cdef enum:
    RUN = 64  # This many keys are hashed ahead of their look-ups, so that cache misses overlap.
    CACHED_STRINGS = 1 << 14  # Up to this many strings stay in the cache without prefetching.

# KEEP is 16 bytes of ones, then 16 of zeros. A window on it masks off what follows a string's end.
cdef char[32] KEEP
memset(KEEP, 0xff, 16)


@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class Strings:
    """An append-only list of byte strings."""

    def __cinit__(self):
        self.text = Buffer.__new__(Buffer)
        self.offsets = Buffer.__new__(Buffer)
        self.text.extend(0)
        push(self.offsets, <int64_t>0)

    def __len__(self):
        return self.count

    cdef int extend(self, Strings other) except -1:
        cdef int64_t* ends = <int64_t*>self.offsets.extend(sizeof(int64_t) * other.count)
        cdef int64_t i
        for i in range(other.count):
            ends[i] = self.text.size + (<int64_t*>other.offsets.data)[i + 1]
        self.count += other.count
        return self.write(other.text.data, other.text.size)

    cpdef list to_list(self):
        """Return the strings as str. Bytes that are not UTF-8 survive as surrogate escapes."""
        return [
            PyUnicode_DecodeUTF8(self.start(i), self.length(i), "surrogateescape")
            for i in range(self.count)
        ]

    def to_arrays(self):
        """Return the bytes of all the strings, and the length of each."""
        return self.text.to_array(np.uint8), np.diff(self.offsets.to_array(np.int64))

    @staticmethod
    def from_arrays(const uint8_t[::1] text, const int64_t[::1] lengths):
        cdef Strings strings = Strings()
        cdef int64_t i
        for i in range(lengths.shape[0]):
            if not 0 <= lengths[i] <= text.shape[0] - strings.text.size:
                raise ValueError("a string runs past the end of the text")
            if lengths[i]:
                strings.write(<const char*>&text[strings.text.size], lengths[i])
            strings.finish()
        return strings

    def __reduce__(self):
        return _unpickle_strings, self.to_arrays()

    @staticmethod
    def of(texts):
        cdef Strings strings = Strings.__new__(Strings)
        for text in texts:
            if not isinstance(text, str):
                raise TypeError(f"expected a str, not {type(text).__name__}")
            strings.write_str(text)
            strings.finish()
        return strings

    def start_with(self, str prefix not None):
        """Return an array of bool that marks the strings that start with `prefix`."""
        cdef bytes wanted = prefix.encode()
        cdef int64_t size = len(wanted), i
        cdef uint8_t[::1] found = np.empty(self.count, np.uint8)
        for i in range(self.count):
            found[i] = self.length(i) >= size and memcmp(self.start(i), <char*>wanted, size) == 0
        return np.asarray(found).view(np.bool_)

    def take(self, const int64_t[::1] indices):
        cdef Strings taken = Strings()
        cdef int64_t i
        for i in range(indices.shape[0]):
            if not 0 <= indices[i] < self.count:
                raise IndexError("no such string")
            taken.write_from(self, indices[i])
            taken.finish()
        return taken


def _unpickle_strings(text, lengths):
    return Strings.from_arrays(text, np.require(lengths, requirements="A"))


cdef inline uint64_t _word(const char* p) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, p, 8)
    return word


cdef inline uint64_t _mix(uint64_t state, uint64_t first, uint64_t second) noexcept nogil:
    state = (state ^ first) * 0x9E3779B97F4A7C15ULL
    state = (state ^ (state >> 32) ^ second) * 0xD6E8FEB86659FD93ULL
    return state ^ (state >> 32)


cdef inline uint32_t _hash(const char* p, int64_t length) noexcept nogil:
    cdef uint64_t state = <uint64_t>length * 0xA0761D6478BD642FULL
    while length > 16:
        state = _mix(state, _word(p), _word(p + 8))
        p += 16
        length -= 16
    cdef const char* keep = KEEP + 16 - length
    return <uint32_t>_mix(state, _word(p) & _word(keep), _word(p + 8) & _word(keep + 8))


cdef inline bint _equal(const char* a, const char* b, int64_t length) noexcept nogil:
    cdef uint64_t difference = 0
    while length > 16:
        difference |= (_word(a) ^ _word(b)) | (_word(a + 8) ^ _word(b + 8))
        a += 16
        b += 16
        length -= 16
    cdef const char* keep = KEEP + 16 - length
    difference |= (_word(a) ^ _word(b)) & _word(keep)
    difference |= (_word(a + 8) ^ _word(b + 8)) & _word(keep + 8)
    return difference == 0


@cython.final
cdef class StringTable:
    """A hash table that numbers distinct strings in the order that they come.

    Threads may share a table as long as it is not growing.
    """

    def __cinit__(self, Strings strings=None):
        cdef Buffer ids
        self.strings = Strings.__new__(Strings)
        self._make_room(0 if strings is None else strings.count)
        if strings is not None:
            ids = Buffer()
            self.resolve(strings, <int32_t*>ids.extend(sizeof(int32_t) * strings.count), True)

    def __dealloc__(self):
        free(self.buckets)

    def __len__(self):
        return self.strings.count

    def __reduce__(self):
        return StringTable, (self.strings,)

    def number(self, Strings keys not None, bint grow):
        """Return the keys' numbers as an array; see `resolve`."""
        result = np.empty(keys.count, np.int32)
        cdef int32_t[::1] ids = result
        if keys.count:
            self.resolve(keys, &ids[0], grow)
        return result

    cdef int resolve(self, Strings keys, int32_t* ids, bint grow) except -1 nogil:
        """Write each key's number to `ids`. A new key is added if `grow`, and otherwise gets -1."""
        cdef uint32_t hashes[RUN]
        cdef int64_t first = 0, n, i
        while first < keys.count:
            n = min(<int64_t>RUN, keys.count - first)
            if grow:
                self._make_room(self.strings.count + n)
            for i in range(n):
                hashes[i] = _hash(keys.start(first + i), keys.length(first + i))
                prefetch(self.buckets + (hashes[i] & self.mask))
            if self.strings.count > CACHED_STRINGS:
                self._prefetch_strings(hashes, n, ids + first)
            for i in range(n):
                ids[first + i] = self._find(
                    keys.start(first + i), keys.length(first + i), hashes[i], grow
                )
            first += n
        return 0

    cdef inline void _prefetch_strings(
        self, const uint32_t* hashes, int64_t n, int32_t* scratch
    ) noexcept nogil:
        """Fetch the offset, then the text, of each key's likely match, one stage at a time."""
        cdef Bucket home, neighbour
        cdef int64_t i
        for i in range(n):
            home = self.buckets[hashes[i] & self.mask]
            neighbour = self.buckets[(hashes[i] + 1) & self.mask]
            scratch[i] = max(
                home.id & -<int32_t>(home.hash == hashes[i]),
                neighbour.id & -<int32_t>(neighbour.hash == hashes[i]),
                0,
            )
            prefetch(<int64_t*>self.strings.offsets.data + scratch[i])
        for i in range(n):
            prefetch(self.strings.start(scratch[i]))
            prefetch(self.strings.start(scratch[i]) + 15)

    cdef inline int32_t _find(
        self, const char* key, int64_t length, uint32_t hashed, bint grow
    ) except -2 nogil:
        cdef uint32_t at = hashed & self.mask
        cdef Bucket bucket = self.buckets[at]
        while bucket.id >= 0:
            if (
                bucket.hash == hashed
                and self.strings.length(bucket.id) == length
                and _equal(self.strings.start(bucket.id), key, length)
            ):
                return bucket.id
            at = (at + 1) & self.mask
            bucket = self.buckets[at]
        if grow:
            bucket = Bucket(hashed, <int32_t>self.strings.count)
            self.strings.write(key, length)
            self.strings.finish()
            self.buckets[at] = bucket
        return bucket.id

    cdef int _make_room(self, int64_t n_strings) except -1 nogil:
        """Keep the table at most half full."""
        cdef int64_t old_size = <int64_t>self.mask + 1 if self.buckets != NULL else 0, size = 256, i
        cdef uint32_t at
        if 2 * n_strings < old_size:
            return 0
        if n_strings >= INT32_MAX:
            raise OverflowError("more than 2,147,483,647 distinct strings")
        while size <= 2 * n_strings:
            size *= 2
        cdef Bucket* buckets = <Bucket*>malloc(sizeof(Bucket) * size)
        if buckets == NULL:
            raise MemoryError()
        memset(buckets, 0xff, sizeof(Bucket) * size)
        self.mask = <uint32_t>(size - 1)
        for i in range(old_size):
            if self.buckets[i].id >= 0:
                at = self.buckets[i].hash & self.mask
                while buckets[at].id >= 0:
                    at = (at + 1) & self.mask
                buckets[at] = self.buckets[i]
        free(self.buckets)
        self.buckets = buckets
        return 0
