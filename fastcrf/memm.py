"""The maximum-entropy Markov model."""

from .estimators.log_linear import LogLinear
from .model.parameters import documented


@documented
class MEMM(LogLinear):
    """A maximum-entropy Markov model.

    It has the features and weights of a `CRF`, but is normalised at each step and not over all
    paths: p(labels | tokens) is the product of each p(label | previous label, tokens).

    It takes the same input as a `CRF`. `X` is a corpus or any iterable of sequences, whose tokens
    are words, rows of text columns, dicts, lists of names or rows of a matrix. `y` has a sequence
    of labels for each, unless the sentences carry their own. It cannot train on partial labels.

    Args:
        {parameters}

    Attributes:
        classes_, scheme_: The labels, and the chunk scheme that they follow, if any.
        tokenizer_, is_segmenter_: How the model treats raw text.
        summary_, loss_, n_weights_, n_iter_, history_, stop_reason_: The record of training.
        dev_scores_, best_iteration_: The dev set's F1 after each iteration, and where it was best.
        state_features_, transition_features_, edge_features_: The non-zero weights, as in `CRF`.

    Example:
        >>> from fastcrf import MEMM
        >>> memm = MEMM().fit([["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2)
        >>> memm.predict([["Eve", "left"]])
        [['B-PER', 'O']]
    """

    KIND = "memm"
