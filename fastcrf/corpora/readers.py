"""The formats of data that `read` and the command know."""

import os
from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any, NamedTuple

from .concatenation import Sources, listed
from .conll import read_conll
from .corpus import Corpus
from .segmented import read_segmented
from .spans import read_spans
from .sparse import read_features


class Reader(NamedTuple):
    read: Callable[..., Corpus]  # takes the source, and then its options by name
    suffixes: tuple[str, ...] = ()  # of the files that are in this format unless one is named

    @property
    def options(self) -> list[str]:
        return list(signature(self.read).parameters)[1:]


READERS = {
    "auto": Reader(read_conll),  # It tells columns from CoNLL-U by the first row.
    "columns": Reader(partial(read_conll, format="columns")),
    "conllu": Reader(partial(read_conll, format="conllu")),
    "features": Reader(read_features, (".crfsuite",)),
    "spans": Reader(read_spans, (".jsonl", ".json", ".ndjson")),
    "segmented": Reader(read_segmented),
}


def read(source: Sources, format: str = "auto", **options: Any) -> Corpus:
    """Read a corpus in any format, by the reader that `format` or the file's name calls for."""
    sources = listed(source)
    if format == "auto" and sources and isinstance(sources[0], str | os.PathLike):
        format = format_by_name(os.fspath(sources[0]))
    if format not in READERS:
        raise ValueError(f"format must be one of {', '.join(READERS)}, not {format!r}")
    if foreign := [f"`{name}`" for name in options if name not in READERS[format].options]:
        raise ValueError(f"`format={format!r}` takes no {' or '.join(foreign)}")
    return READERS[format].read(sources, **options)


def format_by_name(name: str) -> str:
    name = name.lower().removesuffix(".gz")
    return next((key for key, reader in READERS.items() if name.endswith(reader.suffixes)), "auto")
