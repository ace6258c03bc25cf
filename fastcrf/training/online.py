"""Stochastic training: one sequence a step, in a seeded random order."""

from __future__ import annotations

import math

import numpy as np

from .._core import Layout, Plan, learn, zeros
from .objective import PIECE_WORK, SCORING_COST, Vector

# AdaGrad divides by the size of the gradients, so one rate serves all data.
RATE = 0.3
FIRST_ROOT = 0.3  # damps a weight's first steps
STEP_TOKENS = 16  # what a step costs beyond its tokens, as it visits every transition


class Online:
    """Starts at zero. Each `step` is an epoch of the rule in _kernels/online.pxd.

    `value` sums the losses met along the last epoch, and the penalty at its end.
    """

    def __init__(
        self,
        layout: Layout,
        plans: list[Plan],
        copies: Vector,
        c1: float,
        c2: float,
        seed: int | None,
        log_space: bool,
    ) -> None:
        self._layout = layout
        self._plans = plans
        self._copies = copies
        self._c1, self._c2 = c1, c2
        self._log_space = log_space
        self._random = np.random.default_rng(seed)
        self._table = layout.new_table()
        self._state = _, copies_by_slot, _, root_squares = zeros(4, layout.n_slots)
        layout.fill(copies_by_slot, copies, 0, layout.n_weights)
        root_squares[:] = FIRST_ROOT
        self._visits = np.array(
            [(index, s) for index, plan in enumerate(plans) for s in range(plan.n_sequences)],
            np.int64,
        )
        n_tokens = sum(int(plan.starts[-1]) + STEP_TOKENS * plan.n_sequences for plan in plans)
        self._n_calls = n_tokens * layout.stride * (layout.stride + SCORING_COST) // PIECE_WORK + 1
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
        rule = RATE, self._c1 * self.n_epochs, self._c2 * self.n_epochs
        order = self._random.permutation(len(self._visits))
        loss = sum(
            learn(self._layout, self._plans, visits, self._table, self._state, *rule, self._log_space)
            for visits in np.array_split(self._visits[order], self._n_calls)
        )
        self.value = loss + self.penalty(self.weights)
