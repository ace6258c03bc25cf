from collections.abc import Iterable, Iterator

from .columns import ColumnLayout
from .text import TextFile

def trim(line: str) -> str: ...
def split(line: str, separator: str) -> list[str]: ...
def parse_rows(
    blocks: Iterable[str], file: TextFile, layout: ColumnLayout, first_row: int
) -> Iterator[tuple[list[tuple[str, ...]], list[int]]]: ...
