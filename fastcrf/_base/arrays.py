"""Index arithmetic for rows of unequal length that lie end to end."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Integers: TypeAlias = NDArray[np.integer[Any]]


def offsets(sizes: ArrayLike) -> NDArray[np.int64]:
    """Where each row starts, and then where the last one ends."""
    starts = np.zeros(np.size(sizes) + 1, np.int64)
    np.cumsum(sizes, dtype=np.int64, out=starts[1:])
    return starts


def runs(firsts: Integers, sizes: Integers) -> NDArray[np.int64]:
    """The ranges from each of `firsts`, end to end."""
    indices: NDArray[np.int64] = (firsts - offsets(sizes)[:-1]).repeat(sizes)
    indices += np.arange(len(indices))
    return indices


def row_of(starts: Integers, indices: Integers | int) -> NDArray[np.intp]:
    """The row that holds each index."""
    return np.asarray(np.searchsorted(starts, indices, side="right") - 1)
