"""`tune`: choose c1 and c2 by held-out F1."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

from ._base.display import align
from .crf import CRF
from .features.blocks import LabelSequences, Sequences
from .model.parameters import check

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
    from .training.penalty_path import path_through, tuned  # Tagging never imports training.

    settings = CRF(**params)._settings()
    path = path_through(_values("c1", c1), _values("c2", c2))
    if settings.patience:
        raise ValueError("tune does not stop early; pass patience to fit, with the tuned penalties")
    if X_dev is None and y_dev is not None:
        raise ValueError("y_dev needs X_dev")
    if not isinstance(folds, Integral) or folds < 2:
        raise ValueError(f"folds must be an integer from 2, not {folds!r}")
    dev = None if X_dev is None else (X_dev, y_dev)
    trained, ranked = tuned((X, y), sample_weight, dev, folds, path, settings)
    trials = [Trial(*penalties, sum(row) / len(row), tuple(row)) for penalties, row in ranked]
    return Tuning(CRF.from_trained(trained), trials)


def _values(name: str, given: Iterable[float] | float) -> list[float]:
    values: list[Any] = [given]
    if isinstance(given, Iterable) and not isinstance(given, str):
        values = list(given)
    for value in values or [given]:
        check(**{name: value})
    return list(map(float, values))
