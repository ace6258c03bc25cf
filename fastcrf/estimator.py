"""The CRF estimator, in the manner of scikit-learn, and `load`."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from itertools import islice
from typing import IO, Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from . import explanation, pictures
from .constraints import Constraints, LabelBias, as_listed
from .corpora.tokenizers import Tokenizer, tokenize
from .crfsuite_file import export
from .evaluation import Report, evaluate_pairs
from .explanation import Explanation, Feature
from .features.blocks import LabelSequences, Sequences
from .features.encoders import TemplateEncoder
from .features.template import Template
from .files import replacing
from .labels import Label, PartialLabel
from .model import Model
from .prediction import Path, Predictor, Span, check_count
from .raw_text import TaggedText, find_entities, find_words
from .training.checkpoint import CHECKPOINT_SECONDS, Checkpoint
from .training.control import Callback
from .training.dataset import read_dataset
from .training.dev import DevSet
from .training.fit import Fit, Iteration
from .training.incremental import learn_more
from .training.settings import Settings, check
from .training.shelf import Storage
from .training.trainer import train

PARAMETERS = tuple(field.name for field in fields(Settings))
PREDICTION_PARAMETERS = ("constraints", "label_bias", "tokenizer", "log_space")
FORMATS = ("fastcrf", "crfsuite")
NOTEBOOK_LABELS = 50  # whose features a notebook shows


class NotFittedError(ValueError, AttributeError):
    """The CRF has no model yet."""


class CRF:
    """A linear-chain conditional random field.

    Training minimises the summed negative log-likelihood + c1 * |w|_1 + c2 * |w|^2.

    Args:
        algorithm: "lbfgs" (OWL-QN when c1 > 0) or "sgd". Or one that learns from mistakes, without
            penalties: "ap" (averaged perceptron), "pa" (passive-aggressive) or "arow".
        c1: The weight of the L1 penalty.
        c2: The weight of the L2 penalty.
        max_iterations: None runs L-BFGS to convergence, and the others for at most 30 epochs.
        tol: Stop when ten iterations lower the objective by less than this share of it.
        min_freq: Drop attribute-label pairs (with all pairs: attributes) that occur less often.
        all_possible_states: Give each attribute a weight for every label, not only those seen.
        all_possible_transitions: Give each pair of labels a weight, not only those seen.
        template: How to read words or columns; None is the built-in template.
        edge_prefix: Attributes whose names start with this weigh pairs of adjacent labels.
        constraints: What may be predicted. "auto" is well-formed chunks, if the labels follow a
            scheme. Or a scheme's name, the (previous label, label) pairs to allow, or None.
        label_bias: What to add to some labels' scores at each token, when predicting.
        patience: Stop after this many iterations without a better dev F1, and keep the best.
        tokenizer: How to cut raw text: "words", "hyphenated", "characters", a compiled pattern or
            a function. None is as the training data was cut.
        log_space: Use the slow float64 lattice for every sequence, not only where it is needed.
        max_memory: The bytes of training data to hold in memory; the rest goes to a temporary file.
            None is a quarter of what the process may use.
        n_jobs: Threads. None is every usable core, up to OMP_NUM_THREADS.
        random_state: The seed of the order in which an online algorithm visits the data.
        verbose: Show a progress bar. None shows it on a terminal or in a notebook.
        num_memories: The steps that "lbfgs" remembers.
        pa_type, c: How "pa" limits a step: 0 not at all, 1 at c, and 2 smoothly, by 1 / (2 c).
        error_sensitive: "pa" seeks a margin of the root of the number of wrong labels, and not 1.
        averaging: "ap" and "pa" return the mean of the weights over all steps, and not the last.
        variance, gamma: Each weight's first variance in "arow", and what damps its steps.

    In `y` and in `allowed`, a token has a label, a set of labels for one of them, or None for any.
    """

    def __init__(
        self,
        algorithm: str = "lbfgs",
        *,
        c1: float = 0.0,
        c2: float = 1.0,
        max_iterations: int | None = None,
        tol: float = 1e-5,
        min_freq: float = 0,
        all_possible_states: bool = False,
        all_possible_transitions: bool = True,
        template: Template | None = None,
        edge_prefix: str | None = None,
        constraints: Constraints = "auto",
        label_bias: LabelBias = None,
        patience: int | None = None,
        tokenizer: Tokenizer | None = None,
        log_space: bool = False,
        max_memory: float | None = None,
        n_jobs: int | None = None,
        random_state: int | None = 0,
        verbose: bool | None = None,
        num_memories: int = 6,
        pa_type: int = 1,
        c: float = 1.0,
        error_sensitive: bool = True,
        averaging: bool = True,
        variance: float = 1.0,
        gamma: float = 1.0,
        **unknown: NoReturn,
    ) -> None:
        _refuse_unknown(unknown)
        self.algorithm = algorithm
        self.c1 = c1
        self.c2 = c2
        self.max_iterations = max_iterations
        self.tol = tol
        self.min_freq = min_freq
        self.all_possible_states = all_possible_states
        self.all_possible_transitions = all_possible_transitions
        self.template = template
        self.edge_prefix = edge_prefix
        self.constraints = constraints
        self.label_bias = label_bias
        self.patience = patience
        self.tokenizer = tokenizer
        self.log_space = log_space
        self.max_memory = max_memory
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.num_memories = num_memories
        self.pa_type = pa_type
        self.c = c
        self.error_sensitive = error_sensitive
        self.averaging = averaging
        self.variance = variance
        self.gamma = gamma
        self._fit: Fit | None = None
        self._latest: tuple[object, Predictor] | None = None  # and what it was made from

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in PARAMETERS}

    def set_params(self, **params: Any) -> CRF:
        _refuse_unknown(params)
        vars(self).update(params)
        return self

    def fit(
        self,
        X: Sequences,
        y: LabelSequences | None = None,
        *,
        sample_weight: Iterable[float] | None = None,
        X_dev: Sequences | None = None,
        y_dev: LabelSequences | None = None,
        warm_start: CRF | None = None,
        callbacks: Iterable[Callback] = (),
        checkpoint: str | os.PathLike[str] | None = None,
        checkpoint_every: float = CHECKPOINT_SECONDS,
        client: Any = None,
    ) -> CRF:
        """Train on a corpus, or on sequences of tokens and their labels. All input is read once.

        Args:
            sample_weight: What each sequence's loss is multiplied by.
            X_dev, y_dev: Data to score after each iteration.
            warm_start: A trained CRF, which may be this one, whose weights to start from.
            callbacks: Each gets a `Progress` after each iteration, and may return True to stop.
            checkpoint: A file to save the run to, every so many seconds and on Ctrl-C. If it
                exists, the run goes on from it.
            client: A `dask.distributed.Client`, whose workers are to hold the data.
        """
        settings, callbacks = Settings(**self.get_params()), _as_callbacks(callbacks)
        if X_dev is None and (y_dev is not None or settings.patience):
            raise ValueError(f"{'y_dev' if y_dev is not None else 'patience'} needs X_dev")
        if client is not None and (settings.algorithm != "lbfgs" or not hasattr(client, "submit")):
            raise ValueError(
                "client must be a dask.distributed.Client, and needs algorithm='lbfgs'"
            )
        saver = None if checkpoint is None else Checkpoint(checkpoint, checkpoint_every)
        start = None
        if warm_start is not None:
            if not isinstance(warm_start, CRF):
                raise TypeError(f"warm_start must be a trained CRF, not {warm_start!r}")
            start = warm_start.model_
            settings = settings.with_features_of(warm_start._fitted().settings)
        as_columns = start is not None and isinstance(start.encoder, TemplateEncoder)
        with Storage(settings.max_memory) as storage:
            dataset = read_dataset(
                X, y, settings.template, storage, sample_weight, as_columns=as_columns
            )
            if warm_start and dataset.cutting and dataset.cutting.source == "tokens":
                dataset = replace(dataset, cutting=warm_start._fitted().cutting or dataset.cutting)
            dev = None if X_dev is None else DevSet.read(X_dev, y_dev, dataset)
            fit = train(
                dataset,
                settings,
                start=start,
                dev=dev,
                callbacks=callbacks,
                checkpoint=saver,
                client=client,
            )
        self._fit, self._latest = fit, None
        return self

    def partial_fit(
        self,
        X: Sequences,
        y: LabelSequences | None = None,
        *,
        sample_weight: Iterable[float] | None = None,
    ) -> CRF:
        """Learn from more data in one pass of SGD, and keep what has been learned before."""
        settings = Settings(**self.get_params())
        self._fit, self._latest = learn_more(self._fit, X, y, sample_weight, settings), None
        return self

    def predict(self, X: Sequences, *, allowed: LabelSequences | None = None) -> list[list[Label]]:
        """The most probable labels of each sequence."""
        return list(self.predictor_.decode(X, allowed))

    def predict_stream(
        self, X: Sequences, *, allowed: LabelSequences | None = None
    ) -> Iterator[list[Label]]:
        """`predict`, reading only a little ahead of what it has yielded."""
        return self.predictor_.decode(X, allowed)

    def predict_single(
        self, tokens: Iterable[Any], *, allowed: Iterable[PartialLabel] | None = None
    ) -> list[Label]:
        """The most probable labels of one sequence."""
        if allowed is not None:
            return self.predict([tokens], allowed=[allowed])[0]
        predictor = self.predictor_
        return predictor.decode_one(predictor.model.reader.encode_one(tokens))

    def predict_proba(
        self, X: Sequences, *, allowed: LabelSequences | None = None
    ) -> list[NDArray[np.float32]]:
        """For each sequence, a (length, labels) array of marginals, in the order of `classes_`."""
        return list(self.predictor_.marginals(X, allowed))

    def predict_pair_proba(
        self, X: Sequences, *, allowed: LabelSequences | None = None
    ) -> list[NDArray[np.float32]]:
        """For each sequence, an array whose [t, i, j] is p(label i at t and label j at t + 1)."""
        return list(self.predictor_.pair_marginals(X, allowed))

    def predict_nbest(
        self, X: Sequences, n: int, *, allowed: LabelSequences | None = None
    ) -> list[list[Path]]:
        """For each sequence, its n likeliest (labels, probability), or all if there are fewer."""
        return list(self.predictor_.best_paths(X, n, allowed))

    def predict_spans(
        self, X: Sequences, *, allowed: LabelSequences | None = None
    ) -> list[list[Span]]:
        """For each sequence, the (start, end, type, probability) of the chunks in `predict`."""
        return list(self.predictor_.spans(X, allowed))

    def sample(
        self,
        X: Sequences,
        n: int = 1,
        *,
        allowed: LabelSequences | None = None,
        random_state: int | None = None,
    ) -> list[list[list[Label]]]:
        """For each sequence, n labellings drawn by their probability. A seed repeats the draw."""
        check("random_state", random_state)
        return list(self.predictor_.samples(X, n, random_state, allowed))

    def tag_text(self, text: str) -> TaggedText:
        """The entities of a raw text, by their characters' offsets."""
        return next(self.tag_texts([text]))

    def tag_texts(self, texts: Iterable[str]) -> Iterator[TaggedText]:
        """`tag_text` for each, on all threads, reading only a little ahead."""
        return find_entities(self.predictor_, texts, self.tokenizer_)

    def segment(self, text: str) -> list[str]:
        """The words of a text, by a model that was trained on `read_segmented`."""
        return next(self.segment_texts([text]))

    def segment_texts(self, texts: Iterable[str]) -> Iterator[list[str]]:
        """`segment` for each, on all threads, reading only a little ahead."""
        return find_words(self.predictor_, texts, self.tokenizer_)

    def explain(self, tokens: Sequence[Any], labels: Iterable[Label] | None = None) -> Explanation:
        """What each feature adds to the score of the predicted labels, or of these.

        A str is raw text, which is cut into tokens first.
        """
        if isinstance(tokens, str):
            tokens = [tokens[start:end] for start, end in tokenize(tokens, self.tokenizer_)]
        tokens = list(tokens) if isinstance(tokens, Iterator) else tokens
        predicted = self.predict_single(tokens)
        chosen = predicted if labels is None else labels
        return explanation.explain(self.model_, tokens, chosen, self.label_bias or {})

    def top_features(self, n: int = 10, *, negative: bool = False) -> dict[Label, list[Feature]]:
        """For each label, the (name, weight) that speak most for it, or most against it."""
        check_count(n)
        return explanation.top_features(self.model_, n, negative=negative)

    def log_likelihood(self, X: Sequences, y: LabelSequences | None = None) -> NDArray[np.float64]:
        """log p(labels | tokens) for each sequence, without constraints or label bias."""
        return np.fromiter(self.predictor_.log_likelihoods(X, y), np.float64)

    def gold_and_predicted(
        self, X: Sequences, y: LabelSequences | None = None
    ) -> Iterator[tuple[list[PartialLabel], list[Label]]]:
        """Both labellings of each sequence, from one pass over the input."""
        return self.predictor_.decode_with_gold(X, y)

    def evaluate(self, X: Sequences, y: LabelSequences | None = None) -> Report:
        """Score the predictions against the gold labels."""
        return evaluate_pairs(self.gold_and_predicted(X, y))

    def score(self, X: Sequences, y: LabelSequences | None = None) -> float:
        """Token accuracy."""
        return self.evaluate(X, y).accuracy

    def save(self, path: str | os.PathLike[str] | IO[bytes], format: str = "fastcrf") -> None:
        """Write to a path or a binary stream. An old file stays until the new one is whole.

        The format "crfsuite" is CRFsuite's. It refuses a model that would tag differently there.
        """
        fit = self._fitted()
        if format not in FORMATS:
            raise ValueError(f"format must be {' or '.join(map(repr, FORMATS))}, not {format!r}")
        if isinstance(path, str | os.PathLike):
            with replacing(path) as stream:
                return self.save(stream, format)
        if format == "crfsuite":
            path.write(export(self.predictor_))
        else:
            fit.write(path, **{name: getattr(self, name) for name in PREDICTION_PARAMETERS})

    @property
    def model_(self) -> Model:
        return self._fitted().model

    @property
    def predictor_(self) -> Predictor:
        """The model under the present parameters. Its methods stream their results."""
        rules = self.constraints, self.label_bias
        if type(self.constraints) not in (str, type(None)) or self.label_bias is not None:
            self._check("constraints", "label_bias")
            # Copies, so that a list or a dict that was changed in place is noticed.
            rules = as_listed(self.constraints), dict(self.label_bias or {})
        source, latest = (self._fitted().model, *rules, self.log_space, self.n_jobs), self._latest
        if latest is None or latest[0] != source:
            self._check("constraints", "n_jobs")
            latest = self._latest = source, Predictor(*source)
        return latest[1]

    @property
    def classes_(self) -> list[Label]:
        """The labels, in the order that training met them."""
        return list(self.model_.labels)

    @property
    def scheme_(self) -> str | None:
        """The chunk scheme that the training labels follow, if any."""
        return self.model_.scheme

    @property
    def tokenizer_(self) -> Tokenizer:
        """`tokenizer`, or else the training data's."""
        cutting = self._fitted().cutting
        return self.tokenizer or (cutting.tokenizer if cutting else "words")

    @property
    def is_segmenter_(self) -> bool:
        """Whether it was trained on `read_segmented`."""
        cutting = self._fitted().cutting
        return cutting is not None and cutting.source == "segmented"

    @property
    def summary_(self) -> str:
        """The model's size and how its training ended, in a line."""
        return self._fitted().describe()

    @property
    def loss_(self) -> float:
        """The objective at the trained weights."""
        return self._fitted().summary.loss

    @property
    def n_weights_(self) -> int:
        """How many weights were trained, counting those that ended at zero."""
        return self._fitted().summary.n_weights

    @property
    def n_iter_(self) -> int:
        return len(self.history_)

    @property
    def history_(self) -> list[Iteration]:
        """The (loss, seconds) after each iteration."""
        return self._fitted().summary.history

    @property
    def stop_reason_(self) -> str:
        """One of "converged", "max_iterations", "patience", "callback" and "line search failed"."""
        return self._fitted().summary.stop_reason

    @property
    def dev_scores_(self) -> list[float]:
        """The dev set's F1 after each iteration; empty without one."""
        return list(self._fitted().summary.dev_scores)

    @property
    def best_iteration_(self) -> int | None:
        """The last iteration, from 1, with the best of `dev_scores_`."""
        return self._fitted().summary.best_iteration

    @property
    def state_features_(self) -> dict[tuple[str, Label], float]:
        """The weights that are not zero, by (attribute, label)."""
        return self._fitted().state_features

    @property
    def transition_features_(self) -> dict[tuple[Label, Label], float]:
        """The weights that are not zero, by (previous label, label)."""
        return self._fitted().transition_features

    @property
    def edge_features_(self) -> dict[tuple[str, Label, Label], float]:
        """The weights that are not zero, by (attribute, previous label, label)."""
        return self._fitted().edge_features

    def __sklearn_is_fitted__(self) -> bool:
        return self._fit is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags  # only scikit-learn calls this

        # Not a classifier, for those are split by strata, and a list of labels is in none.
        inputs = InputTags(two_d_array=False, three_d_array=True, string=True, dict=True)
        return Tags(estimator_type=None, target_tags=TargetTags(required=False), input_tags=inputs)

    def _repr_html_(self) -> str | None:
        if self._fit is None:
            return None
        top = dict(islice(self.top_features(8).items(), NOTEBOOK_LABELS))
        summary = repr(self), self.summary_
        return pictures.model(summary, self.classes_, self.transition_features_, top)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_latest": None}

    def __repr__(self) -> str:
        defaults = CRF().get_params()
        changed = (
            f"{k}={v!r}" for k, v in self.get_params().items() if repr(v) != repr(defaults[k])
        )
        return f"CRF({', '.join(changed)})"

    def _check(self, *names: str) -> None:
        for name in names:
            check(name, getattr(self, name))

    def _fitted(self) -> Fit:
        if self._fit is None:
            raise NotFittedError("this CRF has no model yet; call fit, or use fastcrf.load")
        return self._fit


def load(source: str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]) -> CRF:
    """Read a fastcrf or CRFsuite model from a path, bytes or a binary stream. It runs no code."""
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as stream:
            return load(stream)
    if isinstance(source, bytes | bytearray | memoryview):
        return load(io.BytesIO(source))
    if not hasattr(source, "read"):
        raise TypeError(f"expected a path, bytes or a binary stream, not {type(source).__name__}")
    fit = Fit.read(source.read(), str(getattr(source, "name", "the data")))
    return fitted_crf(fit)


def fitted_crf(fit: Fit) -> CRF:
    crf = CRF(**vars(fit.settings))
    crf._fit = fit
    return crf


def _as_callbacks(callbacks: Iterable[Callback]) -> list[Callback]:
    if isinstance(callbacks, Iterable) and all(map(callable, listed := list(callbacks))):
        return listed
    raise TypeError(f"callbacks must be a list of functions, not {callbacks!r}")


def _refuse_unknown(params: Iterable[str]) -> None:
    for name in params:
        if name == "warm_start":
            raise ValueError("warm_start is an argument of fit: crf.fit(X, y, warm_start=trained)")
        if name not in PARAMETERS:
            raise ValueError(f"unknown parameter {name!r}; CRF takes {', '.join(PARAMETERS)}")
