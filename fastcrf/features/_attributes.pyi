from collections.abc import Sequence
from typing import Any

from .._strings import StringTable
from ..corpora._attribute_block import _BatchFields
from .vectors import Vectors

def encode_attributes(
    sequences: list[Sequence[Any]], first: int, table: StringTable, grow: bool, vectors: Vectors
) -> _BatchFields: ...
