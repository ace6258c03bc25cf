"""Open a command's input as its options say, and otherwise as the model was trained."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import cast

from ..corpora.columns import CONLLU_FIELDS, Column, column_index
from ..corpora.conll import ColumnReader
from ..corpora.corpus import Corpus
from ..corpora.markers import Markers
from ..corpora.sparse import read_features
from ..corpora.text import Source, TextFile
from ..estimator import CRF
from ..features.encoders import AttributeEncoder, TemplateEncoder
from ..labels import PartialLabel

_SEPARATORS = {"tab": "\t", "space": " "}


def is_feature_file(options: Namespace, crf: CRF | None) -> bool:
    if options.format != "auto":
        return bool(options.format == "features")
    if crf is not None:
        return isinstance(crf.model_.encoder, AttributeEncoder)
    return bool(options.data.removesuffix(".gz").endswith(".crfsuite"))


def labelled_corpus(options: Namespace, crf: CRF | None, path: str | None = None) -> Corpus:
    """DATA, or another file that is written in the same way."""
    if is_feature_file(options, crf):
        if options.label is not None or options.columns or options.separator:
            raise ValueError("--label, --columns and --separator do not apply to a feature file")
        return read_features(
            _source(path or options.data), encoding=options.encoding, **vars(_markers(options))
        )
    label = "auto" if options.label is None else options.label
    reader = column_reader(options, crf, label, path)
    return Corpus(reader, rereadable=reader.file.rereadable)


def column_reader(
    options: Namespace, crf: CRF | None, label: Column | None, path: str | None = None
) -> ColumnReader:
    file = TextFile(_source(path or options.data), options.encoding)
    separator = _SEPARATORS.get(options.separator)
    reader = ColumnReader(
        file, label, options.columns, options.format, separator, _markers(options)
    )
    return crf.model_.reader.adapt(reader) if crf else reader


def conllu_target(options: Namespace, crf: CRF) -> int | None:
    """The CoNLL-U field that `tag` fills, if it is known."""
    if options.label is not None:
        return column_index(options.label, "conllu", len(CONLLU_FIELDS))
    encoder = crf.model_.encoder
    if isinstance(encoder, TemplateEncoder) and encoder.layout.format == "conllu":
        return encoder.layout.label
    return None


def forced_column(options: Namespace, crf: CRF) -> Column:
    """Where `tag --force` finds the labels."""
    if options.label is not None:
        return cast("Column", options.label)
    encoder = crf.model_.encoder
    if isinstance(encoder, TemplateEncoder) and encoder.layout.label is not None:
        return encoder.layout.label
    return "auto"


def gold_and_predicted_columns(
    options: Namespace,
) -> Iterator[tuple[list[PartialLabel], list[str]]]:
    if options.format == "features":
        raise ValueError("a feature file holds no predictions; pass the model to score with -m")
    options.columns = [-1]
    for sentence in column_reader(options, None, -2 if options.label is None else options.label):
        if sentence.layout.format == "conllu" or sentence.layout.width < 3:
            raise ValueError(
                f"{sentence.place}: expected a word, a gold label and a predicted one; "
                "to score a model on this file, pass it with -m"
            )
        yield sentence.labels or [], [row[-1] for row in sentence.rows]


def allowed_pairs(options: Namespace) -> list[tuple[str | None, str | None]]:
    """From a column file, in which ^ is a sequence's start and $ its end."""
    file = TextFile(options.allowed_pairs, options.encoding)
    pairs = []
    for sentence in ColumnReader(file, None, None, "columns", None, Markers()):
        if sentence.layout.width != 2:
            raise ValueError(f"{sentence.place}: expected a previous label and a label")
        pairs += [(None if a == "^" else a, None if b == "$" else b) for a, b in sentence.rows]
    if not pairs:
        raise ValueError(f"{file.name} lists no pairs of labels")
    return pairs


def _markers(options: Namespace) -> Markers:
    return Markers(options.unknown, options.alternatives)


def _source(path: str) -> Source:
    return sys.stdin.buffer if path == "-" else path
