"""The container of model files and checkpoints: a NumPy .npz archive with a JSON header."""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

MAGIC = b"PK\3\4"


def write_archive(stream: IO[bytes], header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    """Write the header and the arrays to a stream, which must be seekable."""
    np.savez(stream, header=np.frombuffer(as_json(header).encode(), np.uint8), **arrays)


@contextmanager
def open_archive(source: str | IO[bytes]) -> Iterator[tuple[dict[str, Any], Mapping[str, Any]]]:
    """Yield the header, and a mapping that reads each array only when it is asked for."""
    import zipfile  # slow to import

    with zipfile.ZipFile(source) as archive:
        arrays = _Arrays(archive)
        yield json.loads(arrays["header"].tobytes()), arrays


def as_json(value: object) -> str:
    return json.dumps(value, default=np.generic.item)


class _Arrays(dict[str, Any]):
    """Reads an array from the archive each time that it is looked up."""

    def __init__(self, archive: Any) -> None:
        self._archive = archive

    def __missing__(self, name: str) -> Any:
        if self._archive.getinfo(f"{name}.npy").compress_type:
            raise ValueError("it is compressed, and so could claim any size")
        # Reading a member whole is what makes zipfile verify its checksum.
        return np.load(io.BytesIO(self._archive.read(f"{name}.npy")))
