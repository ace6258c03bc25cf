"""Build a corpus from one file, or from several that are read one after another."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from .corpus import Concatenation, Corpus
from .sentence import Sentence
from .text import Source, TextFile, is_file

Sources: TypeAlias = "Source | TextFile | Iterable[Source | TextFile]"


def listed(sources: Sources) -> list[Any]:
    """Return the sources as a list, whether one or several were given."""
    is_one = is_file(sources) or isinstance(sources, bytes)
    return list(sources) if isinstance(sources, Iterable) and not is_one else [sources]


def corpus_over(
    sources: Sources, encoding: str, reader: Callable[[TextFile], Iterable[Sentence]]
) -> Corpus:
    """Build a corpus that reads each source in turn, with the reader that `reader` makes for it."""
    files = [s if isinstance(s, TextFile) else TextFile(s, encoding) for s in listed(sources)]
    if not files:
        raise ValueError("the list of files is empty")
    readers = list(map(reader, files))
    source = readers[0] if len(readers) == 1 else Concatenation(readers)
    return Corpus(source, rereadable=all(file.rereadable for file in files))
