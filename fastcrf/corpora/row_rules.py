"""From rows whose columns have their roles to sentences: mend odd rows, or refuse or skip them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .columns import Table, TableSentence
from .roles import Choices, Roles
from .tokenization import SURROGATE

Grouped = tuple[list[tuple[str, ...]], list[int]]  # a sentence's rows, and their numbers


@dataclass
class RowRules:
    """The parser in _rows.pyx takes sound rows as they are, and asks `mend` about the others."""

    table: Table
    roles: Roles
    choices: Choices
    skipped: Counter[str] = field(default_factory=Counter)
    hint: str = ""  # what may have emptied a word

    @property
    def words(self) -> int:
        return self.roles.layout.from_words[0]

    def mend(self, row: Any, number: int, starts_sentence: bool) -> list[str] | None:
        """Return the row's sound cells, or none for a sentence break, or None to leave it out."""
        cells, label = list(row), self.roles.layout.label
        if not any(cell.strip(" \t") for cell in cells):
            return []
        if len(cells) != (width := self.roles.layout.width):
            return self.refuse(
                number, f"other rows have {width} columns, but this has {len(cells)}"
            )
        if label is not None:
            cells[label] = cells[label].strip(" \xa0")
            if not cells[label]:
                return self.refuse(number, "the label is empty")
        if not cells[self.words]:
            return self.refuse(number, f"the word is empty{self.hint}")
        if any(map(SURROGATE.search, cells)):
            return self.refuse(number, "it has bytes that cannot be decoded")
        return cells

    def refuse(self, number: int, problem: str) -> list[str] | None:
        if not self.choices.skip_bad_rows:
            raise ValueError(
                f"{self.table.name}, {self.table.unit} {number}: {problem}; mend the row, or "
                "leave such rows out with `skip_bad_rows=True`"
            )
        self.skipped["bad rows"] += 1
        return None

    def sentences(self, groups: Iterable[tuple[Grouped, bool]]) -> Iterator[TableSentence]:
        """Each group comes with whether a pause follows it."""
        layout, table, k = self.roles.layout, self.table, self.words
        strip = layout.strip and re.compile(layout.strip).sub
        for (rows, numbers), precedes_pause in groups:
            if strip:
                rows = [(*row[:k], strip("", row[k]) or row[k], *row[k + 1 :]) for row in rows]
            try:
                sentence = TableSentence(rows, layout, table, numbers)
            except ValueError as error:
                raise ValueError(f"{table.name}, {table.unit} {numbers[0]}: {error}") from None
            if precedes_pause:
                sentence.precedes_pause = True
            yield sentence
