import numpy as np
from numpy.typing import NDArray

from .strings import StringTable

class AttributeBlock:
    n_tokens: int
    def numbered(self, table: StringTable, grow: bool) -> AttributeBlock: ...
    def extend(self, other: AttributeBlock) -> None: ...
    def to_arrays(
        self,
    ) -> tuple[
        NDArray[np.int64], NDArray[np.int64], NDArray[np.int32], NDArray[np.float32] | None
    ]: ...
