"""Choose a CRF's penalties, c1 and c2, by their F1 on held-out data."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

from ._base.display import align
from .crf import CRF
from .features.blocks import LabelSequences, Sequences
from .model.parameters import check

# `tune` tries these penalties by default.
C1 = (0.0, 0.02, 0.1, 0.5)
C2 = (0.003, 0.02, 0.1, 0.4, 1.5)


class Trial(NamedTuple):
    """One pair of penalties, and how well it scored on held-out data."""

    c1: float
    c2: float
    f1: float  # the mean of `scores`
    scores: tuple[float, ...]  # the F1 of each fold, or of the dev set alone


@dataclass(frozen=True)
class Tuning:
    """The result of `tune`, which prints as a table of the trials.

    Attributes:
        crf: A model that is trained on all of `X` with the best penalties.
        trials: A `Trial` for each pair of penalties, the best first.
    """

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
    """Find the penalties with the best held-out F1, and train a CRF with them.

    Each pair of `c1` and `c2` is scored on the dev set or, without one, by cross-validation. Among
    equal scores the stronger penalty wins. The input is read, and its features extracted, once.

    Args:
        X: A corpus, or an iterable of sequences of tokens.
        y: The labels of each sequence. Sentences from a corpus carry their own.
        c1: The L1 penalties to try, or a single one.
        c2: The L2 penalties to try, or a single one.
        folds: The number of folds, if there is no dev set. A fold is a run of consecutive
            sequences, so shuffle data that is sorted by kind.
        X_dev: Held-out sequences to score on. They are never trained on.
        y_dev: The labels of `X_dev`, unless its sentences carry their own.
        sample_weight: A number for each sequence, by which its loss is multiplied in training.
        **params: Any other parameters of `CRF`, except `patience`.

    Returns:
        A `Tuning`. Its `crf` is trained on all of `X` with the best pair, and its `trials` lists
        each pair's (c1, c2, f1, scores), the best first.

    Raises:
        ValueError: If `patience` is given, or if cross-validation meets partial labels or has fewer
            sequences than folds.

    Example:
        >>> from fastcrf import DEMO_DATA, read_conll, tune
        >>> tuning = tune(read_conll(DEMO_DATA / "train.conll"), c1=0, c2=[0.1, 100])
        >>> [trial.c2 for trial in tuning.trials]
        [0.1, 100.0]
        >>> tuning.crf
        CRF(c2=0.1)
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
