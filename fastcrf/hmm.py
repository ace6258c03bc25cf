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
    """A first-order hidden Markov model, which is trained by counting.

    The input `X` is a corpus, or any iterable of sequences of words or of rows of text columns. The
    model reads only the first column of a row. `y` has a sequence of labels for each sequence,
    unless the sentences come from a corpus and carry their own.

    Args:
        {parameters}

    Attributes:
        classes_: The labels, in the order that training met them.
        scheme_: The chunk scheme that the training labels follow, such as "IOB2", or None.
        tokenizer_: The tokenizer that cuts raw text.
        is_segmenter_: Whether the model was trained on `read_segmented`.
        summary_: A line that gives the model's size and its joint log-likelihood.
        loss_: The negative joint log-likelihood of the training data.
        n_weights_: The number of weights.
        state_features_: The non-zero weights by (attribute, label). They are logarithms of ratios,
            from which the emission probabilities are built.
        transition_features_: log p(label | previous label), by (previous label, label).

    Example:
        >>> from fastcrf import HMM
        >>> hmm = HMM().fit([["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2)
        >>> hmm.predict([["Eve", "left"]])
        [['B-PER', 'O']]
    """

    KIND: ClassVar[str] = "hmm"

    def fit(
        self,
        X: Sequences,
        y: LabelSequences | None = None,
        *,
        sample_weight: Iterable[float] | None = None,
    ) -> HMM:
        """Estimate the model by counting words and labels. The input is read once.

        Args:
            X: A corpus, or an iterable of sequences of words or rows.
            y: The labels of each sequence. Sentences from a corpus carry their own.
            sample_weight: A number for each sequence, which says how many times it counts.

        Returns:
            This estimator.

        Raises:
            ValueError: If the labels are partial, or do not match the tokens in number.

        Example:
            >>> from fastcrf import HMM
            >>> hmm = HMM().fit([["run"], ["run"]], [["NOUN"], ["VERB"]], sample_weight=[1, 5])
            >>> hmm.predict_single(["run"])
            ['VERB']
        """
        from .training.hmm import train_hmm  # Tagging never imports training.

        return self._use(train_hmm(X, y, sample_weight, self._settings()))

    def joint_log_likelihood(self, X: Sequences, y: LabelSequences | None = None) -> Doubles:
        """Compute log p(words, labels) for each sequence, given its length.

        Args:
            X: A corpus, or an iterable of sequences of words or rows.
            y: The labels of each sequence. Sentences from a corpus carry their own. A None is
                summed over all labels, so a sequence of only None gives log p(words).

        Returns:
            A float64 array of the shape (sequences,).

        Example:
            >>> from fastcrf import HMM
            >>> hmm = HMM().fit([["Ann", "left"]], [["B-PER", "O"]])
            >>> hmm.joint_log_likelihood([["Ann", "left"]], [["B-PER", "O"]]).round(1)
            array([-1.3])
        """
        return np.fromiter(self.predictor_.log_likelihoods(X, y, normalised=False), np.float64)
