"""Read brat's standoff files: a text in NAME.txt, and its annotations in NAME.ann."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..text import TextFile
from .records import DISCONTINUOUS_KEY, UNLABELLED_KEY, Record, parse_spans

_SPAN = re.compile(r"(T\S*)\s+(\S+) (\d{1,18} \d{1,18}(?:;\d{1,18} \d{1,18})*)(?:\s(.*))?")
_OTHER = re.compile(r"[REAMN#*]\S*\t")  # These lines hold relations, events, attributes and notes.


class BratFiles:
    """One .ann file, or all the documents in a folder and its subfolders."""

    rereadable = True

    def __init__(self, name: str, encoding: str) -> None:
        self.name, self.encoding = name, encoding
        self._path = Path(name).resolve(strict=True)

    def records(self, skipped: Counter[str]) -> Iterator[Record]:
        """Yield a record for each text, in the order of the files' names."""
        for number, path in enumerate(self._documents(), 1):
            ann, txt = path.with_suffix(".ann"), path.with_suffix(".txt")
            if not txt.is_file():
                raise ValueError(f"{self._name_of(ann)}: its text, {txt.name}, is missing")
            # The offsets count the text as it is stored, so its line endings must stay.
            text = "".join(self._open(txt).blocks())
            fields = _fields(self._open(ann), text, skipped) if ann.is_file() else None
            fields = {"id": path.stem} | (fields or {"text": text, UNLABELLED_KEY: True})
            yield Record(number, fields["text"], fields, self._name_of(ann), "brat")

    def _documents(self) -> list[Path]:
        if not self._path.is_dir():
            return [self._path]
        paths = [
            path
            for path in self._path.rglob("*")
            if path.suffix in (".ann", ".txt") and path.is_file()
            if not any(part.startswith(".") for part in path.relative_to(self._path).parts)
        ]
        if not any(path.suffix == ".ann" for path in paths):
            raise ValueError(f"{self.name}: a folder is read as brat, but it has no .ann files")
        return sorted({path.with_suffix(".ann") for path in paths})

    def _name_of(self, path: Path) -> str:
        return os.path.normpath(os.path.join(self.name, os.path.relpath(path, self._path)))

    def _open(self, path: Path) -> TextFile:
        file = TextFile(path, self.encoding)
        file.name = self._name_of(path)
        return file


def _fields(ann: TextFile, text: str, skipped: Counter[str]) -> dict[str, Any]:
    spans, discontinuous = [], []
    for number, line in ann.lines():
        if match := _SPAN.fullmatch(line):
            name, type, offsets, said = match.groups()
            pieces = _pieces(offsets, said, text)
            longest = max(pieces, key=lambda piece: piece["end"] - piece["start"])
            spans.append(longest | {"label": type})
            if len(pieces) > 1:
                discontinuous.append(f"{name} on line {number}")
        elif _OTHER.match(line):
            skipped["annotations that are not spans"] += 1
        elif line.strip():
            raise ann.error(number, f"expected a line like 'T1\\tPER 0 3\\tAnn', not {line[:80]!r}")
    # brat counts a byte order mark, unless an editor added it after the text was annotated.
    if text.startswith("\ufeff") and not all(s.matches(text) for s in parse_spans(spans, "label")):
        text = text[1:]
    fields = {"text": text, "label": spans}
    return fields | ({DISCONTINUOUS_KEY: discontinuous} if discontinuous else {})


def _pieces(offsets: str, said: str | None, text: str) -> list[dict[str, Any]]:
    """Return a span's pieces, after joining those that only white space divides.

    brat breaks a span at the end of each line, and puts a space between the pieces' texts.
    """
    pieces: list[dict[str, Any]] = []
    ranges, at = offsets.split(";"), 0
    for start, end in (map(int, each.split()) for each in ranges):
        own = said[at : at + end - start] if said and len(ranges) > 1 else said or None
        at += end - start + 1
        if pieces and pieces[-1]["end"] <= start and not text[pieces[-1]["end"] : start].strip():
            last = pieces.pop()
            gap = " " * (last["end"] < start)
            start, own = last["start"], own and f"{last['text']}{gap}{own}"
        pieces.append({"start": start, "end": end, "text": own})
    return pieces
