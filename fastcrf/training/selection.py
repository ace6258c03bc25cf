"""Choose the weights that a model will have, and the fewer that training needs to find."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..features.batch import Batch
from ..features.encoders import TemplateEncoder
from ..features.template import EDGE_PREFIX
from ..keys import NONE, Keys, find, pack, unpack
from ..support import Support, Vector, frequency_tiers
from ._census import count_cooccurrences, tally, unpack_labels
from .dataset import Dataset
from .pairs import count_edge_pairs, edge_entries, seen_transitions
from .settings import Settings

MAX_WEIGHTS = 2**31 - 1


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

    def condense(self, keys: Keys, weights: Vector) -> Vector:
        """Trained weights that score the dataset as these do; keys that it lacks are dropped."""
        attributes, previous, labels = unpack(keys)
        trained = self.trained.keys()
        places, found = find(trained, pack(self._first_twins(attributes), previous, labels))
        return np.bincount(places[found], weights[found], len(trained)).astype(np.float32)

    def condense_batch(self, batch: Batch) -> Batch:
        """Other data for the trained weights. Twins need not occur together there."""
        attributes = self._first_twins(batch.attributes).astype(np.int32)
        shares = np.reciprocal(np.append(self.n_twins, 1)[attributes], dtype=np.float32)
        values = shares if batch.values is None else shares * batch.values
        return batch._replace(attributes=attributes, values=values)

    def _first_twins(self, attributes: NDArray[Any]) -> NDArray[np.intp]:
        return np.append(self.first_twin, NONE).take(attributes)

    def _by_weight(self, by_attribute: NDArray[Any]) -> Vector:
        states = by_attribute.astype(np.float32).repeat(self.trained.sizes)
        return np.concatenate([np.ones(self.trained.n_transitions, np.float32), states])


def select_weights(dataset: Dataset, settings: Settings, known: Keys | None = None) -> Selection:
    """The weights that the data calls for. `known` ones join them, and then there are no twins."""
    n_attributes = len(dataset.attributes)
    frequencies, signatures, squares, seen = tally(
        dataset.shards, n_attributes, len(dataset.labels)
    )
    in_vector = np.zeros(n_attributes, np.bool_)
    for (*_, vectors, columns), _, _ in dataset.shards:
        if vectors is not None and columns is not None:
            in_vector[columns] = True
            frequencies[columns] += len(vectors)
            squares[columns] += np.einsum("tc,tc->c", vectors, vectors, dtype=np.float64)
    is_edge = _edge_attributes(dataset, settings)
    if settings.edge_prefix and known is None and not is_edge.any():
        warnings.warn(f"no attribute starts with {settings.edge_prefix!r}", stacklevel=6)
    support = _state_support(dataset, settings, frequencies * ~is_edge, seen)
    if is_edge.any() or in_vector.any():
        support = support.with_pairs((~is_edge).repeat(support.sizes)).with_keys(
            _every_outcome(in_vector & ~is_edge, len(dataset.labels), of_pairs=False),
            _every_outcome(in_vector & is_edge, len(dataset.labels), of_pairs=True),
            _edge_keys(dataset, settings, is_edge),
        )
        signatures[is_edge] = ~signatures[is_edge]
        signatures[in_vector] = 1 + np.flatnonzero(in_vector)  # like no other
    if known is None:
        first_twin = _first_equal(signatures)
    else:
        support, first_twin = support.with_keys(known), np.arange(n_attributes)
    n_twins = np.bincount(first_twin, minlength=len(first_twin))
    trained = support.with_pairs((n_twins > 0).repeat(support.sizes))
    n_weights = support.n_transitions + len(support.outcomes)
    return Selection(n_weights, trained, first_twin, n_twins, frequencies, squares)


def _edge_attributes(dataset: Dataset, settings: Settings) -> NDArray[np.bool_]:
    if isinstance(dataset.encoder, TemplateEncoder):
        if settings.edge_prefix is not None:
            raise ValueError("edge_prefix is for attributes; in a template, write B lines instead")
        return dataset.attributes.start_with(EDGE_PREFIX)
    if settings.edge_prefix is None:
        return np.zeros(len(dataset.attributes), np.bool_)
    return dataset.attributes.start_with(settings.edge_prefix)


def _state_support(
    dataset: Dataset, settings: Settings, frequencies: NDArray[np.int64], seen: NDArray[np.uint64]
) -> Support:
    n_labels = len(dataset.labels)
    if (
        isinstance(dataset.encoder, TemplateEncoder)
        and not dataset.encoder.template.has_transitions
    ):
        transitions = np.zeros((n_labels, n_labels), np.bool_)
    elif settings.all_possible_transitions:
        transitions = np.ones((n_labels, n_labels), np.bool_)
    else:
        transitions = seen_transitions(dataset)
    if settings.all_possible_states:
        kept = frequencies >= max(settings.min_freq, 1)
        _check_count(int(kept.sum()), n_labels)
        labels = np.tile(np.arange(n_labels, dtype=np.int32), np.count_nonzero(kept))
        return Support.from_sizes(transitions, kept * n_labels, labels)
    support = Support.from_sizes(transitions, *unpack_labels(seen))
    if settings.min_freq > 1:
        counts = count_cooccurrences(dataset.shards, support.starts, support.outcomes)
        return support.with_pairs(counts >= settings.min_freq)
    return support


def _edge_keys(dataset: Dataset, settings: Settings, is_edge: NDArray[np.bool_]) -> Keys:
    if not settings.all_possible_states:
        keys, counts = count_edge_pairs(dataset, is_edge)
        return keys[counts >= settings.min_freq]
    counts = np.zeros(len(is_edge), np.int64)
    for shard in dataset.shards:
        counts += np.bincount(edge_entries(shard.batch, is_edge)[0], minlength=len(is_edge))
    return _every_outcome(counts >= max(settings.min_freq, 1), len(dataset.labels), of_pairs=True)


def _every_outcome(attributes: NDArray[np.bool_], n_labels: int, *, of_pairs: bool) -> Keys:
    labels = np.arange(n_labels)
    previous = labels if of_pairs else np.array([NONE])
    _check_count(int(attributes.sum()), len(previous) * n_labels)
    return pack(*np.ix_(np.flatnonzero(attributes), previous, labels)).ravel()


def _check_count(n_attributes: int, n_outcomes: int) -> None:
    if n_attributes * n_outcomes > MAX_WEIGHTS:
        raise ValueError(
            f"{n_attributes:,} attributes with {n_outcomes:,} weights each are over the limit of "
            f"{MAX_WEIGHTS:,} weights; raise min_freq, or turn off all_possible_states"
        )


def _first_equal(values: NDArray[np.uint64]) -> NDArray[np.intp]:
    """For each value, the index of the first that equals it."""
    _, firsts, groups = np.unique(values, return_index=True, return_inverse=True)
    return firsts[groups]
