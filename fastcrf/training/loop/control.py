"""The training loop, with its stopping rules, its callbacks and its progress bar."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..._base.arrays import Floats
from ...labels.evaluation import Report
from ...model.parameters import LoopParameters
from ...model.trained import Iteration
from ..optimisers.diagnostics import Diagnostics
from .checkpoint import Checkpoint, Resumable

WINDOW = 10  # iterations over which `tol` is measured


class Progress(NamedTuple):
    """The state of training that each callback of `fit` is given after an iteration.

    A callback stops training by returning True.

    Args:
        iteration: The number of iterations or epochs so far, counted from 1.
        loss: The objective. For an online algorithm it is summed during the epoch.
        seconds: The time that the iterations so far have taken.
        dev: The `Report` on the dev set, or None if there is no dev set.
        diagnostics: A function that returns a named tuple of `n_weights`, `n_active` (those that
            are not zero) and `weight_norm`, and for L-BFGS also `gradient_norm`, `n_trials` and
            `step_length`. It reads the optimiser's present weights, so call it in the callback.

    Example:
        >>> from fastcrf import CRF
        >>> def stop_after_two(progress):
        ...     print(progress.iteration, progress.dev)
        ...     return progress.iteration == 2
        >>> X, y = [["Ann", "left"], ["See", "Bob"]], [["B-PER", "O"], ["O", "B-PER"]]
        >>> crf = CRF(algorithm="sgd", verbose=False).fit(X, y, callbacks=[stop_after_two])
        1 None
        2 None
    """

    iteration: int
    loss: float
    seconds: float
    dev: Report | None
    diagnostics: Callable[[], Diagnostics]


Callback = Callable[[Progress], bool | None]


class Optimiser(Resumable, Protocol):
    """What `Control` needs of a training algorithm. `value` is its present objective."""

    value: float

    @property
    def weights(self) -> Floats: ...

    def diagnostics(self) -> Diagnostics: ...

    def step(self) -> str | None:
        """Run one iteration and return None, or return the reason why there can be no more."""


def has_stalled(history: Sequence[Iteration], window: int, tol: float) -> bool:
    """Whether the last `window` iterations lowered the loss by less than the share `tol` of it.

    A `window` or `tol` of 0 turns the test off.
    """
    if not 0 < window < len(history) or tol == 0:
        return False
    return history[-1 - window].loss - history[-1].loss < tol * history[-1].loss


class Control:
    """Drives one run of an optimiser: records each iteration, and decides when to stop."""

    def __init__(
        self,
        settings: LoopParameters,
        score_dev: Callable[[Floats], Report] | None,
        callbacks: Sequence[Callback],
        checkpoint: Checkpoint | None,
    ) -> None:
        self._settings = settings
        self._score_dev = score_dev
        self._callbacks = callbacks
        self._checkpoint = checkpoint
        self._stop_reason: str | None = None
        self.history: list[Iteration] = []
        self.dev_scores: list[float] = []
        self.best_iteration: int | None = None
        self.best_weights: Floats | None = None  # kept only with `patience`
        self._last_gain = 0

    def run(self, optimiser: Optimiser, limit: int | None, unit: str) -> str:
        """Iterate, from the checkpoint if there is one, and return the reason for stopping.

        `limit` is the most iterations to run, and `unit` is what the progress bar calls them.
        """
        checkpoint = self._checkpoint
        if checkpoint and checkpoint.exists:
            checkpoint.restore(self, optimiser)
        start = time.perf_counter() - (self.history[-1].seconds if self.history else 0)
        with (
            progress_bar(self._settings.verbose, unit, limit, len(self.history)) as show,
            checkpoint.deferring_interrupts() if checkpoint else nullcontext(),
        ):
            while self._stop_reason is None:
                self._stop_reason = optimiser.step() or self._record(optimiser, start, limit, show)
                if checkpoint and checkpoint.is_due(at_end=self._stop_reason is not None):
                    checkpoint.save(self, optimiser)
                    if checkpoint.is_interrupted:
                        raise KeyboardInterrupt
        return self._stop_reason

    def outcome(self, optimiser: Optimiser) -> tuple[Floats, float]:
        """The weights to keep after `run`, and their loss."""
        if self.best_iteration and self.best_weights is not None:
            return self.best_weights, self.history[self.best_iteration - 1].loss
        return optimiser.weights, float(optimiser.value)

    def snapshot(self) -> dict[str, Any]:
        # Callbacks are not part of a run's identity, so a resumed run is not bound by their stop.
        stop_reason = None if self._stop_reason == "callback" else self._stop_reason
        return {
            "record": [self.history, self.dev_scores, self.best_iteration, self._last_gain],
            "best_weights": self.best_weights,
            "stop_reason": stop_reason,
        }

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        history, self.dev_scores, self.best_iteration, self._last_gain = snapshot["record"]
        self.history = [Iteration(*iteration) for iteration in history]
        self.best_weights, self._stop_reason = snapshot["best_weights"], snapshot["stop_reason"]

    def _record(
        self, optimiser: Optimiser, start: float, limit: int | None, show: Callable[[str], None]
    ) -> str | None:
        """Record and report an iteration, and return the reason to stop if there is one."""
        self.history.append(Iteration(float(optimiser.value), time.perf_counter() - start))
        report = self._judge(optimiser)
        progress = Progress(len(self.history), *self.history[-1], report, optimiser.diagnostics)
        dev = f", dev F1 {progress.dev.f1:.2%}" if progress.dev else ""
        show(f"objective {progress.loss:,.2f}{dev}")
        return self._reason_to_stop(progress, limit)

    def _judge(self, optimiser: Optimiser) -> Report | None:
        """Score the dev set, if there is one, and keep track of the best iteration."""
        if self._score_dev is None:
            return None
        weights = optimiser.weights
        report = self._score_dev(weights)
        best = self.dev_scores[self.best_iteration - 1] if self.best_iteration else -1.0
        self.dev_scores.append(report.f1)
        if report.f1 > best:
            self._last_gain = len(self.history)
        if report.f1 >= best:  # In a tie the later wins, as it has the lower objective.
            self.best_iteration = len(self.history)
            self.best_weights = weights if self._settings.patience else None
        return report

    def _reason_to_stop(self, progress: Progress, limit: int | None) -> str | None:
        n, settings = progress.iteration, self._settings
        answers = [callback(progress) for callback in self._callbacks]
        if has_stalled(self.history, WINDOW, settings.tol):
            return "converged"
        if settings.patience and n - self._last_gain >= settings.patience:
            return "patience"
        if n == limit:
            return "max_iterations"
        # Only a bool counts, since a callback may end with `log.write(...)`, which gives a number.
        return "callback" if any(isinstance(a, bool | np.bool_) and a for a in answers) else None


@contextmanager
def progress_bar(
    verbose: bool | None, unit: str, total: int | None, done: int = 0
) -> Iterator[Callable[[str], None]]:
    """Yield a function that advances the bar by one step, and shows the given text beside it."""
    if not is_watched(verbose):
        yield lambda news: None
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # tqdm warns in a notebook that lacks ipywidgets.
        from tqdm.auto import tqdm

    with tqdm(desc="training", total=total, initial=done, unit=f" {unit}") as bar:

        def advance(news: str) -> None:
            bar.set_postfix_str(news, refresh=False)
            bar.update()

        yield advance


def is_watched(verbose: bool | None) -> bool:
    """Whether to show progress. If `verbose` is None, show it on a terminal or in a notebook."""
    if verbose is not None:
        return verbose
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
