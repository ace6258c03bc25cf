"""The `train` and `tune` commands. Their docstrings are their help texts."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .. import tuning
from .._base.files import is_stream
from ..corpora.corpus import Corpus
from ..crf import CRF
from ..estimators.base import Estimator
from ..features.template import Template
from ..hmm import HMM
from ..labels.schemes import SCHEMES
from ..loading import ESTIMATORS, load
from ..model.parameters import DECLARED
from . import inputs
from .data import report_skipped
from .outputs import check_model_output, without_controls


def train(options: Namespace) -> None:
    """Train a model on a labelled file."""
    # This is imported here, so that the other commands do not load the training package.
    from ..training.loop.checkpoint import discard_checkpoint

    if options.update:
        return _update(options)
    tagger = _untrained(options, ESTIMATORS[options.kind])
    if isinstance(tagger, HMM):
        if options.dev or options.warm_start or options.checkpoint:
            raise ValueError(
                "an HMM only counts, so it takes no --dev, --warm-start or --checkpoint"
            )
        with _training_data(options, None) as corpus:
            return _save(tagger.fit(corpus), options)
    start = load(options.warm_start) if options.warm_start else None
    if start:
        inputs.read_as_trained(options, start)
    dev = _dev_corpus(options, start)
    checkpoint = _checkpoint_path(options)
    if checkpoint and options.restart:
        discard_checkpoint(checkpoint)
    try:
        saving = {"checkpoint": checkpoint, "checkpoint_every": options.checkpoint_every}
        with _training_data(options, start) as corpus:
            tagger.fit(corpus, X_dev=dev, warm_start=start, **saving)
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
    dev = _dev_corpus(options, None)
    with _training_data(options, None) as corpus:
        result = tuning.tune(corpus, folds=options.folds, X_dev=dev, **params)
    _save(result.crf, options)
    print(result)


@contextmanager
def _training_data(options: Namespace, start: Estimator | None) -> Iterator[Corpus]:
    """Open the data, and tell someone who is watching what it is read as.

    That takes a pass of its own, which a pipe does not allow. What was skipped is always told.
    """
    from ..training.loop.control import is_watched

    corpus = inputs.corpus(options, start)
    is_told = (
        is_watched(getattr(options, "verbose", None))
        and not start
        and all(os.path.isfile(path) or os.path.isdir(path) for path in options.files)
    )
    if is_told:
        print(
            without_controls(f"{', '.join(options.files)}: {corpus.summary().line}"),
            file=sys.stderr,
        )
    yield corpus
    if not is_told:
        report_skipped(corpus)


def _dev_corpus(options: Namespace, start: Estimator | None) -> Any:
    return options.dev and inputs.corpus(options, start, inputs.text_file(options.dev, options))


def _update(options: Namespace) -> None:
    if options.dev or options.checkpoint or options.kind != "crf":
        raise ValueError(
            "--update makes one pass of a CRF; it takes no --dev, --checkpoint or --kind"
        )
    check_model_output(options.model, *options.files)
    tagger = load(options.update)
    if not isinstance(tagger, CRF):
        raise ValueError(f"--update needs a CRF, but {options.update} is an {tagger.KIND.upper()}")
    inputs.configured(tagger.set_params(**_parameters(options)), options)
    inputs.read_as_trained(options, tagger)
    with _training_data(options, tagger) as corpus:
        _save(tagger.partial_fit(corpus), options)


def _untrained(options: Namespace, kind: type[Estimator]) -> Any:
    check_model_output(options.model, *options.files)
    params = _parameters(options)
    if kind is HMM:
        params.pop("verbose", None)  # An HMM has no progress to show.
    return inputs.configured(kind(**params), options)


def _parameters(options: Namespace) -> dict[str, Any]:
    params = {k: v for k, v in vars(options).items() if k in DECLARED and v is not None}
    params.pop("kind", None)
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
    return path


def _save(tagger: Estimator, options: Namespace) -> None:
    from ..training.loop.control import is_watched

    tagger.save(options.model)
    if is_watched(getattr(options, "verbose", None)):
        print(f"{options.model}: {tagger.summary_}", file=sys.stderr)
