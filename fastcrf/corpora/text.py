"""Decode files and pipes into blocks of whole lines.

A program that feeds a pipe may wait for the answer before it sends more. Such a pause is passed
along as an empty block, or as None among parsed items, so that later stages do not read ahead.
"""

import codecs
import gzip
import os
import select
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import chain, pairwise
from typing import IO, TypeAlias, TypeVar, cast

from ._rows import count_lines

Source: TypeAlias = "str | os.PathLike[str] | IO[bytes]"
Item = TypeVar("Item")

PAUSE_SECONDS = 0.005  # A pipe that is silent for this long may be waiting for our answer.
BLOCK_BYTES = 1 << 18
MAX_LINE = 1 << 24  # in characters


class TextFile:
    """A source of text: a path, which is decompressed if it ends in .gz, or an open binary stream.

    Only a path to a regular file is `rereadable`. `before_waiting`, if set, is called whenever a
    pipe has paused and all that it sent has been consumed.
    """

    before_waiting: Callable[[], None] | None = None

    def __init__(self, source: Source, encoding: str) -> None:
        try:
            codecs.lookup(encoding)
        except LookupError:
            raise ValueError(f"unknown encoding {encoding!r}") from None
        self.encoding = encoding
        self._source = source
        self._was_read = False
        if isinstance(source, str | os.PathLike):
            self.name = os.fspath(source)
            self._source = os.path.abspath(source)
            self.rereadable = stat.S_ISREG(os.stat(source).st_mode)
        elif hasattr(source, "read") and source.read(0) == b"":
            self.name = str(getattr(source, "name", "<stream>"))
            self.rereadable = False
        else:
            raise TypeError(f"expected a path or a binary stream, not {type(source).__name__}")

    def error(self, line: int, problem: str) -> ValueError:
        return ValueError(f"{self.name}, line {line}: {problem}")

    def blocks(self, *, lenient: bool = False) -> Iterator[str]:
        """Yield the text unchanged, cut only after line feeds. An empty block marks a pause.

        If `lenient`, a byte that cannot be decoded becomes a lone surrogate, and is no error.
        """
        decoder = codecs.getincrementaldecoder(self.encoding)(
            "surrogateescape" if lenient else "strict"
        )
        line, rest = 1, ""
        try:
            with self.open() as stream:
                read = getattr(stream, "read1", stream.read)  # read1 returns what has arrived.
                while data := read(BLOCK_BYTES):
                    text = rest + decoder.decode(data)
                    self._check(text, line)
                    cut = text.rfind("\n") + 1
                    rest = text[cut:]
                    if cut:
                        line += count_lines(text)
                        yield text[:cut]
                    if not self.rereadable and _has_paused(stream):
                        yield ""
                        if self.before_waiting:
                            self.before_waiting()
            rest += decoder.decode(b"", final=True)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
                text = error.object.decode(self.encoding, "replace")
                if 2 * text.count("\ufffd") < len(text) - len(text.encode("ascii", "ignore")):
                    problem = f"the file is {self.encoding} text, but for bytes on this line"
                    remedy = "mend the line, or leave such rows out with `skip_bad_rows=True`"
                    raise self.error(line, f"{problem}; {remedy}") from None
            raise self._encoding_error(line, "it cannot be decoded") from None
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{self.name}: not a whole gzip file ({error})") from None
        if rest:
            yield rest

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line's number and its text, without its ending. Only LF ends a line."""
        return chain.from_iterable(self.bursts())

    def bursts(self) -> Iterator[Iterator[tuple[int, str]]]:
        """Yield the numbered lines in groups, one for each stretch between the pauses of a pipe."""
        return between_pauses(numbered_lines(without_bom(self.blocks())))

    def open(self) -> AbstractContextManager[IO[bytes]]:
        if self._was_read and not self.rereadable:
            raise ValueError(f"{self.name} can be read only once; keep list(corpus) to reuse it")
        self._was_read = True
        if not isinstance(self._source, str | os.PathLike):
            return nullcontext(self._source)
        if self.name.lower().endswith(".gz"):
            return cast("IO[bytes]", gzip.open(self._source))
        return open(self._source, "rb")

    def _check(self, text: str, line: int) -> None:
        if (nul := text.find("\0")) >= 0:
            raise self._encoding_error(line + text.count("\n", 0, nul), "it has a NUL character")
        if line == 1 and "\r" in text.partition("\n")[0].rstrip("\r"):
            raise self.error(1, "lines end in a lone CR; save the file with LF or CRLF endings")
        if len(text) > MAX_LINE and "\n" not in text[:MAX_LINE]:
            raise self.error(line, f"a line is longer than {MAX_LINE:,} characters")

    def _encoding_error(self, line: int, cause: str) -> ValueError:
        return self.error(
            line,
            f"this is not {self.encoding} text, as {cause}; name the file's encoding with the "
            "`encoding` option, such as latin-1 or utf-16",
        )


def is_file(source: object) -> bool:
    """Tell a path or a stream from data in memory."""
    return isinstance(source, str | os.PathLike | TextFile) or callable(
        getattr(source, "read", None)
    )


def _has_paused(stream: IO[bytes]) -> bool:
    try:
        descriptor = stream.fileno()
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            return False
    except (OSError, AttributeError):  # The stream is in memory.
        return False
    try:
        return not select.select([descriptor], [], [], PAUSE_SECONDS)[0]
    except (OSError, ValueError):  # Windows cannot poll a pipe, so assume that it has paused.
        return True


def without_bom(blocks: Iterable[str]) -> Iterator[str]:
    is_first = True
    for block in blocks:
        yield block.removeprefix("\ufeff") if is_first else block
        is_first = is_first and not block


def numbered_lines(blocks: Iterable[str]) -> Iterator[tuple[int, str] | None]:
    """Yield each line's number and its text, and None at each pause."""
    first = 1
    for block in blocks:
        if not block:
            yield None
            continue
        lines = block.removesuffix("\n").split("\n")
        yield from enumerate((line.rstrip("\r") for line in lines), first)
        first += len(lines)


def between_pauses(items: Iterable[Item | None]) -> Iterator[Iterator[Item]]:
    """Group the items at each None. Unlike `groupby`, this never reads past the end of a group."""
    items = iter(items)
    for first in items:
        if first is not None:
            yield chain([first], iter(partial(next, items, None), None))


def before_pauses(items: Iterable[Item | None]) -> Iterator[tuple[Item, bool]]:
    """Yield each item that is not None, and whether a None or the end comes next."""
    for item, following in pairwise(chain(items, [None])):
        if item is not None:
            yield item, following is None


def read_text(source: Source, encoding: str) -> str:
    return "".join(without_bom(TextFile(source, encoding).blocks()))
