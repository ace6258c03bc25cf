from collections.abc import Iterable, Iterator

from .._attribute_block import AttributeBlock
from ..labels import Label
from .text import TextFile

def parse_blocks(
    texts: Iterable[str], file: TextFile
) -> Iterator[tuple[AttributeBlock, list[list[Label]], list[float]]]: ...
def tokens_of(block: AttributeBlock) -> list[list[list[str] | dict[str, float]]]: ...
