"""scikit-learn's metrics over all the tokens of all sequences. `fastcrf.evaluate` scores chunks."""

from collections.abc import Iterable
from typing import Any

from sklearn import metrics

from .utils import flatten

Rows = Iterable[Iterable[Any]]


def flat_accuracy_score(y_true: Rows, y_pred: Rows) -> Any:
    return metrics.accuracy_score(flatten(y_true), flatten(y_pred))


def flat_precision_score(y_true: Rows, y_pred: Rows, **kwargs: Any) -> Any:
    return metrics.precision_score(flatten(y_true), flatten(y_pred), **kwargs)


def flat_recall_score(y_true: Rows, y_pred: Rows, **kwargs: Any) -> Any:
    return metrics.recall_score(flatten(y_true), flatten(y_pred), **kwargs)


def flat_f1_score(y_true: Rows, y_pred: Rows, **kwargs: Any) -> Any:
    return metrics.f1_score(flatten(y_true), flatten(y_pred), **kwargs)


def flat_fbeta_score(y_true: Rows, y_pred: Rows, beta: float, **kwargs: Any) -> Any:
    return metrics.fbeta_score(flatten(y_true), flatten(y_pred), beta=beta, **kwargs)


def flat_classification_report(
    y_true: Rows, y_pred: Rows, labels: Iterable[Any] | None = None, **kwargs: Any
) -> Any:
    return metrics.classification_report(flatten(y_true), flatten(y_pred), labels=labels, **kwargs)


def sequence_accuracy_score(y_true: Rows, y_pred: Rows) -> float:
    """The share of sequences in which every label is right."""
    right = [list(gold) == list(found) for gold, found in zip(y_true, y_pred, strict=True)]
    return sum(right) / max(len(right), 1)
