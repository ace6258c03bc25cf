"""A trained model: labels, features and weights. It is immutable, so threads can share it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._core import Plan
from ._strings import Strings, StringTable
from .corpora.conll import ColumnReader
from .corpora.corpus import Corpus
from .features.batch import Batch
from .features.blocks import Block, LabelSequences, Sequences, read_blocks, read_labelled_blocks
from .features.encoders import Encoder, TemplateEncoder
from .labels import Label, LabelIds
from .parallel import Workers
from .schemes import allowed_pairs
from .support import Support

Result = TypeVar("Result")

BLOCK_TOKENS = 1 << 14
UNFINISHED_CHUNK = -1000.0


class Inference(NamedTuple):
    """How to run a model."""

    constrained: bool  # keep to the model's scheme, if it has one
    log_space: bool
    n_jobs: int | None


class Model:
    def __init__(
        self,
        labels: Sequence[Label],
        scheme: str | None,
        encoder: Encoder,
        attributes: Strings,
        support: Support,
        weights: NDArray[np.float32],
    ) -> None:
        self.labels = tuple(labels)
        self.scheme = scheme
        self.encoder = encoder
        self.support = support
        self.weights = weights
        self.attributes = StringTable(attributes)
        self._layout = layout = support.layout()
        self._label_set = frozenset(self.labels)
        if not (
            len(self.labels) == len(self._label_set) == layout.n_labels
            and len(self.attributes) == layout.n_attributes
            and len(weights) == layout.n_weights
        ):
            raise ValueError("the labels, attributes and weights do not belong together")
        self._table = layout.new_table()
        layout.fill(self._table, weights, 0, len(weights))
        self._constrained_chain = (
            layout.constrained_chain(self._table, _penalties(labels, scheme)) if scheme else None
        )

    def decode(self, X: Sequences, how: Inference) -> Iterator[list[Label]]:
        """The best labels of each sequence."""
        return self._run(self._blocks(X), partial(self._decode_block, how=how), how)

    def decode_with_gold(
        self, X: Sequences, y: LabelSequences | None, how: Inference
    ) -> Iterator[tuple[list[Label], list[Label]]]:
        """The gold and the best labels of each sequence, from one pass over the input."""

        def work(block: Block) -> list[tuple[list[Label], list[Label]]]:
            return list(zip(block.labels or [], self._decode_block(block, how), strict=True))

        return self._run(self._labelled_blocks(X, y), work, how)

    def marginals(self, X: Sequences, how: Inference) -> Iterator[NDArray[np.float32]]:
        """A (length, labels) array for each sequence."""

        def work(block: Block) -> list[NDArray[np.float32]]:
            batch = self._encode(block)
            flat = Plan(self._layout, batch).marginals(self._table, self._chain(how), how.log_space)
            return [flat[start:stop] for start, stop in pairwise(batch.starts.tolist())]

        return self._run(self._blocks(X), work, how)

    def log_likelihoods(
        self, X: Sequences, y: LabelSequences | None, how: Inference
    ) -> Iterator[float]:
        """log p(y | x) without constraints; -inf where y has a label that the model lacks."""

        def work(block: Block) -> list[float]:
            gold, starts = LabelIds(self.labels).flatten(block.labels or [], "y", block.first)
            gold = gold.astype(np.int32)
            unknown = np.flatnonzero(gold >= len(self.labels))
            gold[unknown] = 0
            plan = Plan(self._layout, self._encode(block), gold)
            values = plan.log_likelihoods(self._table, how.log_space)
            values[np.searchsorted(starts, unknown, side="right") - 1] = -np.inf
            return list(values)

        return self._run(self._labelled_blocks(X, y), work, how)

    def adapt(self, reader: ColumnReader) -> ColumnReader:
        """The reader, splitting rows as the training file's were if it was not told how."""
        if isinstance(self.encoder, TemplateEncoder):
            return self.encoder.adapt(reader, self._label_set)
        return reader

    def transition_features(self) -> dict[tuple[Label, Label], float]:
        pairs = np.argwhere(self.support.transitions).tolist()
        weights = self.weights[: len(pairs)].tolist()
        return {
            (self.labels[i], self.labels[j]): weight
            for (i, j), weight in zip(pairs, weights, strict=True)
        }

    def state_features(self) -> dict[tuple[str, Label], float]:
        names = np.array(self.attributes.strings.to_list(), object).repeat(self.support.sizes)
        labels = np.array(self.labels, object)[self.support.labels]
        weights = self.weights[self.support.n_transitions :].tolist()
        return dict(zip(zip(names, labels, strict=True), weights, strict=True))

    def _run(
        self,
        blocks: Iterator[Block],
        work: Callable[[Block], list[Result]],
        how: Inference,
    ) -> Iterator[Result]:
        with Workers(how.n_jobs) as workers:
            for results in workers.stream(work, blocks):
                yield from results

    def _decode_block(self, block: Block, how: Inference) -> list[list[Label]]:
        plan = Plan(self._layout, self._encode(block))
        return plan.decode(self._table, self._chain(how), how.log_space, self.labels)

    def _blocks(self, X: Sequences) -> Iterator[Block]:
        return read_blocks(self._adapted(X), BLOCK_TOKENS)

    def _labelled_blocks(self, X: Sequences, y: LabelSequences | None) -> Iterator[Block]:
        for block in read_labelled_blocks(self._adapted(X), y, BLOCK_TOKENS):
            if y is None and isinstance(self.encoder, TemplateEncoder):
                self.encoder.take_gold(block)
            yield block

    def _adapted(self, X: Sequences) -> Sequences:
        if type(X) is Corpus and isinstance(X.source, ColumnReader):
            return self.adapt(X.source)
        return X

    def _encode(self, block: Block) -> Batch:
        if block.first == 0 and isinstance(self.encoder, TemplateEncoder):
            self.encoder.check_columns(block, self._label_set)
        return self.encoder.encode(block, self.attributes, grow=False)

    def _chain(self, how: Inference) -> NDArray[np.float32] | None:
        return self._constrained_chain if how.constrained else None


def _penalties(labels: Sequence[Label], scheme: str) -> NDArray[np.float64]:
    """What the scheme adds to each pair of labels; the last index is the sequence's boundary."""
    allowed = allowed_pairs(labels, scheme)
    penalties = np.where(allowed, 0, -np.inf)
    if not (allowed[-1] & allowed[:, -1])[:-1].any():
        # With only B, M and E, say, some lengths have no legal path but to end inside a chunk.
        penalties[~allowed[:, -1], -1] = UNFINISHED_CHUNK
    return penalties
