"""A dataset made ready for an optimiser."""

import math
from itertools import islice
from typing import Any

import numpy as np

from .._base.threads import Workers
from .._core import Plan
from ..labels.constraints import chain_scores, pair_scores
from ..model.parameters import OptimiserParameters, Settings
from ..model.weight_index import Structure
from .data.dataset import Dataset
from .likelihood.cluster import ClusterLikelihood
from .likelihood.threads import Likelihood, Plans
from .optimisers.lbfgs import Function, Objective
from .optimisers.online import Sgd
from .weights.selection import Selection

TOKEN_ROUNDING = 1e-5  # float32's error in a token's loss, when its scores are in the tens
# SGD cannot run on a cluster. When one is used, the epoch of SGD that precedes L-BFGS runs locally,
# on at most this many shards.
HEAD_START_SHARDS = 32


class Problem:
    """What an optimiser needs for one dataset: which weights exist, and the data compiled to plans.

    Unless `keep_shards`, each shard is dropped once it has its plan, to save memory. With a
    `client`, the likelihood is summed on that Dask cluster. Otherwise it is summed on the threads
    of `likelihood_workers`, which default to `workers`.
    """

    def __init__(
        self,
        dataset: Dataset,
        selection: Selection,
        settings: Settings,
        workers: Workers,
        *,
        likelihood_workers: Workers | None = None,
        keep_shards: bool = True,
        client: Any = None,
    ) -> None:
        self.structure, self.selection = _structure(dataset, settings), selection
        self.workers, self.log_space = workers, settings.log_space
        self.layout = layout = selection.trained.layout(self.structure, selection.frequencies)
        budget, cluster = dataset.shards.budget, None
        shards = iter(dataset.shards) if keep_shards else dataset.shards.drain()
        if client is not None:
            recipe = selection.trained, self.structure, selection.frequencies
            cluster = ClusterLikelihood(client, dataset.shards, recipe, settings.log_space)
            budget.callback(cluster.close)
            # The shards are not drained, as the cluster may have to send them out again.
            shards = islice(dataset.shards, HEAD_START_SHARDS)
        self.plans = Plans(layout, workers.stream(lambda s: Plan(layout, *s), shards), budget)
        likelihood_workers = likelihood_workers or workers
        self.likelihood: Function = cluster or Likelihood(
            self.plans, likelihood_workers, self.log_space
        )

    def objective(self, settings: OptimiserParameters) -> Objective:
        penalties = float(settings.c1), float(settings.c2)
        copies, scales = self.selection.copies, self.selection.scales
        rounding = TOKEN_ROUNDING * math.sqrt(sum(plan.n_tokens for plan in self.plans.sizes))
        return Objective(self.likelihood, *penalties, copies, scales, rounding)

    def sgd(self, penalties: OptimiserParameters, seed: int | None) -> Sgd:
        return Sgd(self.plans, self.selection, seed, self.log_space, penalties)


def _structure(dataset: Dataset, settings: Settings) -> Structure:
    if is_local := settings.kind == "memm":
        dataset.require_whole_labels("an MEMM")
    if settings.topology is None:
        return Structure(is_local)
    pairs = pair_scores(dataset.labels, None, settings.topology)
    pairs[-1, -1] = 0  # An empty sequence is always allowed.
    if len(broken := np.argwhere(dataset.pair_counts() * (pairs < 0))):
        previous, label = broken[0]
        names = [*map(repr, dataset.labels), None]
        raise ValueError(
            f"the topology forbids {names[label] or 'the end'} after "
            f"{names[previous] or 'the start'}, but the training labels have that"
        )
    return Structure(is_local, chain_scores(pairs))
