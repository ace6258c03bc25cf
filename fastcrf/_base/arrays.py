"""Array types and checks, and arithmetic for rows of unequal length that lie end to end."""

from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Integers: TypeAlias = NDArray[np.integer[Any]]
Int32s: TypeAlias = NDArray[np.int32]
Int64s: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Bools: TypeAlias = NDArray[np.bool_]


def offsets(sizes: ArrayLike) -> NDArray[np.int64]:
    """Return where each row of these sizes starts, and then where the last one ends."""
    starts = np.zeros(np.size(sizes) + 1, np.int64)
    np.cumsum(sizes, dtype=np.int64, out=starts[1:])
    return starts


def runs(firsts: Integers, sizes: Integers) -> NDArray[np.int64]:
    """Return the concatenation of range(first, first + size), for each first and size."""
    indices: NDArray[np.int64] = (firsts - offsets(sizes)[:-1]).repeat(sizes)
    indices += np.arange(len(indices))
    return indices


def row_of(starts: Integers, indices: Integers | int) -> NDArray[np.intp]:
    """Return the row that holds each index, given the rows' offsets."""
    return np.asarray(np.searchsorted(starts, indices, side="right") - 1)


def check_count(n: object) -> None:
    if not isinstance(n, Integral) or int(n) < 1:
        raise ValueError(f"n must be an integer from 1, not {n!r}")


def aligned(values: ArrayLike) -> NDArray[Any]:
    """Return the values as an array, copied if their address is not aligned for their type."""
    array = np.asarray(values)
    return array if array.flags.aligned else array.copy()
