"""The layout of a table of tokens, and the sentences that keep its rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from ..labels.ids import PartialLabel
from .markers import Markers
from .sentence import Row, Sentence

Format = Literal["columns", "conllu", "table"]

CONLLU_FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")


@dataclass(frozen=True)
class ColumnLayout:
    """The shape of a table's rows, and the role of each column. roles.py decides it.

    `label` and `inputs` are column indices from 0. If the user named them, they take precedence
    over the columns that a model was trained on.
    """

    format: Format
    separator: str  # a tab, or a space for runs of spaces
    width: int
    label: int | None
    inputs: tuple[int, ...]
    label_was_named: bool = False
    inputs_were_named: bool = False
    lead: int | None = None  # how many counters, ids or tags precede the words; None if unknown
    names: tuple[str, ...] = ()  # the columns' titles, if there is a header
    label_key: str | None = None  # The label is this key's value in a field like A=1|B=2.
    strip: str | None = None  # This pattern is removed from each word.

    @property
    def from_words(self) -> tuple[int, ...]:
        """The inputs, without any counters, ids or tags that precede the words."""
        return tuple(c for c in self.inputs if c >= (self.lead or 0)) or self.inputs

    def unread(self, inputs: Sequence[int], labels: Sequence[int | None]) -> set[int]:
        """The columns, from the words on, that hold neither these inputs nor these labels."""
        return {*range(self.lead or 0, self.width)}.difference(inputs, labels)

    def label_like(self, trained: ColumnLayout, holding_labels: Sequence[int]) -> int | None:
        """Find this table's column of gold labels for a model that was trained on `trained`.

        `holding_labels` are the columns whose values are mostly the model's labels. In a table
        that has been tagged, the last of those has the predictions.
        """
        if self.label_was_named or trained.label is None:
            return self.label
        if by_name := self._named_like(trained, [trained.label]):
            return by_name[0]
        if self.format == trained.format != "table" and not self._shift_from(trained):
            if self.width < trained.width:
                return self.label
            if trained.label in holding_labels or (
                self.width == trained.width and self.label not in holding_labels
            ):
                return trained.label
        elif self.format != "columns":
            return self.label
        inputs = self.inputs_like(trained)
        return next((column for column in holding_labels if column not in inputs), self.label)

    def inputs_like(self, trained: ColumnLayout) -> tuple[int, ...]:
        """Find this table's input columns for a model that was trained on `trained`."""
        if self.inputs_were_named:
            return self.inputs
        if by_name := self._named_like(trained, trained.inputs):
            return by_name
        if self.format != trained.format or self.format == "table":
            return self.from_words
        shifted = tuple(column + self._shift_from(trained) for column in trained.inputs)
        if self.width >= trained.width or shifted != trained.inputs:
            return shifted if 0 <= min(shifted) <= max(shifted) < self.width else self.inputs
        if self.width == trained.width - 1 and trained.label is not None:
            return tuple(column - (column > trained.label) for column in trained.inputs)
        return self.inputs

    def _shift_from(self, trained: ColumnLayout) -> int:
        """How much further to the right this table has its words, such as for a counter."""
        if self.lead is None or trained.lead is None or min(trained.inputs) < trained.lead:
            return 0
        return self.lead - trained.lead

    def _named_like(self, trained: ColumnLayout, columns: Sequence[int]) -> tuple[int, ...]:
        wanted = [trained.names[column] for column in columns if trained.names]
        return tuple(map(self.names.index, wanted)) if {*wanted} <= {*self.names} else ()


class Table(NamedTuple):
    """What the sentences of one column file share."""

    name: str
    markers: Markers = Markers()
    # If it was only a guess that spaces separate the columns, these first lines let a model review
    # that guess.
    split_lines: Sequence[str] = ()
    translate: Callable[[list[Any]], list[Any]] | None = None  # It turns cells into labels.
    unit: str = "line"  # what the numbers of its rows count


class TableSentence(Sentence):
    """A sentence that keeps its whole rows, so that a model can pick the columns it was trained on.

    `lines` holds each row's line number in the file, and is empty for rows from memory.
    """

    def __init__(
        self, rows: list[tuple[Any, ...]], layout: ColumnLayout, table: Table, lines: Sequence[int]
    ) -> None:
        super().__init__(())
        self.rows = self._tokens = rows
        self.layout = layout
        self.table = table
        self.lines = lines
        if layout.label is not None:
            self.labels = self.labels_in(layout.label, layout.label_key)

    def labels_in(self, column: int, key: str | None = None) -> list[PartialLabel]:
        cells, (_, markers, _, translate, _) = [row[column] for row in self.rows], self.table
        if key is not None:
            cells = [keyed(cell).get(key, "O") for cell in cells]
        return markers.read(translate(cells) if translate else cells)

    @cached_property
    def tokens(self) -> list[Row]:
        inputs = self.layout.inputs
        return [Row([row[column] for column in inputs]) for row in self.rows]

    @property
    def place(self) -> str:
        """The sentence's location, for error messages."""
        name, unit = self.table.name, self.table.unit
        return f"{name}, {unit} {self.lines[0]}" if self.lines else name


def keyed(field: str) -> dict[str, str]:
    """Parse a CoNLL-U field such as SpaceAfter=No|name=B-PER."""
    return dict(part.partition("=")[::2] for part in field.split("|") if part != "_")
