"""Open whatever holds an export (JSON Lines, a JSON array, a zip, memory) and yield its records."""

import json
import os
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import PurePosixPath
from typing import IO, Any, TypeAlias
from zlib import error as ZlibError

from ..text import TextFile, between_pauses, is_file, numbered_lines, without_bom
from . import label_studio
from .brat import BratFiles
from .records import (
    ANNOTATORS_KEY,
    UNLABELLED_KEY,
    Record,
    RecordParser,
    is_doc,
    json_problem,
    parse_json_lines,
    spacy_fields,
)

MAX_ARRAY = 1 << 28  # A JSON array is loaded whole, so it may have at most this many bytes.
PEEK_BYTES = 1 << 20
JSON_SUFFIXES = (".jsonl", ".json", ".ndjson")

# An array, an indented object or the spaCy NER Annotator's one object starts in this way.
_WHOLE = re.compile(r'\s*(\[\s*([\[{\]]|$)|\[\s*\n|\{\s*\n|\{\s*"classes":\s*\[[^]]*],\s*"annot)')
_SPACE = re.compile(r"\s*")
_READ_ERRORS = (OSError, EOFError, ZlibError, UnicodeError)


@dataclass(frozen=True)
class InMemory:
    """Records, spaCy pairs or `Doc`s that the caller holds."""

    items: Iterable[Any]
    rereadable: bool
    name: str = "<records>"

    def records(self, skipped: Counter[str]) -> Iterator[Record]:
        return _parse_items(self.items, self.name, skipped)


@dataclass(frozen=True)
class Archive:
    """A zip of JSON files. doccano writes one for each annotator, or one for all of them."""

    source: str | IO[bytes]
    name: str
    encoding: str
    rereadable: bool = True

    def records(self, skipped: Counter[str]) -> Iterator[Record]:
        with self._open() as archive:
            members = {
                member: path.stem
                for member in archive.namelist()
                if (path := PurePosixPath(member)).suffix.lower() in JSON_SUFFIXES
                and not path.name.startswith(".")
            }
            if not members:
                raise ValueError(f"{self.name}: it holds no .jsonl or .json file, so unpack it")
            people = [stem for stem in members.values() if stem != "unknown"]
            for member, stem in members.items():
                # doccano puts the texts that nobody has annotated in unknown.jsonl.
                added: dict[str, Any] = {UNLABELLED_KEY: True}
                if stem != "unknown" or not people:
                    added = {"annotator": stem} | ({ANNOTATORS_KEY: people} if people[1:] else {})
                with archive.open(member) as stream:
                    file = TextFile(stream, self.encoding)
                    file.name = f"{self.name}/{member}"
                    for record in chain.from_iterable(bursts_of(file, skipped)):
                        format = "doccano" if record.format == "spans" else record.format
                        yield record._replace(fields=added | record.fields, format=format)

    def _open(self) -> zipfile.ZipFile:
        """Open the zip and test it, so that damage is not mistaken for a fault of the text."""
        try:
            with zipfile.ZipFile(self.source) as archive:
                if damaged := archive.testzip():
                    raise zipfile.BadZipFile(f"{damaged} is damaged")
        except Exception as error:  # Each method of compression has errors of its own.
            raise ValueError(f"{self.name}: not a whole, readable zip file ({error})") from None
        return zipfile.ZipFile(self.source)


Export: TypeAlias = TextFile | BratFiles | Archive | InMemory


def open_exports(source: Any, encoding: str) -> list[Export]:
    """Return an export for each file in `source`, or a single one if it holds records."""
    if is_file(source) or isinstance(source, Mapping) or is_doc(source) or spacy_fields(source):
        source = [source]
    if not isinstance(source, Iterable) or isinstance(source, bytes):
        raise TypeError(f"expected a path, a binary stream or records, not {type(source).__name__}")
    rest = iter(source)
    try:
        first = next(rest)
    except StopIteration:
        raise ValueError("the list of files or records is empty") from None
    if is_file(first):
        return [_open_file(each, encoding) for each in chain([first], rest)]
    return [InMemory(chain([first], rest), False) if rest is source else InMemory(source, True)]


def bursts_of(export: Export, skipped: Counter[str]) -> Iterator[Iterator[Record]]:
    """Yield every record, in a group for each stretch between the pauses of a pipe."""
    if not isinstance(export, TextFile):
        yield export.records(skipped)
        return
    is_whole, blocks = _peek(export, export.blocks())
    if is_whole:
        yield _parse_items(_load(export, _whole_text(export, blocks)), export.name, skipped)
        return
    parser = RecordParser()
    for lines in between_pauses(numbered_lines(blocks)):
        yield parser.parse_lines(export, lines)


def json_items(
    file: TextFile, blocks: Iterable[str] | None = None
) -> tuple[Iterable[tuple[int, Any]], str]:
    """Return the numbered values of JSON Lines or an array, and what the numbers count."""
    is_whole, blocks = _peek(file, file.blocks() if blocks is None else blocks)
    if is_whole:
        return enumerate(_load(file, _whole_text(file, blocks)), 1), "record"
    return parse_json_lines(file, filter(None, numbered_lines(blocks))), "line"


def first_item(file: TextFile) -> Any:
    """Return a regular file's first JSON record without loading the rest, or None."""
    with suppress(*_READ_ERRORS, ValueError, RecursionError):
        text = _bytes(file, PEEK_BYTES).decode(file.encoding, "ignore").lstrip("\ufeff[ \t\r\n")
        return json.JSONDecoder().raw_decode(text)[0]
    return None


def _peek(file: TextFile, blocks: Iterable[str]) -> tuple[bool, Iterator[str]]:
    """Tell whether the JSON must be parsed whole, and return all of its blocks."""
    blocks, first = without_bom(blocks), []
    for block in () if file.rereadable else blocks:
        first.append(block)
        if block.strip():
            break
    head = _head(file) if file.rereadable else "".join(first)
    return bool(_WHOLE.match(head)), chain(first, blocks)


def is_json_lines(export: Export) -> bool:
    """Tell whether this is a regular file with a JSON object on each line."""
    if not (isinstance(export, TextFile) and export.rereadable):
        return False
    head = _head(export)
    return not (_WHOLE.match(head) or head.lstrip().startswith("["))


def _open_file(source: Any, encoding: str) -> Export:
    file = source if isinstance(source, TextFile) else TextFile(source, encoding)
    name = file.name
    if hasattr(source, "seekable") and source.seekable():
        start, magic = source.tell(), source.read(2)
        source.seek(start)
        return Archive(source, name, file.encoding) if magic == b"PK" else file
    if os.path.isdir(name) or (file.rereadable and name.endswith(".ann")):
        return BratFiles(name, file.encoding)
    if file.rereadable and (name.lower().endswith(".zip") or _head(file).startswith("PK\3\4")):
        return Archive(os.path.abspath(name), name, file.encoding)
    return file


def _bytes(file: TextFile, limit: int) -> bytes:
    """Read a regular file without regard to lines, as an array is often one very long line."""
    with file.open() as stream:
        return stream.read(limit)


def _head(file: TextFile) -> str:
    with suppress(*_READ_ERRORS):  # The pass that reads the file reports the error.
        return _bytes(file, 1 << 14).decode(file.encoding, "ignore").removeprefix("\ufeff")
    return ""


def _whole_text(file: TextFile, blocks: Iterable[str]) -> str:
    too_large = ValueError(
        f"{file.name}: a JSON array is loaded whole, so it may have at most {MAX_ARRAY >> 20} MiB; "
        "write it as JSON Lines, which may have any size, with jq -c '.[]'"
    )
    if file.rereadable:
        with suppress(*_READ_ERRORS):  # `blocks` then reports the error with its line.
            if len(data := _bytes(file, MAX_ARRAY + 1)) > MAX_ARRAY:
                raise too_large
            return data.decode(file.encoding).removeprefix("\ufeff")
    held, size = [], 0
    for block in blocks:
        held.append(block)
        if (size := size + len(block)) > MAX_ARRAY:
            raise too_large
    return "".join(held)


def _load(file: TextFile, text: str) -> list[Any]:
    """Return the items of the arrays and objects that the text holds one after another."""
    items: list[Any] = []
    decoder, at = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        try:
            value, at = decoder.raw_decode(text, space.end())
        except (ValueError, RecursionError) as error:
            column = f" at column {error.colno}" if isinstance(error, json.JSONDecodeError) else ""
            problem = f"not valid JSON ({json_problem(error).removesuffix(' at')}{column})"
            raise file.error(getattr(error, "lineno", 1), problem) from None
        if isinstance(value, dict) and value.keys() == {"classes", "annotations"}:
            value = value["annotations"]
        items += value if isinstance(value, list) and not spacy_fields(value) else [value]
    return items


def _parse_items(items: Iterable[Any], name: str, skipped: Counter[str]) -> Iterator[Record]:
    """Parse items in turn. In a list, later items help to read Label Studio's earlier ones."""
    known = (
        [item for item in items if isinstance(item, dict)] if isinstance(items, Sequence) else []
    )
    has_ids = any(item.get("annotation_id") and "annotator" in item for item in known)
    keys = (label_studio.text_key(item) for item in known if "text" not in item)
    parser = RecordParser(next(filter(None, keys), None))
    for number, item in enumerate(items, 1):
        if item is None:
            skipped["null records"] += 1
            continue
        if has_ids and isinstance(item, dict) and "annotation_id" not in item:
            item = item | {"annotation_id": None}
        is_task = isinstance(item, dict) and isinstance(item.get("data"), dict)
        place = f"{name}, record {number}"
        place += f" (task {item['id']})" if is_task and "id" in item else ""
        yield parser.parse(item, number, place)
