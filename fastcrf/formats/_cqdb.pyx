"""CQDB, the chunk in which a CRFsuite model keeps its strings. See docs/model-file.md."""

from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

import numpy as np

from .._base.strings cimport Strings

cdef enum:
    TABLES = 256  # the number of hash tables
    DIRECTORY = 24  # the offset of the list of each hash table's (offset, size)
    RECORDS = DIRECTORY + 8 * TABLES  # the offset of the first string's record
    TAG = 0x42445143  # "CQDB"
    BYTE_ORDER = 0x62445371

# These are the rotations, in bits, of lookup3's mix and final steps.
cdef int[6] MIX_TURNS = [4, 6, 8, 16, 19, 4]
cdef int[7] FINAL_TURNS = [14, 11, 25, 16, 4, 14, 24]


cdef inline uint32_t _turn(uint32_t x, int bits) noexcept:
    return x << bits | x >> (32 - bits)


cdef inline uint32_t _word(const uint8_t* p) noexcept:
    return p[0] | p[1] << 8 | p[2] << 16 | <uint32_t>p[3] << 24


cdef inline void _put(uint8_t* p, int64_t first, int64_t second) noexcept:
    """Write two little-endian 32-bit words."""
    cdef int k
    for k in range(4):
        p[k], p[4 + k] = <uint8_t>(first >> 8 * k), <uint8_t>(second >> 8 * k)


cdef uint32_t _lookup3(const uint8_t* key, int64_t length) noexcept:
    """Compute Bob Jenkins' hashlittle with the seed 0. `length` must be at least 1."""
    cdef uint32_t v[3]
    cdef uint8_t[12] last = [0] * 12
    cdef int i
    v[0] = v[1] = v[2] = <uint32_t>(0xDEADBEEFU + length)
    while length > 12:
        for i in range(3):
            v[i] += _word(key + 4 * i)
        for i in range(6):
            v[i % 3] = (v[i % 3] - v[(i + 2) % 3]) ^ _turn(v[(i + 2) % 3], MIX_TURNS[i])
            v[(i + 2) % 3] += v[(i + 1) % 3]
        key, length = key + 12, length - 12
    memcpy(last, key, length)
    for i in range(3):
        v[i] += _word(last + 4 * i)
    for i in range(7):
        v[(i + 2) % 3] = (v[(i + 2) % 3] ^ v[(i + 1) % 3]) - _turn(v[(i + 1) % 3], FINAL_TURNS[i])
    return v[2]


cdef int _require(bint condition) except -1:
    if not condition:
        raise ValueError("a table of names is damaged")
    return 0


def read_strings(const uint8_t[::1] data not None):
    """Read the strings of the chunk that `data` starts with. Their hashes serve as checksums."""
    _require(data.shape[0] >= RECORDS)
    cdef const uint8_t* chunk = &data[0]
    cdef int64_t size = _word(chunk + 4), count = _word(chunk + 16), by_id = _word(chunk + 20)
    _require(_word(chunk) == TAG and _word(chunk + 12) == BYTE_ORDER)
    _require(RECORDS <= size <= data.shape[0] and by_id + 4 * count <= size)
    cdef Strings strings = Strings()
    cdef uint32_t[::1] hashes = np.empty(count, np.uint32)
    cdef int64_t n_slots = 0, n_found = 0, i, record, length, table, slots, slot
    for i in range(count):
        record = _word(chunk + by_id + 4 * i)
        _require(record + 8 <= size and _word(chunk + record) == i)
        length = _word(chunk + record + 4)
        _require(0 < length <= size - max(record + 8, strings.text.size))
        hashes[i] = _lookup3(chunk + record + 8, length)
        strings.write(<const char*>chunk + record + 8, length - 1)
        strings.finish()
    for table in range(TABLES):
        slots = _word(chunk + DIRECTORY + 8 * table)
        length = _word(chunk + DIRECTORY + 8 * table + 4)
        n_slots += length
        _require(slots + 8 * length <= size and n_slots <= 2 * count)
        for slot in range(length):
            record = _word(chunk + slots + 8 * slot + 4)
            if record:
                _require(record + 8 <= size and _word(chunk + record) < count)
                _require(hashes[_word(chunk + record)] == _word(chunk + slots + 8 * slot))
                n_found += 1
    _require(n_found == count)
    return strings


def write_strings(Strings strings not None):
    """Build the chunk for these strings, as an array of bytes."""
    cdef int64_t count = strings.count, at = RECORDS, i, length, table, slot
    cdef int64_t by_id = RECORDS + strings.text.size + (8 + 1 + 16) * count
    result = np.zeros(by_id + 4 * count, np.uint8)
    cdef uint8_t[::1] view = result
    cdef uint8_t* chunk = &view[0]
    cdef uint32_t[::1] hashes = np.empty(count, np.uint32), records = np.empty(count, np.uint32)
    cdef int64_t[::1] n_slots = np.zeros(TABLES, np.int64), starts = np.zeros(TABLES, np.int64)
    _put(chunk, TAG, len(result))
    _put(chunk + 8, 0, BYTE_ORDER)
    _put(chunk + 16, count, by_id if count else 0)
    for i in range(count):
        records[i], length = <uint32_t>at, strings.length(i) + 1
        _put(chunk + at, i, length)
        memcpy(chunk + at + 8, strings.start(i), length - 1)
        hashes[i] = _lookup3(chunk + at + 8, length)
        n_slots[hashes[i] % TABLES] += 2
        at += 8 + length
    for table in range(TABLES):
        starts[table] = at
        _put(chunk + DIRECTORY + 8 * table, at if n_slots[table] else 0, n_slots[table])
        at += 8 * n_slots[table]
    for i in range(count):
        table = hashes[i] % TABLES
        slot = (hashes[i] >> 8) % n_slots[table]
        while _word(chunk + starts[table] + 8 * slot + 4):
            slot = (slot + 1) % n_slots[table]
        _put(chunk + starts[table] + 8 * slot, hashes[i], records[i])
    result[by_id:] = np.asarray(records, "<u4").view(np.uint8)
    return result
