"""Choose the weights that a model will have, and the smaller set that training has to find."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._base.arrays import Bools, Doubles, Floats, Int64s
from ..._base.errors import warn
from ...features.batch import Batch
from ...features.template import EDGE_PREFIX
from ...model.parameters import FeatureParameters
from ...model.weight_index import NONE, Keys, WeightIndex, find, frequency_tiers, pack, unpack
from ..data.dataset import Dataset
from ..data.memory import Footprint, check_room
from ._counts import count_cooccurrences, tally, unpack_labels
from .edge_counts import count_edge_entries, count_edge_pairs, seen_transitions

MAX_WEIGHTS = 2**31 - 1


@dataclass(frozen=True)
class Selection:
    """The weights to train, and how they map to the weights of the model.

    Attributes that occur at the same tokens with the same values are twins. Twins have equal
    optimal weights, so k of them train as one weight w, with c2 / k and the same c1, and then each
    gets w / k. Most attributes occur once, so this spares many weights.
    """

    n_weights: int  # the number in the model, where each twin has its own
    trained: WeightIndex  # Only the first of each set of twins has weights here.
    first_twin: NDArray[np.intp]  # by attribute: the first of its set of twins
    n_twins: NDArray[np.intp]  # by attribute: the size of its set if it is the first, and else 0
    frequencies: Int64s  # by attribute: how often it occurs
    squares: Doubles  # by attribute: the sum of its squared values

    @cached_property
    def copies(self) -> Floats:
        """For each trained weight, the number k of equal weights that it is the sum of."""
        return self._by_weight(self.n_twins)

    @cached_property
    def scales(self) -> Floats:
        """For each trained weight, the root mean square of its attribute's values (at least 1)."""
        means = self.squares / np.maximum(self.frequencies, 1)
        if means.max(initial=0) <= 1:
            return np.broadcast_to(np.float32(1), self.copies.shape)  # This view takes no memory.
        return self._by_weight(np.sqrt(np.maximum(means, 1)))

    def penalty(self, trained: Floats, c1: float, c2: float) -> float:
        sizes = np.abs(trained)
        return float(np.sum(sizes * (c1 + c2 * sizes / self.copies), dtype=np.float64))

    def expand(self, trained: Floats) -> tuple[Int64s, WeightIndex, Floats]:
        """Give each twin its share of the trained weights, and drop those that are zero.

        Return the ids of the attributes that remain, commonest first, their index and the weights.
        """
        weight_index, weights = self.trained.without_zeros(trained / self.copies)
        attributes = np.flatnonzero(weight_index.sizes[self.first_twin])
        tiers = frequency_tiers(self.frequencies[attributes])
        attributes = attributes[np.argsort(tiers, kind="stable")].astype(np.int64)
        return attributes, *weight_index.take(self.first_twin[attributes], weights)

    def condense(self, keys: Keys, weights: Floats) -> Floats:
        """Turn a model's weights into trained weights that score the dataset in the same way.

        The weights of twins are added up, and keys that have no trained weight are dropped.
        """
        attributes, previous, labels = unpack(keys)
        trained = self.trained.keys()
        places, found = find(trained, pack(self._first_twins(attributes), previous, labels))
        return np.bincount(places[found], weights[found], len(trained)).astype(np.float32)

    def condense_batch(self, batch: Batch) -> Batch:
        """Rewrite a batch of other data so that the trained weights can score it.

        Twins need not occur together there, so each becomes its first twin with 1 / k of its value.
        """
        attributes = self._first_twins(batch.attributes).astype(np.int32)
        shares = np.reciprocal(np.append(self.n_twins, 1)[attributes], dtype=np.float32)
        values = shares if batch.values is None else shares * batch.values
        return batch._replace(attributes=attributes, values=values)

    def _first_twins(self, attributes: NDArray[Any]) -> NDArray[np.intp]:
        return np.append(self.first_twin, NONE).take(attributes)

    def _by_weight(self, by_attribute: NDArray[Any]) -> Floats:
        states = by_attribute.astype(np.float32).repeat(self.trained.sizes)
        return np.concatenate([np.ones(self.trained.n_transitions, np.float32), states])


def select_weights(
    dataset: Dataset, features: FeatureParameters, footprint: Footprint, known: Keys | None = None
) -> Selection:
    """Choose the weights that the data calls for, and refuse if they would not fit in memory.

    `known` adds weights that this data may never show, for `partial_fit`. No attributes are then
    treated as twins.
    """
    n_attributes, n_labels = len(dataset.attributes), len(dataset.labels)
    frequencies, signatures, squares, seen = tally(dataset.shards, n_attributes, n_labels)
    in_vector = np.zeros(n_attributes, np.bool_)
    for (*_, vectors, columns), _, _ in dataset.shards:
        if vectors is not None and columns is not None:
            in_vector[columns] = True
            frequencies[columns] += len(vectors)
            squares[columns] += np.einsum("tc,tc->c", vectors, vectors, dtype=np.float64)
    is_edge = _edge_attributes(dataset, features)
    if features.edge_prefix and known is None and not is_edge.any():
        warn(f"no attribute starts with {features.edge_prefix!r}")
    # An edge attribute is never the twin of a plain one, and a vector's element has no twin.
    signatures[is_edge] = ~signatures[is_edge]
    signatures[in_vector] = 1 + np.flatnonzero(in_vector)
    first_twin = _first_equal(signatures) if known is None else np.arange(n_attributes)
    n_twins = np.bincount(first_twin, minlength=n_attributes)
    is_first = n_twins > 0

    # A "full" attribute has a weight for every outcome. The others have only those in `listed`.
    if features.all_possible_states:
        counts = np.where(is_edge, count_edge_entries(dataset, is_edge), frequencies)
        is_full = in_vector | (counts >= max(features.min_freq, 1))
        listed = WeightIndex.from_sizes(_transitions(dataset, features), counts * 0, counts[:0])
    else:
        is_full, listed = in_vector, _seen_index(dataset, features, seen, is_edge)
    sizes = np.where(is_full, np.where(is_edge, n_labels**2, n_labels), listed.sizes)
    n_weights, n_trained = (listed.n_transitions + int(s.sum()) for s in (sizes, sizes[is_first]))
    _check_size(dataset, features, footprint, n_weights, n_trained)

    trained = listed.with_pairs((is_first & ~is_full).repeat(listed.sizes))
    if is_full.any() or known is not None:
        trained = trained.with_keys(
            _every_outcome(is_first & is_full & ~is_edge, n_labels, of_pairs=False),
            _every_outcome(is_first & is_full & is_edge, n_labels, of_pairs=True),
            *([] if known is None else [known]),
        )
    return Selection(n_weights, trained, first_twin, n_twins, frequencies, squares)


def _edge_attributes(dataset: Dataset, features: FeatureParameters) -> Bools:
    if dataset.encoder.template:
        if features.edge_prefix is not None:
            raise ValueError("edge_prefix is for attributes; in a template, write B lines instead")
        return dataset.attributes.start_with(EDGE_PREFIX)
    if features.edge_prefix is None:
        return np.zeros(len(dataset.attributes), np.bool_)
    return dataset.attributes.start_with(features.edge_prefix)


def _transitions(dataset: Dataset, features: FeatureParameters) -> Bools:
    template, shape = dataset.encoder.template, (len(dataset.labels),) * 2
    if template and not template.has_transitions:
        return np.zeros(shape, np.bool_)
    return np.ones(shape, bool) if features.all_possible_transitions else seen_transitions(dataset)


def _seen_index(
    dataset: Dataset, features: FeatureParameters, seen: NDArray[np.uint64], is_edge: Bools
) -> WeightIndex:
    """Index the transitions, and the attribute-outcome pairs seen at least `min_freq` times."""
    weight_index = WeightIndex.from_sizes(_transitions(dataset, features), *unpack_labels(seen))
    if features.min_freq > 1:
        counts = count_cooccurrences(dataset.shards, weight_index.starts, weight_index.outcomes)
        weight_index = weight_index.with_pairs(counts >= features.min_freq)
    if not is_edge.any():
        return weight_index
    keys, pair_counts = count_edge_pairs(dataset, is_edge)
    states = weight_index.with_pairs((~is_edge).repeat(weight_index.sizes))
    return states.with_keys(keys[pair_counts >= features.min_freq])


def _every_outcome(attributes: Bools, n_labels: int, *, of_pairs: bool) -> Keys:
    labels = np.arange(n_labels)
    previous = labels if of_pairs else np.array([NONE])
    return pack(*np.ix_(np.flatnonzero(attributes), previous, labels)).ravel()


def _check_size(
    dataset: Dataset,
    features: FeatureParameters,
    footprint: Footprint,
    n_weights: int,
    n_trained: int,
) -> None:
    lengths = chain.from_iterable(np.diff(shard.batch.starts).tolist() for shard in dataset.shards)
    check_room(features, footprint, len(dataset.labels), n_weights, n_trained, lengths)
    if n_weights > MAX_WEIGHTS:
        raise ValueError(
            f"{n_weights:,} weights are over the limit of {MAX_WEIGHTS:,}; raise min_freq, or turn "
            "off all_possible_states"
        )


def _first_equal(values: NDArray[np.uint64]) -> NDArray[np.intp]:
    """For each value, the index of the first that equals it."""
    _, firsts, groups = np.unique(values, return_index=True, return_inverse=True)
    return firsts[groups]
