"""Read both gold and predicted labels from files, for `fastcrf eval` without a model."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import cast

from ..corpora.columns import CONLLU_FIELDS, TableSentence, column_index
from ..corpora.corpus import Corpus
from ..corpora.sentence import Sentence
from ..corpora.spans import SpanReader, check_scorable, on_common_tokens, spans_of
from ..corpora.tokenization import TextSentence
from ..labels.ids import PartialLabel
from . import inputs

Pair = tuple[list[PartialLabel], list[PartialLabel]]


def gold_and_predicted(options: Namespace) -> Iterator[Pair]:
    """Yield each sequence's gold and predicted labels, from one tagged file or from two files."""
    if options.predicted:
        return _from_two_files(options)
    format = inputs.format_of(options, None)
    if format == "spans":
        return _span_reader(inputs.corpus(options, None)).gold_and_predicted()
    if format not in inputs.TABLES:
        raise ValueError(
            "this file holds no predictions; pass the model with -m, or a file of predictions"
        )
    label = -2 if options.label is None else options.label
    return map(_last_columns, _rows(inputs.corpus(options, None, label=label, columns=[-1])))


def _span_reader(corpus: Corpus) -> SpanReader:
    return cast("SpanReader", corpus.source)


def _rows(corpus: Corpus) -> Iterable[TableSentence]:
    return cast("Iterable[TableSentence]", corpus)


def _last_columns(sentence: TableSentence) -> Pair:
    if sentence.layout.format == "conllu" or sentence.layout.width < 3:
        raise ValueError(
            f"{sentence.place}: expected a word, a gold label and a predicted one; to score a "
            "model on this file, pass it with -m, or else pass a file of predictions after it"
        )
    return sentence.labels or [], [row[-1] for row in sentence.rows]


def _from_two_files(options: Namespace) -> Iterator[Pair]:
    names = options.files[0], options.predicted
    sides = inputs.corpus(options, None), _predictions(options)
    changed: set[str] = set()  # the CoNLL-U fields in which the files differ
    for number, (gold, predicted) in enumerate(zip_longest(*sides), 1):
        if gold is None or predicted is None:
            short, long = names if gold is None else names[::-1]
            raise ValueError(f"{short} has {number - 1:,} sequences, but {long} has more")
        if not _are_alike(gold, predicted):
            place = getattr(predicted, "place", f"{names[1]}, sequence {number:,}")
            raise ValueError(f"{place}: the text is not that of sequence {number:,} in {names[0]}")
        if inputs.format_of(options, None) == "spans":
            assert isinstance(gold, TextSentence) and isinstance(predicted, TextSentence)
            check_scorable(gold)
            yield on_common_tokens(gold, spans_of(predicted))
            continue
        is_conllu = isinstance(gold, TableSentence) and gold.layout.format == "conllu"
        if is_conllu and options.label is None:
            fields = (zip(*cast("TableSentence", s).rows, strict=True) for s in (gold, predicted))
            changed |= {name for name, a, b in zip(CONLLU_FIELDS, *fields, strict=False) if a != b}
        yield gold.labels or [], predicted.labels or []
    if changed and "upos" not in changed:
        raise ValueError(
            f"the files differ in {min(changed)}, and not in upos; name it with --label"
        )


def _predictions(options: Namespace) -> Iterable[Sentence]:
    """Read predictions from where `tag` puts them: the last column, a CoNLL-U field or "spans"."""
    file = inputs.text_file(options.predicted, options)
    format = options.format = inputs.format_of(options, None)  # Use the gold file's format.
    if format == "spans":
        return _span_reader(inputs.corpus(options, None, file, key=None)).predictions()
    if format == "features":
        raise ValueError("score a feature file with its model, -m")
    if format not in inputs.TABLES:
        return inputs.corpus(options, None, file)
    table = _rows(inputs.corpus(options, None, file, label=None, columns=None))
    return (_with_predictions(sentence, options) for sentence in table)


def _with_predictions(sentence: TableSentence, options: Namespace) -> TableSentence:
    is_conllu = sentence.layout.format == "conllu"
    field = "upos" if options.label is None else options.label
    column = column_index(field, "conllu", sentence.layout.width) if is_conllu else -1
    sentence.labels = sentence.labels_in(column)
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
