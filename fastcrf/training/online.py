"""Stochastic training: a bundle of sequences a step, in a seeded random order."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._core import BUNDLE_SIZE, LANES, Layout, Plan, learn, zeros
from ..support import Vector
from .selection import Selection

# AdaGrad divides by the size of the gradients, so one rate serves all data.
RATE = 0.5
FIRST_ROOT = 1.0  # damps a weight's first steps


# The rows of a `Memory` in _kernels/online.pxd.
COPIES, STIFFNESS, ROOT, DUAL = range(4)


class State(NamedTuple):
    """What the rule remembers of each weight."""

    weights: Vector
    roots: Vector  # in units of each weight's scale
    duals: Vector  # they matter only where L1 holds the weight at zero


class Online:
    """Starts at zero, unless it resumes. Each `step` is an epoch.

    The rule is in _kernels/online.pxd. `value` sums the losses met along the last epoch, and the
    penalty at its end.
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
        self._scales = selection.scales
        self._remember(COPIES, selection.copies, in_gaps=0)
        self._remember(STIFFNESS, self._scales / RATE, in_gaps=1)
        self._remember(ROOT, self._scales * FIRST_ROOT, in_gaps=1)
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
        return self._by_weight(self._table)

    @property
    def state(self) -> State:
        rows = self._memory.reshape(-1, 4, LANES)
        roots = self._by_weight(rows[:, ROOT]) / self._scales
        return State(self.weights, roots, self._by_weight(rows[:, DUAL]))

    def resume(self, state: State, n_epochs: int) -> None:
        """Go on as if that many epochs had led to this state."""
        self.n_epochs = n_epochs
        roots = np.maximum(state.roots, FIRST_ROOT) * self._scales
        weights = state.weights / self._copies
        # The duals for which the rule's closed form gives these weights.
        pull = weights * (roots * self._scales / RATE + 2 * self._c2 * n_epochs)
        duals = np.where(weights == 0, state.duals, -pull - np.sign(weights) * self._c1 * n_epochs)
        self._layout.fill(self._table, state.weights, 0, len(weights))
        self._remember(ROOT, roots, in_gaps=1)
        self._remember(DUAL, duals, in_gaps=0)

    def penalty(self, weights: Vector) -> float:
        sizes = np.abs(weights)
        return float(np.sum(sizes * (self._c1 + self._c2 * sizes / self._copies), dtype=np.float64))

    def step(self) -> None:
        self.n_epochs += 1
        self.sweep()

    def sweep(self) -> None:
        """Visit the data once, under the penalty of the epochs so far."""
        state = self._table, self._gradient, self._memory
        l1, l2 = self._c1 * self.n_epochs, self._c2 * self.n_epochs
        visits = self._visits[self._random.permutation(len(self._visits))]
        loss = learn(self._layout, self._plans, visits, *state, l1, l2, self._log_space)
        self.value = loss + self.penalty(self.weights)

    def _remember(self, row: int, values: Vector, *, in_gaps: float) -> None:
        table = np.full(self._layout.n_slots, in_gaps, np.float32)
        self._layout.fill(table, values.astype(np.float32, copy=False), 0, len(values))
        self._memory.reshape(-1, 4, LANES)[:, row] = table.reshape(-1, LANES)

    def _by_weight(self, table: Vector) -> Vector:
        values = np.zeros(self._layout.n_weights, np.float32)
        self._layout.drain(table.flatten()[None], values, 0, len(values))
        return values
