"""Which weights a model has, and which attributes get a dense row in its table."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Integers, offsets, runs
from .._core import LANES, Layout
from .keys import FIRST_PAIR, NONE, OUTCOMES, Keys, pack, unpack

Vector = NDArray[np.float32]

DENSE_BYTES = 1 << 21  # for rows that are mostly padding; more than this misses the cache


class Structure(NamedTuple):
    """What a model is made of besides its weights."""

    is_local: bool = False  # each step is normalised on its own
    fixed: Vector | None = None  # a chain (constraints.py) that is added to the scores


class WeightIndex(NamedTuple):
    """A weight vector holds the transitions that exist, row by row, then each attribute's weights.

    Attribute a has one for each of `outcomes[starts[a]:starts[a + 1]]`, which rise (see keys.py).
    """

    transitions: NDArray[np.bool_]  # (labels, labels)
    starts: NDArray[np.int64]
    outcomes: NDArray[np.int32]

    @property
    def n_transitions(self) -> int:
        return int(np.count_nonzero(self.transitions))

    @property
    def sizes(self) -> NDArray[np.int64]:
        """The number of weights of each attribute."""
        return np.diff(self.starts)

    @staticmethod
    def from_sizes(
        transitions: NDArray[np.bool_], sizes: Integers, outcomes: Integers
    ) -> WeightIndex:
        return WeightIndex(transitions, offsets(sizes), outcomes.astype(np.int32, copy=False))

    @staticmethod
    def from_keys(keys: Keys, n_attributes: int, n_labels: int) -> WeightIndex:
        """From keys that are sorted and distinct."""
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
        """With these weights as well."""
        keys = np.sort(np.concatenate([self.keys(), *more]), kind="stable")  # quick on sorted runs
        distinct = keys[np.diff(keys, prepend=-1) > 0]
        return WeightIndex.from_keys(distinct, len(self.sizes), len(self.transitions))

    def with_pairs(self, kept: NDArray[np.bool_]) -> WeightIndex:
        """With only the attribute-outcome pairs that are marked."""
        return WeightIndex(self.transitions, offsets(kept)[self.starts], self.outcomes[kept])

    def take(self, attributes: Integers, weights: Vector) -> tuple[WeightIndex, Vector]:
        """The index and weights of the transitions and of these attributes, in this order."""
        sizes = self.sizes[attributes]
        pairs = runs(self.starts[attributes], sizes)
        transitions, states = np.split(weights, [self.n_transitions])
        taken = WeightIndex.from_sizes(self.transitions, sizes, self.outcomes[pairs])
        return taken, np.concatenate([transitions, states[pairs]])

    def without_zeros(self, weights: Vector) -> tuple[WeightIndex, Vector]:
        kept = weights != 0
        transitions = self.transitions.copy()
        transitions[transitions] = kept[: self.n_transitions]
        weight_index = self.with_pairs(kept[self.n_transitions :])
        return weight_index._replace(transitions=transitions), weights[kept]

    def layout(self, structure: Structure, frequencies: Integers | None = None) -> Layout:
        """Place the weights in a table. Without `frequencies`, earlier attributes are commoner."""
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
    """Lower for commoner attributes, by halvings. Ordering by tier keeps neighbours together."""
    return (64 - np.frexp(frequencies.astype(np.float32))[1]).astype(np.uint8)
