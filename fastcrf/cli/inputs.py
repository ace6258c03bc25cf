"""Open a command's input as its options say, and otherwise as the model was trained."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from functools import reduce
from operator import add
from typing import Any

from ..corpora.columns import CONLLU_FIELDS, ColumnLayout
from ..corpora.conll import ColumnReader
from ..corpora.corpus import Corpus
from ..corpora.exports.records import Record
from ..corpora.exports.sources import bursts_of, open_exports
from ..corpora.readers import READERS, guess_format, read
from ..corpora.roles import Choices, Column
from ..corpora.text import TextFile
from ..estimators.base import Estimator
from ..labels.ids import Label

COLUMN_FILES = ("auto", "columns", "conllu")
_SEPARATORS = {"tab": "\t", "space": " "}


def data_format(options: Namespace, tagger: Estimator | None, path: str | None = None) -> str:
    """Choose the input's format from --format, or else from the file's name and the model.

    The result "auto" means columns or CoNLL-U, which the first row will tell apart.
    """
    format: str = options.format
    if format != "auto":
        return format
    by_name = guess_format(path or options.files[0], options.encoding)
    if by_name == "auto" and options.words is not None:
        return "table"
    if tagger is None or by_name in ("spans", "table"):
        return by_name
    if tagger.is_segmenter_:
        return "segmented"
    if tagger.model_.encoder.table is None:
        return "features" if by_name == "auto" else by_name
    return "auto" if by_name == "features" else by_name


def corpus(
    options: Namespace, tagger: Estimator | None, file: TextFile | None = None, **changed: Any
) -> Corpus:
    """Open the DATA files, or another `file` with the same options. `changed` overrides options."""
    if not file and len({data_format(options, tagger, path) for path in options.files}) > 1:
        each = (text_file(path, options) for path in options.files)
        return reduce(add, (corpus(options, tagger, file, **changed) for file in each))
    format = data_format(options, tagger, file.name if file else None)
    reader = READERS[format]
    names = {name for each in READERS.values() for name in each.options} - {"format", "tokenizer"}
    given = {k: v for k, v in vars(options).items() if k in names and v is not None}
    if "separator" in given:
        given["separator"] = _SEPARATORS[given["separator"]]
    if "tokenizer" in reader.options:
        given["tokenizer"] = options.tokenizer or (tagger.tokenizer_ if tagger else "words")
    files = [file] if file else [text_file(path, options) for path in options.files]
    return read(files, format, **given | changed)


def raw_records(options: Namespace, file: TextFile) -> Iterator[Iterator[Record]]:
    """Yield a record for each text, in a group for each stretch between the pauses of a pipe."""

    def plain(line: tuple[int, str]) -> Record:
        number, text = line
        if number == 1 and text.startswith('{"') and '"text":' in text:
            raise file.error(1, "this looks like JSON Lines, so pass --format spans")
        return Record(number, text, {})

    if data_format(options, None) == "spans":
        return bursts_of(open_exports(file, file.encoding)[0], Counter())
    return (map(plain, lines) for lines in file.bursts())


def text_file(path: str, options: Namespace) -> TextFile:
    return TextFile(sys.stdin.buffer if path == "-" else path, options.encoding)


def trained_layout(tagger: Estimator) -> ColumnLayout | None:
    """Return the columns of the model's training data, or None if it reads attributes."""
    table = tagger.model_.encoder.table
    return table.layout if table else None


def read_as_trained(options: Namespace, tagger: Estimator) -> None:
    """Default --label and --columns to those that were named when the model was trained."""
    layout = trained_layout(tagger)
    if layout and layout.format != "table" and data_format(options, tagger) in COLUMN_FILES:
        if options.label is None and layout.label_was_named:
            options.label = label_option(layout)
        if options.columns is None and layout.inputs_were_named:
            options.columns = layout.inputs


def label_option(layout: ColumnLayout) -> Column | None:
    """Return the value of --label that chooses this layout's label."""
    if layout.label is not None and layout.label_key:
        return f"{CONLLU_FIELDS[layout.label]}.{layout.label_key}"
    return layout.label


def allowed_pairs(path: str, encoding: str) -> list[tuple[str | None, str | None]]:
    """Read label pairs from a file of two columns. <s> is a sequence's start and </s> its end."""
    file = TextFile(path, encoding)
    pairs = []
    for sentence in ColumnReader(file, Choices(label=None, sentence=None, strip=""), "columns"):
        if sentence.layout.width != 2:
            raise ValueError(f"{sentence.place}: expected a previous label and a label")
        pairs += [(None if a == "<s>" else a, None if b == "</s>" else b) for a, b in sentence.rows]
    if not pairs:
        raise ValueError(f"{file.name} lists no pairs of labels")
    return pairs


def configured(tagger: Estimator, options: Namespace) -> Estimator:
    """Apply the options that choose how a model predicts."""
    tagger.n_jobs, name = options.jobs, label_finder(tagger)
    if options.allowed_pairs:
        pairs = allowed_pairs(options.allowed_pairs, options.encoding)
        tagger.constraints = [(a and name(a), b and name(b)) for a, b in pairs]
    elif options.scheme or options.no_constraints:
        tagger.constraints = options.scheme
    tagger.tokenizer = options.tokenizer or tagger.tokenizer
    if options.biases:
        tagger.label_bias = {name(label): score for label, score in options.biases}
    return tagger


def label_finder(tagger: Estimator) -> Callable[[Label], Label]:
    """Return a function that maps a label's text to the model's own label, which may be an int."""
    labels = {str(label): label for label in getattr(tagger, "classes_", [])}
    return lambda text: labels.get(str(text), text)
