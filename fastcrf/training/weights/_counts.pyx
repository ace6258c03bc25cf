"""Passes over the shards that find out which weights the data calls for."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

import numpy as np

from ..._base.prefetch cimport prefetch
from ..._kernels.hashing cimport scramble

cdef enum:
    AHEAD = 24  # entries between a prefetch and its use


@cython.final
cdef class _Shard:
    """Typed views of a shard's arrays, for use without the GIL."""

    cdef const int64_t[::1] token_starts
    cdef const int32_t[::1] attributes
    cdef const float[::1] values
    cdef const int32_t[::1] labels
    cdef const int64_t[::1] set_starts
    cdef const int32_t[::1] members

    def __cinit__(self, shard):
        self.token_starts = shard.batch.token_starts
        self.attributes = shard.batch.attributes
        self.values = shard.batch.values
        self.labels, self.set_starts, self.members = shard.labelling

    cdef inline int64_t named_labels(self, int64_t token, const int32_t** labels) noexcept nogil:
        """Point at the labels that a token allows by name, and return how many there are."""
        cdef int32_t label = self.labels[token]
        if label >= 0:
            labels[0] = &self.labels[token]
            return 1
        cdef int64_t first = self.set_starts[~label], count = self.set_starts[~label + 1] - first
        labels[0] = &self.members[first] if count else NULL
        return count


def tally(shards, int64_t n_attributes, int n_labels):
    """Return each attribute's count, signature, sum of squared values and set of labels.

    The signature is a sum of hashes of (token, value), so twins have the same one. The set has a
    bit for each label that the attribute occurs with.
    """
    table = np.zeros((n_attributes, 2 + (n_labels + 63) // 64), np.uint64)
    cdef uint64_t[:, ::1] rows = table
    cdef double[::1] excess = np.zeros(n_attributes)  # the sum of value^2 - 1
    cdef uint64_t* row
    cdef float value
    cdef uint64_t serial = 0, token_hash, signature
    cdef uint32_t value_bits
    cdef int64_t token, entry, last, n_named, k
    cdef const int32_t* named
    cdef _Shard shard
    for shard in map(_Shard, shards):
        last = shard.attributes.shape[0] - 1
        with nogil:
            for token in range(shard.labels.shape[0]):
                serial += 1
                signature = token_hash = scramble(serial)
                n_named = shard.named_labels(token, &named)
                for entry in range(shard.token_starts[token], shard.token_starts[token + 1]):
                    prefetch(&rows[shard.attributes[min(entry + AHEAD, last)], 0])
                    if shard.values is not None:
                        value, signature = shard.values[entry], token_hash
                        if value != 1:
                            memcpy(&value_bits, &value, sizeof(float))
                            signature = scramble(token_hash + value_bits + 1)
                            excess[shard.attributes[entry]] += <double>value * value - 1
                    row = &rows[shard.attributes[entry], 0]
                    row[0] += 1
                    row[1] += signature
                    for k in range(n_named):
                        row[2 + (named[k] >> 6)] |= <uint64_t>1 << (named[k] & 63)
    counts = table[:, 0].astype(np.int64)
    return counts, table[:, 1].copy(), counts + np.asarray(excess), table[:, 2:].copy()


def unpack_labels(const uint64_t[:, ::1] bits):
    """Turn rows of bits into the number of labels in each row, and those labels end to end."""
    cdef int64_t[::1] sizes = np.zeros(bits.shape[0], np.int64)
    cdef int64_t a, word, n = 0
    cdef uint64_t rest
    cdef int bit
    for a in range(bits.shape[0]):
        for word in range(bits.shape[1]):
            rest = bits[a, word]
            while rest:
                sizes[a] += 1
                rest &= rest - 1
    cdef int32_t[::1] labels = np.empty(np.sum(sizes), np.int32)
    for a in range(bits.shape[0]):
        for word in range(bits.shape[1]):
            rest, bit = bits[a, word], 0
            while rest:
                if rest & 1:
                    labels[n] = <int32_t>(64 * word + bit)
                    n += 1
                rest >>= 1
                bit += 1
    return np.asarray(sizes), np.asarray(labels)


def count_cooccurrences(shards, const int64_t[::1] starts, const int32_t[::1] labels):
    """Count how often each attribute a occurs with each of `labels[starts[a]:starts[a + 1]]`.

    Those must be sorted, and must include every label that the attribute occurs with.
    """
    cdef int64_t[::1] counts = np.zeros(labels.shape[0], np.int64)
    cdef int64_t token, entry, pair, n_named, k
    cdef const int32_t* named
    cdef _Shard shard
    for shard in map(_Shard, shards):
        with nogil:
            for token in range(shard.labels.shape[0]):
                n_named = shard.named_labels(token, &named)
                for entry in range(shard.token_starts[token], shard.token_starts[token + 1]):
                    pair = starts[shard.attributes[entry]]
                    # Both lists of labels are sorted, so one scan finds them all.
                    for k in range(n_named):
                        while labels[pair] != named[k]:
                            pair += 1
                        counts[pair] += 1
    return np.asarray(counts)
