"""The re-iterable stream of sentences that every reader returns."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal, overload

import numpy as np

from ..labels.ids import PartialLabel
from .columns import sentences_from_rows
from .sentence import Sentence, gold_labels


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
            self.source, self._rereadable = list(self.source), True
        return self.source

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
                self.source = self._head
        return self._head
