"""Produce the output of `fastcrf tag` for each kind of input."""

import json
import re
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import partial
from itertools import chain, islice, tee
from typing import Any

from ..corpora.annotate import Tagger, annotate
from ..corpora.columns import CONLLU_FIELDS, TableSentence, keyed
from ..corpora.corpus import readers_of
from ..corpora.exports.records import PREDICTED_KEY, Record, json_line
from ..corpora.exports.sources import is_json_lines, open_exports
from ..corpora.roles import conllu_field
from ..corpora.sentence import Sentence
from ..corpora.tables.annotate import annotate_table
from ..corpora.tables.sources import PARQUET_SUFFIXES, holds_json
from ..corpora.text import TextFile
from ..corpora.tokenization import SURROGATE
from ..estimators.base import Estimator
from ..features.blocks import LabelSequences, Sequences
from ..labels.ids import Label, PartialLabel
from . import inputs
from .outputs import can_replace, check_output, is_same_file

FIRST_RECORDS = 1000  # This many records are searched for annotations before any is written.


def tagged_text(tagger: Estimator, options: Namespace, flush: Callable[[], None]) -> Iterable[str]:
    """Return the output as a stream of pieces. `flush` is called whenever an input pipe pauses."""

    def predict(sentences: Iterable[Sentence]) -> Iterator[list[Label]]:
        return tagger.predictor_.decode(*_with_allowed(tagger, options, sentences))

    sentences: Iterable[Sentence]
    wants_json = options.spans or options.marginals or {options.nbest, options.sample} != {None}
    format = inputs.data_format(options, tagger)
    is_raw = options.text or options.segment or format in ("spans", "segmented")
    segments = options.segment or (format == "segmented" and not options.text)
    file = inputs.text_file(options.files[0], options)
    keeps_input = not (wants_json or segments) and _keeps_its_form(file, format, is_raw)
    if not (keeps_input and can_replace(options.output)):
        check_output(options.output, options.files[0])
    file.before_waiting = flush
    in_place = is_same_file(options.output, options.files[0])
    if is_raw:
        if wants_json or options.force:
            raise ValueError(
                "raw text takes none of --force, --spans, --marginals, --nbest, --sample"
            )
        write = _words if segments else partial(_entities, in_place=in_place)
        bursts = inputs.raw_records(options, file)
        return chain.from_iterable(write(tagger, options, records) for records in bursts)
    if not wants_json:
        _check_spellings(tagger.classes_)
    if format == "table":
        unlabelled = {} if options.force else {"label": None}
        (reader,) = readers_of(inputs.corpus(options, tagger, file, **unlabelled))
        sentences = adapted = tagger.model_.inputs.adapt(reader)
        if not wants_json:
            return annotate_table(adapted, predict)
    elif format not in inputs.COLUMN_FILES:
        sentences = inputs.corpus(options, tagger, file)
        if not wants_json:
            return ("\n".join(map(str, tags)) + "\n\n" for tags in predict(sentences))
    else:
        layout = inputs.trained_layout(tagger)
        label: Any = options.label
        if label is None and layout and layout.format != "table":
            label = inputs.label_option(layout)
        forced = ("auto" if label is None else label) if options.force else None
        (reader,) = readers_of(inputs.corpus(options, tagger, file, label=forced))
        sentences = adapted = tagger.model_.inputs.adapt(reader)
        if not wants_json:
            is_known = options.label is not None or (layout and layout.format == "conllu")
            field, key = conllu_field(label) if is_known else (None, None)
            tag = (
                partial(_filling_only_blanks, predict, field, key, options) if in_place else predict
            )
            with_tabs = any(" " in str(label) for label in tagger.classes_)
            return annotate(adapted, tag, field, key, with_tabs=with_tabs)
    X, allowed = _with_allowed(tagger, options, sentences)
    if options.marginals:
        return _marginal_lines(tagger, X, allowed)
    return (json.dumps(answer) + "\n" for answer in _answers(tagger, options, X, allowed))


def _keeps_its_form(file: TextFile, format: str, is_raw: bool) -> bool:
    """Tell whether the output is in the input's own format, and so may replace it."""
    if format == "spans" or (format == "table" and holds_json(file)):
        return is_json_lines(open_exports(file, file.encoding)[0])
    if format == "table":
        return not (is_raw or file.name.lower().endswith(PARQUET_SUFFIXES))
    return is_raw or format in inputs.COLUMN_FILES


def _check_spellings(labels: list[Label]) -> None:
    """Refuse labels that could not be read back from a column."""
    for text in map(str, labels):
        if text != text.strip(" ") or not text or re.search("[\t\r\n\0]", text):
            raise ValueError(f"a column cannot hold the label {text!r}; --nbest 1 writes JSON")


def _filling_only_blanks(
    predict: Tagger,
    field: int | None,
    key: str | None,
    options: Namespace,
    sentences: Iterable[TableSentence],
) -> Iterator[Sequence[Label]]:
    """Predict, but refuse to change a value of the CoNLL-U file that is being replaced."""
    sentences, to_tag = tee(sentences)
    for sentence, tags in zip(sentences, predict(to_tag), strict=True):
        if sentence.layout.format == "conllu" and field is not None:
            for number, row, tag in zip(sentence.lines, sentence.rows, tags, strict=True):
                value = row[field] if key is None else keyed(row[field]).get(key, "_")
                if value not in ("_", options.unknown, str(tag)):
                    raise ValueError(
                        f"{sentence.table.name}, line {number}: the output would overwrite the "
                        f"{CONLLU_FIELDS[field]} {value!r}; write it to another file"
                    )
        yield tags


def _words(tagger: Estimator, options: Namespace, records: Iterable[Record]) -> Iterator[str]:
    for words in tagger.segment_texts(record.text for record in records):
        yield SURROGATE.sub("\ufffd", " ".join(words)) + "\n"


def _entities(
    tagger: Estimator, options: Namespace, records: Iterable[Record], *, in_place: bool
) -> Iterator[str]:
    records, to_tag, ahead = tee(records, 3)
    file_is_annotated = any(record.is_annotated for record in islice(ahead, FIRST_RECORDS))
    del ahead  # Otherwise `tee` would keep every record in memory.
    split = None if options.split == "none" else options.split
    found = tagger.tag_texts((record.text for record in to_tag), split=split)
    for record, entities in zip(records, found, strict=True):
        if in_place and record.fields.get(PREDICTED_KEY):
            raise ValueError(f'the output would overwrite the "spans" of {options.output}')
        file_is_annotated = file_is_annotated or record.is_annotated
        fields = record.with_predictions(
            [e._asdict() for e in entities], file_is_annotated=file_is_annotated
        )
        yield json_line(fields, options.encoding)


def _with_allowed(
    tagger: Estimator, options: Namespace, sentences: Iterable[Sentence]
) -> tuple[Sequences, LabelSequences | None]:
    """Return the sentences and, under --force, the labels that each token may take."""
    if not options.force:
        return sentences, None
    find = inputs.label_finder(tagger)

    def allowed(label: PartialLabel) -> PartialLabel:
        if isinstance(label, Set):
            return set(map(find, label))
        return None if label is None else find(label)

    sentences, labelled = tee(sentences)
    return sentences, (list(map(allowed, sentence.labels or [])) for sentence in labelled)


def _marginal_lines(
    tagger: Estimator, X: Sequences, allowed: LabelSequences | None
) -> Iterator[str]:
    """Format the marginals as JSON Lines.

    The `json` module would take several times as long, writing digits that float32 does not have.
    """
    keys = (json.dumps(str(label)).replace("%", "%%") for label in tagger.classes_)
    row = "{" + ", ".join(f"{key}: %.7g" for key in keys) + "}"
    for shares in tagger.predictor_.marginals(X, allowed):
        rows = ", ".join([row] * len(shares)) % tuple(shares.ravel().tolist())
        yield f'{{"marginals": [{rows}]}}\n'


def _answers(
    tagger: Estimator, options: Namespace, X: Sequences, allowed: LabelSequences | None
) -> Iterator[dict[str, Any]]:
    predictor = tagger.predictor_
    if options.spans:
        for spans in predictor.spans(X, allowed):
            yield {"spans": [span._asdict() for span in spans]}
    elif options.nbest is not None:
        for paths in predictor.best_paths(X, options.nbest, allowed):
            yield {"nbest": [path._asdict() for path in paths]}
    else:
        for samples in predictor.samples(X, options.sample, options.random_state, allowed):
            yield {"samples": samples}
