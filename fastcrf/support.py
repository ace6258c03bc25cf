"""Which weights a model has, and which attributes get a dense row in its table."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._core import LANES, Layout
from .labels import Integers

Vector = NDArray[np.float32]

DENSE_BYTES = 1 << 21  # for rows that are mostly padding; more than this misses the cache


class Support(NamedTuple):
    """A weight vector holds the transitions that exist, row by row, then each attribute's weights.

    Attribute a has one for each of `labels[starts[a]:starts[a + 1]]`.
    """

    transitions: NDArray[np.bool_]  # (labels, labels)
    starts: NDArray[np.int64]
    labels: NDArray[np.int32]

    @property
    def n_transitions(self) -> int:
        return int(np.count_nonzero(self.transitions))

    @property
    def sizes(self) -> NDArray[np.int64]:
        """The number of weights of each attribute."""
        return np.diff(self.starts)

    @staticmethod
    def from_sizes(transitions: NDArray[np.bool_], sizes: Integers, labels: Integers) -> Support:
        starts = np.zeros(len(sizes) + 1, np.int64)
        np.cumsum(sizes, out=starts[1:])
        return Support(transitions, starts, labels.astype(np.int32, copy=False))

    def with_pairs(self, kept: NDArray[np.bool_]) -> Support:
        """With only the attribute-label pairs that are marked."""
        n_kept = np.zeros(len(kept) + 1, np.int64)
        np.cumsum(kept, out=n_kept[1:])
        return Support(self.transitions, n_kept[self.starts], self.labels[kept])

    def take(self, attributes: Integers, weights: Vector) -> tuple[Support, Vector]:
        """The support and weights of the transitions and of these attributes, in this order."""
        sizes = self.sizes[attributes]
        pairs = (self.starts[attributes] - np.cumsum(sizes) + sizes).repeat(sizes)
        pairs += np.arange(len(pairs))
        transitions, states = np.split(weights, [self.n_transitions])
        taken = Support.from_sizes(self.transitions, sizes, self.labels[pairs])
        return taken, np.concatenate([transitions, states[pairs]])

    def without_zeros(self, weights: Vector) -> tuple[Support, Vector]:
        kept = weights != 0
        transitions = self.transitions.copy()
        transitions[transitions] = kept[: self.n_transitions]
        support = self.with_pairs(kept[self.n_transitions :])
        return support._replace(transitions=transitions), weights[kept]

    def layout(self, frequencies: Integers | None = None) -> Layout:
        """Place the weights in a table. Without `frequencies`, earlier attributes are commoner."""
        sizes = self.sizes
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
        return Layout(
            self.transitions.view(np.uint8), self.starts, self.labels, dense.view(np.uint8), tiers
        )


def frequency_tiers(frequencies: Integers) -> NDArray[np.uint8]:
    """Lower for commoner attributes, by halvings. Ordering by tier keeps neighbours together."""
    return (64 - np.frexp(frequencies.astype(np.float32))[1]).astype(np.uint8)
