"""Save a run's state now and then, so that another process can go on from it."""

import hashlib
import json
import os
import signal
import sys
import time
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol, cast

import numpy as np

from ..._base.files import check_writable, handling, remove_leftovers, replacing
from ...formats.archive import as_json, open_archive, write_archive
from ...labels.constraints import Constraints, as_listed
from ...model.model import Model
from ...model.parameters import STORED, Settings
from ..data.dataset import Dataset
from .dev import DevSet

FORMAT = "fastcrf checkpoint 2"
# A finished run is saved once more if this many seconds of work are unsaved, in case building or
# writing the model fails.
LAST_SECONDS = 10

# A run is identified by its data and its stored parameters, except for these. `bind` adds the
# topology and, with a dev set, the constraints and label bias, each in a canonical order.
_APART = ("constraints", "label_bias", "topology", "tokenizer")

Snapshot = dict[str, Any]  # arrays, and values that JSON can hold


class Resumable(Protocol):
    """A part of a run whose state a checkpoint can save and restore."""

    def snapshot(self) -> Snapshot: ...

    def restore(self, snapshot: Mapping[str, Any]) -> None: ...


class Checkpoint:
    """The file to which a run is saved. Each save replaces it atomically.

    Call `bind` before saving or restoring.
    """

    def __init__(self, path: str | os.PathLike[str], seconds: float) -> None:
        if not isinstance(seconds, int | float) or not seconds >= 0:
            raise ValueError(f"checkpoint_every must be a number of seconds, not {seconds!r}")
        check_writable(path)
        self._path = os.fspath(path)
        self._seconds = seconds
        self._identity: dict[str, Any] = {}
        self._saved_at = time.monotonic()
        self.is_interrupted = False
        self.exists = os.path.exists(path)

    def bind(
        self, dataset: Dataset, dev: DevSet | None, start: Model | None, settings: Settings
    ) -> None:
        """Record what identifies this run, and refuse an existing file that another run wrote."""
        identity = {name: getattr(settings, name) for name in STORED if name not in _APART}
        names = dataset.attributes.to_arrays()
        identity["data"] = _digest([repr(dataset.labels), names], dataset.shards)
        identity["dev set"] = dev and _digest(map(repr, dev.gold.labels), dev.batches)
        identity["warm start"] = start and _digest([start.weights])
        identity["topology"] = _in_order(settings.topology)
        if dev:
            identity["constraints"] = _in_order(settings.constraints)
            identity["label_bias"] = sorted(map(repr, (settings.label_bias or {}).items()))
        self._identity = json.loads(as_json(identity))
        if self.exists:
            with self._opened() as saved:
                theirs = saved["identity"]
            # An older version may have known fewer parameters.
            if changed := [k for k, v in self._identity.items() if theirs.get(k, v) != v]:
                raise ValueError(
                    f"{self._path} is the checkpoint of another run, which differed in its "
                    f"{', '.join(changed)}; start afresh with `os.remove`"
                )
        remove_leftovers(self._path)

    def restore(self, *parts: Resumable) -> None:
        with self._opened() as saved:
            for part in parts:
                part.restore(saved)

    def is_due(self, *, at_end: bool) -> bool:
        seconds = min(self._seconds, LAST_SECONDS) if at_end else self._seconds
        return self.is_interrupted or time.monotonic() - self._saved_at >= seconds

    def save(self, *parts: Resumable) -> None:
        state = {name: value for part in parts for name, value in part.snapshot().items()}
        arrays = {name: value for name, value in state.items() if isinstance(value, np.ndarray)}
        header = {name: value for name, value in state.items() if name not in arrays}
        with replacing(self._path) as stream:
            write_archive(stream, header | {"format": FORMAT, "identity": self._identity}, arrays)
        self._saved_at = time.monotonic()

    @contextmanager
    def deferring_interrupts(self) -> Iterator[None]:
        """Put off a first Ctrl-C until the iteration ends, when the state can be saved."""

        def defer() -> None:
            self.is_interrupted = True
            print("\nSaving after this iteration; Ctrl-C again stops at once.", file=sys.stderr)

        with handling(signal.SIGINT, signal.default_int_handler, defer):
            yield
        if self.is_interrupted:
            raise KeyboardInterrupt

    @contextmanager
    def _opened(self) -> Iterator[Mapping[str, Any]]:
        from zipfile import BadZipFile  # slow to import

        try:
            with open_archive(self._path) as (header, arrays):
                if header["format"] != FORMAT:
                    raise ValueError("another version wrote it")
                yield ChainMap(header, cast("dict[str, Any]", arrays))
        except (BadZipFile, KeyError, ValueError, EOFError) as error:
            raise ValueError(
                f"{self._path} is not a checkpoint that can be used ({error}); "
                "delete it to start afresh, or name another file"
            ) from error


def discard_checkpoint(path: str) -> None:
    """Remove a checkpoint if it exists. Any other kind of file is left alone, and is an error."""
    checkpoint = Checkpoint(path, 0)
    if checkpoint.exists:
        with checkpoint._opened():
            pass
        os.remove(path)


def _in_order(constraints: Constraints) -> object:
    """Put constraints in a form that does not depend on the order of their pairs."""
    pairs = as_listed(constraints)
    return sorted(map(repr, pairs)) if isinstance(pairs, list) else pairs


def _digest(*groups: Iterable[object]) -> str:
    digest = hashlib.sha256()

    def add(value: object) -> None:
        if isinstance(value, np.ndarray):
            digest.update(repr(value.shape).encode())
            digest.update(np.ascontiguousarray(value).data)
        elif isinstance(value, tuple):
            for part in value:
                add(part)
        else:
            digest.update(ascii(value).encode())

    for group in groups:
        for value in group:
            add(value)
    return digest.hexdigest()
