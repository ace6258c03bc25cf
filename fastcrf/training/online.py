"""Stochastic training: a bundle of sequences a step, in a seeded random order."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import BUNDLE_SIZE, LANES, Plan, learn, zeros
from ..ragged import runs
from ..support import Vector
from .plans import Plans
from .selection import Selection
from .shelf import MAX_HELD

# AdaGrad divides by the size of the gradients, so one rate serves all data.
RATE = 0.5
FIRST_ROOT = 1.0  # damps a weight's first steps


# Bundles are shuffled within a window of plans, which is all that must be in memory. It does not
# depend on max_memory, so neither does the model.
WINDOW_BYTES = 1 << 28
WINDOW_PLANS = 4  # at least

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
        plans: Plans,
        selection: Selection,
        c1: float,
        c2: float,
        log_space: bool,
        seed: int | None,
    ) -> None:
        self._layout = layout = plans.layout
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
        self.n_epochs = 0
        self.value = math.inf

    @property
    def weights(self) -> Vector:
        return self._by_weight(self._table)

    @property
    def state(self) -> State:
        saved = self.snapshot()
        return State(saved["weights"], saved["roots"] / self._scales, saved["duals"])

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
        loss = sum(
            learn(self._layout, *self._visits(window), *state, l1, l2, self._log_space)
            for window in self._windows()
        )
        self.value = loss + self.penalty(self.weights)

    def snapshot(self) -> dict[str, Any]:
        rows = self._memory.reshape(-1, 4, LANES)
        return {
            "weights": self.weights,
            "roots": self._by_weight(rows[:, ROOT]),
            "duals": self._by_weight(rows[:, DUAL]),
            "n_epochs": self.n_epochs,
            "random": self._random.bit_generator.state,
        }

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        self._layout.fill(self._table, snapshot["weights"], 0, self._layout.n_weights)
        self._remember(ROOT, snapshot["roots"], in_gaps=1)
        self._remember(DUAL, snapshot["duals"], in_gaps=0)
        self.n_epochs = snapshot["n_epochs"]
        self._random.bit_generator.state = snapshot["random"]

    def _windows(self) -> Iterator[list[int]]:
        """A random partition of the plans."""
        n_plans, n_bytes = len(self._plans), sum(plan.n_bytes for plan in self._plans.outlines)
        n_windows = min(-(-n_bytes // WINDOW_BYTES), n_plans // WINDOW_PLANS)
        n_windows = max(n_windows, -(-n_plans // MAX_HELD))
        order = self._random.permutation(n_plans) if n_windows > 1 else np.arange(n_plans)
        return (window.tolist() for window in np.array_split(order, n_windows))

    def _visits(self, window: list[int]) -> tuple[list[Plan], NDArray[np.int64]]:
        """The window's plans, and each of their bundles as (plan, first, last), shuffled."""
        counts = np.array([self._plans.outlines[index].n_sequences for index in window])
        n_bundles = -(-counts // BUNDLE_SIZE)
        owners = np.arange(len(window)).repeat(n_bundles)
        firsts = BUNDLE_SIZE * runs(0 * counts, n_bundles)
        visits = np.stack([owners, firsts, np.minimum(firsts + BUNDLE_SIZE, counts[owners])], 1)
        order = self._random.permutation(len(visits))
        return [self._plans[index] for index in window], visits[order].astype(np.int64)

    def _remember(self, row: int, values: Vector, *, in_gaps: float) -> None:
        table = np.full(self._layout.n_slots, in_gaps, np.float32)
        self._layout.fill(table, values.astype(np.float32, copy=False), 0, len(values))
        self._memory.reshape(-1, 4, LANES)[:, row] = table.reshape(-1, LANES)

    def _by_weight(self, table: Vector) -> Vector:
        values = np.zeros(self._layout.n_weights, np.float32)
        self._layout.drain(table.flatten()[None], values, 0, len(values))
        return values
