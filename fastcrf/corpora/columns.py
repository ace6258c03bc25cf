"""Decide which columns of a file are the inputs and which is the label."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Literal, NamedTuple

from ..labels.ids import PartialLabel
from .markers import Markers
from .sentence import Row, Sentence

Format = Literal["columns", "conllu"]
Column = int | str

CONLLU_FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")


@dataclass(frozen=True)
class ColumnLayout:
    """The shape of a column file's rows, and the role of each column.

    `label` and `inputs` are column indices from 0. The last two fields say whether the user chose
    them, in which case they take precedence over the columns that a model was trained on.
    """

    format: Format
    separator: str  # a tab, or a space for runs of spaces
    width: int
    label: int | None
    inputs: tuple[int, ...]
    label_was_named: bool
    inputs_were_named: bool

    @staticmethod
    def choose(
        format: Format,
        separator: str,
        width: int,
        label: Column | None,
        columns: Sequence[Column] | None,
    ) -> ColumnLayout:
        """Apply the user's `label` and `columns` options to a table of this shape."""
        named = label != "auto", columns is not None
        if label == "auto":
            label = "upos" if format == "conllu" else -1
        label_index = None if label is None else column_index(label, format, width)
        if columns is not None:
            listed = [columns] if isinstance(columns, int | str) else columns
            inputs = tuple(column_index(column, format, width) for column in listed)
        elif format == "conllu":
            inputs = (CONLLU_FIELDS.index("form"),)
        elif label_index == 0:
            inputs = tuple(range(1, width))
        else:
            inputs = tuple(range(width if label_index is None else label_index))
        if label_index in inputs:
            raise ValueError(f"column {label_index} is both the label and an input")
        if not inputs:
            raise ValueError(
                "there is no column besides the label; tabs or spaces separate columns "
                "(commas do not), and read_conll needs label=None for a file without labels"
            )
        return ColumnLayout(format, separator, width, label_index, inputs, *named)

    def label_like(self, trained: ColumnLayout, holding_labels: Sequence[int]) -> int | None:
        """Find this table's column of gold labels for a model that was trained on `trained`.

        `holding_labels` are the columns whose values are mostly the model's labels. In a table
        that has been tagged, the last of those has the predictions.
        """
        if self.label_was_named or self.format != trained.format or self.width < trained.width:
            return self.label
        if self.width == trained.width or trained.label in holding_labels:
            return trained.label
        inputs = self.inputs_like(trained)
        return next((column for column in holding_labels if column not in inputs), self.label)

    def inputs_like(self, trained: ColumnLayout) -> tuple[int, ...]:
        """Find this table's input columns for a model that was trained on `trained`."""
        if self.inputs_were_named or self.format != trained.format:
            return self.inputs
        if self.width >= trained.width:
            return trained.inputs
        if self.width == trained.width - 1 and trained.label is not None:
            return tuple(column - (column > trained.label) for column in trained.inputs)
        return self.inputs


def column_index(column: Column, format: Format, width: int) -> int:
    """Resolve a CoNLL-U field's name, or an index that may be negative, to an index from 0."""
    if format == "conllu" and isinstance(column, str) and column.lower() in CONLLU_FIELDS:
        return CONLLU_FIELDS.index(column.lower())
    if not isinstance(column, Integral):
        names = f" or one of {', '.join(CONLLU_FIELDS)}" if format == "conllu" else ""
        raise ValueError(f"a column is an index from 0{names}, not {column!r}")
    if not -width <= int(column) < width:
        raise ValueError(f"there is no column {column}: rows have {width}, counted from 0")
    return int(column) % width


class Table(NamedTuple):
    """What the sentences of one column file share."""

    name: str
    markers: Markers = Markers()
    # If it was only a guess that spaces separate the columns, these first lines let a model review
    # that guess.
    split_lines: Sequence[str] = ()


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
            self.labels = self.labels_in(layout.label)

    def labels_in(self, column: int) -> list[PartialLabel]:
        return self.table.markers.read([row[column] for row in self.rows])

    @cached_property
    def tokens(self) -> list[Row]:
        inputs = self.layout.inputs
        return [Row([row[column] for column in inputs]) for row in self.rows]

    @property
    def place(self) -> str:
        """The sentence's location, for error messages."""
        return f"{self.table.name}, line {self.lines[0]}" if self.lines else self.table.name


def sentences_from_rows(
    sentences: Iterable[Iterable[Sequence[Any]]],
    label: Column | None,
    columns: Sequence[int] | None,
) -> Iterator[Sentence]:
    """Turn rows in memory into sentences, choosing the columns as for a file."""
    layout = None
    for index, sentence in enumerate(sentences):
        rows = []
        for position, row in enumerate(sentence):
            if isinstance(row, str | bytes | dict):
                raise TypeError(
                    f"sequence {index}, token {position}: expected a row of columns, "
                    f"not a {type(row).__name__}"
                )
            layout = layout or ColumnLayout.choose("columns", " ", len(row), label, columns)
            if len(row) != layout.width:
                raise ValueError(
                    f"sequence {index}, token {position}: {len(row)} columns, "
                    f"but the first row has {layout.width}"
                )
            rows.append(tuple(row))
        if layout is None:
            yield Sentence([], None if label is None else [])
        else:
            yield TableSentence(rows, layout, Table(f"sequence {index}"), ())
