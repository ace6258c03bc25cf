from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.attribute_block import AttributeBlock
from .._base.strings import StringTable

MACRO_LIMIT: int

class Expander:
    columns: tuple[int, ...]
    def __init__(
        self, fields: list[tuple[int, tuple[Transform, ...]]], lines: list[Line]
    ) -> None: ...
    def expand(
        self,
        sequences: list[Sequence[Any]],
        inputs: list[tuple[int, ...] | None],
        first: int,
        table: StringTable,
        grow: bool,
    ) -> tuple[NDArray[np.int64], NDArray[np.int32]]: ...
    def expand_one(self, tokens: list[Any], table: StringTable) -> AttributeBlock: ...
