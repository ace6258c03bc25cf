from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Shard

def tally(
    shards: Iterable[Shard], n_attributes: int, n_labels: int
) -> tuple[NDArray[np.int64], NDArray[np.uint64], NDArray[np.float64], NDArray[np.uint64]]: ...
def unpack_labels(bits: NDArray[np.uint64]) -> tuple[NDArray[np.int64], NDArray[np.int32]]: ...
def count_cooccurrences(
    shards: Iterable[Shard], starts: NDArray[np.int64], labels: NDArray[np.int32]
) -> NDArray[np.int64]: ...
