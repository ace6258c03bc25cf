"""The one form that every kind of input takes before it meets a kernel."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

import numpy as np

from .._base.arrays import Floats, Int32s, Int64s, Integers, offsets, runs
from .._base.attribute_block import AttributeBlock


class Batch(NamedTuple):
    """Sequences of tokens of attributes, as compressed sparse rows and a dense matrix."""

    starts: Int64s  # each sequence's first token, then the number of tokens
    token_starts: Int64s  # each token's first entry, then the number of entries
    attributes: Int32s  # by entry; -1 for an attribute that the model lacks
    values: Floats | None  # by entry; None when all are 1
    vectors: Floats | None = None  # a row of further values for each token
    columns: Int32s | None = None  # the attribute id of each column of `vectors`

    @staticmethod
    def from_table(starts: Int64s, ids: Int32s) -> Batch:
        """Build a batch from a (tokens, width) array of attribute ids, whose values are all 1."""
        n_tokens, width = ids.shape
        return Batch(starts, np.arange(n_tokens + 1, dtype=np.int64) * width, ids.ravel(), None)

    def take(self, sequences: Integers) -> tuple[Batch, Integers]:
        """Return a batch of these sequences, and the indices of their tokens in this batch."""
        lengths = np.diff(self.starts)[sequences]
        tokens = runs(self.starts[sequences], lengths)
        sizes = np.diff(self.token_starts)[tokens]
        entries = runs(self.token_starts[tokens], sizes)
        values = None if self.values is None else self.values[entries]
        vectors = None if self.vectors is None else self.vectors[tokens]
        starts = offsets(lengths), offsets(sizes)
        return Batch(*starts, self.attributes[entries], values, vectors, self.columns), tokens

    def entries(self) -> tuple[Integers, Int64s, Floats]:
        """The token, attribute and value of each entry that the model knows, vectors included."""
        tokens = np.arange(self.starts[-1])
        owners, attributes = tokens.repeat(np.diff(self.token_starts)), self.attributes
        values = np.ones(len(attributes), np.float32) if self.values is None else self.values
        if self.vectors is not None and self.columns is not None:
            owners = np.append(owners, tokens.repeat(len(self.columns)))
            attributes = np.append(attributes, np.tile(self.columns, len(tokens)))
            values = np.append(values, self.vectors)
        known = attributes >= 0
        return owners[known], attributes[known].astype(np.int64), values[known]

    def column_batch(self) -> Batch:
        """Build a batch of one sequence, whose token k has only the attribute of column k.

        Its plan gathers the weights of the vectors' columns.
        """
        assert self.columns is not None
        return Batch.from_table(np.array([0, len(self.columns)], np.int64), self.columns[:, None])


# An `AttributeBlock` whose names have ids can stand in for a batch. That saves building NumPy
# arrays for a single short sequence.
Encoded: TypeAlias = Batch | AttributeBlock


def as_batch(encoded: Encoded) -> Batch:
    return encoded if isinstance(encoded, Batch) else Batch(*encoded.to_arrays())
