"""Numbers that come as arrays: NumPy vectors and matrices, and SciPy's sparse matrices."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import offsets, row_of, runs
from .._base.errors import warn
from .._base.strings import Strings, StringTable
from .batch import Batch

MAX_VALUE = 1e15  # the largest magnitude of an attribute's value
MAX_VECTOR_KEYS = 64  # This is limited because every token gets columns for every key.

# A path is the keys that lead through nested dicts to a vector, or empty if the token is a vector.
KeyPath = tuple[object, ...]


class SparseRows:
    """A SciPy sparse matrix as a sequence with a token for each row, held as CSR arrays."""

    def __init__(self, matrix: Any) -> None:
        rows = matrix.tocsr()
        self.n_columns: int = rows.shape[1]
        self.arrays = (
            rows.indptr.astype(np.int64),
            rows.indices.astype(np.int64),
            rows.data.astype(np.float64),
        )

    def __len__(self) -> int:
        return len(self.arrays[0]) - 1


def is_numeric(value: object, ndim: int) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == ndim and value.dtype.kind in "biuf"


def is_matrix(sequence: object) -> bool:
    return isinstance(sequence, SparseRows) or is_numeric(sequence, 2)


def as_matrix(sequence: Any) -> Any:
    """The sequence as an array or as `SparseRows`, or None if it is not a matrix of numbers."""
    if getattr(sequence, "ndim", None) != 2:
        return None
    if hasattr(sequence, "tocsr"):
        if sequence.dtype.kind == "c":
            return None
        matrix: Any = SparseRows(sequence)
    elif not is_numeric(matrix := np.array(sequence), 2):  # Copy it, as a generator may reuse it.
        return None
    return matrix if len(matrix) else []


class Vectors:
    """Collects a block's dense numbers into one matrix, with a column for each element.

    `sizes` maps each prefix of attribute names to the length of its vectors. If `grow`, new
    prefixes are added to it.
    """

    def __init__(self, sizes: dict[str, int], grow: bool) -> None:
        self._sizes = sizes
        self._grow = grow
        self._groups: dict[tuple[KeyPath, int], tuple[list[int], list[NDArray[Any]]]] = {}

    def add(self, keys: KeyPath, token: int, rows: NDArray[Any]) -> None:
        """Add `rows` as the vectors under `keys` of consecutive tokens, starting at `token`."""
        kind = keys, rows.shape[1]
        if kind not in self._groups:
            self.check_size(*kind)
            if len(self._groups) == MAX_VECTOR_KEYS:
                raise ValueError(f"more than {MAX_VECTOR_KEYS} different keys hold vectors")
            self._groups[kind] = [], []
        tokens, matrices = self._groups[kind]
        tokens.append(token)
        matrices.append(rows)

    def check_size(self, keys: KeyPath, size: int) -> None:
        prefix = _prefix(keys)
        if not (keys or self._grow or prefix in self._sizes):
            raise TypeError("this is a row of numbers, but the model was not trained on matrices")
        expected = (self._sizes.setdefault if self._grow else self._sizes.get)(prefix, size)
        if size != expected:
            source = "earlier ones have" if self._grow else "those in training had"
            raise ValueError(f"a vector of {size:,} numbers, but {source} {expected:,}")

    def joined_to(self, batch: Batch, names: StringTable, first: int) -> Batch:
        """The batch with these vectors. `first` is the index of its first sequence, for errors."""
        if not self._groups or not any(size for _, size in self._groups):
            return batch
        if self._sizes and all(_prefix(keys) not in self._sizes for keys, _ in self._groups):
            keys, _ = next(iter(self._groups))
            warn(f"training had no vectors under the key {keys[-1]!r}")
        edges = offsets([size for _, size in self._groups])
        vectors = np.zeros((batch.starts[-1], edges[-1]), np.float32)
        columns = []
        for start, ((keys, size), (tokens, matrices)) in zip(
            edges, self._groups.items(), strict=False
        ):
            rows = runs(np.array(tokens), np.array(list(map(len, matrices))))
            with np.errstate(over="ignore"):
                vectors[rows, start : start + size] = np.concatenate(matrices)
            columns.append(names.number(_element_names(_prefix(keys), size), self._grow))
        batch = batch._replace(vectors=vectors, columns=np.concatenate(columns))
        if not (vectors.min() >= -MAX_VALUE and vectors.max() <= MAX_VALUE):
            token, column = np.argwhere(~(np.abs(vectors) <= MAX_VALUE))[0]
            sequence, group = row_of(batch.starts, token), row_of(edges, column)
            keys, _ = list(self._groups)[group]
            raise ValueError(
                f"sequence {first + sequence}, token {token - batch.starts[sequence]}"
                + "".join(f", key {key!r}" for key in keys)
                + f": element {column - edges[group]} is not a finite number within ±1e15"
            )
        return batch


def _prefix(keys: KeyPath) -> str:
    for key in keys:
        if not isinstance(key, str):
            raise TypeError(f"a vector's key must be a str, not {type(key).__name__}")
    return "".join(f"{key}:" for key in keys)


@lru_cache(MAX_VECTOR_KEYS)
def _element_names(prefix: str, size: int) -> Strings:
    return Strings.of(f"{prefix}{index}" for index in range(size))
