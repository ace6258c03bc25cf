"""What the CRF and the MEMM share: features, and weights that an optimiser finds."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ..features.blocks import LabelSequences, Sequences
from ..model.parameters import CHECKPOINT_SECONDS, LogLinearParameters
from ..model.trained import Iteration
from .base import Estimator

if TYPE_CHECKING:
    from typing_extensions import Self

    from ..training.loop.control import Callback


@dataclass(eq=False, repr=False)
class LogLinear(Estimator, LogLinearParameters):
    """The base of CRF and MEMM."""

    def fit(
        self,
        X: Sequences,
        y: LabelSequences | None = None,
        *,
        sample_weight: Iterable[float] | None = None,
        X_dev: Sequences | None = None,
        y_dev: LabelSequences | None = None,
        warm_start: LogLinear | None = None,
        callbacks: Iterable[Callback] = (),
        checkpoint: str | os.PathLike[str] | None = None,
        checkpoint_every: float = CHECKPOINT_SECONDS,
        client: Any = None,
    ) -> Self:
        """Train on a corpus, or on sequences of tokens and their labels. All input is read once.

        Args:
            sample_weight: What each sequence's loss is multiplied by.
            X_dev, y_dev: Data to score after each iteration.
            warm_start: A trained CRF or MEMM, which may be this one, to take first weights from.
            callbacks: Each gets a `Progress` after each iteration, and may return True to stop.
            checkpoint: A file to save the run to, every so many seconds and on Ctrl-C. If it
                exists, the run goes on from it.
            client: A `dask.distributed.Client`, whose workers are to hold the data.
        """
        # These are imported late, so that a program that only tags never loads them.
        from ..training.algorithms import ALGORITHMS, check_algorithm
        from ..training.data.dataset import read_dataset
        from ..training.data.spill import MemoryBudget
        from ..training.loop.checkpoint import Checkpoint
        from ..training.loop.dev import DevSet
        from ..training.trainer import train

        settings, callbacks = self._settings(), _as_callbacks(callbacks)
        check_algorithm(settings, self._fit.settings if self._fit else None)
        if X_dev is None and (y_dev is not None or settings.patience):
            raise ValueError(f"{'y_dev' if y_dev is not None else 'patience'} needs X_dev")
        uses_cluster = ALGORITHMS[settings.algorithm].uses_cluster
        if client is not None and not (uses_cluster and hasattr(client, "submit")):
            raise ValueError(
                "client must be a dask.distributed.Client, and needs algorithm='lbfgs'"
            )
        saver = None if checkpoint is None else Checkpoint(checkpoint, checkpoint_every)
        start = None
        if warm_start is not None:
            if not isinstance(warm_start, LogLinear):
                raise TypeError(f"warm_start must be a trained CRF or MEMM, not {warm_start!r}")
            start = warm_start._fitted()
            settings = settings.with_features_of(start.settings)
        as_columns = start is not None and start.model.encoder.template is not None
        with MemoryBudget(settings.max_memory) as budget:
            dataset = read_dataset(X, y, settings.template, budget, sample_weight, as_columns)
            if start and dataset.tokenization and dataset.tokenization.source == "tokens":
                dataset = replace(dataset, tokenization=start.tokenization or dataset.tokenization)
            dev = None if X_dev is None else DevSet.read(X_dev, y_dev, dataset)
            return self._use(train(dataset, settings, dev, callbacks, start, saver, client))

    @property
    def n_iter_(self) -> int:
        return len(self.history_)

    @property
    def history_(self) -> list[Iteration]:
        """The (loss, seconds) after each iteration."""
        return self._fitted().summary.history

    @property
    def stop_reason_(self) -> str:
        """Such as "converged", "max_iterations" or "line search failed"; docs/api.md has all."""
        return self._fitted().summary.stop_reason

    @property
    def dev_scores_(self) -> list[float]:
        """The dev set's F1 after each iteration; empty without one."""
        return list(self._fitted().summary.dev_scores)

    @property
    def best_iteration_(self) -> int | None:
        """The last iteration, from 1, with the best of `dev_scores_`."""
        return self._fitted().summary.best_iteration


def _as_callbacks(callbacks: Iterable[Callback]) -> list[Callback]:
    if isinstance(callbacks, Iterable) and all(map(callable, listed := list(callbacks))):
        return listed
    raise TypeError(f"callbacks must be a list of functions, not {callbacks!r}")
