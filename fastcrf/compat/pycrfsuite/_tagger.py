"""python-crfsuite's tagger, which remembers its current sequence."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from ..._base.files import replacing
from ..._core import name_columns
from ...features.batch import Encoded, as_batch
from ...formats.crfsuite import Header, read
from ...formats.table import format_of
from ...inference.predictor import Predictor
from ...labels.ids import Label
from ._dumpparser import ParsedDump
from ._items import as_label, as_labels


class Tagger:
    """Tags with a model in CRFsuite's format.

    `set` and `tag` choose the current sequence, to which `probability` and `marginal` then refer.
    """

    _predictor: Predictor | None = None
    _current: Encoded  # the current sequence
    _marginals: list[list[float]] | None = None  # the current sequence's, computed on demand

    def open(self, name: str | bytes | os.PathLike[str]) -> closing[Tagger]:
        """Open a model file. The result is a context manager that closes the tagger."""
        path = os.fsdecode(name)
        return self._open(Path(path).read_bytes(), path)

    def open_inmemory(self, value: bytes) -> closing[Tagger]:
        """Open a model from the bytes of its file, as `open` does from a path."""
        return self._open(bytes(value), "the data")

    def close(self) -> None:
        self._predictor = None

    @property
    def predictor(self) -> Predictor:
        """The model's `Predictor`, which can tag many sequences at once."""
        if self._predictor is None:
            raise ValueError("the tagger has no model; call open first")
        return self._predictor

    def labels(self) -> list[Label]:
        return list(self.predictor.model.labels)

    def set(self, xseq: Iterable[Any]) -> None:
        """Make this sequence the current one."""
        self._current, self._marginals = self.predictor.model.inputs.encode_one(xseq), None

    def tag(self, xseq: Iterable[Any] | None = None) -> list[Label]:
        """Return the best labels of the current sequence. `xseq`, if given, becomes that first."""
        predictor = self._predictor or self.predictor
        if xseq is None:
            return predictor.decode_one(self._current)
        # The local variable is what gets decoded, so threads can call `tag(xseq)` on one tagger.
        self._current = current = predictor.model.inputs.encode_one(xseq)
        self._marginals = None
        return predictor.decode_one(current)

    def probability(self, yseq: Iterable[str | bytes]) -> float:
        """Return the probability of these labels for the current sequence."""
        predictor, batch, labels = self.predictor, as_batch(self._current), as_labels(yseq)
        if len(labels) != (length := len(batch.token_starts) - 1):
            raise ValueError(
                f"the sequence has {length} tokens, but there are {len(labels)} labels"
            )
        for label in labels:
            self._id_of(label)
        rows: Any = [labels]
        return math.exp(predictor.batch_log_likelihoods(batch, rows)[0]) if labels else 0.0

    def marginal(self, y: str | bytes, pos: int) -> float:
        """Return the probability of this label at this position of the current sequence."""
        predictor = self._predictor or self.predictor
        if self._marginals is None:
            self._marginals = predictor.posterior(as_batch(self._current)).marginals().tolist()
        if not 0 <= pos < len(self._marginals):
            raise ValueError(f"no position {pos} in a sequence of {len(self._marginals)} tokens")
        return self._marginals[pos][self._id_of(y)]

    def marginals(self, xseq: Iterable[Any]) -> list[dict[Label, float]]:
        """Make this sequence the current one, and return each token's probabilities by label."""
        predictor = self.predictor
        self._current = current = predictor.model.inputs.encode_one(xseq)
        self._marginals = None
        rows = predictor.posterior(as_batch(current)).marginals()
        return name_columns(rows, predictor.model.labels)

    def info(self) -> ParsedDump:
        """Return the model's header, labels, attributes and weights."""
        if self._predictor is None:
            raise RuntimeError("the tagger has no model; call open first")
        return ParsedDump(self._header, self._predictor.model)

    def dump(self, filename: str | os.PathLike[str] | None = None) -> None:
        """Write the model as text, to a file or else to standard output."""
        text = self.info().text()
        if filename is None:
            sys.stdout.write(text)
        else:
            with replacing(filename, in_place=True) as stream:
                stream.write(text.encode(errors="surrogateescape"))

    def _open(self, data: bytes, name: str) -> closing[Tagger]:
        if format_of(data) not in ("crfsuite", None):
            raise ValueError(
                f"{name} is not in CRFsuite's format; if fastcrf.CRF saved it, "
                "use fastcrf.load, or `fastcrf convert`"
            )
        model = read(data, name).model
        self._predictor, self._header = Predictor(model), Header.of(data)
        self._ids = {label: index for index, label in enumerate(model.labels)}
        self.set([])
        return closing(self)

    def _id_of(self, label: str | bytes) -> int:
        index = self._ids.get(label if type(label) is str else as_label(label))
        if index is None:
            raise RuntimeError(f"the model has no label {label!r}")
        return index
