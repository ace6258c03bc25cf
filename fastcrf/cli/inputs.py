"""Open a command's input as its options say, and otherwise as the model was trained."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial

from ..corpora.columns import CONLLU_FIELDS, Column, ColumnLayout, column_index
from ..corpora.conll import ColumnReader
from ..corpora.corpus import Corpus
from ..corpora.sparse import read_features
from ..corpora.text import Source, TextFile
from ..estimator import CRF
from ..features.encoders import AttributeEncoder, TemplateEncoder

_SEPARATORS = {"tab": "\t", "space": " "}


def is_feature_file(options: Namespace, crf: CRF | None) -> bool:
    if options.format != "auto":
        return bool(options.format == "features")
    if crf is not None:
        return isinstance(crf.model_.encoder, AttributeEncoder)
    return bool(options.data.removesuffix(".gz").endswith(".crfsuite"))


def labelled_corpus(options: Namespace, crf: CRF | None) -> Corpus:
    if is_feature_file(options, crf):
        return read_features(_source(options), encoding=options.encoding)
    label = "auto" if options.label is None else options.label
    reader = column_reader(options, crf, label)
    return Corpus(reader, rereadable=reader.file.rereadable)


def column_reader(options: Namespace, crf: CRF | None, label: Column | None) -> ColumnReader:
    file = TextFile(_source(options), options.encoding)
    separator: str | Callable[[str], str | None] | None = _SEPARATORS.get(options.separator)
    if separator is None and crf is not None:
        separator = partial(_separator, crf)
    trained = _trained_layout(crf) if crf else None
    return ColumnReader(file, label, options.columns, options.format, separator, trained)


def conllu_target(options: Namespace, crf: CRF) -> int | None:
    """The CoNLL-U field that `tag` fills, if it is known."""
    if options.label is not None:
        return column_index(options.label, "conllu", len(CONLLU_FIELDS))
    layout = _trained_layout(crf)
    return layout.label if layout and layout.format == "conllu" else None


def gold_and_predicted_columns(options: Namespace) -> Iterator[tuple[list[str], list[str]]]:
    options.columns = [-1]
    for sentence in column_reader(options, None, -2 if options.label is None else options.label):
        if sentence.layout.format == "conllu" or sentence.layout.width < 3:
            raise ValueError(
                f"{sentence.place}: expected a word, a gold label and a predicted one; "
                "to score a model on this file, pass it with -m"
            )
        yield list(map(str, sentence.labels or [])), [row[-1] for row in sentence.rows]


def _source(options: Namespace) -> Source:
    return sys.stdin.buffer if options.data == "-" else str(options.data)


def _trained_layout(crf: CRF) -> ColumnLayout | None:
    encoder = crf.model_.encoder
    return encoder.layout if isinstance(encoder, TemplateEncoder) else None


def _separator(crf: CRF, first_row: str) -> str | None:
    """Words from a tab-separated file may hold spaces, even when alone on their lines."""
    layout = _trained_layout(crf)
    if layout is None or layout.separator != "\t" or len(layout.inputs) > 1:
        return None
    *inputs, last = first_row.split(" ")
    return None if inputs and last in crf.classes_ else "\t"
