"""Score many penalties on data that has been read once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import offsets
from .._base.threads import Workers
from .._core import name_labels
from ..features.gold import Gold
from ..model.parameters import Settings
from .data.dataset import Dataset, Shard, shard_list
from .loop.dev import DevSet
from .trainer import Trainer

# Held-out scores settle long before the objective does.
SEARCH_TOL = 1e-3

Penalties = tuple[float, float]


def path_through(c1: Sequence[float], c2: Sequence[float]) -> list[Penalties]:
    """Every pair, from the strongest on, and each a neighbour of the one before."""
    c2 = sorted(set(c2), reverse=True)
    rows = enumerate(sorted(set(c1), reverse=True))
    return [(first, second) for row, first in rows for second in c2[:: -1 if row % 2 else 1]]


def scores_along(
    path: Sequence[Penalties], dataset: Dataset, dev: DevSet, settings: Settings
) -> Iterator[float]:
    """The dev F1 at each step. L-BFGS starts from the step before; SGD would gain nothing."""
    settings = replace(settings, c1=min(path)[0], tol=max(settings.tol, SEARCH_TOL), verbose=False)
    with Workers(settings.n_jobs) as workers:
        trainer, weights = Trainer(dataset, settings, workers), None
        score = trainer.dev_scorer(dev)
        for c1, c2 in path:
            start = weights if settings.algorithm == "lbfgs" else None
            weights, _ = trainer.optimise(replace(settings, c1=c1, c2=c2), start)
            yield score(weights).f1
        trainer.problem.plans.clear()


def folds_of(dataset: Dataset, n_folds: int) -> Iterator[tuple[Dataset, DevSet]]:
    """Each run of sequences held out in turn. Shuffling would put a document on both sides."""
    firsts = offsets([len(shard.batch.starts) - 1 for shard in dataset.shards])
    filled = np.flatnonzero(np.concatenate([np.diff(s.batch.starts) for s in dataset.shards]))
    if len(filled) < n_folds:
        raise ValueError(f"{n_folds} folds need as many sequences, and there are {len(filled)}")
    if any(shard.labelling.is_partial for shard in dataset.shards):
        raise ValueError("partial labels cannot be scored, so pass a dev set with whole ones")
    fold_of = np.full(firsts[-1], -1)
    for fold, sequences in enumerate(np.array_split(filled, n_folds)):
        fold_of[sequences] = fold

    def shards(wanted: NDArray[np.bool_]) -> Iterator[Shard]:
        parts = zip(dataset.shards, np.split(wanted, firsts[1:-1]), strict=True)
        return (shard.take(np.flatnonzero(kept)) for shard, kept in parts if kept.any())

    labels = tuple(dataset.labels)
    for fold in range(n_folds):
        held = list(shards(fold_of == fold))
        gold: list[Any] = [
            row for s in held for row in name_labels(s.labelling.ids, s.batch.starts, labels)
        ]
        dev = DevSet(Gold(gold, {}), [(0, shard.batch) for shard in held])
        rest = shard_list(dataset.shards.budget, shards((fold_of != fold) & (fold_of >= 0)))
        yield replace(dataset, shards=rest), dev
        rest.clear()
