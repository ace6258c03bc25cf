from collections.abc import Iterable, Iterator
from typing import Any

from .._base.attribute_block import AttributeBlock
from ..labels.ids import Label

def parse_blocks(
    texts: Iterable[str], file: Any, has_labels: bool, n_tokens: int
) -> Iterator[tuple[AttributeBlock, list[int], list[list[Label]] | None, list[float]] | None]: ...
def tokens_of(block: AttributeBlock) -> list[list[list[str] | dict[str, float]]]: ...
