"""Build a corpus from one file, or from several that are read one after another."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from .columns import TableSentence
from .corpus import Corpus
from .sentence import Sentence
from .text import Source, TextFile

Sources: TypeAlias = "Source | TextFile | Iterable[Source | TextFile]"


def listed(sources: Sources) -> list[Any]:
    """Return the sources as a list, whether one or several were given."""
    is_one = isinstance(sources, str | bytes | os.PathLike) or hasattr(sources, "read")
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


def readers_of(X: object) -> Sequence[Iterable[Sentence]]:
    """Return the reader of each file behind a corpus, or nothing for other input.

    A corpus in memory gives its list of sentences as its only reader.
    """
    if type(X) is not Corpus:
        return ()
    return X.source.readers if isinstance(X.source, Concatenation) else [X.source]


@dataclass(frozen=True)
class Concatenation:
    """Chains the readers of several files, and checks that column files have the same columns."""

    readers: Sequence[Iterable[Sentence]]

    def __str__(self) -> str:
        return f"{self.readers[0]} and {len(self.readers) - 1} more"

    def __iter__(self) -> Iterator[Sentence]:
        first = None
        for reader in self.readers:
            for index, sentence in enumerate(reader):
                if index == 0 and isinstance(sentence, TableSentence):
                    _check_alike(sentence, first := first or sentence)
                yield sentence


def _check_alike(sentence: TableSentence, first: TableSentence) -> None:
    ours, theirs = sentence.layout, first.layout
    if (ours.format, ours.width) != (theirs.format, theirs.width):
        raise ValueError(
            f"{sentence.place}: {ours.width} columns, but {first.table.name} has {theirs.width}; "
            "files that are read together need the same columns"
        )
