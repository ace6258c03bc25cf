"""Read the training input, once, into shards of ids."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._strings import Strings, StringTable
from ..corpora.columns import ColumnLayout, TableSentence
from ..features.batch import Batch
from ..features.blocks import Block, LabelSequences, Sequences, read_labelled_blocks
from ..features.builtin import builtin_lines, builtin_template
from ..features.encoders import AttributeEncoder, Encoder, TemplateEncoder, not_columns
from ..features.template import Template
from ..labels import Label, LabelIds
from ..schemes import count_pairs

SHARD_TOKENS = 1 << 15
MAX_LABELS = 10_000
MAX_SEQUENCE_WEIGHT = 1e6


class Shard(NamedTuple):
    """Ids and nothing else, so it serves any choice of weights."""

    batch: Batch
    labels: NDArray[np.int32]  # by token
    weights: NDArray[np.float32] | None  # by sequence; None when all are 1


@dataclass(frozen=True)
class Dataset:
    shards: list[Shard]
    labels: list[Label]
    attributes: Strings
    encoder: Encoder

    def pair_counts(self) -> NDArray[np.int64]:
        """How often each label follows each other; the last index is the sequence's boundary."""
        counts = np.zeros((len(self.labels) + 1,) * 2, np.int64)
        for shard in self.shards:
            counts += count_pairs(shard.labels, shard.batch.starts, len(self.labels))
        return counts


def read_dataset(X: Sequences, y: LabelSequences | None, template: Template | None) -> Dataset:
    blocks: Iterator[Block] = (
        block for block in read_labelled_blocks(X, y, SHARD_TOKENS) if any(block.lengths)
    )
    first = next(blocks, None)
    if first is None:
        raise ValueError("there is nothing to train on: the input has no tokens")
    encoder = _choose_encoder(first, template)
    survey = _ColumnSurvey(encoder) if isinstance(encoder, TemplateEncoder) else None
    names, label_ids, shards = StringTable(), LabelIds(), []
    for block in chain([first], blocks):
        labels, _ = label_ids.flatten(block.labels or [], "y", block.first)
        if len(label_ids.labels) > MAX_LABELS:
            raise ValueError(f"there are over {MAX_LABELS:,} labels; is the label column right?")
        batch = encoder.encode(block, names, grow=True)
        shards.append(Shard(batch, labels.astype(np.int32), _sequence_weights(block)))
        if survey:
            survey.add(block)

    if len(label_ids.labels) == 1:
        _warn(f"every token has the label {label_ids.labels[0]!r}; is the label column right?")
    elif survey and survey.repeats_label:
        _warn(
            f"input column {min(survey.repeats_label)} only repeats the label, so the model will "
            "learn to copy it; choose the inputs with `columns`"
        )
    if survey and template is None:
        encoder, shards = _without_columns(survey.encoder, set(survey.constant), shards)
    return Dataset(shards, label_ids.labels, names.strings, encoder)


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=4)  # the caller of fit


def _choose_encoder(block: Block, template: Template | None) -> Encoder:
    """The first token decides, unless there is a template."""
    if not isinstance(block.sequences, list):
        if template is not None:
            raise not_columns(block.first)
        return AttributeEncoder()
    first = next(filter(len, block.sequences))
    is_word = isinstance(first[0], str)
    if template is None and not is_word and getattr(first, "kind", "") != "columns":
        return AttributeEncoder()
    n_inputs = len(first[0]) if isinstance(first[0], Sized) and not is_word else 1
    template = template or builtin_template(range(n_inputs))
    if not isinstance(first, TableSentence):  # as if from a file with the label last
        layout = ColumnLayout.choose("columns", " ", max(n_inputs, 1) + 1, "auto", None)
        return TemplateEncoder(template, layout, last_input_resembles_labels=True)
    last = first.layout.inputs[-1]
    values = {str(row[last]) for row in block.table_rows()}
    resembles = any(not values.isdisjoint(map(str, labels)) for labels in block.labels or [])
    return TemplateEncoder(template, first.layout, resembles)


def _sequence_weights(block: Block) -> NDArray[np.float32] | None:
    weights = np.array(block.weights, np.float32)
    valid = (weights >= 0) & (weights <= MAX_SEQUENCE_WEIGHT)
    if not valid.all():
        index = int(valid.argmin())
        raise ValueError(
            f"sequence {block.first + index} has the weight {weights[index]}, "
            f"which is not between 0 and {MAX_SEQUENCE_WEIGHT:,.0f}"
        )
    return None if np.all(weights == 1) else weights


class _ColumnSurvey:
    """Which of a template's columns have so far been constant, or equal to the label."""

    def __init__(self, encoder: TemplateEncoder) -> None:
        self.encoder = encoder
        self.constant: dict[int, str | None] = dict.fromkeys(encoder.template.columns)
        self.repeats_label = set(encoder.template.columns)

    def add(self, block: Block) -> None:
        if not self.constant and not self.repeats_label:
            return
        sequences, inputs = self.encoder.rows_of(block)

        def cells(column: int) -> Iterator[Any]:
            for rows, places in zip(sequences, inputs, strict=True):
                place = column if places is None else places[column]
                yield from (row if isinstance(row, str) else row[place] for row in rows)

        for column, value in list(self.constant.items()):
            value = self.constant[column] = next(cells(column)) if value is None else value
            if any(cell != value for cell in cells(column)):
                del self.constant[column]
        for column in list(self.repeats_label):
            labels = chain.from_iterable(block.labels or [])
            if any(cell != label for cell, label in zip(cells(column), labels, strict=True)):
                self.repeats_label.remove(column)


def _without_columns(
    encoder: TemplateEncoder, constant: set[int], shards: Sequence[Shard]
) -> tuple[TemplateEncoder, list[Shard]]:
    """Take the built-in template's lines for constant columns out of it, and out of the shards."""
    words, *others = columns = encoder.template.columns
    kept = [words, *(column for column in others if column not in constant)]
    if len(kept) == len(columns):
        return encoder, list(shards)
    lines = np.array([c in kept for c in columns for _ in builtin_lines(c, as_words=c == words)])

    def narrowed(shard: Shard) -> Shard:
        ids = shard.batch.attributes.reshape(-1, len(lines))[:, lines]
        return shard._replace(batch=Batch.from_table(shard.batch.starts, ids))

    return replace(encoder, template=builtin_template(kept)), list(map(narrowed, shards))
