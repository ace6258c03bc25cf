"""A dataset made ready for an optimiser."""

from __future__ import annotations

import math
from itertools import islice
from typing import Any

import numpy as np

from .._base.threads import Workers
from .._core import Plan
from ..labels.constraints import chain_scores, pair_scores
from ..model.keys import Keys
from ..model.parameters import Settings
from ..model.weight_index import Structure, Vector
from .data.dataset import Dataset
from .likelihood.cluster import ClusterLikelihood
from .likelihood.plans import Plans
from .likelihood.threads import Likelihood
from .optimisers.iterative_scaling import Counts
from .optimisers.lbfgs import Function, Objective
from .optimisers.pca import Rotation
from .optimisers.rules import Sgd, WeightStates
from .weights.selection import select_weights

TRUSTED_EPOCHS = 10  # that weights from another model count as, when SGD goes on from them
TOKEN_ROUNDING = 1e-5  # float32's error in a token's loss, when its scores are in the tens
HEAD_START_SHARDS = 32  # that stay here beside a cluster, which SGD cannot use


class Problem:
    """Its weights, and the plans that score it. `known` weights exist whatever the data shows.

    Unless `keep_shards`, the dataset's shards make room for their plans, one by one.
    """

    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        workers: Workers,
        *,
        known: Keys | None = None,
        keep_shards: bool = True,
        client: Any = None,
    ) -> None:
        self.structure = _structure(dataset, settings)
        self.selection = selection = select_weights(dataset, settings, known)
        self.layout = layout = selection.trained.layout(self.structure, selection.frequencies)
        may_rotate = settings.algorithm == "lbfgs" and not settings.c1 and known is None
        self.rotation = Rotation.find(dataset, selection) if may_rotate else None
        self.counts = None
        if settings.algorithm == "iterative-scaling" and known is None:
            dataset.require_whole_labels("iterative scaling")
            self.counts = Counts.of(dataset, selection)
        budget, cluster = dataset.shards.budget, None
        shards = iter(dataset.shards) if keep_shards else dataset.shards.drain()
        if client is not None:
            recipe = selection.trained, self.structure, selection.frequencies
            cluster = ClusterLikelihood(client, dataset.shards, recipe, settings.log_space)
            budget.callback(cluster.close)
            shards = islice(dataset.shards, HEAD_START_SHARDS)  # The cluster keeps needing them.
        self.plans = Plans(layout, workers.stream(lambda s: Plan(layout, *s), shards), budget)
        summers = workers if settings.uses_threads else Workers(1)
        self.likelihood: Function = cluster or Likelihood(self.plans, summers, settings.log_space)

    def objective(self, settings: Settings) -> Objective:
        penalties = float(settings.c1), float(settings.c2)
        shares = self.selection.copies, self.selection.scales
        rounding = TOKEN_ROUNDING * math.sqrt(sum(plan.n_tokens for plan in self.plans.sizes))
        return Objective(self.likelihood, *penalties, *shares, rounding)

    def sgd(self, settings: Settings, seed: int | None) -> Sgd:
        return Sgd(self.plans, self.selection, settings, seed)

    def settled_state(self, weights: Vector) -> WeightStates:
        """A state for trained weights, in which SGD's first steps do not shake them loose.

        Near an optimum, an epoch's squared gradients sum to about the curvature.
        """
        curvature = np.zeros_like(weights)
        self.likelihood(weights, np.zeros_like(weights), curvature)
        roots = np.sqrt(TRUSTED_EPOCHS * np.maximum(curvature, 0)) / self.selection.scales
        return WeightStates(weights, roots, np.zeros_like(weights))


def _structure(dataset: Dataset, settings: Settings) -> Structure:
    if is_local := settings.kind == "memm":
        dataset.require_whole_labels("an MEMM")
    if settings.topology is None:
        return Structure(is_local)
    pairs = pair_scores(dataset.labels, None, settings.topology)
    pairs[-1, -1] = 0  # an empty sequence
    if len(broken := np.argwhere(dataset.pair_counts() * (pairs < 0))):
        previous, label = broken[0]
        names = [*map(repr, dataset.labels), None]
        raise ValueError(
            f"the topology forbids {names[label] or 'the end'} after "
            f"{names[previous] or 'the start'}, but the training labels have that"
        )
    return Structure(is_local, chain_scores(pairs))
