"""Read new input as a model's training data was read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from .._strings import StringTable
from ..corpora.conll import ColumnReader
from ..corpora.several import Concatenation, readers_of
from ..labels import Label
from ._attributes import encode_attributes
from .batch import Batch, Encoded
from .blocks import Block, LabelSequences, Sequences, read_blocks, read_labelled_blocks
from .encoders import AttributeEncoder, Encoder, TemplateEncoder

BLOCK_TOKENS = 1 << 13
SHORT_TOKENS = 100


class Reader:
    def __init__(self, encoder: Encoder, labels: Iterable[Label], names: StringTable) -> None:
        self._encoder = encoder
        self._tables = encoder if isinstance(encoder, TemplateEncoder) else None
        self._labels = frozenset(labels)
        self._names = names

    def blocks(self, X: Sequences) -> Iterator[Block]:
        return map(self._fitted, read_blocks(self._adapted(X), BLOCK_TOKENS))

    def labelled_blocks(
        self, X: Sequences, y: LabelSequences | None, argument: str = "y"
    ) -> Iterator[Block]:
        for block in read_labelled_blocks(self._adapted(X), y, BLOCK_TOKENS, argument):
            if y is None and self._tables:
                self._tables.take_gold(block)
            yield self._fitted(block)

    def encode(self, block: Block) -> Batch:
        """Threads may call this at once."""
        return self._encoder.encode(block, self._names, grow=False)

    def encode_one(self, tokens: Iterable[Any]) -> Encoded:
        encoder = self._encoder
        if type(tokens) is list:
            if isinstance(encoder, AttributeEncoder):
                return encode_attributes([tokens], 0, self._names, False, encoder.vector_sizes)
            if 0 < len(tokens) <= SHORT_TOKENS and encoder.is_plain(tokens[0]):
                return encoder.template.expander.expand_one(tokens, self._names)
        return self.encode(next(self.blocks([tokens])))

    def adapt(self, reader: ColumnReader) -> ColumnReader:
        """The reader, splitting rows as the training file's were if it was not told how."""
        return self._tables.adapt(reader, self._labels) if self._tables else reader

    def _adapted(self, X: Sequences) -> Sequences:
        tables = [self.adapt(r) for r in readers_of(X) if isinstance(r, ColumnReader)]
        return Concatenation(tables) if tables else X

    def _fitted(self, block: Block) -> Block:
        if self._tables:
            self._tables.rejoin_words(block, self._labels)
            if block.first == 0:
                self._tables.check_columns(block, self._labels)
        return block
