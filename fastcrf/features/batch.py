"""The one form that every kind of input takes before it meets a kernel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..ragged import Integers, join_offsets, offsets, runs


class Batch(NamedTuple):
    """Sequences of tokens of attributes, as compressed sparse rows and a dense matrix."""

    starts: NDArray[np.int64]  # each sequence's first token, then the number of tokens
    token_starts: NDArray[np.int64]  # each token's first entry, then the number of entries
    attributes: NDArray[np.int32]  # by entry; -1 for an attribute that the model lacks
    values: NDArray[np.float32] | None  # by entry; None when all are 1
    vectors: NDArray[np.float32] | None = None  # a row of further values for each token
    columns: NDArray[np.int32] | None = None  # the attribute of each column of those

    @staticmethod
    def from_table(starts: NDArray[np.int64], ids: NDArray[np.int32]) -> Batch:
        """From a row of ids for each token."""
        n_tokens, width = ids.shape
        return Batch(starts, np.arange(n_tokens + 1, dtype=np.int64) * width, ids.ravel(), None)

    @staticmethod
    def join(batches: Sequence[Batch]) -> Batch:
        """One batch of all their sequences. None may have vectors."""
        values = None
        if any(batch.values is not None for batch in batches):
            values = np.concatenate(
                [np.ones(len(b.attributes)) if b.values is None else b.values for b in batches],
                dtype=np.float32,
            )
        return Batch(
            join_offsets([batch.starts for batch in batches]),
            join_offsets([batch.token_starts for batch in batches]),
            np.concatenate([batch.attributes for batch in batches]),
            values,
        )

    def take(self, sequences: Integers) -> tuple[Batch, Integers]:
        """These sequences, and where their tokens are in this batch."""
        lengths = np.diff(self.starts)[sequences]
        tokens = runs(self.starts[sequences], lengths)
        sizes = np.diff(self.token_starts)[tokens]
        entries = runs(self.token_starts[tokens], sizes)
        values = None if self.values is None else self.values[entries]
        vectors = None if self.vectors is None else self.vectors[tokens]
        starts = offsets(lengths), offsets(sizes)
        return Batch(*starts, self.attributes[entries], values, vectors, self.columns), tokens

    def column_batch(self) -> Batch:
        """One sequence, with a token for each of the columns."""
        assert self.columns is not None
        return Batch.from_table(np.array([0, len(self.columns)], np.int64), self.columns[:, None])
