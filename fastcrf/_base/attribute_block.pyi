"""Types for attribute_block.pyx, which holds the documentation."""

from typing import final

from .arrays import Floats, Int32s, Int64s
from .strings import StringTable

@final
class AttributeBlock:
    n_tokens: int
    def numbered(self, table: StringTable, grow: bool) -> AttributeBlock: ...
    def extend(self, other: AttributeBlock) -> None: ...
    def to_arrays(self) -> tuple[Int64s, Int64s, Int32s, Floats | None]: ...
