"""The maximum-entropy Markov model."""

from .estimators.log_linear import LogLinear
from .model.parameters import documented


@documented
class MEMM(LogLinear):
    """The CRF's features and weights, normalised for each previous label and not over all paths.

    p(labels | tokens) is the product of p(label | previous label, tokens).

    Args:
        {parameters}
    """

    KIND = "memm"
