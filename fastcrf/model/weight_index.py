"""The keys that identify weights, and the index of which weights a model has.

A weight belongs to an attribute, a previous label and a label. A transition has no attribute and
a state weight no previous label; NONE stands for either. The two labels are its *outcome*. Its
*key* packs all three into one number, which sorts in the order of a weight vector.

A `WeightIndex` also chooses the layout of a model's table: which attributes get a dense row, and in
what order they lie. `Structure` holds the rest of what a layout needs.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Bools, Doubles, Floats, Int32s, Int64s, Integers, offsets, runs
from .._core import LABEL_BITS, LANES, Layout

Keys: TypeAlias = Int64s

NONE = -1
FIRST_PAIR = 1 << LABEL_BITS  # Outcomes below this are single labels, and the rest are pairs.
OUTCOMES = 1 << 2 * LABEL_BITS  # the number of possible keys for each attribute
UNMERGED_KEYS = 1 << 20  # `sum_by_key` collects at least this many keys before it merges them.


def pack(attributes: Integers | int, previous: Integers | int, labels: Integers | int) -> Keys:
    """Combine attribute ids, previous labels and labels into keys. The arguments broadcast."""
    rows = (np.asarray(attributes, np.int64) + 1) * FIRST_PAIR + previous + 1
    return np.asarray(rows * FIRST_PAIR + labels, np.int64)


def unpack(keys: Keys) -> tuple[Keys, Keys, Keys]:
    """Split keys into their attribute ids, previous labels and labels."""
    return keys // OUTCOMES - 1, keys % OUTCOMES // FIRST_PAIR - 1, keys % FIRST_PAIR


def renumber(keys: Keys, attribute_ids: Integers, label_ids: Integers) -> tuple[Keys, Bools]:
    """Map keys to new attribute and label ids, dropping any key for which a new id is -1.

    Return the new keys, and a mask of the old keys that were kept.
    """
    old = unpack(keys)
    tables = attribute_ids, label_ids, label_ids
    new = [np.append(table, [NONE])[ids] for table, ids in zip(tables, old, strict=True)]
    kept = np.all([(a < 0) == (b < 0) for a, b in zip(old, new, strict=True)], axis=0)
    return pack(*new)[kept], kept


def find(sorted_keys: Keys, keys: Keys) -> tuple[NDArray[np.intp], Bools]:
    """Where each key is or would go, and whether it is there."""
    places = np.searchsorted(sorted_keys, keys)
    found = places < len(sorted_keys)
    found[found] = sorted_keys[places[found]] == keys[found]
    return places, found


def sum_by_key(parts: Iterable[tuple[Keys, NDArray[Any]]]) -> tuple[Keys, Doubles]:
    """Merge parts of the form (keys, amounts) into sorted distinct keys and the sum for each."""

    def merged() -> tuple[Keys, NDArray[Any]]:
        keys, amounts = map(np.concatenate, zip(*found, strict=True))
        keys, groups = np.unique(keys, return_inverse=True)
        return keys, np.bincount(groups, amounts)

    found: list[tuple[Keys, NDArray[Any]]] = []
    for part in parts:
        found.append(part)
        # Merging whenever the keys have doubled bounds the memory without much repeated work.
        if sum(len(keys) for keys, _ in found) > max(2 * len(found[0][0]), UNMERGED_KEYS):
            found = [merged()]
    return merged()


# Dense rows that are mostly padding may take this many bytes in all. More would miss the cache.
DENSE_BYTES = 1 << 21


class Structure(NamedTuple):
    """The parts of a model's scoring that are not learned."""

    is_local: bool = False  # Each step is normalised on its own, as in an MEMM.
    fixed: Floats | None = None  # a chain (labels/constraints.py) that is added to the scores


class WeightIndex(NamedTuple):
    """Which weights exist, and their order in a weight vector.

    The vector holds the transitions that exist, row by row, and then each attribute's weights.
    Attribute a has one for each of `outcomes[starts[a]:starts[a + 1]]`, which are sorted.
    """

    transitions: Bools  # (labels, labels): whether each transition has a weight
    starts: Int64s  # (attributes + 1,)
    outcomes: Int32s

    @property
    def n_transitions(self) -> int:
        return int(np.count_nonzero(self.transitions))

    @property
    def sizes(self) -> Int64s:
        """The number of weights of each attribute."""
        return np.diff(self.starts)

    @staticmethod
    def from_sizes(transitions: Bools, sizes: Integers, outcomes: Integers) -> WeightIndex:
        return WeightIndex(transitions, offsets(sizes), outcomes.astype(np.int32, copy=False))

    @staticmethod
    def from_keys(keys: Keys, n_attributes: int, n_labels: int) -> WeightIndex:
        """Build an index from keys that are sorted and distinct."""
        starts = np.searchsorted(keys, pack(np.arange(n_attributes + 1), NONE, 0)).astype(np.int64)
        transitions = np.zeros((n_labels, n_labels), np.bool_)
        transitions[unpack(keys[: starts[0]])[1:]] = True
        outcomes = (keys[starts[0] :] % OUTCOMES).astype(np.int32)
        return WeightIndex(transitions, starts - starts[0], outcomes)

    def keys(self) -> Keys:
        """The key of each weight."""
        states = pack(np.arange(len(self.sizes)), NONE, 0).repeat(self.sizes) + self.outcomes
        return np.concatenate([pack(NONE, *np.nonzero(self.transitions)), states])

    def with_keys(self, *more: Keys) -> WeightIndex:
        """Return an index that has the weights of these keys as well."""
        keys = np.sort(np.concatenate([self.keys(), *more]), kind="stable")  # quick on sorted runs
        distinct = keys[np.diff(keys, prepend=-1) > 0]
        return WeightIndex.from_keys(distinct, len(self.sizes), len(self.transitions))

    def with_pairs(self, kept: Bools) -> WeightIndex:
        """Return an index with only the attribute-outcome pairs that `kept` marks."""
        return WeightIndex(self.transitions, offsets(kept)[self.starts], self.outcomes[kept])

    def take(self, attributes: Integers, weights: Floats) -> tuple[WeightIndex, Floats]:
        """The index and weights of the transitions and of these attributes, in this order."""
        sizes = self.sizes[attributes]
        pairs = runs(self.starts[attributes], sizes)
        transitions, states = np.split(weights, [self.n_transitions])
        taken = WeightIndex.from_sizes(self.transitions, sizes, self.outcomes[pairs])
        return taken, np.concatenate([transitions, states[pairs]])

    def without_zeros(self, weights: Floats) -> tuple[WeightIndex, Floats]:
        kept = weights != 0
        transitions = self.transitions.copy()
        transitions[transitions] = kept[: self.n_transitions]
        weight_index = self.with_pairs(kept[self.n_transitions :])
        return weight_index._replace(transitions=transitions), weights[kept]

    def layout(self, structure: Structure, frequencies: Integers | None = None) -> Layout:
        """Decide where each weight lies in the table that the kernels read.

        An attribute gets a dense row if its weights fill half of one, or if it is common enough to
        repay the padding. Without `frequencies`, earlier attributes are taken to be commoner.
        """
        sizes = self.sizes
        if self.outcomes.max(initial=0) >= FIRST_PAIR:
            sizes = self.with_pairs(self.outcomes < FIRST_PAIR).sizes
        if frequencies is None:
            frequencies = len(sizes) // np.arange(1, len(sizes) + 1)  # Zipf's law
        n_vectors = -(-len(self.transitions) // LANES)
        dense = 2 * sizes >= n_vectors * LANES
        # A packed weight costs about as much as one vector of a row.
        candidates = np.flatnonzero(~dense & (sizes >= n_vectors))
        savings = frequencies[candidates] * (sizes[candidates] - n_vectors + 1)
        room = DENSE_BYTES // (4 * n_vectors * LANES)
        dense[candidates[np.argsort(-savings, kind="stable")[:room]]] = True
        tiers = frequency_tiers(frequencies)
        weights = self.transitions.view(np.uint8), self.starts, self.outcomes
        return Layout(*weights, dense.view(np.uint8), tiers, *structure)


def frequency_tiers(frequencies: Integers) -> NDArray[np.uint8]:
    """Group attributes into tiers by frequency. Each halving of the frequency adds 1 to the tier.

    A stable sort by tier puts common attributes first, and keeps neighbours within a tier together.
    """
    return (64 - np.frexp(frequencies.astype(np.float32))[1]).astype(np.uint8)
