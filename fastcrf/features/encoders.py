"""Encoders, which turn a model's input into attribute ids.

A `TemplateEncoder` derives attributes from words or columns. An `AttributeEncoder` takes tokens
that already list their attributes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence, Set, Sized
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Protocol, cast

import numpy as np

from .._base.strings import StringTable
from ..corpora.as_trained import TrainingTable, starts_with_labels, table_rows
from ..corpora.columns import ColumnLayout, TableSentence
from ..corpora.conll import ColumnReader
from ..corpora.roles import useful_inputs
from ..corpora.sample import MANY_ROWS, Sample
from ..corpora.sentence import Row, Sentence
from ..corpora.sparse import FIRST_LINES, SparseReader, SparseSentence
from ..labels.ids import Label
from ._attributes import encode_attributes
from .batch import Batch, Encoded, as_batch
from .blocks import Block
from .builtin import builtin_template
from .template import Template
from .vectors import is_matrix

SHORT_TOKENS = 100  # A template expands a lone sequence of up to this length without a block.
# A model file has these keys of a layout only if they are set.
OPTIONAL_KEYS = ("lead", "names", "label_key", "strip")


class Encoder(Protocol):
    """What a model needs of an encoder.

    In every method, `names` is the model's table of attributes, and `labels` are its labels.
    """

    KIND: ClassVar[str]  # its key in ENCODERS, and its name in a model file

    @property
    def template(self) -> Template | None: ...

    @property
    def table(self) -> TrainingTable | None:
        """How the training data's columns were laid out, if it had any."""

    def encode(self, block: Block, names: StringTable, *, grow: bool) -> Batch:
        """Number the block's attributes. New ones join `names` if `grow`, and otherwise get -1."""

    def encode_one(self, tokens: list[Any], names: StringTable) -> Encoded | None:
        """Encode one sequence without building a block, or return None if it needs one."""

    def adapt(self, reader: Iterable[Sentence], labels: Set[Label], names: StringTable) -> Any:
        """Return a file's reader, set up to read the file as the training data was read."""

    def prepare(self, block: Block, labels: Set[Label], names: StringTable) -> None:
        """Mend or refuse sentences that were read without `adapt`."""

    def describe(self) -> dict[str, Any]:
        """Return plain values for the model file, from which ENCODERS rebuilds the encoder."""


@dataclass(frozen=True)
class AttributeEncoder:
    """Reads tokens that are dicts or lists of names, matrices, and feature files."""

    KIND: ClassVar[str] = "attributes"
    template = table = None

    # This maps the prefix of a vector's attribute names, such as "k:", to the vector's length.
    vector_sizes: dict[str, int] = field(default_factory=dict)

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

    def encode_one(self, tokens: list[Any], names: StringTable) -> Encoded:
        return encode_attributes([tokens], 0, names, False, self.vector_sizes)

    def adapt(self, reader: Iterable[Sentence], labels: Set[Label], names: StringTable) -> Any:
        if isinstance(reader, SparseReader) and reader.labelled is None:
            return replace(reader, labelled=partial(starts_with_labels, labels, names))
        return reader

    def prepare(self, block: Block, labels: Set[Label], names: StringTable) -> None:
        head = block.objects[:FIRST_LINES] if block.first == 0 else []
        loaded = [s for s in head if isinstance(s, SparseSentence) and s.assumed_labels]
        firsts = [str(label) for sentence in loaded for label in sentence.labels or []]
        if firsts and not starts_with_labels(labels, names, firsts):
            raise ValueError(
                "the lines of this feature file start with attributes, and not with labels; "
                "read it with labelled=False"
            )

    def __copy__(self) -> AttributeEncoder:
        return AttributeEncoder(dict(self.vector_sizes))

    def describe(self) -> dict[str, Any]:
        return {"vector_sizes": self.vector_sizes}

    @staticmethod
    def from_description(saved: dict[str, Any]) -> AttributeEncoder:
        return AttributeEncoder(dict(saved["vector_sizes"]))


@dataclass(frozen=True)
class TemplateEncoder:
    """Reads tokens that are strings or rows. `layout` is that of the table it was trained on."""

    KIND: ClassVar[str] = "template"

    template: Template
    layout: ColumnLayout
    last_input_resembles_labels: bool

    @cached_property
    def table(self) -> TrainingTable:
        return TrainingTable(self.layout, self.last_input_resembles_labels, self.template.columns)

    def encode(self, block: Block, names: StringTable, *, grow: bool) -> Batch:
        if not isinstance(block.sequences, list):
            raise not_columns(block.first)
        rows: list[Sequence[Any]] = list(block.sequences)
        inputs: list[tuple[int, ...] | None] = [None] * len(rows)  # None takes a row as it is.
        layout = places = None
        skips_counters = self.table.places_past_counters is not None
        for index, sequence in enumerate(rows):
            if type(sequence) is list:
                if skips_counters:
                    inputs[index] = self.table.inputs_among(sequence)
            elif isinstance(sequence, TableSentence):
                if sequence.layout is not layout:
                    layout, places = sequence.layout, self.table.inputs_in(sequence)
                rows[index], inputs[index] = sequence.rows, places
            elif isinstance(sequence, Sentence) and sequence.kind != "columns":
                raise not_columns(block.first + index)
            elif is_matrix(sequence):
                raise not_columns(block.first + index, "a matrix")
        expand = self.template.expander.expand
        return Batch.from_table(*expand(rows, inputs, block.first, names, grow))

    def encode_one(self, tokens: list[Any], names: StringTable) -> Encoded | None:
        if not 0 < len(tokens) <= SHORT_TOKENS:
            return None
        first = tokens[0]  # A row with more columns than training had needs `prepare`'s warning.
        is_row = isinstance(first, (tuple, list))
        if len(first) <= len(self.layout.inputs) if is_row else type(first) is str:
            return self.template.expander.expand_one(tokens, names)
        return None

    def adapt(self, reader: Iterable[Sentence], labels: Set[Label], names: StringTable) -> Any:
        # Asking for `choices`, and not for a class, spares the import of every table format.
        has_columns = hasattr(reader, "choices")
        return self.table.adapt(cast("ColumnReader", reader), labels) if has_columns else reader

    def prepare(self, block: Block, labels: Set[Label], names: StringTable) -> None:
        self.table.rejoin_words(block.objects, labels)
        if block.first == 0:
            self.table.check_columns(block.objects, labels)

    def describe(self) -> dict[str, Any]:
        return {
            "template": self.template.text,
            "word_lists": {name: sorted(each) for name, each in self.template.word_lists.items()},
            "layout": {
                key: value
                for key, value in asdict(self.layout).items()
                if key not in OPTIONAL_KEYS or value not in (None, ())
            },
            "last_input_resembles_labels": self.last_input_resembles_labels,
        }

    @staticmethod
    def from_description(saved: dict[str, Any]) -> TemplateEncoder:
        layout: Any = {
            k: tuple(v) if isinstance(v, list) else v for k, v in saved["layout"].items()
        }
        return TemplateEncoder(
            Template(saved["template"], saved["word_lists"]),
            ColumnLayout(**layout),
            saved["last_input_resembles_labels"],
        )


ENCODERS: dict[str, Callable[[dict[str, Any]], Encoder]] = {
    each.KIND: each.from_description for each in (AttributeEncoder, TemplateEncoder)
}


def with_template(table: TrainingTable, template: Template) -> TemplateEncoder:
    """Make an encoder that applies `template` to data laid out as `table` describes."""
    return TemplateEncoder(template, table.layout, table.last_input_resembles_labels)


def choose_encoder(
    block: Block, template: Template | None, as_columns: bool, *, is_users: bool
) -> Encoder:
    """Choose an encoder by the first token of the training data.

    Words and rows of columns get a template, and anything else is read as attributes. `as_columns`
    says that the tokens are words or rows, even if they look like lists of attribute names. A
    template that `is_users` numbers every input column; any other skips counters and ids.
    """
    first: Any = next(filter(len, block.objects), None)
    if first is None or is_matrix(first):
        if as_columns:
            raise (
                not_columns(block.first) if first is None else not_columns(block.first, "a matrix")
            )
        return AttributeEncoder()
    is_word = isinstance(first[0], str)
    # A data frame's rows come as named tuples, or as views of one array of text.
    base: Any = getattr(first[0], "base", None)
    is_of_frame = hasattr(first[0], "_fields") or (np.ndim(base) == 2 and base.dtype.kind in "OU")
    is_row = isinstance(first[0], Row) or is_of_frame or getattr(first, "kind", "") == "columns"
    if not (as_columns or is_word or is_row):
        return AttributeEncoder()
    n_inputs = len(first[0]) if isinstance(first[0], Sized) and not is_word else 1
    if not isinstance(first, TableSentence):  # Take it as if from a file with the label last.
        width = max(n_inputs, 1)
        layout = ColumnLayout("columns", " ", width + 1, width, tuple(range(width)))
        if not is_users and type(first) is list and type(first[0]) is Row and width > 1:
            layout = _after_counter(block.objects[:MANY_ROWS], layout)
        template = template or builtin_template(range(min(n_inputs, len(layout.inputs))))
        return TemplateEncoder(template, layout, last_input_resembles_labels=True)
    layout = first.layout
    if not is_users and layout.lead is not None:
        alike = (s for s in block.objects[:MANY_ROWS] if getattr(s, "layout", None) is layout)
        sample = Sample(cast("TableSentence", sentence).rows for sentence in alike)
        layout = replace(layout, inputs=useful_inputs(sample, layout))
    template = template or builtin_template(range(len(layout.inputs)))
    values = {
        str(row[layout.inputs[-1]]) for row in table_rows(block.objects) if len(row) == layout.width
    }
    resembles = any(not values.isdisjoint(map(str, labels)) for labels in block.labels or [])
    return TemplateEncoder(template, layout, resembles)


def _after_counter(sentences: list[Sequence[Any]], layout: ColumnLayout) -> ColumnLayout:
    """Skip a counter at the start of tokens that were taken out of a corpus."""
    width = len(layout.inputs)
    sample = Sample(
        [row for row in rows if type(row) is Row and len(row) == width] for rows in sentences
    )
    return replace(layout, inputs=layout.inputs[1:], lead=1) if sample.is_counter(0) else layout


def not_columns(index: int, found: str = "a Sentence of attributes") -> TypeError:
    return TypeError(
        f"sequence {index} is {found}, but this is a template model, "
        "which reads words, rows of columns or a column file"
    )
