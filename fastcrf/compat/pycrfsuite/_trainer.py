"""python-crfsuite's trainers."""

import os
from collections.abc import Callable, Iterable, Mapping
from operator import index
from time import perf_counter
from typing import Any

from ..._base.files import check_writable, replacing
from ...formats import crfsuite
from ...model.parameters import Settings
from ...model.trained import Iteration, TrainedModel
from ...training.data.spill import MemoryBudget
from ...training.loop.control import Progress, has_stalled
from ...training.optimisers.diagnostics import Diagnostics
from ...training.trainer import train
from ._data import Examples, label_counts
from ._logparser import Info, TrainLogParser
from ._parameters import HELP, Parameters, Value, converted, find_algorithm, settings_for


class BaseTrainer:
    """Collects sequences, and trains a model in CRFsuite's format.

    A subclass may override `message` to receive the log.
    """

    logparser: TrainLogParser | None = None
    model_bytes = b""  # what `train` last wrote
    verbose = False

    def __new__(cls, *_: object, **__: object) -> Any:
        """Set up here, since the original works even if a subclass does not call `__init__`."""
        trainer = super().__new__(cls)
        trainer.clear()
        trainer.select("lbfgs")
        return trainer

    def __init__(
        self,
        algorithm: str | None = None,
        params: Mapping[str, Any] | None = None,
        verbose: bool = True,
    ) -> None:
        self.verbose = verbose
        self.select(algorithm or "lbfgs")
        self.set_params(params or {})

    def append(self, xseq: Iterable[Any], yseq: Iterable[str | bytes], group: int = 0) -> None:
        """Add a sequence and its labels. `train` can hold out one group for scoring."""
        self._examples.add(xseq, yseq, index(group))

    def clear(self) -> None:
        """Drop all the sequences that have been added."""
        self._examples = Examples()

    def select(self, algorithm: str, type: str = "crf1d") -> None:
        """Choose lbfgs, l2sgd, ap, pa or arow, with its default parameters."""
        if type != "crf1d":
            raise ValueError(f"the only type of model is 'crf1d', not {type!r}")
        self._algorithm = find_algorithm(algorithm)
        self._parameters = dict(self._algorithm.defaults)

    def params(self) -> list[str]:
        """List the names of the chosen algorithm's parameters."""
        return list(self._parameters)

    def get(self, name: str) -> Value:
        if name not in self._parameters:
            raise ValueError(
                f"no parameter {name!r}; this algorithm has {', '.join(self.params())}"
            )
        value: Value = self._parameters[name]
        return value

    def get_params(self) -> Parameters:
        return dict(self._parameters)

    def set(self, name: str, value: Any) -> None:
        self._parameters[name] = converted(name, value, self.get(name))

    def set_params(self, params: Mapping[str, Any]) -> None:
        for name, value in params.items():
            self.set(name, value)

    def help(self, name: str) -> str:
        """Describe one of the chosen algorithm's parameters."""
        self.get(name)
        return HELP[name]

    def message(self, message: str) -> None:
        """Receive a line of the log. This does nothing unless a subclass overrides it."""

    def train(self, model: str | bytes | os.PathLike[str], holdout: int = -1) -> None:
        """Train, and write the model to the path `model`, unless that is "".

        The group `holdout` is not trained on, but is scored after each iteration.
        """
        settings, path = settings_for(self._algorithm, self._parameters), os.fsdecode(model)
        if path:
            check_writable(path)
        self.logparser = log = TrainLogParser()

        def say(event: str, line: str) -> None:
            log.add_event(event, line + "\n")
            self.message(line + "\n")

        fit = _Run(self._examples, settings, self.get_params(), holdout, log, say).fit()
        start = perf_counter()
        self.model_bytes = crfsuite.write(fit)
        if path:
            with replacing(path, in_place=True) as stream:
                stream.write(self.model_bytes)
        log.storing_seconds = perf_counter() - start
        say("end", f"The model has {len(fit.model.weights):,} weights that are not zero")


class Trainer(BaseTrainer):
    """A trainer that prints its log if it is `verbose`.

    Each line goes to the `on_` method of its event, which a subclass may override.
    """

    def message(self, message: str) -> None:
        if not (self.verbose and self.logparser):
            return
        event, log = self.logparser.events[-1][0], self.logparser
        details = {"iteration": (log.last_iteration,), "featgen_progress": (log.featgen_percent,)}
        getattr(self, f"on_{event}")(message, *details.get(event, ()))

    def on_start(self, log: str) -> None:
        print(log, end="")

    def on_featgen_progress(self, log: str, percent: int) -> None:
        print(log, end="")

    def on_iteration(self, log: str, info: Info) -> None:
        print(log, end="")

    on_featgen_end = on_prepared = on_prepare_error = on_optimization_end = on_end = on_start


class _Run:
    """One training run, which keeps the log and stops by CRFsuite's rules."""

    def __init__(
        self,
        examples: Examples,
        settings: Settings,
        parameters: Parameters,
        holdout: int,
        log: TrainLogParser,
        say: Callable[[str, str], None],
    ) -> None:
        self._examples, self._holdout = examples, holdout
        self._settings, self._parameters = settings, parameters
        self._log, self._say = log, say
        self._n_sequences = examples.count_outside(holdout)
        self._history: list[Iteration] = []
        self._start = perf_counter()

    def fit(self) -> TrainedModel:
        self._say("start", f"Training on {self._n_sequences:,} sequences")
        self._say("featgen_progress", "Choosing the features")
        with MemoryBudget(None) as budget:
            try:
                dataset, dev = self._examples.split(self._holdout, budget)
            except ValueError as error:
                self._say("prepare_error", str(error))
                raise
            self._gold = label_counts(dataset, dev)
            fit = train(dataset, self._settings, dev=dev, callbacks=[self._after_iteration])
        if not self._history:
            self._announce(fit.summary.n_weights, 0)
        self._log.training_seconds = seconds = self._history[-1].seconds if self._history else 0
        self._say("optimization_end", f"Stopped after {seconds:.3f} s")
        return fit

    def _announce(self, n_weights: int, seconds_since: float) -> None:
        """Log the end of feature generation, which was `seconds_since` ago."""
        self._log.featgen_percent, self._log.featgen_num_features = 100, n_weights
        self._log.featgen_seconds = perf_counter() - self._start - seconds_since
        self._say("featgen_progress", "Chosen")
        self._say("featgen_end", f"Number of features: {n_weights}")
        self._say("prepared", ", ".join(f"{k}={v}" for k, v in self._parameters.items()))

    def _after_iteration(self, progress: Progress) -> bool:
        state = progress.diagnostics()
        if not self._history:
            self._announce(state.n_weights, progress.seconds)
        seconds = progress.seconds - (self._history[-1].seconds if self._history else 0)
        self._history.append(Iteration(progress.loss, progress.seconds))
        self._say("iteration", self._log.add_iteration(progress, state, seconds, self._gold))
        return self._has_converged(progress.loss, state)

    def _has_converged(self, loss: float, state: Diagnostics) -> bool:
        given = self._parameters
        if has_stalled(self._history, given.get("period", 0), given.get("delta", 0)):
            return True
        epsilon: float = given.get("epsilon", 0)
        if state.gradient_norm is not None:
            return state.gradient_norm <= epsilon * max(state.weight_norm, 1)
        # AROW, the only algorithm with a gamma, has finished after an epoch without mistakes. The
        # others may average their weights, and an average goes on changing.
        return loss < epsilon * self._n_sequences or (loss == 0 and "gamma" in given)
