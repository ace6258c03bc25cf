"""Estimate a hidden Markov model by counting, as the weights of a `Model`.

With a the smoothing, and L labels:

    p(label | previous label or the start) = (count + a / L) / (total + a)
    p(symbol | label)                      = (count + a * guess(label | symbol)) / Z(label)

The symbols are the words of the training data, and an unknown word of each spelling. A spelling is
a word's shape with 0 to 3 of its last letters. Its guess is the share of each label among the
distinct words so spelled, drawn towards the guess of the spelling with one letter fewer. So a word
fires a chain of attributes, whose weights are the logarithms of the ratios along that chain.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Doubles, Integers
from .._base.strings import StringTable
from ..features.blocks import LabelSequences, Sequences
from ..features.encoders import with_template
from ..features.template import Template
from ..labels.constraints import chain_scores
from ..labels.schemes import checked_scheme
from ..model.model import Model
from ..model.parameters import Settings
from ..model.trained import Summary, TrainedModel
from ..model.weight_index import Keys, Structure, WeightIndex, sum_by_key
from .data.dataset import Dataset, Shard, read_dataset
from .data.memory import Footprint, check_room
from .data.spill import MemoryBudget

_WORD = "U:word="
WORDS = Template(f"{_WORD}%x[0,0]\nB\n")
_SHAPE = "%x[0,0|shape|collapse]"
_SPELLINGS = [
    f"U:shape={_SHAPE}",
    *(f"U:shape/suffix{n}={_SHAPE} %x[0,0|lower|suffix({n})]" for n in (1, 2, 3)),
]
PRIOR_WORDS = 3.0  # The guess of the next shorter spelling counts as this many words.


def train_hmm(
    X: Sequences, y: LabelSequences | None, weights: Iterable[float] | None, settings: Settings
) -> TrainedModel:
    """Read the data and estimate an HMM from its counts. `weights` weigh the sequences."""
    with MemoryBudget(settings.max_memory) as budget:
        return _count(read_dataset(X, y, WORDS, budget, weights, is_builtin=True), settings)


def _count(dataset: Dataset, settings: Settings) -> TrainedModel:
    assert dataset.encoder.table
    dataset.require_whole_labels("an HMM")
    n_labels, smoothing = len(dataset.labels), settings.smoothing
    template = Template("\n".join([*_SPELLINGS * bool(settings.spelling), WORDS.text]))
    words = [name.removeprefix(_WORD) for name in dataset.attributes.to_list()]
    _, chains = template.expander.expand([words], [None], 0, names := StringTable(), True)
    n_spellings = len(names) - len(words)  # Ids are given line by line, so spellings come first.
    check_room(settings, Footprint(), n_labels, n_weights=n_spellings * n_labels)

    owners, labels, counts = _emissions(dataset)
    guesses, ratios = _guesses(chains[:, :-1], owners, labels, n_spellings, n_labels)
    spelling_of = chains[:, -2] if settings.spelling else np.full(len(words), -1)
    n_symbols = 1 + np.bincount(spelling_of % len(guesses), minlength=len(guesses))
    totals = smoothing * np.einsum("s,sl", n_symbols, guesses)
    totals += np.bincount(labels, counts, n_labels)
    pseudo_counts = smoothing * guesses[spelling_of[owners], labels]

    pairs = dataset.pair_counts(weighted=True)[:, :-1]
    steps = np.log((pairs + smoothing / n_labels) / (pairs.sum(axis=1, keepdims=True) + smoothing))
    borders = np.zeros((n_labels + 1,) * 2)
    borders[-1, :-1] = steps[-1]
    fixed = chain_scores(borders, np.log(smoothing * guesses[-1] / totals))

    weight_index = WeightIndex.from_sizes(
        np.ones((n_labels, n_labels), np.bool_),
        np.append(np.full(n_spellings, n_labels), np.bincount(owners, minlength=len(words))),
        np.append(np.tile(np.arange(n_labels), n_spellings), labels),
    )
    parts = steps[:-1].ravel(), np.log(ratios).ravel(), np.log1p(counts / pseudo_counts)
    model = Model(
        dataset.labels,
        checked_scheme(dataset.labels, dataset.pair_counts()),
        with_template(dataset.encoder.table, template),
        names.strings,
        weight_index,
        np.concatenate(parts, dtype=np.float32),
        Structure(fixed=fixed),
    )
    emissions = np.log((counts + pseudo_counts) / totals[labels])
    loss = -np.sum(pairs * steps) - np.sum(counts * emissions)
    summary = Summary(float(loss), len(model.weights), "counted", [])
    return TrainedModel(model, summary, settings, dataset.tokenization)


def _emissions(dataset: Dataset) -> tuple[Integers, Integers, Doubles]:
    """The word, the label and the count of each (word, label) pair that occurs, sorted by word."""
    n_labels = len(dataset.labels)

    def in_shard(shard: Shard) -> tuple[Keys, NDArray[Any]]:
        keys = shard.batch.attributes.astype(np.int64) * n_labels + shard.labelling.ids
        if shard.weights is None:
            return np.unique(keys, return_counts=True)
        return keys, shard.weights.repeat(np.diff(shard.batch.starts))

    keys, sums = sum_by_key(map(in_shard, dataset.shards))
    return *np.divmod(keys[sums > 0], n_labels), sums[sums > 0]


def _guesses(
    spellings: Integers, words: Integers, labels: Integers, n_spellings: int, n_labels: int
) -> tuple[Doubles, Doubles]:
    """Estimate guess(label | spelling), and its ratio to the guess of the next shorter spelling.

    `spellings` has a row for each word, with its spellings from the shortest to the longest.
    `words` and `labels` list the (word, label) pairs that occur. The guesses have an extra last
    row, for a word of no known spelling.
    """
    guesses = np.full((n_spellings + 1, n_labels), 1 / n_labels)
    ratios = np.ones((n_spellings, n_labels))
    if n_spellings:
        guesses[-1] = (np.bincount(labels, minlength=n_labels) + 1 / n_labels) / (len(labels) + 1)
    shorter = np.full(len(spellings), -1)
    for level in spellings.T:
        first, size = level.min(), np.ptp(level) + 1
        counts = np.bincount((level[words] - first) * n_labels + labels, minlength=size * n_labels)
        parents = np.full(size, -1)
        parents[level - first] = shorter
        prior, table = guesses[parents], counts.reshape(size, n_labels)
        own = (table + PRIOR_WORDS * prior) / (table.sum(axis=1, keepdims=True) + PRIOR_WORDS)
        guesses[first : first + size], ratios[first : first + size] = own, own / prior
        shorter = level
    return guesses, ratios
