from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ..._base.arrays import Doubles, Int32s, Int64s
from ..data.dataset import Shard

def tally(
    shards: Iterable[Shard], n_attributes: int, n_labels: int
) -> tuple[Int64s, NDArray[np.uint64], Doubles, NDArray[np.uint64]]: ...
def unpack_labels(bits: NDArray[np.uint64]) -> tuple[Int64s, Int32s]: ...
def count_cooccurrences(shards: Iterable[Shard], starts: Int64s, labels: Int32s) -> Int64s: ...
