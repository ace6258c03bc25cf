"""Training from end to end: choose the weights, optimise, and build the model."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import numpy as np

from ..constraints import label_scores, pair_scores
from ..keys import renumber
from ..model import Model
from ..parallel import Workers
from ..schemes import detect_scheme
from ..support import Vector
from .control import Callback, Control
from .dataset import Dataset
from .dev import DevScorer, DevSet
from .fit import Fit, Summary
from .lbfgs import Lbfgs
from .problem import TRUSTED_EPOCHS, Problem
from .rotation import RotatedLbfgs, Rotation
from .settings import Settings

DEFAULT_EPOCHS = 30


def train(
    dataset: Dataset,
    settings: Settings,
    start: Model | None = None,
    dev: DevSet | None = None,
    callbacks: Sequence[Callback] = (),
) -> Fit:
    """`start` gives the first weights, and changes neither the objective nor which there are."""
    labels = dataset.labels
    scheme = detect_scheme(labels, dataset.pair_counts())
    rules = (
        pair_scores(labels, scheme, settings.constraints),
        label_scores(labels, settings.label_bias),
    )
    with Workers(settings.n_jobs) as workers:
        problem = Problem(dataset, settings, workers)
        may_rotate = settings.algorithm == "lbfgs" and not settings.c1
        rotation = Rotation.find(dataset, problem.selection) if may_rotate else None
        dataset.shards.clear()  # the plans have all that is needed
        control = Control(
            settings, DevScorer(dev, problem, rules, workers) if dev else None, callbacks
        )
        weights = None if start is None else _carried_weights(start, dataset, problem)
        weights, loss, stop_reason = (
            _run_lbfgs(problem, weights, rotation, control, workers)
            if settings.algorithm == "lbfgs"
            else _run_sgd(problem, weights, control)
        )
    if stop_reason == "line search failed":
        warnings.warn(
            "the line search failed, so training stopped at the best weights so far; "
            "values or sequence weights of very different sizes are the usual cause",
            stacklevel=3,
        )
    selection = problem.selection
    record = control.history, control.dev_scores, control.best_iteration
    summary = Summary(loss, selection.n_weights, stop_reason, *record)
    del problem, control  # their memory, before the model needs some
    attributes, support, weights = selection.expand(weights)
    names = dataset.attributes.take(attributes)
    return Fit(Model(labels, scheme, dataset.encoder, names, support, weights), summary, settings)


def _carried_weights(model: Model, dataset: Dataset, problem: Problem) -> Vector:
    if type(model.encoder) is not type(dataset.encoder):
        raise TypeError("warm_start is an attribute model, but this input is words or columns")
    old_ids = model.attributes.number(dataset.attributes, grow=False)
    attribute_ids = np.full(len(model.attributes) + 1, -1)
    attribute_ids[old_ids] = np.arange(len(old_ids))
    ids = {label: index for index, label in enumerate(dataset.labels)}
    label_ids = np.array([ids.get(label, -1) for label in model.labels])
    keys, kept = renumber(model.support.keys(), attribute_ids[:-1], label_ids)
    return problem.selection.condense(keys, model.weights[kept])


def _run_lbfgs(
    problem: Problem,
    start: Vector | None,
    rotation: Rotation | None,
    control: Control,
    workers: Workers,
) -> tuple[Vector, float, str]:
    settings, selection = problem.settings, problem.selection
    start = _head_start(problem) if start is None else start
    c1, l2 = float(settings.c1), float(settings.c2) / selection.copies
    arguments = problem.likelihood, start, c1, l2, selection.scales, workers
    lbfgs = RotatedLbfgs(rotation, *arguments) if rotation else Lbfgs(*arguments)
    stop_reason = control.run(lbfgs, settings.max_iterations, "iterations")
    if control.best_iteration and control.best_weights is not None:
        return control.best_weights, control.history[control.best_iteration - 1].loss, stop_reason
    return lbfgs.weights, float(lbfgs.value), stop_reason


def _run_sgd(problem: Problem, start: Vector | None, control: Control) -> tuple[Vector, float, str]:
    settings = problem.settings
    online = problem.online(settings.random_state)
    if start is not None:
        online.resume(problem.settled_state(start), TRUSTED_EPOCHS)
    stop_reason = control.run(online, settings.max_iterations or DEFAULT_EPOCHS, "epochs")
    weights = online.weights if control.best_weights is None else control.best_weights
    loss = problem.likelihood(weights, np.zeros_like(weights)) + online.penalty(weights)
    return weights, loss, stop_reason


def _head_start(problem: Problem) -> Vector:
    """One online epoch costs about 3 evaluations, and saves L-BFGS 15 to 35."""
    online = problem.online(seed=0)
    online.step()
    return online.weights
