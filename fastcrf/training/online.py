"""Stochastic training: a bundle of sequences a step, in a seeded random order."""

from __future__ import annotations

import math

import numpy as np

from .._core import BUNDLE_SIZE, LANES, Layout, Plan, learn, zeros
from ..support import Vector
from .selection import Selection

# AdaGrad divides by the size of the gradients, so one rate serves all data.
RATE = 0.5
FIRST_ROOT = 1.0  # damps a weight's first steps


class Online:
    """Starts at zero. Each `step` is an epoch of the rule in _kernels/online.pxd.

    `value` sums the losses met along the last epoch, and the penalty at its end.
    """

    def __init__(
        self,
        layout: Layout,
        plans: list[Plan],
        selection: Selection,
        c1: float,
        c2: float,
        log_space: bool,
        seed: int | None,
    ) -> None:
        self._layout = layout
        self._plans = plans
        self._copies = selection.copies
        self._c1, self._c2 = c1, c2
        self._log_space = log_space
        self._random = np.random.default_rng(seed)
        self._table = layout.new_table()
        self._gradient = zeros(1, layout.n_slots)[0]
        self._memory = zeros(1, 4 * layout.n_slots)[0]
        for index, (values, in_gaps) in enumerate(
            [
                (selection.copies, 0),
                (selection.scales / RATE, 1),
                (selection.scales * FIRST_ROOT, 1),
            ]
        ):
            table = np.full(layout.n_slots, in_gaps, np.float32)
            layout.fill(table, values, 0, layout.n_weights)
            self._memory.reshape(-1, 4, LANES)[:, index] = table.reshape(-1, LANES)
        self._visits = np.array(
            [
                (index, first, min(first + BUNDLE_SIZE, plan.n_sequences))
                for index, plan in enumerate(plans)
                for first in range(0, plan.n_sequences, BUNDLE_SIZE)
            ],
            np.int64,
        )
        self.n_epochs = 0
        self.value = math.inf

    @property
    def weights(self) -> Vector:
        weights = np.zeros(self._layout.n_weights, np.float32)
        self._layout.drain(self._table.copy()[None], weights, 0, len(weights))
        return weights

    def penalty(self, weights: Vector) -> float:
        sizes = np.abs(weights)
        return float(np.sum(sizes * (self._c1 + self._c2 * sizes / self._copies), dtype=np.float64))

    def step(self) -> None:
        self.n_epochs += 1
        state = self._table, self._gradient, self._memory
        l1, l2 = self._c1 * self.n_epochs, self._c2 * self.n_epochs
        visits = self._visits[self._random.permutation(len(self._visits))]
        loss = learn(self._layout, self._plans, visits, *state, l1, l2, self._log_space)
        self.value = loss + self.penalty(self.weights)
