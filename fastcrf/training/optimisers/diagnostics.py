"""Figures about an optimiser's present state, for callbacks and logs."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ..._base.arrays import Floats


class Diagnostics(NamedTuple):
    """The number and size of the weights and, for L-BFGS, how its last step went."""

    n_weights: int
    n_active: int  # the number of weights that are not zero
    weight_norm: float
    # Only L-BFGS has these.
    gradient_norm: float | None = None
    n_trials: int | None = None  # the number of trial points in the last line search
    step_length: float | None = None

    @staticmethod
    def of(weights: Floats, copies: Floats, *of_lbfgs: Any) -> Diagnostics:
        """Measure the model's weights, given the trained ones.

        Each trained weight is the sum of as many equal weights as its entry in `copies` says.
        """
        n_weights = int(copies.sum(dtype=np.float64))
        n_zeros = int(copies[weights == 0].sum(dtype=np.float64))
        norm = math.sqrt(np.einsum("i,i", weights, weights / copies))
        return Diagnostics(n_weights, n_weights - n_zeros, norm, *of_lbfgs)
