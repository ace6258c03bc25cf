"""What an optimiser can tell of its present state."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ..._base.arrays import Floats


class Diagnostics(NamedTuple):
    n_weights: int
    n_active: int  # that are not zero
    weight_norm: float
    # Only L-BFGS has these.
    gradient_norm: float | None = None
    n_trials: int | None = None  # in the last line search
    step_length: float | None = None

    @staticmethod
    def of(weights: Floats, copies: Floats, *of_lbfgs: Any) -> Diagnostics:
        """Each of `weights` is the sum of so many equal copies."""
        n_weights = int(copies.sum(dtype=np.float64))
        n_zeros = int(copies[weights == 0].sum(dtype=np.float64))
        norm = math.sqrt(np.einsum("i,i", weights, weights / copies))
        return Diagnostics(n_weights, n_weights - n_zeros, norm, *of_lbfgs)
