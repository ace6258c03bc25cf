"""Turn rows that are already in memory, such as NLTK's, into sentences."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .columns import Table, TableSentence
from .roles import Choices, Column, decide
from .sample import Sample
from .sentence import Sentence


def sentences_from_rows(
    sentences: Iterable[Iterable[Sequence[Any]]],
    label: Column | None,
    columns: Sequence[int] | None,
) -> Iterator[Sentence]:
    """The columns are chosen by their places alone, so "auto" is the last."""
    layout, choices = None, Choices(label, columns, sentence=None)
    for index, sentence in enumerate(sentences):
        rows = []
        for position, row in enumerate(sentence):
            if isinstance(row, str | bytes | dict):
                raise TypeError(
                    f"sequence {index}, token {position}: expected a row of columns, "
                    f"not a {type(row).__name__}"
                )
            layout = layout or decide(Sample([], width=len(row)), "columns", " ", choices).layout
            if len(row) != layout.width:
                raise ValueError(
                    f"sequence {index}, token {position}: {len(row)} columns, "
                    f"but the first row has {layout.width}"
                )
            rows.append(tuple(row))
        if layout is None:
            yield Sentence([], None if label is None else [])
        else:
            yield TableSentence(rows, layout, Table(f"sequence {index}"), ())
