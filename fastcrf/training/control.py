"""Drive an optimiser: record each iteration, tell those who watch, and decide when to stop."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ..evaluation import Report
from ..support import Vector
from .fit import Iteration
from .progress import progress_bar
from .settings import Settings

WINDOW = 10  # iterations over which `tol` is measured


class Progress(NamedTuple):
    """What a callback is given after each iteration. It stops training by returning True."""

    iteration: int  # from 1
    loss: float
    seconds: float
    dev: Report | None


Callback = Callable[[Progress], bool | None]


class Optimiser(Protocol):
    value: float

    @property
    def weights(self) -> Vector: ...

    def step(self) -> str | None:
        """None after a step, or why there will be no more."""


class Control:
    def __init__(
        self,
        settings: Settings,
        score_dev: Callable[[Vector], Report] | None,
        callbacks: Sequence[Callback],
    ) -> None:
        self._settings = settings
        self._score_dev = score_dev
        self._callbacks = callbacks
        self.history: list[Iteration] = []
        self.dev_scores: list[float] = []
        self.best_iteration: int | None = None
        self.best_weights: Vector | None = None  # kept only with `patience`
        self._last_gain = 0

    def run(self, optimiser: Optimiser, limit: int | None, unit: str) -> str:
        """Iterate, and say why that stopped."""
        start = time.perf_counter()
        with progress_bar(self._settings.verbose, unit, limit) as show:
            while len(self.history) != limit:
                if stop_reason := optimiser.step():
                    return stop_reason
                self.history.append(Iteration(float(optimiser.value), time.perf_counter() - start))
                progress = Progress(len(self.history), *self.history[-1], self._judge(optimiser))
                dev = f", dev F1 {progress.dev.f1:.2%}" if progress.dev else ""
                show(f"objective {progress.loss:,.2f}{dev}")
                if stop_reason := self._reason_to_stop(progress):
                    return stop_reason
        return "max_iterations"

    def _judge(self, optimiser: Optimiser) -> Report | None:
        if self._score_dev is None:
            return None
        weights = optimiser.weights
        report = self._score_dev(weights)
        best = self.dev_scores[self.best_iteration - 1] if self.best_iteration else -1.0
        self.dev_scores.append(report.f1)
        if report.f1 > best:
            self._last_gain = len(self.history)
        if report.f1 >= best:  # of equals, the later has the lower objective
            self.best_iteration = len(self.history)
            self.best_weights = weights if self._settings.patience else None
        return report

    def _reason_to_stop(self, progress: Progress) -> str | None:
        (n, loss, *_), settings = progress, self._settings
        answers = [callback(progress) for callback in self._callbacks]
        if n > WINDOW and self.history[-1 - WINDOW].loss - loss < settings.tol * loss:
            return "converged"
        if settings.patience and n - self._last_gain >= settings.patience:
            return "patience"
        # Only a truth value counts, for `log.write(...)` returns a number.
        return "callback" if any(isinstance(a, bool | np.bool_) and a for a in answers) else None
