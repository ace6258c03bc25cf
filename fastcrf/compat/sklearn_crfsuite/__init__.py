"""sklearn-crfsuite's API over fastcrf's engine. It needs scikit-learn."""

from . import metrics, scorers, trainer, utils
from .estimator import CRF

__all__ = ["CRF", "metrics", "scorers", "trainer", "utils"]
