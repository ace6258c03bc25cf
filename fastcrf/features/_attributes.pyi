from collections.abc import Sequence
from typing import Any

from .._base.strings import StringTable
from .batch import Encoded

def encode_attributes(
    sequences: list[Sequence[Any]],
    first: int,
    table: StringTable,
    grow: bool,
    vector_sizes: dict[str, int],
) -> Encoded: ...
