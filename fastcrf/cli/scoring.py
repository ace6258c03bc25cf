"""Read both gold and predicted labels from files, for `fastcrf eval` without a model."""

import os
from argparse import Namespace
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice, tee, zip_longest
from operator import eq
from typing import cast

from ..corpora.as_trained import table_rows
from ..corpora.columns import CONLLU_FIELDS, TableSentence
from ..corpora.corpus import Corpus
from ..corpora.roles import PREDICTED, conllu_field
from ..corpora.sample import FEW_ROWS, MANY_ROWS
from ..corpora.sentence import Sentence
from ..corpora.spans import SpanReader, on_common_tokens, spans_of
from ..corpora.tables.cells import unguarded
from ..corpora.tokenization import TextSentence, check_scorable
from ..labels.ids import PartialLabel
from . import inputs

Pair = tuple[list[PartialLabel], list[PartialLabel]]


def gold_and_predicted(options: Namespace) -> Iterator[Pair]:
    """Yield each sequence's gold and predicted labels, from one tagged file or from two files."""
    if options.predicted:
        return _from_two_files(options)
    format = inputs.data_format(options, None)
    if format == "spans":
        return _span_reader(inputs.corpus(options, None)).gold_and_predicted()
    if format == "table" and _has_titles(options):
        return map(_beside_predictions, _rows(inputs.corpus(options, None)))
    if format not in (*inputs.COLUMN_FILES, "table"):
        raise ValueError(
            "this file holds no predictions; pass the model with -m, or a file of predictions"
        )
    label = -2 if options.label is None else options.label
    sentences, ahead = tee(_rows(inputs.corpus(options, None, label=label, columns=[-1])))
    rows = list(table_rows(islice(ahead, MANY_ROWS)))
    return map(
        partial(_last_columns, _gold_column(rows) if options.label is None else None), sentences
    )


def _has_titles(options: Namespace) -> bool:
    """Look at a table's start. A pipe can be read only once, and is taken to have a header."""
    if not os.path.isfile(options.files[0]):
        return True
    return all(s.layout.names for s in islice(_rows(inputs.corpus(options, None, label=None)), 1))


def _gold_column(rows: list[tuple[str, ...]]) -> int | None:
    """Find the gold labels of a tagged file, or return None if they are next to last, as usual."""
    if len(rows) < FEW_ROWS or len(rows[0]) < 3:
        return None
    *columns, predicted = zip(*rows, strict=True)
    agreeing = [sum(map(eq, cells, predicted)) for cells in columns]
    best, labels = agreeing.index(max(agreeing)), set(predicted)
    if agreeing[-1] == agreeing[best] or 2 * agreeing[best] <= len(rows):
        return None
    if 2 * sum(cell in labels for cell in columns[-1]) <= len(rows):
        return best
    raise ValueError(
        f"the gold labels could be column {best} or column {len(columns) - 1}; name it with --label"
    )


def _span_reader(corpus: Corpus) -> SpanReader:
    return cast("SpanReader", corpus.source)


def _rows(corpus: Corpus) -> Iterable[TableSentence]:
    return cast("Iterable[TableSentence]", corpus)


def _last_columns(column: int | None, sentence: TableSentence) -> Pair:
    if sentence.layout.format == "conllu" or sentence.layout.width < 3:
        raise ValueError(
            f"{sentence.place}: expected a word, a gold label and a predicted one; to score a "
            "model on this file, pass it with -m, or else pass a file of predictions after it"
        )
    gold = sentence.labels or [] if column is None else sentence.labels_in(column)
    read = unguarded if sentence.layout.format == "table" else str
    return gold, [read(row[-1]) for row in sentence.rows]


def _beside_predictions(sentence: TableSentence) -> Pair:
    if (predicted := _predicted_column(sentence)) is None or sentence.labels is None:
        raise ValueError(
            f"{sentence.table.name}: expected a column of labels and one titled {PREDICTED!r}; to "
            "score a model on this file, pass it with -m"
        )
    return spelled_out(sentence.labels), predicted


def _predicted_column(sentence: TableSentence) -> list[PartialLabel] | None:
    layout = sentence.layout
    titled = [k for k, name in enumerate(layout.names) if name == PREDICTED]
    if not layout.names and layout.label != layout.width - 1:
        titled = [-1]
    return [unguarded(row[titled[-1]]) for row in sentence.rows] if titled else None


def spelled_out(labels: Iterable[PartialLabel]) -> list[PartialLabel]:
    """Spell integer labels as text, so that those of a model and of any file compare alike."""
    return [str(label) if isinstance(label, int) else label for label in labels]


def _from_two_files(options: Namespace) -> Iterator[Pair]:
    names = options.files[0], options.predicted
    sides = inputs.corpus(options, None), _predictions(options)
    has_spans = inputs.data_format(options, None) == "spans"
    changed: set[str] = set()  # the CoNLL-U fields in which the files differ
    for number, (gold, predicted) in enumerate(zip_longest(*sides), 1):
        if gold is None or predicted is None:
            short, long = names if gold is None else names[::-1]
            raise ValueError(f"{short} has {number - 1:,} sequences, but {long} has more")
        if not _are_alike(gold, predicted):
            place = getattr(predicted, "place", f"{names[1]}, sequence {number:,}")
            raise ValueError(f"{place}: the text is not that of sequence {number:,} in {names[0]}")
        if has_spans:
            assert isinstance(gold, TextSentence) and isinstance(predicted, TextSentence)
            check_scorable(gold)
            yield on_common_tokens(gold, spans_of(predicted))
            continue
        is_conllu = isinstance(gold, TableSentence) and gold.layout.format == "conllu"
        if is_conllu and options.label is None:
            fields = (zip(*cast("TableSentence", s).rows, strict=True) for s in (gold, predicted))
            changed |= {name for name, a, b in zip(CONLLU_FIELDS, *fields, strict=False) if a != b}
        yield spelled_out(gold.labels or []), spelled_out(predicted.labels or [])
    if changed and "upos" not in changed:
        raise ValueError(
            f"the files differ in {min(changed)}, and not in upos; name it with --label"
        )


def _predictions(options: Namespace) -> Iterable[Sentence]:
    """Read predictions from where `tag` puts them: the last column, a CoNLL-U field or "spans"."""
    file = inputs.text_file(options.predicted, options)
    format = options.format = inputs.data_format(options, None)  # Use the gold file's format.
    if format == "spans":
        return _span_reader(inputs.corpus(options, None, file, key=None)).predictions()
    if format == "features":
        raise ValueError("score a feature file with its model, -m")
    if format == "table":
        return (
            _with_predictions(each, options) for each in _rows(inputs.corpus(options, None, file))
        )
    if format not in inputs.COLUMN_FILES:
        return inputs.corpus(options, None, file)
    table = _rows(inputs.corpus(options, None, file, label=None, columns=None))
    return (_with_predictions(sentence, options) for sentence in table)


def _with_predictions(sentence: TableSentence, options: Namespace) -> TableSentence:
    if sentence.layout.format == "table":
        sentence.labels = _predicted_column(sentence) or sentence.labels
    elif sentence.layout.format == "conllu":
        sentence.labels = sentence.labels_in(
            *conllu_field("upos" if options.label is None else options.label)
        )
    else:
        sentence.labels = sentence.labels_in(-1)
    return sentence


def _are_alike(gold: Sentence, predicted: Sentence) -> bool:
    """Tell whether two sentences have the same text. Bare labels need only match in length."""
    if isinstance(gold, TextSentence) and isinstance(predicted, TextSentence):
        is_spans = gold.tokenization.source == "spans"
        return gold.text == predicted.text if is_spans else gold.tokens == predicted.tokens
    if isinstance(predicted, TableSentence) and len(gold) == len(predicted):
        pairs = zip(gold.tokens, predicted.rows, strict=True)
        return predicted.layout.width == 1 or all(token[0] in row for token, row in pairs)
    return False
