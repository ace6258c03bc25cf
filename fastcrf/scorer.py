"""A scorer for scikit-learn's searches. It needs nothing from scikit-learn itself."""

from typing import Any

from .corpora.sentence import gold_labels
from .estimators.base import Estimator
from .features.blocks import LabelSequences, Sequences
from .labels.evaluation import evaluate


def f1_scorer(estimator: Any, X: Sequences, y: LabelSequences | None = None) -> float:
    """Score a model by F1. Pass this as `scoring=` to scikit-learn, whose default is accuracy.

    Args:
        estimator: A trained model, or a pipeline that ends in one.
        X: A corpus, or the sequences to tag.
        y: The gold labels of each sequence. Sentences from a corpus carry their own.

    Returns:
        The F1 that `evaluate` reports, from 0 to 1.

    Example:
        >>> from fastcrf import CRF, f1_scorer
        >>> X, y = [["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2
        >>> f1_scorer(CRF().fit(X, y), X, y)
        1.0
    """
    if isinstance(estimator, Estimator):
        return estimator.evaluate(X, y).f1
    if y is None:
        y = [gold_labels(sentence, index) for index, sentence in enumerate(X)]
    return evaluate(y, estimator.predict(X)).f1
