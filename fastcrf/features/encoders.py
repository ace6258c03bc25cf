"""The two ways that a model reads its input: by a template, or as attributes."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import Any

from .._strings import StringTable
from ..corpora.columns import ColumnLayout, TableSentence
from ..corpora.corpus import Sentence
from ..labels import Label
from ._attributes import encode_attributes
from .batch import Batch
from .blocks import Block
from .template import Template


@dataclass(frozen=True)
class AttributeEncoder:
    """Reads tokens that are dicts or lists of names, and feature files."""

    def encode(self, block: Block, names: StringTable, *, grow: bool) -> Batch:
        if not isinstance(block.sequences, list):
            return Batch(*block.sequences.to_arrays(names, grow))
        for index, sequence in enumerate(block.sequences, block.first):
            if type(sequence) is not list and getattr(sequence, "kind", "") == "columns":
                raise TypeError(
                    f"sequence {index} is a Sentence of columns, but this is an attribute model, "
                    "which reads dicts, lists of names or a feature file"
                )
        return Batch(*encode_attributes(block.sequences, block.first, names, grow))


@dataclass(frozen=True)
class TemplateEncoder:
    """Reads tokens that are strings or rows. `layout` is that of the table it was trained on."""

    template: Template
    layout: ColumnLayout | None

    def encode(self, block: Block, names: StringTable, *, grow: bool) -> Batch:
        rows, inputs = self.rows_of(block)
        return Batch.from_table(
            *self.template.expander.expand(rows, inputs, block.first, names, grow)
        )

    def rows_of(self, block: Block) -> tuple[list[Sequence[Any]], list[tuple[int, ...] | None]]:
        """Each sequence's rows, and where in a row its inputs are; None if they are all of it."""
        if not isinstance(block.sequences, list):
            raise _not_columns(block.first)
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
                raise _not_columns(block.first + index)
        return rows, inputs

    def check_no_labels_read(self, block: Block, labels: Set[Label], *, as_gold: bool) -> None:
        """Refuse a table whose label column stands where the template expects an input.

        A table that is one column short may lack the labels, which is fine, or lack an input.
        """
        first = block.sequences[0] if isinstance(block.sequences, list) else None
        if not isinstance(first, TableSentence):
            return
        layout, suspect = first.layout, first.layout.label
        if suspect is None:
            as_gold, suspect = False, layout.width - 1
            if (
                layout.inputs_were_named
                or not self.layout
                or not 0 < suspect < self.layout.width - 1
            ):
                return
        inputs = self._inputs_in(first)
        if suspect in {inputs[column] for column in self.template.columns} and (
            as_gold or all(row[suspect] in labels for row in first.rows)
        ):
            raise ValueError(
                f"{first.place}: the model reads column {suspect} as an input, but it holds the "
                "labels; the file lacks a column that the training file had"
            )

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


def _not_columns(index: int) -> TypeError:
    return TypeError(
        f"sequence {index} is a Sentence of attributes, but this is a template model, "
        "which reads words, rows of columns or a column file"
    )
