"""The table of data formats behind `fastcrf.read` and the command's --format."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial, reduce
from inspect import signature
from operator import add
from typing import Any, NamedTuple

from .conll import read_conll
from .corpus import Corpus
from .exports.sources import JSON_SUFFIXES, first_item
from .segmented import read_segmented
from .spans import looks_like_spans, read_spans
from .sparse import read_features
from .tables.reader import read_table
from .tables.sources import PARQUET_SUFFIXES, holds_json, is_sheet
from .text import TextFile, is_file


class Reader(NamedTuple):
    """A data format's entry in `READERS`."""

    read: Callable[..., Corpus]  # It takes the source, and then its options by name.
    suffixes: tuple[str, ...] = ()  # These file name endings select the format under "auto",
    fits: Callable[[TextFile], bool] | None = None  # unless this rejects what a regular file holds.

    @property
    def options(self) -> list[str]:
        return list(signature(self.read).parameters)[1:]


def _is_table(file: TextFile) -> bool:
    if holds_json(file):
        item = first_item(file)
        return isinstance(item, dict) and not looks_like_spans(item)
    return file.name.lower().endswith(PARQUET_SUFFIXES) or is_sheet(file)


READERS = {
    "auto": Reader(read_conll),  # It tells columns from CoNLL-U by the first row.
    "columns": Reader(partial(read_conll, format="columns")),
    "conllu": Reader(partial(read_conll, format="conllu")),
    "features": Reader(read_features, (".crfsuite",)),
    "spans": Reader(read_spans, (*JSON_SUFFIXES, ".zip", ".ann")),
    "table": Reader(read_table, (*JSON_SUFFIXES, *PARQUET_SUFFIXES, ".csv", ".tsv"), _is_table),
    "segmented": Reader(read_segmented),
}


def read(source: Any, format: str = "auto", **options: Any) -> Corpus:
    """Read a corpus in any of the supported formats.

    Args:
        source: A path, an open binary stream or a list of them, or a table or records in memory.
        format: "columns" or "conllu" (see `read_conll`), "table" (`read_table`), "spans"
            (`read_spans`), "features" (`read_features`) or "segmented" (`read_segmented`). "auto"
            goes by each file's name, less any .gz: .csv and .parquet are tables; .zip, .ann
            and a folder are spans; JSON is either, by its first record; .crfsuite is features; and
            anything else is columns or CoNLL-U.
        **options: The keyword arguments of that format's reader.

    Returns:
        A `Corpus` that reads the files as it is iterated.

    Raises:
        ValueError: The format is unknown, or its reader does not take one of the options.

    Example:
        >>> from pathlib import Path
        >>> from fastcrf import read
        >>> _ = Path("tiny.jsonl").write_text('{"text": "Ann left", "label": [[0, 3, "PER"]]}')
        >>> read("tiny.jsonl").labels
        [['B-PER', 'O']]
    """
    source = list(source) if isinstance(source, Iterator) and not is_file(source) else source
    if format == "auto":
        files = source if isinstance(source, list | tuple) and all(map(is_file, source)) else []
        if len({guess_format(file, options.get("encoding", "utf-8")) for file in files}) > 1:
            return reduce(add, (read(file, **options) for file in files))
        format = guess_format(source, options.get("encoding", "utf-8"))
        format = "table" if format == "auto" and "words" in options else format
    if format not in READERS:
        raise ValueError(f"format must be one of {', '.join(READERS)}, not {format!r}")
    if foreign := [f"`{name}`" for name in options if name not in READERS[format].options]:
        raise ValueError(f"`format={format!r}` takes no {' or '.join(foreign)}")
    return READERS[format].read(source, **options)


def guess_format(source: Any, encoding: str) -> str:
    """Name the format of a source, or of the first of several. "auto" means columns or CoNLL-U."""
    is_list = isinstance(source, Collection) and not isinstance(source, str | bytes | Mapping)
    first = next(iter(source), "") if is_list and not hasattr(source, "shape") else source
    if not is_file(first):
        return "spans" if looks_like_spans(first) else "table"
    name = first if isinstance(first, str | os.PathLike) else getattr(first, "name", None)
    if not isinstance(name, str | os.PathLike):
        return "auto"
    if os.path.isdir(name):
        return "spans"
    bare = os.fspath(name).lower().removesuffix(".gz")
    named = {key: reader for key, reader in READERS.items() if bare.endswith(reader.suffixes)}
    if not os.path.isfile(name):  # A pipe cannot be looked into.
        return "auto" if bare.endswith(".tsv") else next(iter(named), "auto")
    fitting = [
        key for key, each in named.items() if not each.fits or each.fits(TextFile(name, encoding))
    ]
    return fitting[-1] if fitting else "auto"
