"""Read new input as a model's training data was read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from .._base.strings import Strings, StringTable
from ..corpora.columns import ColumnLayout
from ..corpora.concatenation import Concatenation, readers_of
from ..corpora.conll import ColumnReader
from ..corpora.corpus import Corpus
from ..corpora.sparse import FIRST_LINES, SparseReader, SparseSentence
from ..labels.ids import Label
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

    def blocks(self, X: Sequences, n_tokens: int | None = None) -> Iterator[Block]:
        return map(self._fitted, read_blocks(self._adapted(X), n_tokens or BLOCK_TOKENS))

    def labelled_blocks(
        self,
        X: Sequences,
        y: LabelSequences | None,
        argument: str = "y",
        n_tokens: int | None = None,
    ) -> Iterator[Block]:
        gold_columns: dict[ColumnLayout, int | None] = {}
        for block in read_labelled_blocks(self._adapted(X), y, n_tokens or BLOCK_TOKENS, argument):
            if y is None and self._tables:
                self._tables.take_gold(block, self._labels, gold_columns)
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

    def starts_with_labels(self, firsts: list[str]) -> bool:
        """Tell whether a feature file has labels, by the first field of each of its first lines."""
        labels = set(map(str, self._labels))
        names = [first for first in firsts if any(map(str.isalnum, first))]  # and not ? or _
        if any(name in labels or name.partition(":")[0] in labels for name in names):
            return True
        bare = [name.partition(":")[0] for name in names]
        is_known = self._names.number(Strings.of([*names, *bare]), False) >= 0
        is_spelled_so = any("=" in name for name in names) and "=" not in "".join(labels)
        return not (is_known.any() or is_spelled_so)

    def _adapted(self, X: Sequences) -> Sequences:
        readers = readers_of(X)
        if tables := [self.adapt(r) for r in readers if isinstance(r, ColumnReader)]:
            return Concatenation(tables)
        if files := [r for r in readers if isinstance(r, SparseReader) and r.labelled is None]:
            told = [replace(file, labelled=self.starts_with_labels) for file in files]
            return Corpus(Concatenation(told))
        return X

    def _fitted(self, block: Block) -> Block:
        if self._tables:
            self._tables.rejoin_words(block, self._labels)
            if block.first == 0:
                self._tables.check_columns(block, self._labels)
        elif block.first == 0:
            self._check_loaded_labels(block)
        return block

    def _check_loaded_labels(self, block: Block) -> None:
        """Refuse a feature file's sentences if they took a line's first attribute for its label."""
        loaded = [s for s in block.objects[:FIRST_LINES] if isinstance(s, SparseSentence)]
        firsts = [str(label) for s in loaded if s.assumed_labels for label in s.labels or []]
        if firsts and not self.starts_with_labels(firsts):
            raise ValueError(
                "the lines of this feature file start with attributes, and not with labels; "
                "read it with labelled=False"
            )
