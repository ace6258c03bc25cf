"""Training from end to end: choose the weights, optimise, and build the model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.errors import warn
from .._base.threads import Workers
from ..labels.constraints import decode_bias
from ..labels.schemes import detect_scheme
from ..model.keys import Keys, renumber
from ..model.model import Model
from ..model.parameters import Settings
from ..model.trained import Summary, TrainedModel
from ..model.weight_index import Vector
from .data.dataset import Dataset
from .data.memory import check_room
from .loop.checkpoint import Checkpoint
from .loop.control import Callback, Control
from .loop.dev import DevScorer, DevSet
from .optimisers.iterative_scaling import IterativeScaling
from .optimisers.lbfgs import Lbfgs
from .optimisers.pca import RotatedLbfgs
from .optimisers.rules import MistakeDriven
from .problem import TRUSTED_EPOCHS, Problem

DEFAULT_EPOCHS = 30
MIN_CARRIED = 0.5  # of its weights, that a warm start must keep


def train(
    dataset: Dataset,
    settings: Settings,
    *,
    start: Model | None = None,
    dev: DevSet | None = None,
    callbacks: Sequence[Callback] = (),
    checkpoint: Checkpoint | None = None,
    client: Any = None,
) -> TrainedModel:
    """`start` gives the first weights, and changes neither the objective nor which there are."""
    if checkpoint:
        checkpoint.bind(dataset, dev, start, settings)
    carried = (
        None if start is None or (checkpoint and checkpoint.exists) else _carried(start, dataset)
    )
    with Workers(settings.n_jobs) as workers:
        trainer = Trainer(dataset, settings, workers, keep_shards=False, client=client)
        scheme, selection = trainer.scheme, trainer.problem.selection
        structure = trainer.problem.structure
        weights = None if carried is None else selection.condense(*carried)
        del carried
        if checkpoint and checkpoint.exists:  # it replaces any start, so spare the head start
            weights = np.zeros(trainer.problem.layout.n_weights, np.float32)
        weights, summary = trainer.optimise(settings, weights, dev, callbacks, checkpoint)
    del trainer  # its memory, before the model needs some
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
    """Optimises one problem, under any number of penalties in turn."""

    def __init__(
        self, dataset: Dataset, settings: Settings, workers: Workers, **problem_options: Any
    ) -> None:
        check_room(settings, len(dataset.labels))
        self._labels, self._log_space, self._workers = dataset.labels, settings.log_space, workers
        self.scheme = detect_scheme(dataset.labels, dataset.pair_counts())
        self._decode_bias = decode_bias(
            dataset.labels, self.scheme, settings.constraints, settings.label_bias
        )
        self.problem = Problem(dataset, settings, workers, **problem_options)

    def dev_scorer(self, dev: DevSet) -> DevScorer:
        return DevScorer(
            dev, self._labels, self.problem, self._decode_bias, self._log_space, self._workers
        )

    def optimise(
        self,
        settings: Settings,
        start: Vector | None,
        dev: DevSet | None = None,
        callbacks: Sequence[Callback] = (),
        checkpoint: Checkpoint | None = None,
    ) -> tuple[Vector, Summary]:
        control = Control(settings, self.dev_scorer(dev) if dev else None, callbacks, checkpoint)
        runs = {
            "lbfgs": self._run_lbfgs,
            "sgd": self._run_sgd,
            "iterative-scaling": self._run_scaling,
        }
        run = runs.get(settings.algorithm, self._run_on_mistakes)
        weights, loss, stop_reason = run(settings, start, control)
        record = control.history, control.dev_scores, control.best_iteration
        return weights, Summary(loss, self.problem.selection.n_weights, stop_reason, *record)

    def _run_lbfgs(
        self, settings: Settings, start: Vector | None, control: Control
    ) -> tuple[Vector, float, str]:
        problem = self.problem
        start = _head_start(problem, settings) if start is None else start
        arguments = problem.objective(settings), start, settings.num_memories, self._workers
        rotation = None if settings.c1 else problem.rotation
        lbfgs = RotatedLbfgs(rotation, *arguments) if rotation else Lbfgs(*arguments)
        del start, arguments  # before the search fills its memory
        stop_reason = control.run(lbfgs, settings.max_iterations, "iterations")
        return *control.outcome(lbfgs), stop_reason

    def _run_scaling(
        self, settings: Settings, start: Vector | None, control: Control
    ) -> tuple[Vector, float, str]:
        problem = self.problem
        assert problem.counts is not None
        start = np.zeros(problem.layout.n_weights, np.float32) if start is None else start
        scaling = IterativeScaling(problem.objective(settings), problem.counts, start)
        stop_reason = control.run(scaling, settings.max_iterations, "iterations")
        return *control.outcome(scaling), stop_reason

    def _run_sgd(
        self, settings: Settings, start: Vector | None, control: Control
    ) -> tuple[Vector, float, str]:
        online = self.problem.sgd(settings, settings.random_state)
        if start is not None:
            online.resume(self.problem.settled_state(start), TRUSTED_EPOCHS)
        stop_reason = control.run(online, settings.max_iterations or DEFAULT_EPOCHS, "epochs")
        weights, _ = control.outcome(online)
        loss = self.problem.likelihood(weights, np.zeros_like(weights)) + online.penalty(weights)
        return weights, loss, stop_reason

    def _run_on_mistakes(
        self, settings: Settings, start: Vector | None, control: Control
    ) -> tuple[Vector, float, str]:
        problem = self.problem
        online = MistakeDriven(problem.plans, problem.selection, settings, settings.random_state)
        if start is not None:
            online.start_from(start)
        stop_reason = control.run(online, settings.max_iterations or DEFAULT_EPOCHS, "epochs")
        return *control.outcome(online), stop_reason


def _head_start(problem: Problem, settings: Settings) -> Vector:
    """One online epoch costs about 3 evaluations, and saves L-BFGS 15 to 35."""
    online = problem.sgd(settings, seed=0)
    online.step()
    return online.weights


def _carried(model: Model, dataset: Dataset) -> tuple[Keys, Vector]:
    """The model's weights for what the data has too, and their keys under the data's ids."""
    if type(model.encoder) is not type(dataset.encoder):
        raise TypeError("warm_start is an attribute model, but this input is words or columns")
    old_ids = model.attributes.number(dataset.attributes, grow=False)
    attribute_ids = np.full(len(model.attributes) + 1, -1)
    attribute_ids[old_ids] = np.arange(len(old_ids))
    ids = {label: index for index, label in enumerate(dataset.labels)}
    label_ids = np.array([ids.get(label, -1) for label in model.labels])
    keys, kept = renumber(model.weight_index.keys(), attribute_ids[:-1], label_ids)
    if kept.sum() < MIN_CARRIED * len(kept):
        raise ValueError(
            f"a warm start would forget {1 - kept.mean():.0%} of the old model's weights, as this "
            "data lacks their attributes or labels; pass the old data too, or add to the model "
            "with partial_fit (--update)"
        )
    return keys, model.weights[kept]
