"""Cut new input into blocks, and encode them as a model's training data was encoded."""

from collections.abc import Iterable, Iterator
from operator import is_
from typing import Any

from .._base.strings import StringTable
from ..corpora.corpus import Concatenation, Corpus, readers_of
from ..corpora.sentence import Sentence
from ..labels.ids import Label
from .batch import Batch, Encoded
from .blocks import Block, LabelSequences, Sequences, read_blocks, read_labelled_blocks
from .encoders import Encoder

BLOCK_TOKENS = 1 << 13  # the default size of a block


class Inputs:
    """Reads and encodes input for a model, with its encoder, its labels and its attributes."""

    def __init__(self, encoder: Encoder, labels: Iterable[Label], names: StringTable) -> None:
        self._encoder, self._labels, self._names = encoder, frozenset(labels), names

    def blocks(self, X: Sequences, n_tokens: int | None = None) -> Iterator[Block]:
        return map(self._prepared, read_blocks(self._adapted(X), n_tokens or BLOCK_TOKENS))

    def labelled_blocks(
        self,
        X: Sequences,
        y: LabelSequences | None,
        argument: str = "y",
        n_tokens: int | None = None,
    ) -> Iterator[Block]:
        """Blocks with labels from `y`, which errors call `argument`, or else from X itself."""
        table, gold_columns = self._encoder.table, dict[Any, int | None]()
        for block in read_labelled_blocks(self._adapted(X), y, n_tokens or BLOCK_TOKENS, argument):
            if y is None and table:
                table.take_gold(block.objects, block.labels or [], self._labels, gold_columns)
            yield self._prepared(block)

    def encode(self, block: Block) -> Batch:
        """Turn a block into a batch of attribute ids. Several threads may call this at once."""
        return self._encoder.encode(block, self._names, grow=False)

    def encode_one(self, tokens: Iterable[Any]) -> Encoded:
        """Encode one sequence, without building a block if the encoder can."""
        encoded = self._encoder.encode_one(tokens, self._names) if type(tokens) is list else None
        return self.encode(next(self.blocks([tokens]))) if encoded is None else encoded

    def adapt(self, reader: Iterable[Sentence]) -> Any:
        """Return a file's reader, set up to read the file as the training data was read."""
        return self._encoder.adapt(reader, self._labels, self._names)

    def _adapted(self, X: Sequences) -> Sequences:
        readers = readers_of(X)
        adapted = list(map(self.adapt, readers))
        return X if all(map(is_, adapted, readers)) else Corpus(Concatenation(adapted))

    def _prepared(self, block: Block) -> Block:
        self._encoder.prepare(block, self._labels, self._names)
        return block
