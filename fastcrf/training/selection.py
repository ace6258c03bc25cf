"""Choose the weights that a model will have, and the fewer that training needs to find."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..support import Support, Vector, frequency_tiers
from ._census import count_cooccurrences, tally, unpack_labels
from .dataset import Dataset


@dataclass(frozen=True)
class Selection:
    """Attributes that occur at the same tokens with the same values are twins.

    Twins have equal optimal weights, so k of them train as one weight w, with c2 / k and the same
    c1, and then each gets w / k. Most attributes occur once, so this spares many weights.
    """

    n_weights: int  # of the model
    trained: Support  # only the first of each set of twins has weights here
    first_twin: NDArray[np.intp]  # by attribute
    n_twins: NDArray[np.intp]  # by attribute: the size of the set that it is the first of
    frequencies: NDArray[np.int64]  # by attribute
    squares: NDArray[np.float64]  # by attribute: the sum of its squared values

    @cached_property
    def copies(self) -> Vector:
        """k for each trained weight."""
        return self._by_weight(self.n_twins)

    @cached_property
    def scales(self) -> Vector:
        """For each trained weight, the root mean square of its attribute's values, if over 1."""
        return self._by_weight(
            np.sqrt(np.maximum(self.squares / np.maximum(self.frequencies, 1), 1))
        )

    def expand(self, trained: Vector) -> tuple[NDArray[np.int64], Support, Vector]:
        """The model's attributes, commonest first, and its weights, without those that are zero."""
        support, weights = self.trained.without_zeros(trained / self.copies)
        attributes = np.flatnonzero(support.sizes[self.first_twin])
        tiers = frequency_tiers(self.frequencies[attributes])
        attributes = attributes[np.argsort(tiers, kind="stable")].astype(np.int64)
        return attributes, *support.take(self.first_twin[attributes], weights)

    def _by_weight(self, by_attribute: NDArray[Any]) -> Vector:
        states = by_attribute.astype(np.float32).repeat(self.trained.sizes)
        return np.concatenate([np.ones(self.trained.n_transitions, np.float32), states])


def select_weights(
    dataset: Dataset, transitions: NDArray[np.bool_], *, all_pairs: bool, min_freq: float
) -> Selection:
    n_labels = len(dataset.labels)
    frequencies, signatures, squares, seen = tally(
        dataset.shards, len(dataset.attributes), n_labels
    )
    if all_pairs:
        kept = frequencies >= max(min_freq, 1)
        labels = np.tile(np.arange(n_labels, dtype=np.int32), np.count_nonzero(kept))
        support = Support.from_sizes(transitions, kept * n_labels, labels)
    else:
        support = Support.from_sizes(transitions, *unpack_labels(seen))
        if min_freq > 1:
            counts = count_cooccurrences(dataset.shards, support.starts, support.labels)
            support = support.with_pairs(counts >= min_freq)

    first_twin = _first_equal(signatures)
    n_twins = np.bincount(first_twin, minlength=len(first_twin))
    trained = support.with_pairs((n_twins > 0).repeat(support.sizes))
    n_weights = support.n_transitions + len(support.labels)
    return Selection(n_weights, trained, first_twin, n_twins, frequencies, squares)


def _first_equal(values: NDArray[np.uint64]) -> NDArray[np.intp]:
    """For each value, the index of the first that equals it."""
    _, firsts, groups = np.unique(values, return_index=True, return_inverse=True)
    return firsts[groups]
