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

    The input `X` is a corpus or any iterable of sequences of tokens, and `y` has a sequence of
    labels for each. A label is a str or an int. Sentences from a corpus carry their labels, and
    need no `y`. The tokens that a model is trained on decide which of two kinds it reads:

    - Words, or rows of text columns. A `Template` turns these into attributes.
    - Attributes of your own. A token is then a dict such as {"word": "Ann", "length": 3}, a list of
      names, or a row of a dense or sparse matrix. A dict's values may include NumPy vectors.

    Args:
        {parameters}

    Attributes:
        classes_: The labels, in the order that training met them.
        scheme_: The chunk scheme that the training labels follow, such as "IOB2", or None.
        tokenizer_: The tokenizer that cuts raw text.
        is_segmenter_: Whether the model was trained on `read_segmented`.
        summary_: A line that gives the model's size and how its training ended.
        loss_: The objective at the trained weights.
        n_weights_: The number of weights that were trained, including those that ended at zero.
        n_iter_: The number of iterations that were run.
        history_: The (loss, seconds) after each iteration.
        stop_reason_: Why training stopped, such as "converged".
        dev_scores_: The dev set's F1 after each iteration.
        best_iteration_: The last iteration with the best of `dev_scores_`, counted from 1.
        state_features_: The non-zero weights by (attribute, label).
        transition_features_: The non-zero weights by (previous label, label).
        edge_features_: The non-zero weights by (attribute, previous label, label).

    Example:
        Train on words, through the built-in template:

        >>> from fastcrf import CRF
        >>> crf = CRF().fit([["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2)
        >>> crf.predict([["Eve", "left"]])
        [['B-PER', 'O']]

        Train on attributes of your own:

        >>> X = [[{"word": "Ann", "title": True}, {"word": "left"}]]
        >>> crf = CRF(c2=0.1).fit(X, [["B-PER", "O"]])
        >>> crf.predict_single([{"word": "Eve", "title": True}, {"word": "left"}])
        ['B-PER', 'O']
    """

    KIND: ClassVar[str] = "crf"

    def partial_fit(
        self,
        X: Sequences,
        y: LabelSequences | None = None,
        *,
        sample_weight: Iterable[float] | None = None,
    ) -> CRF:
        """Learn from more data in one pass of SGD, and keep what has been learned before.

        This starts a new model, or continues one from `fit`, `load` or an earlier call. It uses SGD
        whatever `algorithm` says. The data may bring new labels and attributes. Each call copies
        the learner's state, so pass hundreds of sequences at a time.

        Args:
            X: A corpus, or an iterable of sequences of tokens.
            y: The labels of each sequence, which may be partial, as in `fit`.
            sample_weight: A number for each sequence, by which its loss is multiplied.

        Returns:
            This estimator.

        Raises:
            ValueError: If there is a `topology`, or `template` differs from the trained model's.

        Example:
            >>> from fastcrf import CRF
            >>> crf = CRF().partial_fit([["Ann", "left"]], [["B-PER", "O"]])
            >>> crf.partial_fit([["in", "Oslo"]], [["O", "B-LOC"]]).classes_
            ['B-PER', 'O', 'B-LOC']
        """
        from .training.partial_fit import learn_more  # Tagging never imports training.

        return self._use(learn_more(self._fit, X, y, sample_weight, self._settings()))

    def explain(self, tokens: Sequence[Any], labels: Iterable[Label] | None = None) -> Explanation:
        """Show what each feature adds to the score of a labelling.

        To see why another labelling lost, explain that one too and compare the scores.

        Args:
            tokens: One sequence. A str is taken as raw text, and is first cut into tokens.
            labels: The labelling to explain. By default it is the predicted one.

        Returns:
            An `Explanation`, which prints as a table. Each of its `tokens` has a `label`, a `score`
            and the `contributions` that add up to that score, the highest first.

        Raises:
            ValueError: If the model lacks one of the labels, or its topology forbids them.

        Example:
            >>> from fastcrf import CRF
            >>> X = [[{"word": "Ann"}, {"word": "left"}], [{"word": "Bob"}, {"word": "left"}]]
            >>> crf = CRF().fit(X, [["B-PER", "O"]] * 2)
            >>> token = crf.explain(X[0]).tokens[1]
            >>> token.label, [(part.name, round(part.score, 1)) for part in token.contributions]
            ('O', [('(after B-PER)', 0.5), ('word:left', 0.3)])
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
