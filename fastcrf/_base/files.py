"""Write a file so that a crash leaves the old one whole."""

import errno
import glob
import os
import signal
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, TypeAlias

FilePath: TypeAlias = "str | os.PathLike[str]"

MAX_LINKS = 40  # At most this many symbolic links are followed, as on Linux.


def check_writable(path: FilePath) -> None:
    """Raise now what `replacing` would raise later."""
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    if is_stream(path):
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
def replacing(path: FilePath, *, in_place: bool = False) -> Iterator[IO[bytes]]:
    """Yield a stream whose content takes the place of `path` only once it is whole.

    With `in_place`, the content is copied into the old file, so that whoever has it open sees it.
    An empty file is always filled in that way, as it is usually the caller's open temporary file.
    """
    if is_stream(path):
        descriptor = _descriptor(path)
        with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
            yield stream
        return
    check_writable(path)
    target = os.path.realpath(path)
    old = os.stat(target) if os.path.exists(target) else None
    mode = old.st_mode & 0o7777 if old else 0o666
    temporary = f"{_temporary_prefix(target)}{os.urandom(6).hex()}.tmp"
    try:
        with (
            handling(signal.SIGTERM, signal.SIG_DFL, lambda: _remove_and_die(temporary)),
            open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream,
        ):
            if old:
                with suppress(OSError):  # Some file systems have no permissions to set.
                    os.chmod(temporary, mode)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
    except BaseException:
        _remove(temporary)
        raise
    if not (old and (in_place or old.st_size == 0)):
        with suppress(OSError):  # A file that is mounted into a container cannot be renamed over.
            return os.replace(temporary, target)
    _copy_into(temporary, target)


def remove_leftovers(path: FilePath) -> None:
    """Delete the temporary files of processes that were killed while they replaced `path`."""
    for leftover in glob.glob(f"{glob.escape(_temporary_prefix(os.path.realpath(path)))}*.tmp"):
        _remove(leftover)


def is_stream(path: FilePath) -> bool:
    """Return whether `path` is a device, a pipe or an open descriptor, which is never replaced."""
    is_device = os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
    return is_device or _descriptor(path) is not None


@contextmanager
def handling(number: int, usual: object, handler: Callable[[], None]) -> Iterator[None]:
    """Call `handler` on the next such signal, unless the program has replaced the `usual` handler.

    Python runs handlers only in the main thread, so in any other this does nothing.
    """
    previous = signal.getsignal(number)
    if previous is not usual or threading.current_thread() is not threading.main_thread():
        yield
        return

    def once(*_: object) -> None:
        signal.signal(number, previous)
        handler()

    signal.signal(number, once)
    try:
        yield
    finally:
        signal.signal(number, previous)


def _descriptor(path: FilePath) -> int | None:
    """Return the descriptor that a name such as /dev/stdout stands for, if any.

    The caller writes to the descriptor, because opening the name again would empty its file.
    """
    for _ in range(MAX_LINKS):
        folder, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


def _copy_into(temporary: str, target: str) -> None:
    import shutil  # slow to import

    try:
        shutil.copyfile(temporary, target)
    except OSError as error:
        problem = f"{error.strerror}; what was to be written there is kept in {temporary}"
        raise OSError(error.errno, problem, target) from None
    _remove(temporary)


def _temporary_prefix(target: str) -> str:
    folder, name = os.path.split(target)
    return os.path.join(folder, f".fastcrf-{zlib.crc32(os.fsencode(name)):08x}-")


def _remove(path: str) -> None:
    with suppress(OSError):
        os.remove(path)


def _remove_and_die(temporary: str) -> None:
    _remove(temporary)
    signal.raise_signal(signal.SIGTERM)
    raise SystemExit(128 + signal.SIGTERM)  # A container's first process ignores the signal.
