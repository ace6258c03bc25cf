"""Count the pairs of adjacent labels in the data, alone and with each edge attribute.

A partial label counts for each label that it names, and an unknown label counts for none.
"""

import numpy as np

from ..._base.arrays import Bools, Doubles, Int64s, Integers, row_of
from ...features.batch import Batch
from ...labels.ids import Labelling
from ...model.weight_index import NONE, Keys, pack, sum_by_key, unpack
from ..data.dataset import Dataset


def seen_transitions(dataset: Dataset) -> Bools:
    """A (labels, labels) table of whether the data has each label followed by each other."""
    seen = dataset.pair_counts()[:-1, :-1] > 0
    for batch, labelling, _ in dataset.shards:
        if labelling.is_partial:
            tokens = np.flatnonzero(_ends_an_edge(batch))
            keys, _ = _named_pairs(np.full(len(tokens), NONE), tokens, labelling)
            seen[unpack(keys)[1:]] = True
    return seen


def count_edge_pairs(dataset: Dataset, is_edge: Bools) -> tuple[Keys, Doubles]:
    """The sorted keys of the (attribute, previous label, label) that occur, and how often."""
    return sum_by_key(
        _named_pairs(*_edge_entries(batch, is_edge), labelling)
        for batch, labelling, _ in dataset.shards
    )


def count_edge_entries(dataset: Dataset, is_edge: Bools) -> Int64s:
    """For each attribute, the number of edges that it occurs on; 0 unless it `is_edge`."""
    counts = np.zeros(len(is_edge), np.int64)
    for shard in dataset.shards if is_edge.any() else ():
        np.add.at(counts, _edge_entries(shard.batch, is_edge)[0], 1)
    return counts


def _edge_entries(batch: Batch, is_edge: Bools) -> tuple[Integers, Integers]:
    """The attribute and the token of each entry that weighs an edge."""
    entries = np.flatnonzero(is_edge[batch.attributes])
    tokens = row_of(batch.token_starts, entries)
    kept = _ends_an_edge(batch)[tokens]
    return batch.attributes[entries[kept]], tokens[kept]


def _ends_an_edge(batch: Batch) -> Bools:
    """For each token, whether another comes before it in its sequence."""
    ends = np.ones(batch.starts[-1] + 1, np.bool_)
    ends[batch.starts] = False
    return ends[:-1]


def _named_pairs(
    attributes: Integers, tokens: Integers, labelling: Labelling
) -> tuple[Keys, Integers]:
    """The keys of these attributes with the labels at and before their tokens, and their counts.

    A key may occur more than once.
    """
    before, after = labelling.ids[tokens - 1], labelling.ids[tokens]
    if not labelling.is_partial:
        return np.unique(pack(attributes, before, after), return_counts=True)
    # Two sets of labels expand to all their pairs, so equal cases are merged first.
    cases, counts = np.unique([attributes, before, after], axis=1, return_counts=True)
    owners, previous = labelling.spread(cases[1])
    picks, labels = labelling.spread(cases[2][owners])
    return pack(cases[0][owners[picks]], previous[picks], labels), counts[owners[picks]]
