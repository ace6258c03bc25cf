from collections.abc import Sequence
from typing import Any, final

from typing_extensions import Self

from .._base.arrays import Int32s, Int64s
from .._base.attribute_block import AttributeBlock
from .._base.strings import StringTable

MACRO_LIMIT: int

@final
class Expander:
    columns: tuple[int, ...]
    def __new__(cls, fields: list[Any], lines: list[Any]) -> Self: ...
    def expand(
        self,
        sequences: list[Sequence[Any]],
        inputs: list[tuple[int, ...] | None],
        first: int,
        table: StringTable,
        grow: bool,
    ) -> tuple[Int64s, Int32s]: ...
    def expand_one(self, tokens: list[Any], table: StringTable) -> AttributeBlock: ...
