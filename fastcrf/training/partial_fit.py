"""`partial_fit`: online learning from one batch of data after another.

A batch is a small problem of its own, over the weights that it touches. Between batches the
learner's state rests in a `SgdState`, and a model is built from that only when one is asked for.
"""

from __future__ import annotations

import copy
import time
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Integers, runs
from .._base.strings import StringTable
from .._base.threads import Workers
from ..corpora.tokenization import Tokenization
from ..features.blocks import LabelSequences, Sequences
from ..features.encoders import AttributeEncoder, Encoder
from ..features.inputs import Reader
from ..labels.ids import Label
from ..labels.schemes import allowed_pairs, detect_scheme
from ..model.keys import NONE, OUTCOMES, Keys, find, pack, unpack
from ..model.model import Model
from ..model.parameters import Settings
from ..model.trained import Iteration, Summary, TrainedModel
from ..model.weight_index import WeightIndex
from .data.dataset import Dataset, encode_dataset, weighted, with_encoder
from .data.spill import MemoryBudget
from .optimisers.rules import WeightStates
from .problem import Problem

SCHEME_EVIDENCE = 1000  # a model keeps no label counts, so each pair that it allows counts as this
TRANSITION_RANK = 100  # a transition is about as common as the attribute of this rank
STRONG_WEIGHT = 4.0  # about the largest weights of a model that was trained by its likelihood


class Prior(NamedTuple):
    """What a trained model implies for SGD, which cannot see the data that it came from."""

    n_labels: int
    roots: NDArray[np.float64]  # for each of its attributes, and then for any that it lacks
    scale: float  # SGD works on the model's weights times this

    @staticmethod
    def of(fit: TrainedModel) -> Prior:
        """Hold each weight as firmly as the curvature that the old data gave it.

        That is about a tenth of the attribute's count, which falls with its rank by Zipf's law. A
        sparse model also lacks attributes that its data had, and the sparser it is, the commoner
        they were. Without this, 5% more data cost a chunker over a point of F1.
        """
        model, settings = fit.model, fit.settings
        sparsity = max(fit.summary.n_weights / max(len(model.weights), 1), settings.min_freq, 1)
        n_attributes = len(model.attributes)
        # With dense vectors there are few attributes, and the loss tells of the data's size.
        top = max(n_attributes * sparsity / 10, fit.summary.loss)
        roots = np.append(top / np.arange(1, n_attributes + 1), 0) + sparsity
        scale = 1.0
        if settings.algorithm in ("ap", "pa", "arow") and model.weights.any():
            # Their weights are no log-odds: a margin of 1 would leave every label in doubt.
            scale = STRONG_WEIGHT / float(np.quantile(np.abs(model.weights), 0.999))
        return Prior(len(model.labels), roots, scale)

    def roots_of(self, keys: Keys) -> NDArray[np.float64]:
        """A weight for a new label is not held at all."""
        attributes, previous, labels = unpack(keys)
        roots = self.roots[np.minimum(attributes, len(self.roots) - 1)]
        roots[attributes == NONE] = self.roots[0] / TRANSITION_RANK + 1
        return roots * (np.maximum(previous, labels) < self.n_labels)


class SgdState(NamedTuple):
    labels: list[Label]
    encoder: Encoder
    names: StringTable  # shared with later ledgers, which only add to it
    keys: Keys
    states: NDArray[np.float32]  # a `WeightStates` for each key
    pair_counts: NDArray[np.int64]
    prior: Prior = Prior(0, np.zeros(1), 1.0)

    @staticmethod
    def empty(encoder: Encoder) -> SgdState:
        keys, states = np.zeros(0, np.int64), np.zeros((0, 3), np.float32)
        return SgdState([], encoder, StringTable(), keys, states, np.zeros((1, 1), np.int64))

    @staticmethod
    def of(fit: TrainedModel) -> SgdState:
        model, prior, keys = fit.model, Prior.of(fit), fit.model.weight_index.keys()
        states = np.zeros((len(model.weights), 3), np.float32)
        states[:, 0], states[:, 1] = model.weights * prior.scale, prior.roots_of(keys)
        counts = np.full((len(model.labels) + 1,) * 2, SCHEME_EVIDENCE)
        if model.scheme:
            counts *= allowed_pairs(model.labels, model.scheme)
        names = StringTable(model.attributes.strings)
        return SgdState(list(model.labels), model.encoder, names, keys, states, counts, prior)

    def model(self) -> Model:
        weight_index = WeightIndex.from_keys(self.keys, len(self.names), len(self.labels))
        weight_index, weights = weight_index.without_zeros(
            self.states[:, 0] / np.float32(self.prior.scale)
        )
        attributes = np.flatnonzero(weight_index.sizes).astype(np.int64)
        scheme = detect_scheme(self.labels, self.pair_counts)
        names = self.names.strings.take(attributes)
        return Model(
            self.labels, scheme, self.encoder, names, *weight_index.take(attributes, weights)
        )


class PartlyTrained(TrainedModel):
    """It pickles with its sgd_state, so learning can go on from there exactly."""

    def __init__(
        self,
        sgd_state: SgdState,
        summary: Summary,
        settings: Settings,
        tokenization: Tokenization | None,
    ) -> None:
        self.sgd_state = sgd_state
        self.summary = summary
        self.settings = settings
        self.tokenization = tokenization

    @cached_property
    def model(self) -> Model:  # type: ignore[override]
        return self.sgd_state.model()

    def __reduce__(self) -> tuple[object, ...]:
        return PartlyTrained, (self.sgd_state, self.summary, self.settings, self.tokenization)


def learn_more(
    fit: TrainedModel | None,
    X: Sequences,
    y: LabelSequences | None,
    sample_weight: Iterable[float] | None,
    settings: Settings,
) -> PartlyTrained:
    """One pass over more data. `fit` stays as it is, whether or not that succeeds."""
    start = time.perf_counter()
    if settings.topology is not None or (fit and fit.settings.topology is not None):
        raise ValueError("partial_fit takes no topology; use constraints, or fit")
    if fit is None:
        encoder, blocks = with_encoder(X, y, settings.template, sample_weight)
        sgd_state = SgdState.empty(encoder)
    else:
        if settings.template not in (None, fit.settings.template):
            raise ValueError("partial_fit cannot change the template of a trained model")
        settings = settings.with_features_of(fit.settings)
        sgd_state = fit.sgd_state if isinstance(fit, PartlyTrained) else SgdState.of(fit)
        encoder = sgd_state.encoder
        if isinstance(encoder, AttributeEncoder):
            encoder = copy.deepcopy(encoder)  # it learns the sizes of new vectors
        reader = Reader(encoder, sgd_state.labels, sgd_state.names)
        blocks = weighted(reader.labelled_blocks(X, y), sample_weight)
    history = fit.summary.history if isinstance(fit, PartlyTrained) else []
    seed = None if settings.random_state is None else settings.random_state + len(history)
    with MemoryBudget(settings.max_memory) as budget:
        dataset = encode_dataset(blocks, encoder, sgd_state.labels, budget)
        sgd_state, loss = _learn(sgd_state, dataset, settings, seed)
    seconds = time.perf_counter() - start + (history[-1].seconds if history else 0)
    history = [*history, Iteration(loss, seconds)]
    summary = Summary(loss, len(sgd_state.keys), "max_iterations", history)
    tokenization = (fit or dataset).tokenization
    return PartlyTrained(
        sgd_state, summary, settings, tokenization and tokenization.joined([dataset.tokenization])
    )


def _learn(
    sgd_state: SgdState, dataset: Dataset, settings: Settings, seed: int | None
) -> tuple[SgdState, float]:
    ids = sgd_state.names.number(dataset.attributes, grow=True)
    with Workers(settings.n_jobs) as workers:
        problem = Problem(dataset, settings, workers, known=_known_keys(sgd_state.keys, ids))
    attributes, previous, labels = unpack(problem.selection.trained.keys())
    keys = pack(np.append(ids, [NONE])[attributes], previous, labels)
    places, found = find(sgd_state.keys, keys)
    rows = np.zeros((3, len(keys)), np.float32)
    rows[1] = sgd_state.prior.roots_of(keys)
    rows[:, found] = sgd_state.states[places[found]].T
    online = problem.sgd(settings, seed)
    # Each batch is new data, so together they are one epoch, and share one penalty.
    online.resume(WeightStates(*rows), n_epochs=1)
    online.sweep()

    learned, states = np.stack(online.state, axis=1), sgd_state.states.copy()
    states[places[found]] = learned[found]
    new = np.flatnonzero(~found)
    new = new[np.argsort(keys[new])]
    counts = dataset.pair_counts()
    old_labels = [*range(len(sgd_state.labels)), -1]
    counts[np.ix_(old_labels, old_labels)] += sgd_state.pair_counts
    keys = np.insert(sgd_state.keys, places[new], keys[new])
    states = np.insert(states, places[new], learned[new], axis=0)
    grown = dataset.labels, dataset.encoder, sgd_state.names, keys, states, counts, sgd_state.prior
    return SgdState(*grown), online.value


def _known_keys(keys: Keys, ids: Integers) -> Keys:
    """The transitions' keys and those of these attributes, with their places in `ids` for ids."""
    lowest = pack(np.insert(ids, 0, NONE), NONE, 0)
    firsts = np.searchsorted(keys, lowest)
    sizes = np.searchsorted(keys, lowest + OUTCOMES) - firsts
    _, previous, labels = unpack(keys[runs(firsts, sizes)])
    return pack(np.arange(NONE, len(ids)).repeat(sizes), previous, labels)
