"""The online training loop: a few sequences a step, in a seeded random order."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._base.arrays import runs
from ..._core import LANES, Plan, learn, zeros
from ...model.weight_index import Vector
from ..data.spill import MAX_HELD
from ..likelihood.plans import Plans
from ..weights.selection import Selection
from .diagnostics import Diagnostics

# Steps are shuffled within a window of plans, which is all that must be in memory. It does not
# depend on max_memory, so neither does the model.
WINDOW_BYTES = 1 << 28
WINDOW_PLANS = 4  # at least

# The first of a memory's four rows (_kernels/online.pxd), and those that change as a rule learns.
COPIES, LEARNED = 0, (2, 3)


class Rule(NamedTuple):
    """The parameters of _kernels/online.pxd."""

    kind: int
    l1: float = 0
    l2: float = 0
    cost_power: float = 0
    max_size: float = math.inf
    slack: float = 0


class Online(ABC):
    """Starts at zero. Each `step` is an epoch, and `value` sums the losses met along the last."""

    step_size: int  # in sequences

    def __init__(
        self, plans: Plans, selection: Selection, seed: int | None, log_space: bool
    ) -> None:
        self._layout = layout = plans.layout
        self._plans = plans
        self._selection = selection
        self._log_space = log_space
        self._random = np.random.default_rng(seed)
        self._table = layout.new_table()
        self._gradient = zeros(1, layout.n_slots)[0]
        self._memory = zeros(1, 4 * layout.n_slots)[0]
        self._remember(COPIES, selection.copies, in_gaps=0)
        self.n_epochs = self.n_steps = 0
        self.value = math.inf

    @property
    @abstractmethod
    def rule(self) -> Rule: ...

    @property
    def weights(self) -> Vector:
        return self._by_weight(self._table)

    def diagnostics(self) -> Diagnostics:
        return Diagnostics.of(self.weights, self._selection.copies)

    def start_from(self, weights: Vector) -> None:
        self._layout.fill(self._table, weights, 0, len(weights))

    def step(self) -> None:
        self.n_epochs += 1
        self.sweep()

    def sweep(self) -> None:
        """Visit the data once."""
        state, self.value = (self._table, self._gradient, self._memory), 0.0
        for window in self._windows():
            plans, visits = self._visits(window)
            rule = self.rule._asdict() | {"n_steps": self.n_steps}
            self.value += learn(self._layout, plans, visits, *state, rule, self._log_space)
            self.n_steps += len(visits)

    def snapshot(self) -> dict[str, Any]:
        return {f"memory{row}": self._recall(row) for row in LEARNED} | {
            "table": self._by_weight(self._table),
            "counts": [self.n_epochs, self.n_steps],
            "random": self._random.bit_generator.state,
        }

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        self.start_from(snapshot["table"])
        for row in LEARNED:
            self._remember(row, snapshot[f"memory{row}"])
        self.n_epochs, self.n_steps = snapshot["counts"]
        self._random.bit_generator.state = snapshot["random"]

    def _windows(self) -> Iterator[list[int]]:
        """A random partition of the plans."""
        n_plans, n_bytes = len(self._plans), sum(plan.n_bytes for plan in self._plans.sizes)
        n_windows = min(-(-n_bytes // WINDOW_BYTES), n_plans // WINDOW_PLANS)
        n_windows = max(n_windows, -(-n_plans // MAX_HELD))
        order = self._random.permutation(n_plans) if n_windows > 1 else np.arange(n_plans)
        return (window.tolist() for window in np.array_split(order, n_windows))

    def _visits(self, window: list[int]) -> tuple[list[Plan], NDArray[np.int64]]:
        """The window's plans, and each of their steps as (plan, first, last), shuffled."""
        counts = np.array([self._plans.sizes[index].n_sequences for index in window])
        n_steps = -(-counts // self.step_size)
        owners = np.arange(len(window)).repeat(n_steps)
        firsts = self.step_size * runs(0 * counts, n_steps)
        visits = np.stack([owners, firsts, np.minimum(firsts + self.step_size, counts[owners])], 1)
        order = self._random.permutation(len(visits))
        return [self._plans[index] for index in window], visits[order].astype(np.int64)

    def _remember(self, row: int, values: Vector, *, in_gaps: float = 1) -> None:
        table = np.full(self._layout.n_slots, in_gaps, np.float32)
        self._layout.fill(table, values.astype(np.float32, copy=False), 0, len(values))
        self._memory.reshape(-1, 4, LANES)[:, row] = table.reshape(-1, LANES)

    def _recall(self, row: int) -> Vector:
        return self._by_weight(self._memory.reshape(-1, 4, LANES)[:, row])

    def _by_weight(self, table: Vector) -> Vector:
        return self._layout.read(table.reshape(-1))
