import numpy as np
from numpy.typing import NDArray

from .._strings import StringTable

_BatchFields = tuple[
    NDArray[np.int64], NDArray[np.int64], NDArray[np.int32], NDArray[np.float32] | None
]

class AttributeBlock:
    def to_arrays(self, table: StringTable, grow: bool) -> _BatchFields: ...
