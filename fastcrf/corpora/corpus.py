"""The re-iterable stream of sentences that every reader returns."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, overload

import numpy as np

from ..labels.ids import PartialLabel
from .columns import TableSentence
from .rows_in_memory import sentences_from_rows
from .sentence import Sentence, gold_labels
from .summary import CorpusSummary, skipped_by, summarise


class Corpus(Sequence[Sentence]):
    """A sequence of sentences that can be streamed from files, and so be larger than memory.

    Each iteration reads the files afresh; only indexing and `split` keep sentences in memory. An
    integer index gives a `Sentence`. A slice, a list of indices or a mask gives a `Corpus`.

    Args:
        sentences: An iterable of `Sentence`. An iterator is read into a list at once.
        rereadable: Whether `sentences` can be iterated more than once. If not, as with a pipe,
            `len`, `labels`, `split` and indexing first load it into memory.

    Example:
        >>> from fastcrf import Corpus, Sentence
        >>> corpus = Corpus([Sentence(["Ann", "left"], ["B-PER", "O"]), Sentence(["Go"], ["O"])])
        >>> len(corpus), corpus[1:].labels
        (2, [['O']])
    """

    _origins: Sequence[Iterable[Sentence]] = ()

    def __init__(self, sentences: Iterable[Sentence], *, rereadable: bool = True) -> None:
        self.source = list(sentences) if isinstance(sentences, Iterator) else sentences
        self._rereadable = rereadable
        self._head: list[Sentence] = []
        self._length: int | None = None

    @staticmethod
    def from_rows(
        sentences: Iterable[Iterable[Sequence[Any]]],
        *,
        label: int | Literal["auto"] | None = "auto",
        columns: Sequence[int] | None = None,
    ) -> Corpus:
        """Build a corpus from rows in memory, such as NLTK's `[[(word, pos, tag), ...], ...]`.

        Args:
            sentences: The rows of each sentence. All rows must have the same number of columns.
            label: The label's column, "auto" for the last, or None if there are no labels.
            columns: The input columns, with the same default as in `read_conll`.

        Returns:
            A corpus in memory, in which each token is a tuple of its input columns.

        Example:
            >>> from fastcrf import Corpus
            >>> Corpus.from_rows([[("Ann", "NNP", "B-PER"), ("left", "VBD", "O")]])[0]
            Sentence([('Ann', 'NNP'), ('left', 'VBD')], ['B-PER', 'O'], 'columns')
        """
        return Corpus(sentences_from_rows(sentences, label, columns))

    def _readers(self) -> Sequence[Iterable[Sentence]]:
        """The readers behind the corpus. They outlast loading, as they know what was skipped."""
        return self._origins or readers_of(self) or [self.source]

    @property
    def labels(self) -> list[list[PartialLabel]]:
        """The labels of each sentence: the `y` to this corpus's `X`."""
        return [gold_labels(sentence, index) for index, sentence in enumerate(self._held())]

    def split(self, fraction: float = 0.8, *, seed: int | None = 0) -> tuple[Corpus, Corpus]:
        """Divide the sentences into two corpora, such as a training set and a test set.

        Args:
            fraction: The share of the sentences that goes to the first corpus.
            seed: The seed for shuffling the sentences. None keeps them in order.

        Returns:
            Two corpora in memory: `fraction` of the sentences, and the rest.

        Raises:
            ValueError: `fraction` is not strictly between 0 and 1.

        Example:
            >>> from fastcrf import Corpus, Sentence
            >>> Corpus([Sentence([word]) for word in "abcde"]).split(0.6)
            (<Corpus of 3 sentences>, <Corpus of 2 sentences>)
        """
        if not 0 < fraction < 1:
            raise ValueError(f"fraction must lie between 0 and 1, not {fraction!r}")
        sentences = list(self._held())
        if seed is not None:
            random.Random(seed).shuffle(sentences)
        cut = round(fraction * len(sentences))
        return Corpus(sentences[:cut]), Corpus(sentences[cut:])

    def summary(self) -> CorpusSummary:
        """Read the whole corpus once, and describe what it was read as.

        Returns:
            The format, the role of each column, the sizes, the labels and their scheme, and what
            was skipped. Print it, or use its attributes.

        Example:
            >>> from fastcrf import DEMO_DATA, read
            >>> summary = read(DEMO_DATA / "test.conll").summary()
            >>> summary.columns, summary.scheme
            ({0: 'words', 1: 'label'}, 'IOB2')
        """
        return summarise(self._held(), self._readers())

    def __add__(self, other: Corpus) -> Corpus:
        """Join two corpora, which may be in different formats, without reading them."""
        if not isinstance(other, Corpus):
            return NotImplemented
        readers = [reader for each in (self, other) for reader in readers_of(each) or [each]]
        return Corpus(Concatenation(readers), rereadable=self._rereadable and other._rereadable)

    def __repr__(self) -> str:
        if isinstance(self.source, list):
            return f"<Corpus of {len(self.source):,} sentences>"
        return f"<Corpus of {self.source}>"

    def __iter__(self) -> Iterator[Sentence]:
        # This must be lazy: list() calls len() after iter(), and len() may replace the source.
        yield from self.source

    def __len__(self) -> int:
        if self._length is None:
            self._length = sum(1 for _ in self._held())
        return self._length

    @overload
    def __getitem__(self, index: int) -> Sentence: ...
    @overload
    def __getitem__(self, index: slice | Iterable[int]) -> Corpus: ...
    def __getitem__(self, index: int | slice | Iterable[int]) -> Sentence | Corpus:
        if isinstance(index, Iterable):  # These are indices or a mask, as NumPy takes them.
            chosen = np.asarray(index if len(index := list(index)) else np.zeros(0, int))
            sentences = self._first(None)
            return Corpus([sentences[k] for k in np.arange(len(sentences))[chosen]])
        if not isinstance(index, slice):
            return self._first(index + 1 if index >= 0 else None)[index]
        from_front = min(index.start or 0, index.stop or 0, index.step or 0) >= 0
        return Corpus(self._first(index.stop if from_front else None)[index])

    def _held(self) -> Iterable[Sentence]:
        """Return the source, after loading it into memory if it can be read only once."""
        if not self._rereadable:
            self._replace_source(list(self.source))
        return self.source

    def _replace_source(self, sentences: list[Sentence]) -> None:
        self._origins, self.source, self._rereadable = self._readers(), sentences, True

    def _first(self, count: int | None) -> list[Sentence]:
        """Return at least the first `count` sentences, or all of them if `count` is None."""
        source = self._held()
        if isinstance(source, list):
            return source
        if count is None or count > len(self._head):
            # Doubling keeps a loop over all indices linear, with no file left open between calls.
            limit = None if count is None else max(count, 2 * len(self._head))
            self._head = list(islice(source, limit))
            if limit is None or len(self._head) < limit:
                self._replace_source(self._head)
        return self._head


def skipped_in(corpus: Corpus) -> dict[str, int]:
    """Count what the latest pass over a corpus left out."""
    return skipped_by(corpus._readers())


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
        first = "sentences" if isinstance(self.readers[0], list) else self.readers[0]
        return f"{first} and {len(self.readers) - 1} more"

    def __iter__(self) -> Iterator[Sentence]:
        first = None
        for reader in self.readers:
            for index, sentence in enumerate(reader):
                if index == 0 and isinstance(sentence, TableSentence):
                    _check_alike(sentence, first := first or sentence)
                yield sentence


def _check_alike(sentence: TableSentence, first: TableSentence) -> None:
    ours, theirs = sentence.layout, first.layout
    is_same_kind = ours.format == theirs.format != "table" and ours.lead in (None, theirs.lead or 0)
    found, wanted = (
        each.width if is_same_kind else len(each.from_words) for each in (ours, theirs)
    )
    if found != wanted:
        kind = "columns" if is_same_kind else "input columns"
        raise ValueError(
            f"{sentence.place}: {found} {kind}, but {first.table.name} has {wanted}; "
            "files that are read together need the same columns"
        )
