"""The CRF estimator, in the manner of scikit-learn, and `load`."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import IO, Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .evaluation import Report, evaluate_pairs
from .features.blocks import LabelSequences, Sequences
from .features.template import Template
from .files import replacing
from .labels import Label
from .model import Inference, Model
from .training.dataset import read_dataset
from .training.fit import Fit, Iteration
from .training.settings import Settings, check
from .training.trainer import train

PARAMETERS = tuple(field.name for field in fields(Settings))


class NotFittedError(ValueError, AttributeError):
    """The CRF has no model yet."""


class CRF:
    """A linear-chain conditional random field.

    Training minimises the summed negative log-likelihood + c1 * |w|_1 + c2 * |w|^2.

    Args:
        algorithm: "lbfgs" (OWL-QN when c1 > 0) or "sgd".
        c1: The weight of the L1 penalty.
        c2: The weight of the L2 penalty.
        max_iterations: None runs L-BFGS to convergence, and SGD for at most 30 epochs.
        tol: Stop when ten iterations lower the objective by less than this share of it.
        min_freq: Drop attribute-label pairs (with all pairs: attributes) that occur less often.
        all_possible_states: Give each attribute a weight for every label, not only those seen.
        all_possible_transitions: Give each pair of labels a weight, not only those seen.
        template: How to read words or columns; None is the built-in template.
        constraints: "auto" predicts only well-formed chunks, if the labels follow a scheme.
        log_space: Use the slow float64 lattice for every sequence, not only where it is needed.
        n_jobs: Threads. None is every usable core, up to OMP_NUM_THREADS.
        random_state: The seed of SGD's order.
        verbose: Show a progress bar. None shows it on a terminal or in a notebook.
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
        constraints: str | None = "auto",
        log_space: bool = False,
        n_jobs: int | None = None,
        random_state: int | None = 0,
        verbose: bool | None = None,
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
        self.constraints = constraints
        self.log_space = log_space
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self._fit: Fit | None = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in PARAMETERS}

    def set_params(self, **params: Any) -> CRF:
        _refuse_unknown(params)
        vars(self).update(params)
        return self

    def fit(self, X: Sequences, y: LabelSequences | None = None) -> CRF:
        """Train on a corpus, or on sequences of tokens and their labels. Both are read once."""
        settings = Settings(**self.get_params())
        self._fit = train(read_dataset(X, y, settings.template), settings)
        return self

    def predict(self, X: Sequences) -> list[list[Label]]:
        """The most probable labels of each sequence."""
        return list(self.predict_stream(X))

    def predict_stream(self, X: Sequences) -> Iterator[list[Label]]:
        """`predict`, reading only a little ahead of what it has yielded."""
        return self.model_.decode(X, self._inference())

    def predict_single(self, tokens: Iterable[Any]) -> list[Label]:
        """The most probable labels of one sequence."""
        return self.predict([tokens])[0]

    def predict_proba(self, X: Sequences) -> list[NDArray[np.float32]]:
        """For each sequence, a (length, labels) array of marginals, in the order of `classes_`."""
        return list(self.model_.marginals(X, self._inference()))

    def log_likelihood(self, X: Sequences, y: LabelSequences | None = None) -> NDArray[np.float64]:
        """log p(labels | tokens) for each sequence, without constraints."""
        return np.fromiter(self.model_.log_likelihoods(X, y, self._inference()), np.float64)

    def gold_and_predicted(
        self, X: Sequences, y: LabelSequences | None = None
    ) -> Iterator[tuple[list[Label], list[Label]]]:
        """Both labellings of each sequence, from one pass over the input."""
        return self.model_.decode_with_gold(X, y, self._inference())

    def evaluate(self, X: Sequences, y: LabelSequences | None = None) -> Report:
        """Score the predictions against the gold labels."""
        return evaluate_pairs(self.gold_and_predicted(X, y))

    def score(self, X: Sequences, y: LabelSequences | None = None) -> float:
        """Token accuracy."""
        return self.evaluate(X, y).accuracy

    def save(self, path: str | os.PathLike[str] | IO[bytes]) -> None:
        """Write to a path or a binary stream. An old file stays until the new one is whole."""
        fit = self._fitted()
        if isinstance(path, str | os.PathLike):
            with replacing(path) as stream:
                return self.save(stream)
        fit.write(path, constraints=self.constraints, log_space=self.log_space)

    @property
    def model_(self) -> Model:
        return self._fitted().model

    @property
    def classes_(self) -> list[Label]:
        """The labels, in the order that training met them."""
        return list(self.model_.labels)

    @property
    def scheme_(self) -> str | None:
        """The chunk scheme that the training labels follow, if any."""
        return self.model_.scheme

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
        """One of "converged", "max_iterations" and "line search failed"."""
        return self._fitted().summary.stop_reason

    @property
    def state_features_(self) -> dict[tuple[str, Label], float]:
        """The weights that are not zero, by (attribute, label)."""
        return self._fitted().state_features

    @property
    def transition_features_(self) -> dict[tuple[Label, Label], float]:
        """The weights that are not zero, by (previous label, label)."""
        return self._fitted().transition_features

    def __repr__(self) -> str:
        defaults = CRF().get_params()
        changed = (f"{k}={v!r}" for k, v in self.get_params().items() if v != defaults[k])
        return f"CRF({', '.join(changed)})"

    def _fitted(self) -> Fit:
        if self._fit is None:
            raise NotFittedError("this CRF has no model yet; call fit, or use fastcrf.load")
        return self._fit

    def _inference(self) -> Inference:
        for name in ("constraints", "n_jobs"):
            check(name, getattr(self, name))
        return Inference(self.constraints is not None, self.log_space, self.n_jobs)


def load(source: str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]) -> CRF:
    """Read a model from a path, from bytes or from a binary stream. No code in it is run."""
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as stream:
            return load(stream)
    if isinstance(source, bytes | bytearray | memoryview):
        return load(io.BytesIO(source))
    if not hasattr(source, "read"):
        raise TypeError(f"expected a path, bytes or a binary stream, not {type(source).__name__}")
    fit = Fit.read(source.read(), str(getattr(source, "name", "the data")))
    crf = CRF(**vars(fit.settings))
    crf._fit = fit
    return crf


def _refuse_unknown(params: Iterable[str]) -> None:
    for name in params:
        if name not in PARAMETERS:
            raise ValueError(f"unknown parameter {name!r}; CRF takes {', '.join(PARAMETERS)}")
