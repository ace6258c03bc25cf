from collections.abc import Iterable, Iterator, Sequence
from typing import Any

def count_lines(text: str) -> int: ...
def trim(line: str) -> str: ...
def split(line: str, separator: str) -> list[str]: ...
def parse_rows(
    blocks: Iterable[str], file: Any, layout: Any, first_row: int
) -> Iterator[tuple[list[tuple[str, ...]], list[int]] | None]: ...
def add_column(
    lines: list[str],
    first: int,
    numbers: Sequence[int],
    tags: Sequence[object],
    layout: Any,
    separator: str,
) -> None: ...
def fill_field(
    lines: list[str], first: int, numbers: Sequence[int], tags: Sequence[object], field: int
) -> None: ...
