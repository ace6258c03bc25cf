"""Read new files in the way that a model's training data was read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from .._base.errors import warn
from .._base.strings import Strings, StringTable
from ..labels.ids import Label, PartialLabel
from ._rows import split
from .columns import ColumnLayout, TableSentence
from .conll import FIRST_ROWS, ColumnReader
from .sentence import Sentence

if TYPE_CHECKING:
    from .tables.reader import TableReader

Sentences = list[Sequence[Any]]

SAMPLE_ROWS = 200  # This many rows are examined to find the columns that hold labels.


@dataclass(frozen=True)
class TrainingTable:
    """What a model knows of its training file's columns, used to find the same ones in new files.

    In every method, `labels` is the set of the model's labels.
    """

    layout: ColumnLayout
    # If this is true, labels in a file's last column do not prove that an input is missing.
    last_input_resembles_labels: bool
    columns: tuple[int, ...]  # The template reads these, as indices into `layout.inputs`.

    def adapt(
        self, reader: ColumnReader | TableReader, labels: Set[Label]
    ) -> ColumnReader | TableReader:
        """Return a reader that knows the model's columns, and where its words may have spaces."""
        choices = replace(
            reader.choices, trained=self.layout, trained_labels=frozenset(map(str, labels))
        )
        if not isinstance(reader, ColumnReader) or reader.separator:
            return replace(reader, choices=choices)

        def separator(rows: list[str]) -> str | None:
            if choices.columns is None and _is_raw_text(labels, self.layout.width, rows):
                raise ValueError(
                    f"{reader} has sentences, and not a token on each line; tag raw "
                    "text with `tag_text`, or name the `separator`"
                )
            return _separator_of_words(labels, rows) if self._reads_spaced_words else None

        return replace(reader, choices=choices, separator=separator)

    def rejoin_words(self, sentences: Sentences, labels: Set[Label]) -> None:
        """Undo the split at spaces in sentences that were loaded before `adapt` could stop it."""
        table, is_words = None, False
        for index, sentence in enumerate(sentences if self._reads_spaced_words else ()):
            if not isinstance(sentence, TableSentence):
                continue
            if sentence.table is not table:
                table, lines = sentence.table, sentence.table.split_lines
                is_words = bool(lines and _separator_of_words(labels, lines))
            if is_words:
                sentences[index] = [" ".join(row) for row in sentence.rows]

    def take_gold(
        self,
        sentences: Sentences,
        gold: list[list[PartialLabel]],
        labels: Set[Label],
        chosen: dict[ColumnLayout, int | None],
    ) -> None:
        """Refill `gold` from the column that held the labels in training, unless one was named.

        `chosen` remembers each layout's column, so that all of a file's blocks use the same one.
        """
        layout, column = None, None
        for index, sentence in enumerate(sentences):
            if not isinstance(sentence, TableSentence):
                continue
            if sentence.layout is not layout:
                layout = sentence.layout
                if layout not in chosen:
                    holding = _columns_holding(labels, sentences, layout)
                    chosen[layout] = layout.label_like(self.layout, holding)
                if (column := chosen[layout]) is not None and self._reads(sentence, column):
                    raise _lacks_a_column(sentence)
            if column is not None and column != sentence.layout.label:
                gold[index] = sentence.labels_in(
                    column, self.layout.label_key if column == self.layout.label else None
                )

    def check_columns(self, sentences: Sentences, labels: Set[Label]) -> None:
        """Warn if the first sentences are wider than in training; raise if they lack an input."""
        first = next(filter(len, sentences), None)
        if not isinstance(first, TableSentence):
            has_rows = isinstance(first, list | Sentence) and isinstance(first[0], tuple | list)
            if first is not None and has_rows and not self.inputs_among(first):
                _warn_of_extra("the first token", len(first[0]), len(self.layout.inputs))
            return
        layout, trained, last = first.layout, self.layout, first.layout.width - 1
        if layout.inputs_were_named or not layout.format == trained.format != "table":
            return
        # A file that has only been tagged has labels in its extra columns.
        unread = layout.unread(
            layout.inputs_like(trained), _columns_holding(labels, sentences, layout)
        )
        if len(unread) > len(trained.unread(trained.inputs, [trained.label])):
            _warn_of_extra(first.place, layout.width, self.layout.width)
        # A file may be one column short if that column is the label.
        is_short = 0 < last < self.layout.width - 1 and not self.last_input_resembles_labels
        lasts = (row[-1] for row in table_rows(sentences))
        if is_short and self._reads(first, last) and all(cell in labels for cell in lasts):
            raise _lacks_a_column(first)

    def inputs_in(self, sentence: TableSentence) -> tuple[int, ...]:
        """Return the column of the sentence's rows that holds each of the model's inputs."""
        inputs, last = sentence.layout.inputs_like(self.layout), max(self.columns, default=-1)
        if last >= len(inputs):
            is_label = last == sentence.layout.label
            raise ValueError(
                f"{sentence.place}: the template reads column {last} (counting from 0), but "
                + ("that is the label" if is_label else f"there are only {len(inputs)} inputs")
            )
        return inputs

    @cached_property
    def places_past_counters(self) -> tuple[int, ...] | None:
        """The inputs' places in a whole token, or None if training skipped none of its columns."""
        inputs, label = self.layout.inputs, self.layout.label
        places = tuple(column - (label is not None and column > label) for column in inputs)
        return places if self.layout.lead is not None and max(places) >= len(inputs) else None

    def inputs_among(self, tokens: Sequence[Any]) -> tuple[int, ...] | None:
        """Find the inputs in tokens that still have the counters that training skipped."""
        places = self.places_past_counters
        if not (places and tokens and isinstance(tokens[0], tuple | list)):
            return None
        return places if len(tokens[0]) > max(places) else None

    def cells(self, sentences: Sentences, column: int) -> Iterator[str]:
        """Yield one input column's values. The sentences must have been checked by encoding."""
        for rows in sentences:
            place = column
            if isinstance(rows, TableSentence):
                place, rows = self.inputs_in(rows)[column], rows.rows
            elif places := self.inputs_among(rows):
                place = places[column]
            yield from (row if isinstance(row, str) else row[place] for row in rows)

    @property
    def _reads_spaced_words(self) -> bool:
        return self.layout.separator == "\t" and not any(self.columns)

    def _reads(self, sentence: TableSentence, place: int) -> bool:
        inputs = self.inputs_in(sentence)
        return any(inputs[column] == place for column in self.columns)


def starts_with_labels(labels: Set[Label], attributes: StringTable, firsts: list[str]) -> bool:
    """Tell whether a feature file has labels, by the first field of each of its first lines."""
    names = [first for first in firsts if any(map(str.isalnum, first))]  # This skips ? and _.
    names += [name.partition(":")[0] for name in names]  # A field may be `name:value`.
    if not {*map(str, labels)}.isdisjoint(names):
        return True
    is_spelled_so = "=" in "".join(names) and "=" not in "".join(map(str, labels))
    return not (is_spelled_so or (attributes.number(Strings.of(names), False) >= 0).any())


def table_rows(sentences: Iterable[Sequence[Any]]) -> Iterator[tuple[Any, ...]]:
    """Yield the whole rows of those sentences that keep them."""
    return (row for each in sentences if isinstance(each, TableSentence) for row in each.rows)


def _separator_of_words(labels: Set[Label], rows: Sequence[str]) -> str | None:
    """Return a tab if the spaces in these rows are inside words and not between columns."""
    table = [split(row, " ") for row in rows]
    if 2 * sum(len(fields) > 1 and fields[-1] in labels for fields in table) > len(table):
        return None
    if len({len(fields) for fields in table}) == 1:
        is_table = len(rows) == FIRST_ROWS or any(fields[-1] in labels for fields in table)
        if is_table and len(table[0]) > 1:
            return None
    return "\t"


def _is_raw_text(labels: Set[Label], width: int, rows: Sequence[str]) -> bool:
    """Tell lines of running text from the rows of a model that was trained on this width."""
    table = [split(row, " ") for row in rows]
    # A table has tabs or labels, but a full stop ends a sentence too. JSON has its own error.
    has_labels = any(last in labels and last not in ".!?" for *_, last in table)
    if has_labels or rows[0].startswith('{"') or any("\t" in row for row in rows):
        return False
    widths = sorted(map(len, table))
    is_regular = len(rows) > 2 and max(Counter(widths).values()) >= 0.8 * len(rows)
    return not is_regular and widths[(len(rows) - 1) // 2] > max(width, 2)


def _columns_holding(labels: Set[Label], sentences: Sentences, layout: ColumnLayout) -> list[int]:
    """Find the columns in which most of the first rows of this layout have one of the labels."""
    alike = (sentence for sentence in sentences if getattr(sentence, "layout", None) == layout)
    rows, names = list(islice(table_rows(alike), SAMPLE_ROWS)), {*map(str, labels)}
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
