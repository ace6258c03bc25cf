"""What the first rows of a table show of each column: counters, ids, chunk tags and titles."""

import re
from collections.abc import Iterable, Sequence, Set
from functools import cached_property
from itertools import chain, groupby, islice, pairwise
from typing import Any

from ..labels.spelling import OUTSIDE_NAMES, marks_spans, respelled, to_iob2

Rows = Sequence[Sequence[Any]]

SAMPLE_ROWS = 3000
FEW_ROWS = 3  # Fewer rows than this show nothing.
CONSTANT_ROWS = 20
MANY_ROWS = 100  # This many show how varied a column is.

WORD_TITLE = re.compile(r"(?i)(word|token|form|text)s?")
LABEL_TITLE = re.compile(r"(?i)((ner|bio|iob|gold)[ _-]?)?(tag|label)s?|ner?|bio|iob|entity")
TAG_TITLE = re.compile(r"(?i)(\w+_)?(tag|label|ner|chunk|[ux]?pos)s?")
SENTENCE_TITLE = re.compile(
    r"(?i)(sent|sentence|seq|sequence)[ _-]?(#|id|idx|index|no|num|number)?"
)
DOCUMENT_TITLE = re.compile(r"(?i)(doc|document|file|article)[ _-]?(#|id|idx|name|no|num|number)?")
_TAG = re.compile(r"[BIMELSU](-.+)?")
_NUMBER = re.compile(r"\d+([-.:]\d+)?")


class Sample:
    """The first sentences of a table, and what they show of each column."""

    def __init__(
        self, sentences: Iterable[Rows], names: Sequence[str] = (), width: int = 0
    ) -> None:
        self.sentences = [rows for rows in sentences if rows]
        self.columns = list(zip(*chain.from_iterable(self.sentences), strict=True))
        self.columns = self.columns or [()] * (len(names) or width)
        self.names, self.width = tuple(names), len(self.columns)
        self.n_rows = sum(map(len, self.sentences))

    @cached_property
    def values(self) -> list[list[Any]]:
        """Each column's distinct values, in the order of their first use."""
        return [list(dict.fromkeys(cells)) for cells in self.columns]

    @cached_property
    def types(self) -> list[set[str]]:
        """The types of each column's chunk tags, if it has such."""
        types = list(map(chunk_types, self.values))
        # Letters such as B, I and O in the most varied column, and at the front, are tokens.
        if types[:1] == [{"untyped"}] and len(self.values[0]) == max(map(len, self.values)):
            types[0] = set()
        return types

    @cached_property
    def lead(self) -> int | None:
        """How many columns precede the words: counters, offsets, ids, constants or chunk tags."""
        if self.n_rows < FEW_ROWS:
            return None
        for column in range(self.width):
            is_filler = self.is_counter(column) or self.is_id(column) or self.types[column]
            # A few equal words are no constant, and an empty column may be words that were lost.
            is_constant = len(self.values[column]) == 1 and self.n_rows >= CONSTANT_ROWS
            if self.values[column] == [""]:
                is_constant = not 0 < column == self.width - 2
            if not (is_filler or is_constant or self.precedes_offsets(column)):
                # A last column is the label, and then whatever precedes it must be the words.
                is_label = column == self.width - 1 > 0 and not self._counts_or_tags(column)
                return 0 if is_label else column
        return 0

    def is_counter(self, column: int) -> bool:
        """Tell token numbers and offsets, which rise within each sentence but for a few slips."""
        slips, cells = self.n_rows // 50, self.columns[column]
        odd = (cell for cell in cells if not _NUMBER.fullmatch(cell))
        if self.n_rows < FEW_ROWS or next(islice(odd, slips, None), None) is not None:
            return False
        value = {cell: [*map(int, re.findall(r"\d{1,18}", cell))] for cell in self.values[column]}
        numbers = ([value[row[column]] for row in rows] for rows in self.sentences)
        # Without blank lines, a counter goes back to its start in the middle of a "sentence".
        steps = [(a < b, b == value[cells[0]]) for row in numbers for a, b in pairwise(row)]
        is_steady = sum(not any(step) for step in steps) <= slips
        return is_steady and 2 * sum(rises for rises, _ in steps) > len(steps)

    def is_id(self, column: int) -> bool:
        """Tell the ids of sentences or documents, which come in runs and never come back."""
        filled = [cell for cell in self.columns[column] if cell != ""]
        n_runs = sum(1 for _ in groupby(filled))
        return 1 < n_runs == len({*filled}) <= self.n_rows / 2 and not self.types[column]

    def holds(self, column: int, values: Set[str]) -> bool:
        """Tell whether most of a column's cells are among these values."""
        return 2 * sum(cell in values for cell in self.columns[column]) > self.n_rows

    def agree(self, first: int, second: int) -> bool:
        """Tell whether two columns of chunk tags mostly have the same ones, leaving O aside."""
        pairs = zip(self.columns[first], self.columns[second], strict=True)
        same = [a == b for a, b in pairs if not {a, b} <= OUTSIDE_NAMES]
        return 3 * sum(same) > 2 * len(same)

    def titled(self, title: re.Pattern[str]) -> list[int]:
        return [column for column, name in enumerate(self.names) if title.fullmatch(name)]

    def describe(self, column: int) -> str:
        shown = ", ".join(map(repr, self.values[column][:3]))
        return (
            f"column {self.names[column]!r} ({shown})"
            if self.names
            else f"column {column} ({shown})"
        )

    def precedes_offsets(self, column: int) -> bool:
        """Tell labels of any kind in rows of a label, a start, an end and a word."""
        if column + 3 >= self.width or not all(map(self.is_counter, (column + 1, column + 2))):
            return False
        return 2 * len(self.values[column]) < len(self.values[column + 3])

    def _counts_or_tags(self, end: int) -> bool:
        return any(self.is_counter(column) or self.types[column] for column in range(end))


def has_usual_titles(row: Sequence[str]) -> bool:
    others = (title.fullmatch(cell) for title in (TAG_TITLE, SENTENCE_TITLE) for cell in row)
    return any(map(WORD_TITLE.fullmatch, row)) and any(others)


def is_header(row: Sequence[str], rest: Sample) -> bool:
    """Tell a row of titles, by their usual names or by a title above a column of chunk tags."""
    if has_usual_titles(row):
        return True
    tagged = [column for column in range(rest.width) if rest.types[column]]
    return rest.n_rows >= FEW_ROWS and any(not is_tag(row[c], rest.values[c]) for c in tagged)


def is_tag(cell: str, tags: Sequence[str]) -> bool:
    """Tell whether a cell could stand in a column that has these chunk tags."""
    return (
        cell in tags or cell in OUTSIDE_NAMES or bool(_TAG.fullmatch(respelled([*tags, cell])[-1]))
    )


def chunk_types(values: Sequence[Any]) -> set[str]:
    """Return the types of a column's chunk tags, or none unless most of its values are such."""
    has_joiners = any("-" in str(value) or "_" in str(value) for value in values[:20])
    if len(values) > (1000 if has_joiners else 20):
        return set()
    if marks_spans(values):
        return {str(label)[2:] for label in to_iob2(values)} - {""}
    standard = [label for label in respelled(values) if label != "O"]
    tags = [label for label in standard if _TAG.fullmatch(label)]
    opens = any(
        label[0] in "BI" and (len(label) > 1 or len(standard) < len(values)) for label in tags
    )
    are_tags = opens and len(tags) >= 0.7 * len(standard)
    return {label[2:] or "untyped" for label in tags} if are_tags else set()
