"""The online algorithms: SGD, the averaged perceptron, passive-aggressive and AROW.

`Online` is the loop that they share, which takes a few sequences a step in a seeded random order.
Each subclass supplies an update rule, whose formulae are in _kernels/learning/online.pxd.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..._base.arrays import Floats, Int64s, runs
from ..._core import BUNDLE_SIZE, LANES, RULES, Plan, learn, zeros
from ...model.parameters import MistakeParameters, OptimiserParameters
from ..data.spill import MAX_HELD
from ..likelihood.threads import Plans
from ..weights.selection import Selection
from .diagnostics import Diagnostics

# Steps are shuffled within a window of plans, so only one window need be in memory at a time. Its
# size does not depend on max_memory, so neither does the model.
WINDOW_BYTES = 1 << 28
WINDOW_PLANS = 4  # the fewest plans in a window

# A rule remembers four numbers for each slot, in four rows (_kernels/learning/online.pxd). The
# first row counts the weight's twins, and the last two change as the rule learns.
COPIES, LEARNED = 0, (2, 3)


class Rule(NamedTuple):
    """An update rule and its parameters, which _kernels/learning/online.pxd explains."""

    kind: int
    l1: float = 0
    l2: float = 0
    cost_power: float = 0
    max_size: float = math.inf
    slack: float = 0


class Online(ABC):
    """The loop that the online algorithms share. The weights start at zero.

    Each call of `step` is a whole epoch, and `value` is the sum of the losses met during the last.
    """

    step_size: int  # the number of sequences in one update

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
    def weights(self) -> Floats:
        return self._by_weight(self._table)

    def diagnostics(self) -> Diagnostics:
        return Diagnostics.of(self.weights, self._selection.copies)

    def start_from(self, weights: Floats) -> None:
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
        """Split the plans' indices into random windows."""
        n_plans, n_bytes = len(self._plans), sum(plan.n_bytes for plan in self._plans.sizes)
        n_windows = min(-(-n_bytes // WINDOW_BYTES), n_plans // WINDOW_PLANS)
        n_windows = max(n_windows, -(-n_plans // MAX_HELD))
        order = self._random.permutation(n_plans) if n_windows > 1 else np.arange(n_plans)
        return (window.tolist() for window in np.array_split(order, n_windows))

    def _visits(self, window: list[int]) -> tuple[list[Plan], Int64s]:
        """The window's plans, and each of their steps as (plan, first, last), shuffled."""
        counts = np.array([self._plans.sizes[index].n_sequences for index in window])
        n_steps = -(-counts // self.step_size)
        owners = np.arange(len(window)).repeat(n_steps)
        firsts = self.step_size * runs(0 * counts, n_steps)
        visits = np.stack([owners, firsts, np.minimum(firsts + self.step_size, counts[owners])], 1)
        order = self._random.permutation(len(visits))
        return [self._plans[index] for index in window], visits[order].astype(np.int64)

    def _remember(self, row: int, values: Floats, *, in_gaps: float = 1) -> None:
        """Store a value for each weight in one row of the rule's memory.

        Slots that hold no weight get `in_gaps`.
        """
        table = np.full(self._layout.n_slots, in_gaps, np.float32)
        self._layout.fill(table, values.astype(np.float32, copy=False), 0, len(values))
        self._memory.reshape(-1, 4, LANES)[:, row] = table.reshape(-1, LANES)

    def _recall(self, row: int) -> Floats:
        return self._by_weight(self._memory.reshape(-1, 4, LANES)[:, row])

    def _by_weight(self, table: Floats) -> Floats:
        return self._layout.read(table.reshape(-1))


# AdaGrad divides by the size of the gradients, so one rate serves all data.
RATE = 0.5
FIRST_ROOT = 1.0  # AdaGrad's starting denominator, which damps a weight's first steps

# These are the other rows of a rule's memory. SGD uses the last two as root and dual, and the rules
# that learn from mistakes use them as variance and lag.
STIFFNESS = 1
ROOT, DUAL = VARIANCE, LAG = LEARNED


class WeightStates(NamedTuple):
    """What SGD remembers of each weight."""

    weights: Floats
    # A root is the square root of a weight's summed squared gradients, in units of its scale.
    roots: Floats
    duals: Floats  # FTRL's duals, which matter only where L1 holds the weight at zero


class Sgd(Online):
    """Stochastic gradient descent by FTRL (follow the regularised leader) with AdaGrad's rates.

    Its `value` includes the penalty on the weights at the end of the epoch.
    """

    step_size = BUNDLE_SIZE

    def __init__(
        self,
        plans: Plans,
        selection: Selection,
        seed: int | None,
        log_space: bool,
        penalties: OptimiserParameters,
    ) -> None:
        super().__init__(plans, selection, seed, log_space)
        self._c1, self._c2 = float(penalties.c1), float(penalties.c2)
        self._remember(STIFFNESS, selection.scales / RATE)
        self._remember(ROOT, selection.scales * FIRST_ROOT)

    @property
    def rule(self) -> Rule:
        return Rule(RULES["ftrl"], l1=self._c1 * self.n_epochs, l2=self._c2 * self.n_epochs)

    @property
    def state(self) -> WeightStates:
        roots = self._recall(ROOT) / self._selection.scales
        return WeightStates(self.weights, roots, self._recall(DUAL))

    def resume(self, state: WeightStates, n_epochs: int) -> None:
        """Continue as if `n_epochs` epochs had led to this state."""
        self.n_epochs = n_epochs
        scales, rule = self._selection.scales, self.rule
        roots = np.maximum(state.roots, FIRST_ROOT) * scales
        weights = state.weights / self._selection.copies
        # Solve for the duals at which the rule's closed form gives these weights.
        pull = weights * (roots * scales / RATE + 2 * rule.l2)
        duals = np.where(weights == 0, state.duals, -pull - np.sign(weights) * rule.l1)
        self.start_from(state.weights)
        self._remember(ROOT, roots)
        self._remember(DUAL, duals)

    def sweep(self) -> None:
        super().sweep()
        self.value += self._selection.penalty(self.weights, self._c1, self._c2)


class Perceptron(Online):
    """The perceptron, which takes a step of 1 for each wrongly tagged sequence."""

    step_size = 1
    may_average = True

    def __init__(
        self,
        plans: Plans,
        selection: Selection,
        seed: int | None,
        log_space: bool,
        own: MistakeParameters,
    ) -> None:
        super().__init__(plans, selection, seed, log_space)
        self._own = own
        self._remember(VARIANCE, np.full_like(selection.copies, own.variance))

    @property
    def rule(self) -> Rule:
        return Rule(RULES["perceptron"])

    @property
    def weights(self) -> Floats:
        if not (self.may_average and self._own.averaging):
            return super().weights
        return super().weights - self._recall(LAG) / np.float32(self.n_steps + 1)


class PassiveAggressive(Perceptron):
    """Passive-aggressive learning, whose step is just enough to give the gold path a margin."""

    @property
    def rule(self) -> Rule:
        own = self._own
        rule = Rule(RULES["passive-aggressive"], cost_power=0.5 if own.error_sensitive else 0)
        return (rule, rule._replace(max_size=own.c), rule._replace(slack=0.5 / own.c))[own.pa_type]


class Arow(Perceptron):
    """AROW, in which each weight has a variance that scales its steps and shrinks with each one."""

    may_average = False

    @property
    def rule(self) -> Rule:
        return Rule(RULES["arow"], cost_power=1, slack=self._own.gamma)
