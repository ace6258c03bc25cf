"""What each command does. The docstrings are the help texts."""

from __future__ import annotations

import codecs
import json
import os
import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

from .. import kernel_build, tuning
from .._base.files import is_stream
from ..corpora.conll import read_conll
from ..crf import CRF
from ..demo_data import DEMO_DATA
from ..estimators.base import Estimator
from ..features.template import Template
from ..formats import crfsuite
from ..hmm import HMM
from ..labels import evaluation
from ..labels.ids import PartialLabel
from ..labels.schemes import SCHEMES
from ..loading import ESTIMATORS, load
from ..model.parameters import Settings
from ..training.loop.checkpoint import discard_checkpoint
from ..training.loop.progress import is_watched
from . import inputs
from .describe import describe, dump, html
from .outputs import check_model_output, check_output, is_same_file, opened, without_controls
from .scoring import gold_and_predicted
from .tagging import label_finder, tagged_text


def train(options: Namespace) -> None:
    """Train a model on a labelled file."""
    if options.update:
        return _update(options)
    tagger = _untrained(options, ESTIMATORS[options.estimator])
    if isinstance(tagger, HMM):
        if options.dev or options.warm_start or options.checkpoint:
            raise ValueError(
                "an HMM only counts, so it takes no --dev, --warm-start or --checkpoint"
            )
        return _save(tagger.fit(inputs.labelled_corpus(options, None)), options)
    start = load(options.warm_start) if options.warm_start else None
    if start:
        inputs.read_as_trained(options, start)
    dev = inputs.labelled_corpus(options, start, options.dev) if options.dev else None
    checkpoint = _checkpoint_path(options)
    try:
        tagger.fit(
            inputs.labelled_corpus(options, start),
            X_dev=dev,
            warm_start=start,
            checkpoint=checkpoint,
            checkpoint_every=options.checkpoint_every,
        )
    except KeyboardInterrupt:
        if checkpoint and os.path.exists(checkpoint):
            print(f"fastcrf: run the same command to go on from {checkpoint}", file=sys.stderr)
        raise
    _save(tagger, options)
    if checkpoint:
        discard_checkpoint(checkpoint)


def tune(options: Namespace) -> None:
    """Search for the best c1 and c2, list their scores, and train a model with them."""
    params = _untrained(options, CRF).get_params() | {"c1": options.c1s, "c2": options.c2s}
    dev = inputs.labelled_corpus(options, None, options.dev) if options.dev else None
    corpus = inputs.labelled_corpus(options, None)
    result = tuning.tune(corpus, folds=options.folds, X_dev=dev, **params)
    _save(result.crf, options)
    print(result)


def tag(options: Namespace) -> None:
    """Add predicted labels to a file, or find the entities or the words of raw text."""
    check_output(options.output, options.model, options.allowed_pairs)
    tagger = _configured(load(options.model), options)
    with opened(options.output) as stream:
        text = tagged_text(tagger, options, stream.flush)
        shown = map(without_controls, text) if stream.isatty() else text
        stream.writelines(codecs.iterencode(shown, options.encoding))


def evaluate(options: Namespace) -> None:
    """Score a model on a labelled file, or score a file that is already tagged."""
    if options.model:
        tagger = _configured(load(options.model), options)
        corpus = inputs.labelled_corpus(options, tagger)
        pairs: Iterable[tuple[Sequence[PartialLabel], Sequence[Any]]] = (
            (gold, list(map(str, predicted)))  # a file's labels are never int
            for gold, predicted in tagger.gold_and_predicted(corpus)
        )
    else:
        pairs = gold_and_predicted(options)
    report = evaluation.evaluate_pairs(pairs)
    if not report.n_tokens:
        raise ValueError("there is nothing to score: the input has no tokens")
    print(json.dumps(report.to_dict(), indent=2) if options.json else report)


def inspect(options: Namespace) -> None:
    """Describe a model and list its strongest weights."""
    path = options.path or options.model
    tagger = load(path)
    if options.html is None:
        print(json.dumps(dump(tagger)) if options.json else describe(tagger, options.top))
        return
    content = html(tagger, options.top, os.path.basename(path)).encode()
    check_output(options.html, path)
    with opened(options.html) as stream:
        stream.write(content)


def convert(options: Namespace) -> None:
    """Turn a CRFsuite model into a fastcrf one, or the other way round."""
    if is_same_file(options.output, options.model):
        raise ValueError(f"the output would overwrite {options.model}")
    check_model_output(options.output)
    with open(options.model, "rb") as stream:
        is_crfsuite = stream.peek().startswith(crfsuite.MAGIC)
        tagger = load(stream)
    if options.no_constraints:
        tagger.set_params(constraints=None, label_bias=None)
    tagger.save(options.output, options.to or ("fastcrf" if is_crfsuite else "crfsuite"))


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


def _update(options: Namespace) -> None:
    if options.dev or options.checkpoint or options.estimator != "crf":
        raise ValueError("--update makes one pass, so it takes no --dev, --checkpoint or --kind")
    check_model_output(options.model)
    tagger = load(options.update)
    if not isinstance(tagger, CRF):
        raise ValueError(
            f"only a CRF learns more, and {options.update} is an {tagger.KIND.upper()}"
        )
    _configured(tagger.set_params(**_parameters(options)), options)
    inputs.read_as_trained(options, tagger)
    _save(tagger.partial_fit(inputs.labelled_corpus(options, tagger)), options)


def _untrained(options: Namespace, kind: type[Estimator]) -> Any:
    check_model_output(options.model)
    params = _parameters(options)
    if kind is HMM:
        params.pop("verbose", None)  # it has no progress to show
    return _configured(kind(**params), options)


def _parameters(options: Namespace) -> dict[str, Any]:
    names = {field.name for field in fields(Settings)}
    params = {k: v for k, v in vars(options).items() if k in names and v is not None}
    if options.template:
        params["template"] = Template.from_file(options.template, encoding=options.encoding)
    if options.topology and options.topology not in SCHEMES:
        if not os.path.exists(options.topology):
            raise ValueError(f"--topology takes a file of pairs, or one of {', '.join(SCHEMES)}")
        params["topology"] = inputs.allowed_pairs(options.topology, options.encoding)
    return params


def _checkpoint_path(options: Namespace) -> str | None:
    if not options.checkpoint and is_stream(options.model):
        return None
    path: str = options.checkpoint or f"{options.model}.checkpoint"
    if os.path.realpath(path) == os.path.realpath(options.model):
        raise ValueError(f"the checkpoint would overwrite {options.model}")
    if options.restart:
        discard_checkpoint(path)
    return path


def _save(tagger: Estimator, options: Namespace) -> None:
    tagger.save(options.model)
    if is_watched(getattr(options, "verbose", None)):
        print(f"{options.model}: {tagger.summary_}", file=sys.stderr)


def _configured(tagger: Estimator, options: Namespace) -> Estimator:
    tagger.n_jobs, name = options.jobs, label_finder(tagger)
    if options.allowed_pairs:
        pairs = inputs.allowed_pairs(options.allowed_pairs, options.encoding)
        tagger.constraints = [(a and name(a), b and name(b)) for a, b in pairs]
    elif options.scheme or options.no_constraints:
        tagger.constraints = options.scheme
    tagger.tokenizer = options.tokenizer or tagger.tokenizer
    if options.biases:
        tagger.label_bias = {name(label): score for label, score in options.biases}
    return tagger
