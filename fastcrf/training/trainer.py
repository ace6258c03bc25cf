"""Training from end to end: read, choose the weights, optimise, and build the model."""

from __future__ import annotations

import time
import warnings
from functools import partial
from typing import Protocol

import numpy as np

from .._core import Plan
from ..features.encoders import TemplateEncoder
from ..model import Model
from ..parallel import Workers
from ..schemes import detect_scheme
from ..support import Vector
from .dataset import Dataset
from .fit import Fit, Iteration, Summary
from .lbfgs import Lbfgs
from .objective import Likelihood
from .online import Online
from .progress import progress_bar
from .selection import select_weights
from .settings import Settings

WINDOW = 10  # iterations over which `tol` is measured
DEFAULT_EPOCHS = 30


class Optimiser(Protocol):
    value: float

    def step(self) -> str | None:
        """None after a step, or why there will be no more."""


class Problem:
    """A dataset, its weights and the plans that score it."""

    def __init__(self, dataset: Dataset, settings: Settings, workers: Workers) -> None:
        self.pair_counts = dataset.pair_counts()
        transitions = (self.pair_counts[:-1, :-1] > 0) | bool(settings.all_possible_transitions)
        if isinstance(dataset.encoder, TemplateEncoder):
            transitions &= dataset.encoder.template.has_transitions
        self.selection = select_weights(
            dataset, transitions, all_pairs=settings.all_possible_states, min_freq=settings.min_freq
        )
        self.layout = self.selection.trained.layout(self.selection.frequencies)
        self.plans = list(workers.stream(lambda shard: Plan(self.layout, *shard), dataset.shards))
        self.likelihood = Likelihood(self.layout, self.plans, workers, settings.log_space)


def train(dataset: Dataset, settings: Settings) -> Fit:
    with Workers(settings.n_jobs) as workers:
        problem = Problem(dataset, settings, workers)
        dataset.shards.clear()  # the plans have all that is needed
        weights, loss, stop_reason, history = _optimise(problem, settings, workers)
    if stop_reason == "line search failed":
        warnings.warn(
            "the line search failed, so training stopped at the best weights so far; "
            "values or sequence weights of very different sizes are the usual cause",
            stacklevel=3,
        )
    scheme = detect_scheme(dataset.labels, problem.pair_counts)
    selection = problem.selection
    del problem  # its memory, before the model needs some
    attributes, support, weights = selection.expand(weights)
    names = dataset.attributes.take(attributes)
    model = Model(dataset.labels, scheme, dataset.encoder, names, support, weights)
    return Fit(model, Summary(loss, selection.n_weights, stop_reason, history), settings)


def _optimise(
    problem: Problem, settings: Settings, workers: Workers
) -> tuple[Vector, float, str, list[Iteration]]:
    c1, c2, selection = float(settings.c1), float(settings.c2), problem.selection
    new_online = partial(
        Online, problem.layout, problem.plans, selection, c1, c2, settings.log_space
    )
    if settings.algorithm == "lbfgs":
        start = _head_start(new_online(seed=0))
        l2 = c2 / selection.copies
        lbfgs = Lbfgs(problem.likelihood, start, c1, l2, selection.scales, workers)
        stop_reason, history = _iterate(lbfgs, settings, settings.max_iterations, "iterations")
        return lbfgs.weights, float(lbfgs.value), stop_reason, history
    online = new_online(seed=settings.random_state)
    epochs = settings.max_iterations or DEFAULT_EPOCHS
    stop_reason, history = _iterate(online, settings, epochs, "epochs")
    weights = online.weights
    loss = problem.likelihood(weights, np.zeros_like(weights)) + online.penalty(weights)
    return weights, loss, stop_reason, history


def _head_start(online: Online) -> Vector:
    """One online epoch costs about 3 evaluations, and saves L-BFGS 15 to 35."""
    online.step()
    return online.weights


def _iterate(
    optimiser: Optimiser, settings: Settings, limit: int | None, unit: str
) -> tuple[str, list[Iteration]]:
    history: list[Iteration] = []
    start = time.perf_counter()
    with progress_bar(settings.verbose, unit, limit) as show:
        while len(history) != limit:
            if stop_reason := optimiser.step():
                return stop_reason, history
            loss = float(optimiser.value)
            history.append(Iteration(loss, time.perf_counter() - start))
            show(loss)
            if len(history) > WINDOW and history[-1 - WINDOW].loss - loss < settings.tol * loss:
                return "converged", history
    return "max_iterations", history
