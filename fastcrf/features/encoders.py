"""The two ways that a model reads its input: by a template, or as attributes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from .._base.errors import warn
from .._base.strings import StringTable
from ..corpora.columns import ColumnLayout, TableSentence
from ..corpora.conll import ColumnReader, is_raw_text, separator_of_words
from ..corpora.corpus import Sentence
from ..labels.ids import Label
from ._attributes import encode_attributes
from .batch import Batch, as_batch
from .blocks import Block
from .template import Template
from .vectors import is_matrix

SAMPLE_ROWS = 200


@dataclass(frozen=True)
class AttributeEncoder:
    """Reads tokens that are dicts or lists of names, matrices, and feature files."""

    vector_sizes: dict[str, int] = field(default_factory=dict)  # by the prefix of their names

    def encode(self, block: Block, names: StringTable, *, grow: bool) -> Batch:
        if not isinstance(block.sequences, list):
            return as_batch(block.sequences.numbered(names, grow))
        for index, sequence in enumerate(block.sequences, block.first):
            if type(sequence) is not list and getattr(sequence, "kind", "") == "columns":
                raise TypeError(
                    f"sequence {index} is a Sentence of columns, but this is an attribute model, "
                    "which reads dicts, lists of names or a feature file"
                )
        sizes = self.vector_sizes
        return as_batch(encode_attributes(block.sequences, block.first, names, grow, sizes))


@dataclass(frozen=True)
class TemplateEncoder:
    """Reads tokens that are strings or rows. `layout` is that of the table it was trained on."""

    template: Template
    layout: ColumnLayout
    last_input_resembles_labels: bool

    def encode(self, block: Block, names: StringTable, *, grow: bool) -> Batch:
        rows, inputs = self.rows_of(block)
        expand = self.template.expander.expand
        return Batch.from_table(*expand(rows, inputs, block.first, names, grow))

    def rows_of(self, block: Block) -> tuple[list[Sequence[Any]], list[tuple[int, ...] | None]]:
        """Each sequence's rows, and where in a row its inputs are; None if they are all of it."""
        if not isinstance(block.sequences, list):
            raise not_columns(block.first)
        rows = list(block.sequences)
        inputs: list[tuple[int, ...] | None] = [None] * len(rows)
        layout = places = None
        for index, sequence in enumerate(rows):
            if type(sequence) is list:
                continue
            if isinstance(sequence, TableSentence):
                if sequence.layout is not layout:
                    layout, places = sequence.layout, self._inputs_in(sequence)
                rows[index], inputs[index] = sequence.rows, places
            elif isinstance(sequence, Sentence) and sequence.kind != "columns":
                raise not_columns(block.first + index)
            elif is_matrix(sequence):
                raise not_columns(block.first + index, "a matrix")
        return rows, inputs

    def cells(self, block: Block, column: int) -> Iterator[str]:
        """One input column of a block that has been encoded, and so is sound."""
        for rows, places in zip(*self.rows_of(block), strict=True):
            place = column if places is None else places[column]
            yield from (row if isinstance(row, str) else row[place] for row in rows)

    def adapt(self, reader: ColumnReader, labels: Set[Label]) -> ColumnReader:
        """Words from a tab-separated file may hold spaces, even when alone on their lines."""

        def separator(rows: list[str]) -> str | None:
            if reader.columns is None and is_raw_text(labels, self.layout.width, rows):
                raise ValueError(
                    f"{reader.file.name} has sentences, and not a token on each line; tag raw "
                    "text with tag_text (--text), or name the `separator` (--separator)"
                )
            return separator_of_words(labels, rows) if self._reads_spaced_words else None

        return reader if reader.separator else replace(reader, separator=separator)

    def rejoin_words(self, block: Block, labels: Set[Label]) -> None:
        """What `adapt` does, for sentences that were split at spaces before they met the model."""
        table, is_words = None, False
        for index, sentence in enumerate(block.objects if self._reads_spaced_words else ()):
            if not isinstance(sentence, TableSentence):
                continue
            if sentence.table is not table:
                table = sentence.table
                is_words = bool(table.split_lines and separator_of_words(labels, table.split_lines))
            if is_words:
                block.objects[index] = [" ".join(row) for row in sentence.rows]

    @property
    def _reads_spaced_words(self) -> bool:
        return self.layout.separator == "\t" and not any(self.template.columns)

    def take_gold(
        self, block: Block, labels: Set[Label], chosen: dict[ColumnLayout, int | None]
    ) -> None:
        """Take tables' labels from the column that held them in training, unless one was named.

        `chosen` remembers each layout's column, so that all of its blocks use the same one.
        """
        layout, column = None, None
        for index, sentence in enumerate(block.objects):
            if not isinstance(sentence, TableSentence):
                continue
            if sentence.layout is not layout:
                layout = sentence.layout
                if layout not in chosen:
                    holding = _columns_holding(labels, block, layout)
                    chosen[layout] = layout.label_like(self.layout, holding)
                column = chosen[layout]
                if column is not None and self._reads(sentence, column):
                    raise _lacks_a_column(sentence)
            if block.labels and column is not None and column != sentence.layout.label:
                block.labels[index] = sentence.labels_in(column)

    def check_columns(self, block: Block, labels: Set[Label]) -> None:
        """Speak up if a first block has more columns than training had, or lacks an input."""
        first = next(filter(len, block.objects), None)
        if not isinstance(first, TableSentence):
            if isinstance(first, list | Sentence) and isinstance(first[0], tuple | list):
                _warn_of_extra("the first token", len(first[0]), len(self.layout.inputs))
            return
        layout, last = first.layout, first.layout.width - 1
        if layout.inputs_were_named or layout.format != self.layout.format:
            return
        extra = set(range(self.layout.width, layout.width))
        if extra and not (extra | {self.layout.label}) <= set(
            _columns_holding(labels, block, layout)
        ):
            _warn_of_extra(first.place, layout.width, self.layout.width)  # It is not just tagged.
        # One column short is fine if the labels are what is missing.
        if 0 < last < self.layout.width - 1 and not self.last_input_resembles_labels:
            rows = block.table_rows()
            if self._reads(first, last) and all(row[-1] in labels for row in rows):
                raise _lacks_a_column(first)

    def is_plain(self, token: Any) -> bool:
        """A first token that `check_columns` would have nothing to say about."""
        is_row = isinstance(token, tuple | list)
        return len(token) <= len(self.layout.inputs) if is_row else type(token) is str

    def _reads(self, sentence: TableSentence, place: int) -> bool:
        inputs = self._inputs_in(sentence)
        return any(inputs[column] == place for column in self.template.columns)

    def _inputs_in(self, sentence: TableSentence) -> tuple[int, ...]:
        inputs = sentence.layout.inputs_like(self.layout)
        last = max(self.template.columns, default=-1)
        if last >= len(inputs):
            is_label = last == sentence.layout.label
            raise ValueError(
                f"{sentence.place}: the template reads column {last} (counting from 0), but "
                + ("that is the label" if is_label else f"there are only {len(inputs)} inputs")
            )
        return inputs


Encoder = AttributeEncoder | TemplateEncoder


def not_columns(index: int, found: str = "a Sentence of attributes") -> TypeError:
    return TypeError(
        f"sequence {index} is {found}, but this is a template model, "
        "which reads words, rows of columns or a column file"
    )


def _columns_holding(labels: Set[Label], block: Block, layout: ColumnLayout) -> list[int]:
    """The columns in which most of the first rows of this layout have one of the labels."""
    alike = (s for s in block.objects if isinstance(s, TableSentence) and s.layout == layout)
    rows, names = (
        list(islice((row for s in alike for row in s.rows), SAMPLE_ROWS)),
        {*map(str, labels)},
    )
    counts = (sum(str(row[column]) in names for row in rows) for column in range(layout.width))
    return [column for column, count in enumerate(counts) if 2 * count > len(rows)]


def _lacks_a_column(sentence: TableSentence) -> ValueError:
    return ValueError(
        f"{sentence.place}: the file lacks a column that the training file had, so the model "
        "would read the labels as an input"
    )


def _warn_of_extra(place: str, found: int, trained: int) -> None:
    if found > trained:
        warn(
            f"{place} has {found} columns, but training had {trained}, and the rest are ignored; "
            "give one token a row, and name the inputs with `columns`"
        )
