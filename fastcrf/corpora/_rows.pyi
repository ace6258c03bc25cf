from collections.abc import Iterable, Iterator, Sequence

from .columns import ColumnLayout
from .text import TextFile

def count_lines(text: str) -> int: ...
def trim(line: str) -> str: ...
def split(line: str, separator: str) -> list[str]: ...
def parse_rows(
    blocks: Iterable[str], file: TextFile, layout: ColumnLayout, first_row: int
) -> Iterator[tuple[list[tuple[str, ...]], list[int]]]: ...
def put_tags(
    lines: list[str],
    first: int,
    numbers: Sequence[int],
    tags: Sequence[object],
    separator: str,
    field: int | None,
) -> None: ...
