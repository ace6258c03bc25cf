"""Bytes to text, in blocks of whole lines."""

from __future__ import annotations

import codecs
import gzip
import os
import stat
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import IO, TypeAlias, cast

from ._rows import count_lines

Source: TypeAlias = "str | os.PathLike[str] | IO[bytes]"

BLOCK_BYTES = 1 << 18
MAX_LINE = 1 << 24  # characters


class TextFile:
    """A path, gzipped if it ends in .gz, or an open binary stream."""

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

    def blocks(self) -> Iterator[str]:
        """The text exactly as it is, cut only after line feeds."""
        decoder = codecs.getincrementaldecoder(self.encoding)()
        line, rest = 1, ""
        try:
            with self._open() as stream:
                while data := stream.read(BLOCK_BYTES):
                    text = rest + decoder.decode(data)
                    self._check(text, line)
                    cut = text.rfind("\n") + 1
                    rest = text[cut:]
                    if cut:
                        line += count_lines(text)
                        yield text[:cut]
            rest += decoder.decode(b"", final=True)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise self._encoding_error(line, "it cannot be decoded") from None
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{self.name}: not a whole gzip file ({error})") from None
        if rest:
            yield rest

    def lines(self) -> Iterator[str]:
        """Without their endings. Only LF ends a line."""
        for block in without_bom(self.blocks()):
            yield from (line.rstrip("\r") for line in block.removesuffix("\n").split("\n"))

    def _open(self) -> AbstractContextManager[IO[bytes]]:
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


def without_bom(blocks: Iterable[str]) -> Iterator[str]:
    for index, block in enumerate(blocks):
        yield block if index else block.removeprefix("\ufeff")


def read_text(source: Source, encoding: str) -> str:
    return "".join(without_bom(TextFile(source, encoding).blocks()))
