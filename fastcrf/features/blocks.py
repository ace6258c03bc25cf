"""Cut whatever the user passes as X and y into blocks of whole sequences."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from os import PathLike
from typing import Any, cast

import numpy as np

from .._base.attribute_block import AttributeBlock
from ..corpora.corpus import Corpus, readers_of
from ..corpora.sentence import Row, Sentence, gold_labels
from ..corpora.sparse import BLOCK_TOKENS, SparseReader
from ..labels.ids import PartialLabel, as_lists, is_ordered_items
from .vectors import as_matrix, is_numeric

Sequences = Iterable[Iterable[Any]]
LabelSequences = Iterable[Iterable[PartialLabel]]

# A generator may reuse a token of one of these types for the next, so such tokens are copied.
_REFILLABLE = frozenset([dict, list, set, np.ndarray])


@dataclass
class Block:
    """Some consecutive sequences of the input before encoding, with any labels and weights."""

    first: int  # the index in X of the first sequence
    sequences: list[Sequence[Any]] | AttributeBlock
    lengths: list[int]
    labels: list[list[PartialLabel]] | None = None
    weights: list[float] | None = None
    precedes_pause: bool = False  # The input may send no more until this block is answered.

    @property
    def objects(self) -> list[Sequence[Any]]:
        """The sequences as Python objects, or nothing if they were parsed from a feature file."""
        return self.sequences if isinstance(self.sequences, list) else []


def read_blocks(X: Sequences, n_tokens: int) -> Iterator[Block]:
    """Yield X in blocks of about `n_tokens` tokens, without splitting any sequence."""
    files = [reader for reader in readers_of(X) if isinstance(reader, SparseReader)]
    if files and len(files) == len(readers_of(X)):
        first = 0
        parts = (file.blocks(min(n_tokens, BLOCK_TOKENS)) for file in files)
        for part in chain.from_iterable(parts):
            yield Block(first, *part)
            first += len(part.lengths)
        return
    if isinstance(X, Sentence):
        raise TypeError("X is one Sentence; pass a list of them, or call predict_single")
    if isinstance(X, str | bytes | PathLike | Mapping) or not isinstance(X, Iterable):
        raise TypeError(
            f"X must be a corpus or a list of sequences, not a {type(X).__name__}; "
            "read_conll and read_features read files"
        )
    if hasattr(X, "tocsr") or is_numeric(X, 2):
        raise TypeError("X is one matrix; pass a list of them, or call predict_single")
    first, size = 0, 0
    sequences: list[Sequence[Any]] = []
    lengths: list[int] = []
    may_refill = type(X) not in (list, tuple)  # A generator may yield the same list each time.
    for sequence in X:
        precedes_pause = False
        if not isinstance(sequence, list):
            sequence = as_sequence(sequence, first + len(sequences))
            precedes_pause = getattr(sequence, "precedes_pause", False)
        elif may_refill:
            sequence = sequence[:] if sequence and type(sequence[0]) is str else _copied(sequence)
        sequences.append(sequence)
        lengths.append(len(sequence))
        size += lengths[-1] + 1
        if size >= n_tokens or precedes_pause:
            yield Block(first, sequences, lengths, precedes_pause=precedes_pause)
            first, size, sequences, lengths = first + len(sequences), 0, [], []
    if sequences:
        yield Block(first, sequences, lengths)


def read_labelled_blocks(
    X: Sequences, y: LabelSequences | None, n_tokens: int, argument: str = "y"
) -> Iterator[Block]:
    """Yield blocks with weights, and with labels from `y` or else from the sentences themselves.

    `argument` is the name that errors give to `y`.
    """
    if y is not None and not isinstance(y, Iterable):
        raise TypeError(f"{argument} must be a list of label sequences, not a {type(y).__name__}")
    given = None if y is None else as_lists(y, argument)
    n_sequences = 0
    for block in read_blocks(X, n_tokens):
        n_sequences += len(block.lengths)
        if given is not None:
            block.labels = list(islice(given, len(block.lengths)))
        if isinstance(block.sequences, list):
            block.weights = [getattr(sequence, "weight", 1.0) for sequence in block.sequences]
            if given is None:
                block.labels = [
                    gold_labels(s, i) for i, s in enumerate(block.sequences, block.first)
                ]
        elif block.labels is None:
            gold_labels(None, block.first)  # It raises, as this feature file has no labels.
        _check_lengths(block, argument)
        yield block
    if given is not None and next(given, None) is not None:
        raise ValueError(f"X has {n_sequences} sequences, but {argument} has more")


def as_sequence(sequence: Iterable[Any], index: int) -> Sequence[Any]:
    """Turn one item of X into a sequence that an encoder can read. `index` is for errors."""
    if isinstance(sequence, Sentence):
        return sequence
    if (matrix := as_matrix(sequence)) is not None:
        return cast("Sequence[Any]", matrix)
    if getattr(sequence, "ndim", None) == 2 and not hasattr(sequence, "tocsr"):
        return list(map(Row, np.asarray(sequence).tolist()))  # It is an array or a frame of text.
    if isinstance(sequence, Corpus | PathLike):
        raise TypeError(
            f"sequence {index} is a {type(sequence).__name__}; to read several files, pass the "
            "list of their paths to read_conll or read_features"
        )
    if not is_ordered_items(sequence):
        raise TypeError(
            f"sequence {index} is a {type(sequence).__name__}, not a list of tokens; "
            "pass a list of sequences, as in [['two', 'words']], or call predict_single "
            "with one list of tokens"
        )
    return _copied(sequence) if isinstance(sequence, Iterator) else list(sequence)


def _copied(tokens: Iterable[Any]) -> list[Any]:
    """Copy the tokens, in case the generator that they came from reuses its objects."""
    return [token.copy() if type(token) in _REFILLABLE else token for token in tokens]


def _check_lengths(block: Block, argument: str) -> None:
    labels = block.labels or []
    if len(labels) < len(block.lengths):
        raise ValueError(f"{argument} has {block.first + len(labels)} sequences, but X has more")
    for index, (length, row) in enumerate(zip(block.lengths, labels, strict=True), block.first):
        if length != len(row):
            raise ValueError(
                f"sequence {index} has {length} tokens but {len(row)} labels in {argument}"
            )
