"""Read the training input, once, into shards of ids."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from itertools import chain, islice
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._base.arrays import Floats, Integers
from ..._base.errors import warn
from ..._base.strings import Strings, StringTable
from ...corpora.as_trained import TrainingTable
from ...corpora.tokenization import TextSentence, Tokenization, likeliest_tokenizer
from ...features.batch import Batch
from ...features.blocks import Block, LabelSequences, Sequences, read_labelled_blocks
from ...features.builtin import builtin_lines, builtin_template
from ...features.encoders import Encoder, choose_encoder, with_template
from ...features.template import Template
from ...labels.ids import MAX_LABELS, Label, LabelIds, Labelling, is_ordered_items
from ...labels.schemes import count_pairs
from .column_checks import ColumnChecks
from .spill import MemoryBudget, SpillList

SHARD_TOKENS = 1 << 15  # the rough number of tokens in a shard
TOKENIZER_SAMPLE = 10_000  # the number of words from which the data's tokenizer is guessed
MAX_SEQUENCE_WEIGHT = 1e6


class Shard(NamedTuple):
    """Some training sequences as ids, with their labels. It serves any choice of weights."""

    batch: Batch
    labelling: Labelling
    weights: Floats | None  # by sequence; None when all are 1

    def take(self, sequences: Integers) -> Shard:
        batch, tokens = self.batch.take(sequences)
        weights = None if self.weights is None else self.weights[sequences]
        return Shard(batch, self.labelling._replace(ids=self.labelling.ids[tokens]), weights)


def shard_bytes(shard: Shard) -> int:
    arrays = *shard.batch, *shard.labelling, shard.weights
    return sum(array.nbytes for array in arrays if array is not None)


def shard_list(budget: MemoryBudget, shards: Iterable[Shard] = ()) -> SpillList[Shard]:
    return SpillList(budget, shard_bytes).extend(shards)


@dataclass(frozen=True)
class Dataset:
    """All the training data as shards, with the labels and attributes that their ids stand for."""

    shards: SpillList[Shard]
    labels: list[Label]
    attributes: Strings
    encoder: Encoder
    tokenization: Tokenization | None  # how its words were cut from text; None if it has no words

    def pair_counts(self, *, weighted: bool = False) -> NDArray[Any]:
        """How often each label follows each other; the last index is the sequence's boundary."""
        counts = np.zeros((len(self.labels) + 1,) * 2, np.float64 if weighted else np.int64)
        for batch, labelling, weights in self.shards:
            amounts = weights if weighted else None
            counts += count_pairs(labelling.ids, batch.starts, len(self.labels), amounts)
        return counts

    def require_whole_labels(self, user: str) -> None:
        """Refuse partial labels. `user` names what cannot take them, for the error."""
        if any(shard.labelling.is_partial for shard in self.shards):
            raise ValueError(f"{user} needs every label, and some are unknown or sets")


def read_dataset(
    X: Sequences,
    y: LabelSequences | None,
    template: Template | None,
    budget: MemoryBudget,
    sample_weight: Iterable[float] | None = None,
    as_columns: bool = False,
    watch: Callable[[Iterator[Block]], Iterator[Block]] = iter,
    *,
    is_builtin: bool = False,
) -> Dataset:
    """Read and encode all of a model's training data.

    `as_columns` says that a token that is a list is a row of columns, and not a list of attribute
    names. The blocks pass through `watch` on their way to the encoder. `is_builtin` says that
    `template` is fastcrf's own, which wants the words first.
    """
    encoder, blocks = with_encoder(
        X, y, template, sample_weight, as_columns=as_columns, is_builtin=is_builtin
    )
    blocks = watch(blocks)
    checks = ColumnChecks(encoder.table) if encoder.table else None
    dataset = encode_dataset(checks.watch(blocks) if checks else blocks, encoder, [], budget)
    if len(dataset.labels) == 1:
        warn(f"every token has the label {dataset.labels[0]!r}; is the label column right?")
    elif checks and checks.repeats_label:
        warn(
            f"input column {min(checks.repeats_label)} only repeats the label, so the model will "
            "learn to copy it; choose the inputs with `columns`"
        )
    if checks and template is None:
        return _without_columns(dataset, checks.table, set(checks.constant))
    return dataset


def with_encoder(
    X: Sequences,
    y: LabelSequences | None,
    template: Template | None,
    sample_weight: Iterable[float] | None,
    *,
    as_columns: bool = False,
    is_builtin: bool = False,
) -> tuple[Encoder, Iterator[Block]]:
    """Choose an encoder by the input's first block, and return it with all the blocks."""
    blocks = weighted(read_labelled_blocks(X, y, SHARD_TOKENS), sample_weight)
    first = next(blocks)
    encoder = choose_encoder(
        first,
        template,
        as_columns or template is not None,
        is_users=template is not None and not is_builtin,
    )
    return encoder, chain([first], blocks)


def weighted(blocks: Iterable[Block], sample_weight: Iterable[float] | None) -> Iterator[Block]:
    """Multiply the sequences' weights by `sample_weight`, and yield the blocks that have tokens.

    Input without any tokens is an error.
    """
    if sample_weight is not None and not is_ordered_items(sample_weight):
        raise TypeError("sample_weight must be a list with a number for each sequence")
    factors = None if sample_weight is None else iter(sample_weight)
    n_sequences, has_tokens = 0, False
    for block in blocks:
        n_sequences += len(block.lengths)
        if factors is not None:
            block.weights = _scaled(block, list(islice(factors, len(block.lengths))))
        if any(block.lengths):
            has_tokens = True
            yield block
    if factors is not None and list(islice(factors, 1)):
        raise ValueError(f"X has {n_sequences} sequences, but sample_weight has more")
    if not has_tokens:
        raise ValueError("there is nothing to train on: the input has no tokens")


def encode_dataset(
    blocks: Iterable[Block], encoder: Encoder, labels: Sequence[Label], budget: MemoryBudget
) -> Dataset:
    """Encode each block as a shard. `labels` keep their ids, and new labels are numbered next."""
    names, label_ids, tokenization = StringTable(), LabelIds(labels), None
    shards = shard_list(budget)
    for block in blocks:
        labelling = label_ids.labelling(block.labels or [], "y", block.first)
        check_label_count(label_ids.labels)
        batch = encoder.encode(block, names, grow=True)
        if not shards and encoder.table and 0 in encoder.table.columns:
            tokenization = _tokenization_of(block, encoder.table)
        if tokenization and tokenization.source == "spans":
            tokenization = tokenization.joined(
                getattr(s, "tokenization", None) for s in block.objects
            )
        shards.append(Shard(batch, labelling, _sequence_weights(block)))
    if not label_ids.labels:
        raise ValueError("there is nothing to train on: every label is unknown")
    return Dataset(shards, label_ids.labels, names.strings, encoder, tokenization)


def check_label_count(labels: Sized) -> None:
    if len(labels) > MAX_LABELS:
        raise ValueError(f"there are over {MAX_LABELS:,} labels; is the label column right?")


def _tokenization_of(block: Block, table: TrainingTable) -> Tokenization:
    if isinstance(first := next(filter(len, block.objects)), TextSentence):
        return first.tokenization
    sample = list(islice(table.cells(block.objects, 0), TOKENIZER_SAMPLE))
    return Tokenization(likeliest_tokenizer(sample), "tokens")


def _scaled(block: Block, factors: list[float]) -> list[float]:
    if len(factors) < len(block.lengths):
        raise ValueError(f"sample_weight has {block.first + len(factors)} numbers, but X has more")
    for index, factor in enumerate(factors, block.first):
        if not isinstance(factor, Real | np.bool_):
            raise TypeError(f"sample_weight[{index}] is {factor!r}, not a number")
    return [float(a) * b for a, b in zip(factors, block.weights or [], strict=True)]


def _sequence_weights(block: Block) -> Floats | None:
    weights = np.array(block.weights, np.float64)
    valid = (weights >= 0) & (weights <= MAX_SEQUENCE_WEIGHT)
    if not valid.all():
        index = int(valid.argmin())
        raise ValueError(
            f"sequence {block.first + index} has the weight {weights[index]}, "
            f"which is not between 0 and {MAX_SEQUENCE_WEIGHT:,.0f}"
        )
    return None if np.all(weights == 1) else weights.astype(np.float32)


def _without_columns(dataset: Dataset, table: TrainingTable, constant: set[int]) -> Dataset:
    """Take the built-in template's lines for constant columns out of it, and out of the shards."""
    words, *others = columns = table.columns
    kept = [words, *(column for column in others if column not in constant)]
    if len(kept) == len(columns):
        return dataset
    lines = np.array([c in kept for c in columns for _ in builtin_lines(c, as_words=c == words)])

    def narrowed(shard: Shard) -> Shard:
        ids = shard.batch.attributes.reshape(-1, len(lines))[:, lines]
        return shard._replace(batch=Batch.from_table(shard.batch.starts, ids))

    shards = shard_list(dataset.shards.budget, map(narrowed, dataset.shards.drain()))
    return replace(dataset, encoder=with_template(table, builtin_template(kept)), shards=shards)
