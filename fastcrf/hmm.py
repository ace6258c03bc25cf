"""The hidden Markov model."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ._base.arrays import Doubles
from .estimators.base import Estimator
from .features.blocks import LabelSequences, Sequences
from .model.parameters import HmmParameters, documented


@documented
@dataclass(eq=False, repr=False, kw_only=True)
class HMM(HmmParameters, Estimator):
    """A first-order hidden Markov model of words, or of the first column of rows.

    Args:
        {parameters}
    """

    KIND: ClassVar[str] = "hmm"

    def fit(
        self,
        X: Sequences,
        y: LabelSequences | None = None,
        *,
        sample_weight: Iterable[float] | None = None,
    ) -> HMM:
        """Count the words and labels of a corpus, each sequence as often as its weight says."""
        from .training.hmm import train_hmm  # Tagging never imports training.

        return self._use(train_hmm(X, y, sample_weight, self._settings()))

    def joint_log_likelihood(self, X: Sequences, y: LabelSequences | None = None) -> Doubles:
        """log p(words, labels) for each sequence, given its length. A None in `y` is summed out."""
        return np.fromiter(self.predictor_.log_likelihoods(X, y, normalised=False), np.float64)
