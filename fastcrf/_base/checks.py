"""What arguments must be before they go to the kernels."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def check_count(n: object) -> None:
    if not isinstance(n, Integral) or int(n) < 1:
        raise ValueError(f"n must be an integer from 1, not {n!r}")


def aligned(values: ArrayLike) -> NDArray[Any]:
    """As an array, copied if it lies at an address where the kernels could not read it."""
    array = np.asarray(values)
    return array if array.flags.aligned else array.copy()
