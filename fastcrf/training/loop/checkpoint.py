"""Save a run's state now and then, so that another process can go on from it."""

from __future__ import annotations

import hashlib
import json
import os
import signal
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np

from ..._base.files import check_writable, handling, remove_leftovers, replacing
from ...formats.native import read_array
from ...labels.constraints import Constraints, as_listed
from ...model.model import Model
from ...model.parameters import OWN_PARAMETERS, Settings
from ..data.dataset import Dataset
from .dev import DevSet

FORMAT = "fastcrf checkpoint 2"
CHECKPOINT_SECONDS = 60
LAST_SECONDS = 10  # of work that may go unsaved while the model is built and written

# The rest belong to the machine, or show in the data.
_SETTINGS = (
    *OWN_PARAMETERS,
    *("algorithm", "max_iterations", "tol", "min_freq", "all_possible_states"),
    *("all_possible_transitions", "edge_prefix", "patience", "log_space", "random_state", "kind"),
)

Snapshot = dict[str, Any]  # arrays, and values that JSON can hold


class Resumable(Protocol):
    def snapshot(self) -> Snapshot: ...

    def restore(self, snapshot: Mapping[str, Any]) -> None: ...


class Checkpoint:
    """One file, which is always whole. `bind` it to a run before anything else."""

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
        """Refuse a file that another run wrote."""
        identity = {name: getattr(settings, name) for name in _SETTINGS}
        names = dataset.attributes.to_arrays()
        identity["data"] = _digest([repr(dataset.labels), names], dataset.shards)
        identity["dev set"] = dev and _digest(map(repr, dev.gold.labels), dev.batches)
        identity["warm start"] = start and _digest([start.weights])
        identity["topology"] = _in_order(settings.topology)
        if dev:
            identity["constraints"] = _in_order(settings.constraints)
            identity["label_bias"] = sorted(map(repr, (settings.label_bias or {}).items()))
        self._identity = json.loads(_as_json(identity))
        if self.exists:
            with self._opened() as saved:
                theirs = saved["identity"]
            if changed := [
                name for name, value in self._identity.items() if theirs.get(name) != value
            ]:
                raise ValueError(
                    f"{self._path} is the checkpoint of another run, which differed in its "
                    f"{', '.join(changed)}; delete it (--restart) to start afresh"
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
        arrays: Any = {
            name: value for name, value in state.items() if isinstance(value, np.ndarray)
        }
        header = {name: value for name, value in state.items() if name not in arrays}
        text = _as_json(header | {"format": FORMAT, "identity": self._identity})
        with replacing(self._path) as stream:
            np.savez(stream, header=np.frombuffer(text.encode(), np.uint8), **arrays)
        self._saved_at = time.monotonic()

    @contextmanager
    def deferring_interrupts(self) -> Iterator[None]:
        """Let a first Ctrl-C wait for the iteration's end, where the state is whole."""

        def defer() -> None:
            self.is_interrupted = True
            print("\nSaving after this iteration; Ctrl-C again stops at once.", file=sys.stderr)

        with handling(signal.SIGINT, signal.default_int_handler, defer):
            yield
        if self.is_interrupted:
            raise KeyboardInterrupt

    @contextmanager
    def _opened(self) -> Iterator[Mapping[str, Any]]:
        import zipfile  # slow to import

        try:
            with zipfile.ZipFile(self._path) as archive:
                saved = _Saved(archive)
                saved.update(json.loads(saved["header"].tobytes()))
                if saved["format"] != FORMAT:
                    raise ValueError("another version wrote it")
                yield saved
        except (zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
            raise ValueError(
                f"{self._path} is not a checkpoint that can be used ({error}); "
                "delete it to start afresh, or name another file"
            ) from error


def discard_checkpoint(path: str) -> None:
    """Remove it if it is there. A file of any other kind stays, and is an error."""
    checkpoint = Checkpoint(path, 0)
    if checkpoint.exists:
        with checkpoint._opened():
            pass
        os.remove(path)


class _Saved(dict[str, Any]):
    """Reads each array when it is asked for, so that memory holds only one twice."""

    def __init__(self, archive: Any) -> None:
        self._archive = archive

    def __missing__(self, name: str) -> Any:
        return read_array(self._archive, name)


def _as_json(value: object) -> str:
    return json.dumps(value, default=np.generic.item)


def _in_order(constraints: Constraints) -> object:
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
