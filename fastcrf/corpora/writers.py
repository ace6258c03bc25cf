"""Write any labelled corpus as a column file, or as JSON Lines of spans."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from ..labels.ids import PartialLabel
from ..labels.schemes import find_chunks, span_tags
from .columns import TableSentence
from .corpus import Corpus
from .exports.records import json_line
from .sentence import Sentence, gold_labels
from .tokenization import Bounds, TextSentence, check_scorable

_UNWRITABLE = re.compile(r"[\t\r\n\0]|^ | $|^$|^-DOCSTART-")
_UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")  # Chinese and Japanese


def as_columns(corpus: Corpus, encoding: str) -> Iterator[str]:
    """Yield each sentence as lines of its words, any other inputs and its labels, between tabs."""
    for index, sentence in enumerate(corpus):
        pairs = zip(_rows(sentence), _whole_labels(sentence, index), strict=True)
        rows = [[*map(str, row), str(label)] for row, label in pairs]
        if odd := [cell for row in rows for cell in row if _UNWRITABLE.search(cell)]:
            raise ValueError(f"sequence {index}: a column cannot hold {odd[0]!r}")
        yield "".join("\t".join(row) + "\n" for row in rows) + "\n" * bool(rows)


def as_spans(corpus: Corpus, encoding: str) -> Iterator[str]:
    """Yield each sentence as a line of JSON, with its text and the offsets of its entities."""
    summary = corpus.summary()
    if summary.labels and all(str(label).isdecimal() for label in summary.labels):
        raise ValueError("the labels are numbers, which mark no spans without `label_names`")
    ids = {label: k for k, label in enumerate(summary.labels)}
    tags = span_tags(list(ids), summary.scheme)
    for index, sentence in enumerate(corpus):
        text, bounds = _text(sentence)
        path = np.array([ids[label] for label in _whole_labels(sentence, index)], np.int32)
        spans = [
            {
                "start": bounds[first][0],
                "end": bounds[after - 1][1],
                "label": tags.type_names[k] or "chunk",
            }
            for first, after, k in zip(
                *find_chunks(tags, path, np.array([0, len(path)])), strict=True
            )
        ]
        yield json_line({"text": text, "spans": spans}, encoding)


WRITERS: dict[str, Callable[[Corpus, str], Iterator[str]]] = {
    "columns": as_columns,
    "spans": as_spans,
}


def _rows(sentence: Sentence) -> list[Sequence[Any]]:
    if sentence.kind != "columns":
        raise ValueError("a feature file has no words to write")
    if isinstance(sentence, TableSentence):
        return [[row[column] for column in sentence.layout.from_words] for row in sentence.rows]
    return [[token] if isinstance(token, str) else token for token in sentence]


def _whole_labels(sentence: Sentence, index: int) -> list[Any]:
    if isinstance(sentence, TextSentence):
        check_scorable(sentence)
    labels: list[PartialLabel] = gold_labels(sentence, index)
    if not all(isinstance(label, str | int) for label in labels):
        raise ValueError(f"sequence {index} has partial labels, which cannot be converted")
    return labels


def _text(sentence: Sentence) -> tuple[str, Sequence[Bounds]]:
    """Return the sentence's own text, or else its words with spaces between them."""
    if isinstance(sentence, TextSentence):
        return sentence.text, sentence.bounds
    words = [str(row[0]) for row in _rows(sentence)]
    pieces = [
        " " * (k > 0 and not (_UNSPACED.match(word) and _UNSPACED.match(words[k - 1][-1:]))) + word
        for k, word in enumerate(words)
    ]
    ends = accumulate(map(len, pieces))
    return "".join(pieces), [(end - len(word), end) for word, end in zip(words, ends, strict=True)]
