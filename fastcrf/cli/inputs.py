"""Open a command's input as its options say, and otherwise as the model was trained."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import cast

from ..corpora.columns import CONLLU_FIELDS, Column, column_index
from ..corpora.concatenation import corpus_over
from ..corpora.conll import ColumnReader
from ..corpora.corpus import Corpus
from ..corpora.markers import Markers
from ..corpora.records import Record, read_records
from ..corpora.segmented import read_segmented
from ..corpora.spans import read_spans
from ..corpora.sparse import SparseReader, read_features
from ..corpora.text import Source, TextFile
from ..estimators.base import Estimator
from ..features.encoders import AttributeEncoder, TemplateEncoder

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
        return corpus_over(source, options.encoding, partial(column_reader, options, tagger, label))
    _refuse_column_options(options, format)
    if format == "features":
        return read_features(source, encoding=options.encoding, **vars(_markers(options)))
    if options.unknown or options.alternatives:
        raise ValueError(f"--unknown and --alternatives do not apply to --format {format}")
    if format == "segmented":
        return read_segmented(source, encoding=options.encoding)
    tokenizer = options.tokenizer or (tagger.tokenizer_ if tagger else "words")
    return read_spans(
        source,
        key=options.key,
        tokenizer=tokenizer,
        offsets=options.offsets,
        encoding=options.encoding,
    )


def raw_records(options: Namespace, file: TextFile) -> Iterator[Iterator[Record]]:
    """A record for each text, in a group for each stretch between the pauses of a pipe."""

    def plain(line: tuple[int, str]) -> Record:
        number, text = line
        if number == 1 and text.startswith('{"') and '"text":' in text:
            raise file.error(1, "this looks like JSON Lines, so pass --format spans")
        return Record(number, text, {})

    is_json = format_of(options, None) == "spans"
    return (read_records(file, lines) if is_json else map(plain, lines) for lines in file.bursts())


def text_file(path: str, options: Namespace) -> TextFile:
    return TextFile(_source(path), options.encoding)


def feature_corpus(options: Namespace, file: TextFile) -> Corpus:
    _refuse_column_options(options, "features")
    return Corpus(SparseReader(file, _markers(options)))


def _refuse_column_options(options: Namespace, format: str) -> None:
    if options.label is not None or options.columns or options.separator:
        raise ValueError(f"--label, --columns and --separator do not apply to --format {format}")


def column_reader(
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
