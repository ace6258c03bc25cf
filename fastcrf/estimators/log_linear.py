"""The training that CRF and MEMM share, in which an optimiser finds the features' weights."""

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
    """The base of CRF and MEMM. It adds `fit`, and the properties that describe the run."""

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
        """Train a new model. All input is read once, so generators work.

        Args:
            X: A corpus, or an iterable of sequences of tokens, as `CRF` describes them.
            y: The labels of each sequence. Sentences from a corpus carry their own. For a CRF they
                may be partial: None is an unknown label, and a set means one of its members.
            sample_weight: A number for each sequence, by which its loss is multiplied.
            X_dev: Held-out sequences to score after each iteration. `patience` needs them.
            y_dev: The labels of `X_dev`, unless its sentences carry their own.
            warm_start: A trained CRF or MEMM whose weights to start from. It may be this one.
                Weights of attributes that `X` lacks are dropped, so pass the old data too.
            callbacks: Functions to call with a `Progress` after each iteration. One that returns
                True stops the training.
            checkpoint: A file to save the run to, at intervals and on Ctrl-C. If the file exists,
                the run continues from it.
            checkpoint_every: The number of seconds between checkpoints.
            client: A `dask.distributed.Client`, whose workers then hold the data and compute the
                gradient. It needs algorithm="lbfgs".

        Returns:
            This estimator.

        Raises:
            ValueError: If a parameter is out of range or does not suit the algorithm, or the data
                is malformed. Data of a wrong type may raise TypeError instead.

        Example:
            >>> from fastcrf import CRF
            >>> X, y = [["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"], ["B-PER", "O"]]
            >>> crf = CRF().fit(X, y, X_dev=[["Eve", "left"]], y_dev=[["B-PER", "O"]])
            >>> crf.classes_, crf.dev_scores_[-1]
            (['B-PER', 'O'], 1.0)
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
        """The number of iterations or epochs that were run."""
        return len(self.history_)

    @property
    def history_(self) -> list[Iteration]:
        """The (loss, seconds) after each iteration."""
        return self._fitted().summary.history

    @property
    def stop_reason_(self) -> str:
        """Why training stopped.

        It is "converged", "max_iterations", "patience", "callback" or "line search failed". A model
        from a CRFsuite file has "imported".
        """
        return self._fitted().summary.stop_reason

    @property
    def dev_scores_(self) -> list[float]:
        """The dev set's F1 after each iteration. The list is empty if there was no dev set."""
        return list(self._fitted().summary.dev_scores)

    @property
    def best_iteration_(self) -> int | None:
        """The last iteration, counted from 1, with the best of `dev_scores_`, or else None."""
        return self._fitted().summary.best_iteration


def _as_callbacks(callbacks: Iterable[Callback]) -> list[Callback]:
    if isinstance(callbacks, Iterable) and all(map(callable, listed := list(callbacks))):
        return listed
    raise TypeError(f"callbacks must be a list of functions, not {callbacks!r}")
