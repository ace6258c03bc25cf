"""`partial_fit`: online learning from one portion of data after another.

Each call's data is a small problem of its own, over the weights that it touches. Between calls the
learner's state is kept in an `SgdState`, and a model is built from that only when one is asked for.
"""

from __future__ import annotations

import copy
import time
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Doubles, Floats, Int64s, Integers, aligned, runs
from .._base.strings import Strings, StringTable
from .._base.threads import Workers
from .._core import PlanPosterior
from ..corpora.tokenization import Tokenization
from ..features.blocks import LabelSequences, Sequences
from ..features.encoders import Encoder
from ..features.inputs import Inputs
from ..labels.ids import Label
from ..labels.schemes import allowed_pairs, detect_scheme, strays
from ..model.model import Model
from ..model.parameters import Settings
from ..model.trained import Iteration, Summary, TrainedModel
from ..model.weight_index import NONE, OUTCOMES, Keys, WeightIndex, find, pack, unpack
from .algorithms import ALGORITHMS, check_algorithm
from .data.dataset import Dataset, encode_dataset, weighted, with_encoder
from .data.memory import Footprint
from .data.spill import MemoryBudget
from .optimisers.online import WeightStates
from .problem import Problem
from .weights.selection import select_weights

# Detecting a scheme needs counts of label pairs, which a model does not keep. So each pair that its
# scheme allows gets this pseudo-count.
SCHEME_EVIDENCE = 1000
TRANSITION_RANK = 100  # A transition is taken to be as common as the attribute of this rank.
TYPICAL_MARGIN = 10.0  # the log-odds of a token's best label, in a model that is sure of itself


class Prior(NamedTuple):
    """How firmly SGD should hold a trained model's weights, since it cannot see the old data."""

    n_labels: int
    roots: Doubles  # AdaGrad's root for each of the model's attributes, and last for any other
    scale: float  # SGD works on the model's weights times this. It is 0 until data has shown it.
    n_dropped: int = 0  # the number of weights that ended at zero, which the model lacks

    @staticmethod
    def of(trained: TrainedModel) -> Prior:
        """Estimate the curvature that the old data gave each weight, and hold it that firmly.

        That is about a tenth of the attribute's count, which falls with its rank by Zipf's law. A
        sparse model also lacks attributes that its data had, and the sparser it is, the commoner
        they were. Without this prior, learning 5% more data costs a chunker over a point of F1.
        """
        model, settings = trained.model, trained.settings
        sparsity = max(trained.summary.n_weights / max(len(model.weights), 1), settings.min_freq, 1)
        n_attributes = len(model.attributes)
        # With dense vectors there are few attributes, and the loss tells of the data's size.
        top = max(n_attributes * sparsity / 10, trained.summary.loss)
        roots = np.append(top / np.arange(1, n_attributes + 1), 0) + sparsity
        # Weights that were learned from mistakes are not log-odds, and imported ones may not be.
        algorithm, summary = ALGORITHMS.get(settings.algorithm), trained.summary
        is_log_odds = algorithm and algorithm.has_likelihood and summary.stop_reason != "imported"
        n_dropped = summary.n_weights - len(model.weights)
        return Prior(len(model.labels), roots, 1.0 if is_log_odds else 0.0, n_dropped)

    def roots_of(self, keys: Keys) -> Doubles:
        """The starting root for each key. It is 0 if the key has a new label, which frees it."""
        attributes, previous, labels = unpack(keys)
        roots = self.roots[np.minimum(attributes, len(self.roots) - 1)]
        roots[attributes == NONE] = self.roots[0] / TRANSITION_RANK + 1
        return roots * (np.maximum(previous, labels) < self.n_labels)


class SgdState(NamedTuple):
    """Everything that `partial_fit` carries from one call to the next."""

    labels: list[Label]
    encoder: Encoder
    names: StringTable  # shared with later states, which only add to it
    keys: Keys  # sorted
    states: Floats  # (keys, 3): the fields of `WeightStates`
    pair_counts: Int64s  # as `Dataset.pair_counts` gives them, for detecting the scheme
    prior: Prior = Prior(0, np.zeros(1), 1.0)

    @staticmethod
    def empty(encoder: Encoder) -> SgdState:
        keys, states = np.zeros(0, np.int64), np.zeros((0, 3), np.float32)
        return SgdState([], encoder, StringTable(), keys, states, np.zeros((1, 1), np.int64))

    @staticmethod
    def of(trained: TrainedModel) -> SgdState:
        """Make a state for a model that has none, such as one from `fit` or from a file."""
        model, prior, keys = trained.model, Prior.of(trained), trained.model.weight_index.keys()
        states = np.zeros((len(model.weights), 3), np.float32)
        states[:, 0], states[:, 1] = model.weights, prior.roots_of(keys)
        counts = np.full((len(model.labels) + 1,) * 2, SCHEME_EVIDENCE)
        if model.scheme:
            counts *= allowed_pairs(model.labels, model.scheme)
            counts[:-1][strays(model.labels, model.scheme)] = 0
        names = StringTable(model.attributes.strings)
        return SgdState(list(model.labels), model.encoder, names, keys, states, counts, prior)

    def model(self) -> Model:
        index = WeightIndex.from_keys(self.keys, len(self.names), len(self.labels))
        index, weights = index.without_zeros(self.states[:, 0] / np.float32(self.prior.scale))
        attributes = np.flatnonzero(index.sizes).astype(np.int64)
        scheme = detect_scheme(self.labels, self.pair_counts)
        names = self.names.strings.take(attributes)
        return Model(self.labels, scheme, self.encoder, names, *index.take(attributes, weights))


class PartlyTrained(TrainedModel):
    """A model that keeps SGD's state, so that learning can go on from there exactly."""

    def __init__(
        self,
        state: SgdState,
        summary: Summary,
        settings: Settings,
        tokenization: Tokenization | None,
    ) -> None:
        self.state = state
        self.summary = summary
        self.settings = settings
        self.tokenization = tokenization

    @cached_property
    def model(self) -> Model:  # type: ignore[override]
        return self.state.model()

    def learner_state(self) -> dict[str, Any]:
        state = self.state
        arrays = {"keys": state.keys, "states": state.states, "pair_counts": state.pair_counts}
        return arrays | {"names": state.names.strings.to_arrays(), "prior": tuple(state.prior)}

    @staticmethod
    def resumed(trained: TrainedModel, saved: dict[str, Any]) -> PartlyTrained:
        """Rebuild one from a model and the values that its `learner_state` returned."""
        names = StringTable(Strings.from_arrays(*map(aligned, saved["names"])))
        model, arrays = trained.model, (saved["keys"], saved["states"], saved["pair_counts"])
        state = SgdState(list(model.labels), model.encoder, names, *arrays, Prior(*saved["prior"]))
        return PartlyTrained(state, trained.summary, trained.settings, trained.tokenization)


def learn_more(
    trained: TrainedModel | None,
    X: Sequences,
    y: LabelSequences | None,
    sample_weight: Iterable[float] | None,
    settings: Settings,
) -> PartlyTrained:
    """Make one pass of SGD over more data, and return the resulting model.

    `trained` is the model so far, or None. It stays as it is, whether or not the pass succeeds.
    """
    start = time.perf_counter()
    check_algorithm(settings, trained.settings if trained else None)
    if settings.topology is not None or (trained and trained.settings.topology is not None):
        raise ValueError("partial_fit takes no topology; use constraints, or fit")
    if trained is None:
        encoder, blocks = with_encoder(X, y, settings.template, sample_weight)
        state = SgdState.empty(encoder)
    else:
        if settings.template not in (None, trained.settings.template):
            raise ValueError("partial_fit cannot change the template of a trained model")
        settings = settings.with_features_of(trained.settings)
        state = trained.state if isinstance(trained, PartlyTrained) else SgdState.of(trained)
        encoder = copy.copy(state.encoder)  # It may learn the sizes of new vectors.
        inputs = Inputs(encoder, state.labels, state.names)
        blocks = weighted(inputs.labelled_blocks(X, y), sample_weight)
    history = trained.summary.history if isinstance(trained, PartlyTrained) else []
    seed = None if settings.random_state is None else settings.random_state + len(history)
    with MemoryBudget(settings.max_memory) as budget:
        dataset = encode_dataset(blocks, encoder, state.labels, budget)
        state, loss = _learn(state, dataset, settings, seed)
    seconds = time.perf_counter() - start + (history[-1].seconds if history else 0)
    history = [*history, Iteration(loss, seconds)]
    summary = Summary(loss, len(state.keys) + state.prior.n_dropped, "max_iterations", history)
    tokenization = (trained or dataset).tokenization
    return PartlyTrained(
        state, summary, settings, tokenization and tokenization.joined([dataset.tokenization])
    )


def _learn(
    state: SgdState, dataset: Dataset, settings: Settings, seed: int | None
) -> tuple[SgdState, float]:
    """Run SGD over the weights that the dataset touches, and return the new state and the loss."""
    ids = state.names.number(dataset.attributes, grow=True)
    selection = select_weights(dataset, settings, Footprint(), _known_keys(state.keys, ids))
    with Workers(settings.n_jobs) as workers:
        problem = Problem(dataset, selection, settings, workers, likelihood_workers=Workers(1))
    attributes, previous, labels = unpack(selection.trained.keys())
    keys = pack(np.append(ids, [NONE])[attributes], previous, labels)
    places, found = find(state.keys, keys)
    rows = np.zeros((3, len(keys)), np.float32)
    rows[1] = state.prior.roots_of(keys)
    rows[:, found] = state.states[places[found]].T
    states, prior = state.states.copy(), state.prior
    if not prior.scale:
        prior = prior._replace(scale=_scale_to_log_odds(problem, rows[0]))
        rows[0] *= prior.scale
        states[:, 0] *= prior.scale
    online = problem.sgd(settings, seed)
    # Each call brings new data, so all the calls together are one epoch, and share one penalty.
    online.resume(WeightStates(*rows), n_epochs=1)
    online.sweep()

    learned = np.stack(online.state, axis=1)
    states[places[found]] = learned[found]
    new = np.flatnonzero(~found)
    new = new[np.argsort(keys[new])]
    counts = dataset.pair_counts()
    old_labels = [*range(len(state.labels)), -1]
    counts[np.ix_(old_labels, old_labels)] += state.pair_counts
    keys = np.insert(state.keys, places[new], keys[new])
    states = np.insert(states, places[new], learned[new], axis=0)
    grown = dataset.labels, dataset.encoder, state.names, keys, states, counts, prior
    return SgdState(*grown), online.value


def _scale_to_log_odds(problem: Problem, weights: Floats) -> float:
    """Find the factor by which the weights, read as log-odds, make a model sure of its answers.

    Passive-aggressive training stops at a margin of 1. As a log-odds that leaves every label in
    doubt, and SGD would undo the model to remove the doubt.
    """
    scale, table = 1.0, problem.layout.new_table()
    for _ in range(3 if problem.layout.n_labels > 1 else 0):
        problem.layout.fill(table, weights * np.float32(scale), 0, len(weights))
        marginals = PlanPosterior(problem.plans[0], table, None, False).marginals()
        second, best = np.log(np.sort(marginals)[:, -2:] + 1e-20).T
        scale *= (
            TYPICAL_MARGIN / margin if (margin := float(np.median(best - second))) > 1e-4 else 1
        )
    return scale


def _known_keys(keys: Keys, ids: Integers) -> Keys:
    """Select the keys of the transitions and of the attributes `ids`.

    In the result, each attribute is renumbered to its position in `ids`.
    """
    lowest = pack(np.insert(ids, 0, NONE), NONE, 0)
    firsts = np.searchsorted(keys, lowest)
    sizes = np.searchsorted(keys, lowest + OUTCOMES) - firsts
    _, previous, labels = unpack(keys[runs(firsts, sizes)])
    return pack(np.arange(NONE, len(ids)).repeat(sizes), previous, labels)
