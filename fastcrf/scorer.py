"""A scorer for scikit-learn's searches. It needs nothing from scikit-learn itself."""

from typing import Any

from .corpora.sentence import gold_labels
from .estimators.base import Estimator
from .features.blocks import LabelSequences, Sequences
from .labels.evaluation import evaluate


def f1_scorer(estimator: Any, X: Sequences, y: LabelSequences | None = None) -> float:
    """For `scoring=`: the F1 of `evaluate`, for a model or for a pipeline that ends in one."""
    if isinstance(estimator, Estimator):
        return estimator.evaluate(X, y).f1
    if y is None:
        y = [gold_labels(sentence, index) for index, sentence in enumerate(X)]
    return evaluate(y, estimator.predict(X)).f1
