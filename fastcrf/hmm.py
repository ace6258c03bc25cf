"""The hidden Markov model."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .estimators.base import Estimator
from .features.blocks import LabelSequences, Sequences
from .model.parameters import Settings
from .training.data.dataset import read_dataset
from .training.data.spill import MemoryBudget
from .training.hmm import WORDS, count


@dataclass(eq=False, repr=False, kw_only=True)
class HMM(Estimator):
    """A first-order hidden Markov model of words, or of the first column of rows.

    `Estimator` lists the other parameters.

    Args:
        smoothing: How many imagined occurrences each word gets, and each label's successors.
        spelling: Share those of a word among the labels by its shape and its ending, which is also
            how unknown words are tagged. If not, they are shared equally.
    """

    KIND = "hmm"

    smoothing: float = Settings.smoothing
    spelling: bool = Settings.spelling

    def fit(
        self,
        X: Sequences,
        y: LabelSequences | None = None,
        *,
        sample_weight: Iterable[float] | None = None,
    ) -> HMM:
        """Count the words and labels of a corpus, each sequence as often as its weight says."""
        settings = self._settings()
        with MemoryBudget(settings.max_memory) as budget:
            return self._use(count(read_dataset(X, y, WORDS, budget, sample_weight), settings))

    def joint_log_likelihood(
        self, X: Sequences, y: LabelSequences | None = None
    ) -> NDArray[np.float64]:
        """log p(words, labels) for each sequence, given its length. A None in `y` is summed out."""
        return np.fromiter(self.predictor_.log_likelihoods(X, y, normalised=False), np.float64)
