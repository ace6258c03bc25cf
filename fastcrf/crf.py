"""The conditional random field."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

from .analysis import explanations
from .analysis.explanations import Explanation
from .corpora.tokenization import cut, tokenize
from .estimators.log_linear import LogLinear
from .features.blocks import LabelSequences, Sequences
from .labels.ids import Label
from .model.parameters import Settings
from .training.partial_fit import learn_more


@dataclass(eq=False, repr=False, kw_only=True)
class CRF(LogLinear):
    """A linear-chain conditional random field. `LogLinear` and `Estimator` list most parameters.

    Training minimises the summed negative log-likelihood + c1 * |w|_1 + c2 * |w|^2. `algorithm` may
    also be one that learns from mistakes, without penalties: "ap" (averaged perceptron), "pa"
    (passive-aggressive) or "arow". In `y`, a token may have a set of labels, or None for any.

    Args:
        pa_type, c: How "pa" limits a step: 0 not at all, 1 at c, and 2 smoothly, by 1 / (2 c).
        error_sensitive: "pa" seeks a margin of the root of the number of wrong labels, and not 1.
        averaging: "ap" and "pa" return the mean of the weights over all steps, and not the last.
        variance, gamma: Each weight's first variance in "arow", and what damps its steps.
    """

    KIND = "crf"

    pa_type: int = Settings.pa_type
    c: float = Settings.c
    error_sensitive: bool = Settings.error_sensitive
    averaging: bool = Settings.averaging
    variance: float = Settings.variance
    gamma: float = Settings.gamma

    def partial_fit(
        self,
        X: Sequences,
        y: LabelSequences | None = None,
        *,
        sample_weight: Iterable[float] | None = None,
    ) -> CRF:
        """Learn from more data in one pass of SGD, and keep what has been learned before."""
        return self._use(learn_more(self._fit, X, y, sample_weight, self._settings()))

    def explain(self, tokens: Sequence[Any], labels: Iterable[Label] | None = None) -> Explanation:
        """What each feature adds to the score of the predicted labels, or of these.

        A str is raw text, which is cut into tokens first.
        """
        if isinstance(tokens, str):
            tokens = cut(tokens, tokenize(tokens, self.tokenizer_))
        tokens = list(tokens) if isinstance(tokens, Iterator) else tokens
        predicted = self.predict_single(tokens)
        chosen = predicted if labels is None else labels
        result = explanations.explain(self.model_, tokens, chosen, self.label_bias or {})
        path = [token.label for token in result.tokens]
        if (
            self.model_.structure.fixed is not None
            and self.log_likelihood([tokens], [path]) == -inf
        ):
            raise ValueError("the topology forbids these labels, whatever their features say")
        return result
