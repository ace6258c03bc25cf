"""Open a command's input as its options say, and otherwise as the model was trained."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any, cast

from ..corpora.columns import CONLLU_FIELDS, Column, column_index
from ..corpora.conll import ColumnReader
from ..corpora.corpus import Corpus
from ..corpora.markers import Markers
from ..corpora.segmented import read_segmented
from ..corpora.several import corpus_over
from ..corpora.spans import read_records, read_spans
from ..corpora.sparse import read_features
from ..corpora.text import Source, TextFile
from ..estimator import Estimator
from ..features.encoders import AttributeEncoder, TemplateEncoder
from ..labels import PartialLabel

TABLES = ("auto", "columns", "conllu")
_SEPARATORS = {"tab": "\t", "space": " "}


def format_of(options: Namespace, tagger: Estimator | None, path: str | None = None) -> str:
    """As named, or else by the file's name or the model's kind. "auto" is columns or CoNLL-U."""
    name = (path or options.files[0]).lower().removesuffix(".gz")
    if options.format != "auto":
        return str(options.format)
    if name.endswith((".jsonl", ".json", ".ndjson")):
        return "spans"
    if tagger is not None and tagger.is_segmenter_:
        return "segmented"
    if tagger is not None:
        return "features" if isinstance(tagger.model_.encoder, AttributeEncoder) else "auto"
    return "features" if name.endswith(".crfsuite") else "auto"


def labelled_corpus(
    options: Namespace, tagger: Estimator | None, path: str | None = None
) -> Corpus:
    """DATA, or another file that is written in the same way."""
    format, source = (
        format_of(options, tagger, path),
        list(map(_source, [path] if path else options.files)),
    )
    if format in TABLES:
        label = "auto" if options.label is None else options.label
        return corpus_over(source, options.encoding, partial(_table, options, tagger, label))
    if options.label is not None or options.columns or options.separator:
        raise ValueError(f"--label, --columns and --separator do not apply to --format {format}")
    if format == "features":
        return read_features(source, encoding=options.encoding, **vars(_markers(options)))
    if options.unknown or options.alternatives:
        raise ValueError(f"--unknown and --alternatives do not apply to --format {format}")
    if format == "segmented":
        return read_segmented(source, encoding=options.encoding)
    tokenizer = options.tokenizer or (tagger.tokenizer_ if tagger else "words")
    return read_spans(
        source, tokenizer=tokenizer, offsets=options.offsets, encoding=options.encoding
    )


def raw_records(options: Namespace) -> Iterator[dict[str, Any]]:
    """An object with the "text" of each line. One from JSON Lines keeps its other fields."""
    file = _only_file(options)
    if format_of(options, None) == "spans":
        yield from (record | {"text": text} for _, text, record in read_records(file))
        return
    for number, line in enumerate(file.lines(), 1):
        if number == 1 and line.startswith('{"') and '"text":' in line:
            raise file.error(1, "this looks like JSON Lines, so pass --format spans")
        yield {"text": line}


def column_reader(
    options: Namespace, tagger: Estimator | None, label: Column | None
) -> ColumnReader:
    return _table(options, tagger, label, _only_file(options))


def _only_file(options: Namespace) -> TextFile:
    return TextFile(_source(options.files[0]), options.encoding)


def _table(
    options: Namespace, tagger: Estimator | None, label: Column | None, file: TextFile
) -> ColumnReader:
    separator = _SEPARATORS.get(options.separator)
    reader = ColumnReader(
        file, label, options.columns, options.format, separator, _markers(options)
    )
    return tagger.model_.reader.adapt(reader) if tagger else reader


def conllu_target(options: Namespace, tagger: Estimator) -> int | None:
    """The CoNLL-U field that `tag` fills, if it is known."""
    if options.label is not None:
        return column_index(options.label, "conllu", len(CONLLU_FIELDS))
    encoder = tagger.model_.encoder
    if isinstance(encoder, TemplateEncoder) and encoder.layout.format == "conllu":
        return encoder.layout.label
    return None


def read_as_trained(options: Namespace, tagger: Estimator) -> None:
    """Name the label and the inputs that were named for this model, unless others are."""
    encoder = tagger.model_.encoder
    if isinstance(encoder, TemplateEncoder) and format_of(options, tagger) in TABLES:
        if options.label is None and encoder.layout.label_was_named:
            options.label = encoder.layout.label
        if options.columns is None and encoder.layout.inputs_were_named:
            options.columns = encoder.layout.inputs


def forced_column(options: Namespace, tagger: Estimator) -> Column:
    """Where `tag --force` finds the labels."""
    if options.label is not None:
        return cast("Column", options.label)
    encoder = tagger.model_.encoder
    if isinstance(encoder, TemplateEncoder) and encoder.layout.label is not None:
        return encoder.layout.label
    return "auto"


def gold_and_predicted_columns(
    options: Namespace,
) -> Iterator[tuple[list[PartialLabel], list[str]]]:
    if format_of(options, None) not in TABLES:
        raise ValueError("only a column file holds predictions; pass the model to score with -m")
    options.columns = [-1]
    for sentence in column_reader(options, None, -2 if options.label is None else options.label):
        if sentence.layout.format == "conllu" or sentence.layout.width < 3:
            raise ValueError(
                f"{sentence.place}: expected a word, a gold label and a predicted one; "
                "to score a model on this file, pass it with -m"
            )
        yield sentence.labels or [], [row[-1] for row in sentence.rows]


def allowed_pairs(path: str, encoding: str) -> list[tuple[str | None, str | None]]:
    """From a column file, in which <s> is a sequence's start and </s> its end."""
    file = TextFile(path, encoding)
    pairs = []
    for sentence in ColumnReader(file, None, None, "columns", None, Markers()):
        if sentence.layout.width != 2:
            raise ValueError(f"{sentence.place}: expected a previous label and a label")
        pairs += [(None if a == "<s>" else a, None if b == "</s>" else b) for a, b in sentence.rows]
    if not pairs:
        raise ValueError(f"{file.name} lists no pairs of labels")
    return pairs


def _markers(options: Namespace) -> Markers:
    return Markers(options.unknown, options.alternatives)


def _source(path: str) -> Source:
    return sys.stdin.buffer if path == "-" else path
