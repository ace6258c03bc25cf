"""Training from end to end: choose the weights, optimise, and build the model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.errors import warn
from .._base.threads import Workers
from ..labels.constraints import decode_bias
from ..labels.schemes import checked_scheme
from ..model.model import Model
from ..model.parameters import Settings
from ..model.trained import Summary, TrainedModel
from ..model.weight_index import renumber
from .algorithms import ALGORITHMS
from .data.dataset import Dataset
from .data.memory import Footprint, check_room
from .loop.checkpoint import Checkpoint
from .loop.control import Callback, Control
from .loop.dev import DevScorer, DevSet
from .problem import Problem
from .weights.selection import Selection, select_weights

DEFAULT_EPOCHS = 30  # for an online algorithm without max_iterations
MIN_CARRIED = 0.5  # A warm start must keep at least this share of the old model's weights.


def train(
    dataset: Dataset,
    settings: Settings,
    dev: DevSet | None = None,
    callbacks: Sequence[Callback] = (),
    start: TrainedModel | None = None,
    checkpoint: Checkpoint | None = None,
    client: Any = None,
) -> TrainedModel:
    """Train a CRF or an MEMM on the dataset, whose shards may be used up.

    `start` is a model to take the first weights from. It changes neither the objective nor which
    weights exist.
    """
    if checkpoint:
        checkpoint.bind(dataset, dev, start.model if start else None, settings)
    with Workers(settings.n_jobs) as workers:
        trainer = Trainer(dataset, settings, workers, keep_shards=False, client=client)
        scheme, selection = trainer.scheme, trainer.problem.selection
        structure = trainer.problem.structure
        weights: Floats | None
        # A checkpoint replaces the start, so zeros spare L-BFGS its first epoch of SGD.
        if checkpoint and checkpoint.exists:
            weights = np.zeros(trainer.problem.layout.n_weights, np.float32)
        else:
            weights = _carried(start, dataset, selection, settings) if start else None
        weights, summary = trainer.optimise(settings, weights, dev, callbacks, checkpoint)
    del trainer  # Free its memory before the model is built.
    if summary.stop_reason == "line search failed":
        warn(
            "the line search failed, so training stopped at the best weights so far; "
            "values or sequence weights of very different sizes are the usual cause"
        )
    attributes, weight_index, weights = selection.expand(weights)
    names = dataset.attributes.take(attributes)
    model = Model(dataset.labels, scheme, dataset.encoder, names, weight_index, weights, structure)
    return TrainedModel(model, summary, settings, dataset.tokenization)


class Trainer:
    """Sets up a `Problem` once, and optimises it under any number of penalties in turn."""

    def __init__(
        self, dataset: Dataset, settings: Settings, workers: Workers, **options: Any
    ) -> None:
        self.algorithm = algorithm = ALGORITHMS[settings.algorithm]
        likelihood_workers = Workers(1) if algorithm.is_online else workers
        footprint = Footprint(algorithm.bytes_per_weight(settings), likelihood_workers.count)
        check_room(settings, footprint, len(dataset.labels))
        self._labels = dataset.labels
        self.scheme = checked_scheme(dataset.labels, dataset.pair_counts())
        rules = settings.constraints, settings.label_bias
        self._bias = decode_bias(dataset.labels, self.scheme, *rules)
        selection = select_weights(dataset, settings, footprint)
        self._factory = algorithm.prepare(dataset, selection, settings)
        self.problem = Problem(
            dataset, selection, settings, workers, likelihood_workers=likelihood_workers, **options
        )

    def dev_scorer(self, dev: DevSet) -> DevScorer:
        problem = self.problem
        batches = [(first, problem.selection.condense_batch(batch)) for first, batch in dev.batches]
        arguments = self._labels, problem.layout, self._bias, problem.log_space, problem.workers
        return DevScorer(dev._replace(batches=batches), *arguments)

    def optimise(
        self,
        settings: Settings,
        start: Floats | None,
        dev: DevSet | None = None,
        callbacks: Sequence[Callback] = (),
        checkpoint: Checkpoint | None = None,
    ) -> tuple[Floats, Summary]:
        """Run the algorithm until it stops, and return the trained weights and a summary."""
        problem, is_online = self.problem, self.algorithm.is_online
        control = Control(settings, self.dev_scorer(dev) if dev else None, callbacks, checkpoint)
        optimiser = self._factory(problem, settings, start)
        limit = settings.max_iterations or (DEFAULT_EPOCHS if is_online else None)
        stop_reason = control.run(optimiser, limit, "epochs" if is_online else "iterations")
        weights, loss = control.outcome(optimiser)
        # An online loss was summed while the weights changed, so compute it for the final ones.
        if is_online and self.algorithm.has_likelihood:
            loss = problem.likelihood(weights, np.zeros_like(weights))
            loss += problem.selection.penalty(weights, float(settings.c1), float(settings.c2))
        record = control.history, control.dev_scores, control.best_iteration
        return weights, Summary(loss, problem.selection.n_weights, stop_reason, *record)


def _carried(
    start: TrainedModel, dataset: Dataset, selection: Selection, settings: Settings
) -> Floats:
    """Map the old model's weights onto the trained weights, for a warm start.

    Weights whose attribute or labels this data lacks are lost, and losing most is an error.
    """
    model, old = start.model, start.settings
    if model.encoder.KIND != dataset.encoder.KIND:
        raise TypeError("warm_start is an attribute model, but this input is words or columns")
    old_ids = model.attributes.number(dataset.attributes, grow=False)
    attribute_ids = np.full(len(model.attributes) + 1, -1)
    attribute_ids[old_ids] = np.arange(len(old_ids))
    ids = {label: index for index, label in enumerate(dataset.labels)}
    label_ids = np.array([ids.get(label, -1) for label in model.labels])
    keys, kept = renumber(model.weight_index.keys(), attribute_ids[:-1], label_ids)
    share = kept.mean() if len(kept) else 1
    # A sparse model keeps only common attributes, which even a small dataset has, so few would seem
    # lost. Comparing the numbers of weights before training catches that case.
    if (old.min_freq, old.all_possible_states) == (settings.min_freq, settings.all_possible_states):
        share = min(share, selection.n_weights / max(start.summary.n_weights, 1))
    if share < MIN_CARRIED:
        raise ValueError(
            f"a warm start would forget {1 - share:.0%} of the old model's weights, as this "
            "data lacks their attributes or labels; pass the old data too, or add to the model "
            "with `partial_fit`"
        )
    return selection.condense(keys, model.weights[kept])
