"""Open a command's input as its options say, and otherwise as the model was trained."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator

from ..corpora.columns import CONLLU_FIELDS, Column, column_index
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
        if options.label is not None or options.columns or options.separator:
            raise ValueError("--label, --columns and --separator do not apply to a feature file")
        return read_features(_source(options), encoding=options.encoding)
    label = "auto" if options.label is None else options.label
    reader = column_reader(options, crf, label)
    return Corpus(reader, rereadable=reader.file.rereadable)


def column_reader(options: Namespace, crf: CRF | None, label: Column | None) -> ColumnReader:
    file = TextFile(_source(options), options.encoding)
    separator = _SEPARATORS.get(options.separator)
    reader = ColumnReader(file, label, options.columns, options.format, separator)
    return crf.model_.adapt(reader) if crf else reader


def conllu_target(options: Namespace, crf: CRF) -> int | None:
    """The CoNLL-U field that `tag` fills, if it is known."""
    if options.label is not None:
        return column_index(options.label, "conllu", len(CONLLU_FIELDS))
    encoder = crf.model_.encoder
    if isinstance(encoder, TemplateEncoder) and encoder.layout.format == "conllu":
        return encoder.layout.label
    return None


def gold_and_predicted_columns(options: Namespace) -> Iterator[tuple[list[str], list[str]]]:
    if options.format == "features":
        raise ValueError("a feature file holds no predictions; pass the model to score with -m")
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
