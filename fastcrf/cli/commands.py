"""The commands other than `train` and `tune`. Their docstrings are their help texts."""

import codecs
import json
import os
import time
from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import Any

from .. import kernel_build
from ..corpora.conll import read_conll
from ..corpora.writers import WRITERS
from ..crf import CRF
from ..demo_data import DEMO_DATA
from ..formats.table import NATIVE, format_of
from ..labels import evaluation
from ..labels.ids import PartialLabel
from ..loading import load
from . import data, inputs
from .describe import describe, dump, html
from .outputs import check_model_output, check_output, may_be_model, opened, without_controls
from .scoring import gold_and_predicted, spelled_out
from .tagging import tagged_text


def tag(options: Namespace) -> None:
    """Add predicted labels to a file, or find the entities or the words of raw text."""
    check_output(options.output, options.model, options.allowed_pairs)
    tagger = inputs.configured(load(options.model), options)
    with opened(options.output) as stream:
        text = tagged_text(tagger, options, stream.flush)
        shown = map(without_controls, text) if stream.isatty() else text
        stream.writelines(codecs.iterencode(shown, options.encoding))


def evaluate(options: Namespace) -> None:
    """Score a model on a labelled file, or score a file that is already tagged."""
    if options.model:
        tagger = inputs.configured(load(options.model), options)
        corpus = inputs.corpus(options, tagger)
        pairs: Iterable[tuple[Sequence[PartialLabel], Sequence[Any]]] = (
            (spelled_out(gold), spelled_out(predicted))
            for gold, predicted in tagger.gold_and_predicted(corpus)
        )
    else:
        pairs = gold_and_predicted(options)
    report = evaluation.evaluate_pairs(pairs, strict=options.strict)
    if not report.n_tokens:
        raise ValueError("there is nothing to score: the input has no tokens")
    print(json.dumps(report.to_dict(), indent=2) if options.json else report)


def inspect(options: Namespace) -> None:
    """Describe a model and list its strongest weights, or show what a data file is read as."""
    path = options.path or options.model
    if not (options.model or options.html or may_be_model(path)):
        return data.describe(options)
    tagger = load(path)
    if options.html is None:
        print(json.dumps(dump(tagger)) if options.json else describe(tagger, options.top))
        return
    content = html(tagger, options.top, os.path.basename(path)).encode()
    check_output(options.html, path)
    with opened(options.html) as stream:
        stream.write(content)


def convert(options: Namespace) -> None:
    """Turn a CRFsuite model into a fastcrf one or back, or data into columns or spans."""
    if options.to in WRITERS:
        return data.convert(options)
    check_model_output(options.output, options.files[0])
    if not may_be_model(path := options.files[0]):
        raise ValueError(f"{path} is not a fastcrf model; data needs --to columns or --to spans")
    with open(path, "rb") as stream:
        is_native = format_of(stream.peek()) == NATIVE
        tagger = load(stream)
    if options.no_constraints:
        tagger.set_params(constraints=None, label_bias=None)
    tagger.save(options.output, options.to or ("crfsuite" if is_native else NATIVE))


def demo(options: Namespace) -> None:
    """Train, score and run a tagger on the small corpus that comes with fastcrf."""
    training, test = read_conll(DEMO_DATA / "train.conll"), read_conll(DEMO_DATA / "test.conll")
    print(f"Training on {len(training)} model-labelled sentences, with {kernel_build()} kernels")
    start = time.perf_counter()
    crf = CRF(verbose=False).fit(training)
    print(f"{crf.summary_}, in {time.perf_counter() - start:.2f} s\n")
    print(f"Scores on {len(test)} other sentences\n{crf.evaluate(test)}\n")
    text = "Last week Nora Bell drove from Porto to San Sebastian ."
    words = text.split()
    tagged = zip(words, crf.predict_single(words), strict=True)
    print("A new sentence\n" + " ".join(w if tag == "O" else f"{w}/{tag}" for w, tag in tagged))
