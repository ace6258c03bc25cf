"""The storage of an estimator's model. Old pickles name this module, its class and its state."""

import os
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

_DATA = "__FILE_RESOURCE_DATA__"


class FileResource:
    """A model that lies either in the user's file or in memory.

    A model in memory is written to a temporary file only when something asks for its `name`.
    """

    def __init__(self, path: str | None, data: bytes | None, keep_tempfiles: bool) -> None:
        self._path, self._data, self._keep = path, data, keep_tempfiles

    @property
    def name(self) -> str | None:
        if self._path is None and self._data is not None:
            with tempfile.NamedTemporaryFile(prefix="model", suffix=".crfsuite", delete=False) as f:
                f.write(self._data)
            self._path = f.name
            if not self._keep:
                weakref.finalize(self, _remove, f.name, os.getpid())
        return self._path

    def read(self) -> bytes | None:
        return Path(self._path).read_bytes() if self._path and self._data is None else self._data

    def __getstate__(self) -> dict[str, Any]:
        is_temporary = self._data is not None
        name = None if is_temporary else self._path
        return {"name": name, "auto": name is None, "keep_tempfiles": self._keep, _DATA: self._data}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._path = None if state["auto"] else state["name"]
        self._data, self._keep = state.get(_DATA), state.get("keep_tempfiles", False)


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked process must not remove its parent's file.
        with suppress(OSError):
            os.remove(path)
