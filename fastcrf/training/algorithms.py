"""The training algorithms, in one table. Nothing else in fastcrf knows them by name."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from ..model.parameters import DECLARED, Settings
from .data.dataset import Dataset
from .loop.control import Optimiser
from .optimisers.iterative_scaling import Counts, IterativeScaling
from .optimisers.lbfgs import Lbfgs
from .optimisers.online import Arow, PassiveAggressive, Perceptron, WeightStates
from .optimisers.pca import RotatedLbfgs, Rotation
from .problem import Problem
from .weights.selection import Selection

TRUSTED_EPOCHS = 10  # When SGD starts from another model's weights, they count as this many.

# A factory makes an optimiser that starts from the given weights. Given None, it chooses a start.
Factory = Callable[[Problem, Settings, Floats | None], Optimiser]


class Algorithm(NamedTuple):
    """What the rest of training needs to know about one algorithm."""

    parameters: tuple[str, ...]  # Setting another algorithm's parameters is an error.
    # `prepare` returns the factory. It is the last chance to look at the shards, which may be
    # dropped as they are compiled to plans.
    prepare: Callable[[Dataset, Selection, Settings], Factory]
    is_online: bool = True  # It runs for some epochs on one thread, and not to convergence.
    has_likelihood: bool = True  # It maximises a likelihood, so its weights are log-odds.
    uses_cluster: bool = False  # It can sum its likelihood on a Dask cluster.
    # This gives the memory that a weight needs beyond what it needs in an online algorithm.
    bytes_per_weight: Callable[[Settings], int] = lambda _: 0


def _lbfgs(dataset: Dataset, selection: Selection, settings: Settings) -> Factory:
    rotation = None if settings.c1 else Rotation.find(dataset, selection)

    def factory(problem: Problem, settings: Settings, start: Floats | None) -> Optimiser:
        if start is None:  # One epoch of SGD costs about 3 evaluations, and saves 15 to 35.
            (online := problem.sgd(settings, seed=0)).step()
            start = online.weights
            del online
        arguments = problem.objective(settings), start, settings.num_memories, problem.workers
        if rotation and not settings.c1:
            return RotatedLbfgs(rotation, *arguments)
        return Lbfgs(*arguments)

    return factory


def _iterative_scaling(dataset: Dataset, selection: Selection, settings: Settings) -> Factory:
    dataset.require_whole_labels("iterative scaling")
    counts, zeros = Counts.of(dataset, selection), np.zeros_like(selection.copies)
    return lambda problem, settings, start: IterativeScaling(
        problem.objective(settings), counts, zeros if start is None else start
    )


def _sgd(problem: Problem, settings: Settings, start: Floats | None) -> Optimiser:
    online = problem.sgd(settings, settings.random_state)
    if start is not None:
        # Near an optimum, an epoch's squared gradients sum to about the curvature. With such sums
        # behind it, SGD takes steps that are too small to undo the start.
        problem.likelihood(start, np.zeros_like(start), curvature := np.zeros_like(start))
        roots = np.sqrt(TRUSTED_EPOCHS * np.maximum(curvature, 0)) / problem.selection.scales
        online.resume(WeightStates(start, roots, np.zeros_like(start)), TRUSTED_EPOCHS)
    return online


def _on_mistakes(rule: type[Perceptron], *parameters: str) -> Algorithm:
    """Build the table's entry for an algorithm that learns from its mistakes."""

    def factory(problem: Problem, settings: Settings, start: Floats | None) -> Optimiser:
        seed = settings.random_state
        online = rule(problem.plans, problem.selection, seed, problem.log_space, settings)
        if start is not None:
            online.start_from(start)
        return online

    return Algorithm(parameters, lambda *_: factory, has_likelihood=False)


ALGORITHMS = {
    "lbfgs": Algorithm(
        ("c1", "c2", "num_memories"),
        _lbfgs,
        is_online=False,
        uses_cluster=True,
        bytes_per_weight=lambda settings: 8 * settings.num_memories,
    ),
    "sgd": Algorithm(("c1", "c2"), lambda *_: _sgd),
    "ap": _on_mistakes(Perceptron, "averaging"),
    "pa": _on_mistakes(PassiveAggressive, "pa_type", "c", "error_sensitive", "averaging"),
    "arow": _on_mistakes(Arow, "variance", "gamma"),
    "iterative-scaling": Algorithm(("c2",), _iterative_scaling, is_online=False),
}


def check_algorithm(settings: Settings, recorded: Settings | None = None) -> None:
    """Refuse an unknown algorithm, or a parameter that the algorithm would ignore.

    `recorded` holds the settings of a model that is already trained. If it has the same algorithm,
    its values pass too, since they were the defaults when it was trained.
    """
    if (algorithm := ALGORITHMS.get(settings.algorithm)) is None:
        names = ", ".join(map(repr, ALGORITHMS))
        raise ValueError(f"algorithm must be one of {names}, not {settings.algorithm!r}")
    usual = recorded if recorded and recorded.algorithm == settings.algorithm else Settings()
    for name in (name for other in ALGORITHMS.values() for name in other.parameters):
        is_set = getattr(settings, name) not in (DECLARED[name].default, getattr(usual, name))
        if is_set and name not in algorithm.parameters:
            raise ValueError(f"{name} is not a parameter of algorithm={settings.algorithm!r}")
    if settings.kind == "memm" and not algorithm.has_likelihood:
        raise ValueError(f"an MEMM needs a likelihood, which {settings.algorithm!r} does not train")
