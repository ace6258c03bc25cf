"""The conditional random field."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, ClassVar

from .analysis import explanations
from .analysis.explanations import Explanation
from .corpora.tokenization import cut, tokenize
from .estimators.log_linear import LogLinear
from .features.blocks import LabelSequences, Sequences
from .labels.ids import Label
from .model.parameters import MistakeParameters, documented


@documented
@dataclass(eq=False, repr=False, kw_only=True)
class CRF(MistakeParameters, LogLinear):
    """A linear-chain conditional random field.

    Training minimises the summed negative log-likelihood + c1 * |w|_1 + c2 * |w|^2.

    Args:
        {parameters}
    """

    KIND: ClassVar[str] = "crf"

    def partial_fit(
        self,
        X: Sequences,
        y: LabelSequences | None = None,
        *,
        sample_weight: Iterable[float] | None = None,
    ) -> CRF:
        """Learn from more data in one pass of SGD, and keep what has been learned before."""
        from .training.partial_fit import learn_more  # Tagging never imports training.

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
