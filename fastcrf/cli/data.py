"""The commands that describe, convert and split data."""

import codecs
import json
import os
import sys
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import asdict

from ..corpora.corpus import Corpus, skipped_in
from ..corpora.exports.sources import JSON_SUFFIXES
from ..corpora.summary import counted
from ..corpora.tables.sources import PARQUET_SUFFIXES
from ..corpora.writers import WRITERS
from . import inputs
from .outputs import check_output, opened, without_controls

_UNWRITTEN = (*PARQUET_SUFFIXES, ".csv", ".conllu", ".zip", ".ann", ".crfsuite")


def describe(options: Namespace) -> None:
    options.files = [options.path]
    summary = inputs.corpus(options, None).summary()
    print(json.dumps(asdict(summary), indent=2) if options.json else without_controls(str(summary)))


def convert(options: Namespace) -> None:
    corpus = inputs.corpus(options, None)
    _write({options.output: corpus}, options)
    report_skipped(corpus)


def split(options: Namespace) -> None:
    """Divide a corpus's sentences between two files, such as a training set and a test set."""
    if os.path.realpath(options.first) == os.path.realpath(options.second):
        raise ValueError("the two parts need two different files")
    corpus = inputs.corpus(options, None)
    parts = corpus.split(options.fraction, seed=None if options.in_order else options.random_state)
    _write(dict(zip([options.first, options.second], parts, strict=True)), options)
    report_skipped(corpus)


def report_skipped(corpus: Corpus) -> None:
    if skipped := skipped_in(corpus):
        print(f"fastcrf: skipped {counted(skipped)}", file=sys.stderr)


def _write(corpora: dict[str, Corpus], options: Namespace) -> None:
    """Write each corpus to its path. If any fails, no file is replaced."""
    with ExitStack() as stack:
        for path, corpus in corpora.items():
            check_output(path, *options.files)
            text = WRITERS[options.to or _format_for(path)](corpus, options.encoding)
            stack.enter_context(opened(path)).writelines(codecs.iterencode(text, options.encoding))


def _format_for(path: str) -> str:
    name = path.lower().removesuffix(".gz")
    if name.endswith(_UNWRITTEN):
        raise ValueError(f"{path}: data is written as columns, such as .conll, or as .jsonl")
    return "spans" if name.endswith(JSON_SUFFIXES) else "columns"
