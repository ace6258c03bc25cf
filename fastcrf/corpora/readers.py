"""The table of data formats behind `fastcrf.read` and the command's --format."""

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
    """A data format's entry in `READERS`."""

    read: Callable[..., Corpus]  # It takes the source, and then its options by name.
    suffixes: tuple[str, ...] = ()  # These file name endings select the format under "auto".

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
    """Read a corpus in any of the supported formats.

    Args:
        source: A path, an open binary stream, or a list of them. A path may end in .gz.
        format: "columns" or "conllu" (see `read_conll`), "features" (`read_features`), "spans"
            (`read_spans`) or "segmented" (`read_segmented`). "auto" goes by the first file's name:
            .crfsuite means features; .jsonl, .json and .ndjson mean spans; and anything else is
            columns or CoNLL-U, according to its first row.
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
    sources = listed(source)
    if format == "auto" and sources and isinstance(sources[0], str | os.PathLike):
        format = format_by_name(os.fspath(sources[0]))
    if format not in READERS:
        raise ValueError(f"format must be one of {', '.join(READERS)}, not {format!r}")
    if foreign := [f"`{name}`" for name in options if name not in READERS[format].options]:
        raise ValueError(f"`format={format!r}` takes no {' or '.join(foreign)}")
    return READERS[format].read(sources, **options)


def format_by_name(name: str) -> str:
    """Return the format that a file's suffix implies, ignoring .gz, or else "auto"."""
    name = name.lower().removesuffix(".gz")
    return next((key for key, reader in READERS.items() if name.endswith(reader.suffixes)), "auto")
