"""Write a file so that a crash leaves the old one whole."""

from __future__ import annotations

import errno
import glob
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise now what `replacing` would raise later."""
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    if is_special(path):
        return
    if os.path.isdir(target) or os.fspath(path).endswith(os.sep):
        code = errno.EISDIR
    elif not os.path.isdir(folder):
        code = errno.ENOENT
    elif not all(os.access(p, os.W_OK) for p in (folder, target) if os.path.exists(p)):
        code = errno.EACCES
    else:
        return
    raise OSError(code, os.strerror(code), os.fspath(path))


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A stream whose content takes the place of `path` only once it is whole."""
    if is_special(path):
        with open(path, "wb") as stream:
            yield stream
        return
    check_writable(path)
    target = os.path.realpath(path)
    temporary = f"{_temporary_prefix(target)}{os.urandom(6).hex()}.tmp"
    try:
        with open(temporary, "xb") as stream:
            with suppress(FileNotFoundError):
                os.chmod(temporary, os.stat(target).st_mode)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(temporary, target)
    finally:
        with suppress(OSError):
            os.remove(temporary)


def remove_leftovers(path: str | os.PathLike[str]) -> None:
    """Of processes that were killed while they were replacing `path`."""
    for leftover in glob.glob(f"{glob.escape(_temporary_prefix(os.path.realpath(path)))}*.tmp"):
        with suppress(OSError):
            os.remove(leftover)


def _temporary_prefix(target: str) -> str:
    folder, name = os.path.split(target)
    return os.path.join(folder, f".fastcrf-{zlib.crc32(os.fsencode(name)):08x}-")


def is_special(path: str | os.PathLike[str]) -> bool:
    """A device or a pipe, which must be written to and not replaced."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
