"""sklearn-crfsuite's estimator."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from itertools import zip_longest
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from ...estimators.scikit import Predictions
from ...features.blocks import Sequences
from ...labels.evaluation import evaluate
from ...labels.ids import Label
from ..pycrfsuite import BaseTrainer, Tagger, Trainer
from ..pycrfsuite._dumpparser import ParsedDump
from ..pycrfsuite._items import as_labels
from ..pycrfsuite._logparser import TrainLogParser
from ._fileresource import FileResource

Labels = Iterable[Iterable[Any]]

_NOT_FOR_TRAINER = ("algorithm", "verbose", "model_filename", "keep_tempfiles", "trainer_cls")
_RENAMED = {
    "min_freq": "feature.minfreq",
    "all_possible_states": "feature.possible_states",
    "all_possible_transitions": "feature.possible_transitions",
    "pa_type": "type",
}
_MISSING = object()


@dataclass(eq=False, repr=False)
class CRF(BaseEstimator):  # type: ignore[misc]
    """sklearn-crfsuite's estimator, which trains through the stand-in for python-crfsuite.

    A parameter that is None takes CRFsuite's default. `Trainer.help` describes the parameters of
    training, under CRFsuite's names. The fitted attributes are None until there is a model.
    """

    algorithm: str | None = None
    min_freq: float | None = None
    all_possible_states: bool | None = None
    all_possible_transitions: bool | None = None
    c1: float | None = None
    c2: float | None = None
    max_iterations: int | None = None
    num_memories: int | None = None
    epsilon: float | None = None
    period: int | None = None
    delta: float | None = None
    linesearch: str | None = None
    max_linesearch: int | None = None
    calibration_eta: float | None = None
    calibration_rate: float | None = None
    calibration_samples: int | None = None
    calibration_candidates: int | None = None
    calibration_max_trials: int | None = None
    pa_type: int | None = None
    c: float | None = None
    error_sensitive: bool | None = None
    averaging: bool | None = None
    variance: float | None = None
    gamma: float | None = None
    verbose: bool = False
    model_filename: str | None = None
    keep_tempfiles: bool = False
    trainer_cls: type[BaseTrainer] | None = None

    def __post_init__(self) -> None:
        self.training_log_: TrainLogParser | None
        self._use(None, None)

    def fit(
        self, X: Sequences, y: Labels, X_dev: Sequences | None = None, y_dev: Labels | None = None
    ) -> CRF:
        """Train a model. A dev set is only scored, in `training_log_`, and changes no weight."""
        if (X_dev is None) != (y_dev is None):
            raise ValueError("pass both X_dev and y_dev, or neither")
        trainer = self._get_trainer()
        _append_all(trainer, X, y, group=0)
        if X_dev is not None and y_dev is not None:
            _append_all(trainer, X_dev, y_dev, group=1)
        trainer.train(self.model_filename or "", holdout=-1 if X_dev is None else 1)
        self._use(trainer.model_bytes, trainer.logparser)
        self._opened()  # Read the model at once, as another estimator may overwrite its file.
        return self

    def predict(self, X: Sequences) -> list[list[Label]]:
        if self._overrides("predict_single"):
            return Predictions(map(self.predict_single, X))
        return Predictions(self._opened().predictor.decode(self._leaving_last(X), None))

    def predict_single(self, xseq: Iterable[Any]) -> list[Label]:
        return self._opened().tag(xseq)

    def predict_marginals(self, X: Sequences) -> list[list[dict[Label, float]]]:
        if self._overrides("predict_marginals_single"):
            return Predictions(map(self.predict_marginals_single, X))
        return Predictions(self._opened().predictor.marginal_dicts(self._leaving_last(X), None))

    def predict_marginals_single(self, xseq: Iterable[Any]) -> list[dict[Label, float]]:
        return self._opened().marginals(xseq)

    def score(self, X: Sequences, y: Labels) -> float:
        """Return the token accuracy."""
        return evaluate(map(as_labels, y), self.predict(X)).accuracy

    @property
    def tagger_(self) -> Tagger | None:
        if self._tagger is None and (data := self.modelfile.read()) is not None:
            tagger = Tagger()
            tagger.open_inmemory(data)
            self._tagger: Tagger | None = tagger
        return self._tagger

    @property
    def classes_(self) -> list[Label] | None:
        return self.tagger_.labels() if self.tagger_ else None

    @property
    def size_(self) -> int | None:
        """The size of the model's file, in bytes."""
        return int(self._info.header["size"]) if self._info else None

    @property
    def num_attributes_(self) -> int | None:
        return len(self._info.attributes) if self._info else None

    @property
    def attributes_(self) -> list[str] | None:
        return list(self._info.attributes) if self._info else None

    @property
    def state_features_(self) -> dict[tuple[str, str], float] | None:
        return self._info.state_features if self._info else None

    @property
    def transition_features_(self) -> dict[tuple[str, str], float] | None:
        return self._info.transitions if self._info else None

    def __sklearn_is_fitted__(self) -> bool:
        return self.tagger_ is not None

    def __getstate__(self) -> dict[str, Any]:
        """Give only plain values, so that a pickle names no class but this one."""
        log = self.training_log_ and self.training_log_.to_plain()
        plain = {"modelfile": self.modelfile.__getstate__(), "training_log_": log}
        return vars(self) | plain | {"_tagger": None, "_info_cached": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a pickle. The original's pickles hold objects where this class's hold dicts."""
        # scikit-learn's `__setstate__` is skipped, because it warns of a change of version.
        self.__dict__.update(state)
        if isinstance(state["modelfile"], dict):
            self.modelfile = FileResource.__new__(FileResource)
            self.modelfile.__setstate__(state["modelfile"])
        if isinstance(state["training_log_"], dict):
            self.training_log_ = TrainLogParser.from_plain(state["training_log_"])

    @property
    def _info(self) -> ParsedDump | None:
        if self._info_cached is None and self.tagger_:
            self._info_cached: ParsedDump | None = self.tagger_.info()
        return self._info_cached

    def _use(self, model: bytes | None, log: TrainLogParser | None) -> None:
        data = None if self.model_filename else model
        self.modelfile = FileResource(self.model_filename, data, self.keep_tempfiles)
        self.training_log_, self._tagger, self._info_cached = log, None, None

    def _overrides(self, name: str) -> bool:
        """Whether a subclass or the caller has replaced a method that the original would call."""
        return getattr(getattr(self, name), "__func__", None) is not vars(CRF)[name]

    def _opened(self) -> Tagger:
        if (tagger := self._tagger or self.tagger_) is None:
            raise NotFittedError("this CRF has no model yet; call fit")
        return tagger

    def _leaving_last(self, X: Sequences) -> Sequences:
        """Pass the sequences on. As in the original, the last becomes `tagger_`'s current one."""

        def streamed() -> Iterator[Iterable[Any]]:
            sequence: Iterable[Any] = []
            for sequence in X:
                yield sequence
            self._opened().set(sequence)

        if type(X) is not list or not X or type(X[-1]) is not list:
            return streamed()
        self._opened().set(X[-1])  # A list is passed on as it is, which spares copying its tokens.
        return X

    def _get_trainer(self) -> BaseTrainer:
        """Make the trainer. The name is the original's, because users' subclasses override it."""
        params = {
            _RENAMED.get(field.name, field.name.replace("calibration_", "calibration.")): value
            for field in fields(CRF)
            if field.name not in _NOT_FOR_TRAINER
            and (value := getattr(self, field.name)) is not None
        }
        make = self.trainer_cls or Trainer
        return make(algorithm=self.algorithm, params=params, verbose=self.verbose)


def _append_all(trainer: BaseTrainer, X: Sequences, y: Labels, group: int) -> None:
    pairs: Iterable[tuple[Any, Any]] = zip_longest(X, y, fillvalue=_MISSING)
    for count, (xseq, yseq) in enumerate(pairs):
        if xseq is _MISSING or yseq is _MISSING:
            short, long = ("X", "y") if xseq is _MISSING else ("y", "X")
            raise ValueError(f"{short} has {count} sequences, but {long} has more")
        trainer.append(xseq, yseq, group)
