"""A dataset made ready for an optimiser."""

from __future__ import annotations

import numpy as np

from .._core import Plan
from ..keys import Keys
from ..parallel import Workers
from ..support import Vector
from .dataset import Dataset
from .objective import Likelihood
from .online import Online, State
from .selection import select_weights
from .settings import Settings

TRUSTED_EPOCHS = 10  # that weights from another model count as, when SGD goes on from them


class Problem:
    """Its weights, and the plans that score it. `known` weights exist whatever the data shows."""

    def __init__(
        self, dataset: Dataset, settings: Settings, workers: Workers, known: Keys | None = None
    ) -> None:
        self.selection = select_weights(dataset, settings, known)
        self.layout = self.selection.trained.layout(self.selection.frequencies)
        self.plans = list(workers.stream(lambda shard: Plan(self.layout, *shard), dataset.shards))
        self.likelihood = Likelihood(self.layout, self.plans, workers, settings.log_space)

    def online(self, settings: Settings, seed: int | None) -> Online:
        c1, c2 = float(settings.c1), float(settings.c2)
        return Online(self.layout, self.plans, self.selection, c1, c2, settings.log_space, seed)

    def settled_state(self, weights: Vector) -> State:
        """A state for trained weights, in which SGD's first steps do not shake them loose.

        Near an optimum, an epoch's squared gradients sum to about the curvature.
        """
        curvature = np.zeros_like(weights)
        self.likelihood(weights, np.zeros_like(weights), curvature)
        roots = np.sqrt(TRUSTED_EPOCHS * np.maximum(curvature, 0)) / self.selection.scales
        return State(weights, roots, np.zeros_like(weights))
