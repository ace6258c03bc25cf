"""Open a command's output, and refuse one that would destroy a file."""

import gzip
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast

from .._base.files import check_writable, is_stream, replacing
from ..formats.table import format_of

STANDARD = "-"  # This path stands for standard input or output.
HEAD_BYTES = 1024  # This much of a file is read to tell whether it is a model.

_CONTROL = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


def check_model_output(path: str, *inputs: str) -> None:
    """Let a model replace only another model, so that `train -m *.conll` destroys no corpus."""
    check_writable(path)
    _check_inputs(path, inputs)
    if _has_content(path) and not _is_model(path):
        raise ValueError(
            f"the model would overwrite {path}, which is not a model; name another file, or "
            "remove that one"
        )


def check_output(path: str, *inputs: str | None) -> None:
    """Refuse to write anything but a model over a model, or over one of these inputs."""
    if path != STANDARD:
        check_writable(path)
        if _has_content(path) and _is_model(path):
            raise ValueError(f"the output would overwrite the model {path}")
    _check_inputs(path, inputs)


def _check_inputs(path: str, inputs: tuple[str | None, ...]) -> None:
    for name in filter(None, inputs):
        # The texts of a brat corpus are inputs too, although only a folder or an .ann is named.
        is_brat = path.endswith((".txt", ".ann")) and os.path.exists(path)
        is_inside = os.path.isdir(name) and Path(path).resolve().is_relative_to(
            Path(name).resolve()
        )
        is_its_text = name.endswith(".ann") and is_same_file(path, name.removesuffix("ann") + "txt")
        if is_same_file(path, name) or (is_brat and (is_inside or is_its_text)):
            shown = "standard input" if name == STANDARD else name
            raise ValueError(f"the output would overwrite {shown}; write it to another file")


def can_replace(output: str) -> bool:
    """Tell whether the output replaces a file once it is complete, instead of being streamed."""
    return output != STANDARD and not is_stream(output)


def is_same_file(output: str, source: str) -> bool:
    """Compare the files themselves, as a link or a redirection hides a name."""
    with suppress(OSError, ValueError):  # There is no such file, or the stream has none.
        written = os.stat(sys.stdout.fileno() if output == STANDARD else output)
        read = os.stat(sys.stdin.fileno() if source == STANDARD else source)
        return stat.S_ISREG(written.st_mode) and os.path.samestat(written, read)
    return False


@contextmanager
def opened(path: str) -> Iterator[IO[bytes]]:
    """Yield standard output, or a stream that replaces the file, gzipped if it ends in .gz."""
    if path == STANDARD:
        yield sys.stdout.buffer
        return
    with replacing(path) as stream:
        if path.lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", 6, stream) as packed:
                yield cast("IO[bytes]", packed)
        else:
            yield stream


def without_controls(text: str) -> str:
    """Escape the control characters that a terminal would act on, as JSON does."""
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def may_be_model(path: str) -> bool:
    """Tell a model from data. A named pipe cannot be looked into, and is taken for a model."""
    return (
        path != STANDARD and not os.path.isdir(path) and (not _has_content(path) or _is_model(path))
    )


def _has_content(path: str) -> bool:
    return not is_stream(path) and os.path.exists(path) and os.path.getsize(path) > 0


def _is_model(path: str) -> bool:
    with open(path, "rb") as stream:
        return format_of(stream.read(HEAD_BYTES)) is not None
