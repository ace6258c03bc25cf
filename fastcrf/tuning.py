"""`tune`: choose c1 and c2 by held-out F1."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

from .crf import CRF
from .features.blocks import LabelSequences, Sequences
from .labels.evaluation import align
from .model.parameters import Settings, check
from .training.data.dataset import Dataset, read_dataset
from .training.data.spill import MemoryBudget
from .training.loop.dev import DevSet
from .training.loop.progress import progress_bar
from .training.penalty_path import Penalties, folds_of, path_through, scores_along
from .training.trainer import train

C1 = (0.0, 0.02, 0.1, 0.5)
C2 = (0.003, 0.02, 0.1, 0.4, 1.5)


class Trial(NamedTuple):
    c1: float
    c2: float
    f1: float  # the mean of `scores`
    scores: tuple[float, ...]  # by fold


@dataclass(frozen=True)
class Tuning:
    """`crf` is trained on all of X with the penalties of `trials[0]`, the best."""

    crf: CRF
    trials: list[Trial]

    def __str__(self) -> str:
        rows = [[f"{trial.c1:g}", f"{trial.c2:g}", f"{trial.f1:.2%}"] for trial in self.trials]
        return align([["c1", "c2", "F1"], *rows])


def tune(
    X: Sequences,
    y: LabelSequences | None = None,
    *,
    c1: Iterable[float] | float = C1,
    c2: Iterable[float] | float = C2,
    folds: int = 3,
    X_dev: Sequences | None = None,
    y_dev: LabelSequences | None = None,
    sample_weight: Iterable[float] | None = None,
    **params: Any,
) -> Tuning:
    """Try each pair of `c1` and `c2` on the dev set or, without one, by cross-validation.

    `params` are those of `CRF`. The input is read once, and so are its features.
    """
    settings = Settings(**CRF(**params).get_params())
    path = path_through(_values("c1", c1), _values("c2", c2))
    if settings.patience:
        raise ValueError("tune does not stop early; pass patience to fit, with the tuned penalties")
    if X_dev is None and y_dev is not None:
        raise ValueError("y_dev needs X_dev")
    if not isinstance(folds, Integral) or folds < 2:
        raise ValueError(f"folds must be an integer from 2, not {folds!r}")
    with MemoryBudget(settings.max_memory) as budget:
        dataset = read_dataset(X, y, settings.template, budget, sample_weight)
        if X_dev is None:
            trials = _rank(path, folds_of(dataset, folds), folds, settings)
        else:
            trials = _rank(path, [(dataset, DevSet.read(X_dev, y_dev, dataset))], 1, settings)
        best = replace(settings, c1=trials[0].c1, c2=trials[0].c2)
        return Tuning(CRF.from_trained(train(dataset, best)), trials)


def _rank(
    path: list[Penalties],
    splits: Iterable[tuple[Dataset, DevSet]],
    n_splits: int,
    settings: Settings,
) -> list[Trial]:
    scores: dict[Penalties, list[float]] = {penalties: [] for penalties in path}
    with progress_bar(settings.verbose, "fits", len(path) * n_splits) as show:
        for part, dev in splits:
            for penalties, f1 in zip(path, scores_along(path, part, dev, settings), strict=True):
                scores[penalties].append(f1)
                show(f"F1 {f1:.2%}")
    trials = [
        Trial(*penalties, sum(row) / len(row), tuple(row)) for penalties, row in scores.items()
    ]
    return sorted(trials, key=lambda trial: (trial.f1, trial.c1, trial.c2), reverse=True)


def _values(name: str, given: Iterable[float] | float) -> list[float]:
    values: list[Any] = [given]
    if isinstance(given, Iterable) and not isinstance(given, str):
        values = list(given)
    for value in values or [given]:
        check(name, value)
    return list(map(float, values))
