"""The update rules of the online loop. _kernels/online.pxd has their arithmetic."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._core import BUNDLE_SIZE, RULES
from ...model.parameters import MistakeParameters, OptimiserParameters
from ...model.weight_index import Vector
from ..likelihood.plans import Plans
from ..weights.selection import Selection
from .online import LEARNED, Online, Rule

# AdaGrad divides by the size of the gradients, so one rate serves all data.
RATE = 0.5
FIRST_ROOT = 1.0  # damps a weight's first steps

# The rows of a memory.
STIFFNESS = 1
ROOT, DUAL = VARIANCE, LAG = LEARNED


class WeightStates(NamedTuple):
    """What SGD remembers of each weight."""

    weights: Vector
    roots: Vector  # in units of each weight's scale
    duals: Vector  # they matter only where L1 holds the weight at zero


class Sgd(Online):
    """`value` includes the penalty at the epoch's end."""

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
        return WeightStates(
            self.weights, self._recall(ROOT) / self._selection.scales, self._recall(DUAL)
        )

    def resume(self, state: WeightStates, n_epochs: int) -> None:
        """Go on as if that many epochs had led to this state."""
        self.n_epochs = n_epochs
        scales, rule = self._selection.scales, self.rule
        roots = np.maximum(state.roots, FIRST_ROOT) * scales
        weights = state.weights / self._selection.copies
        # The duals for which the rule's closed form gives these weights.
        pull = weights * (roots * scales / RATE + 2 * rule.l2)
        duals = np.where(weights == 0, state.duals, -pull - np.sign(weights) * rule.l1)
        self.start_from(state.weights)
        self._remember(ROOT, roots)
        self._remember(DUAL, duals)

    def sweep(self) -> None:
        super().sweep()
        self.value += self._selection.penalty(self.weights, self._c1, self._c2)


class Perceptron(Online):
    """It corrects the weights by a step of 1 for each sequence that it tags wrongly."""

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
    def weights(self) -> Vector:
        if not (self.may_average and self._own.averaging):
            return super().weights
        return super().weights - self._recall(LAG) / np.float32(self.n_steps + 1)


class PassiveAggressive(Perceptron):
    """Its step is just long enough to give the gold path a margin."""

    @property
    def rule(self) -> Rule:
        own = self._own
        rule = Rule(RULES["passive-aggressive"], cost_power=0.5 if own.error_sensitive else 0)
        return (rule, rule._replace(max_size=own.c), rule._replace(slack=0.5 / own.c))[own.pa_type]


class Arow(Perceptron):
    """Each weight has a variance, which shrinks as the weight is corrected, and scales its steps."""

    may_average = False

    @property
    def rule(self) -> Rule:
        return Rule(RULES["arow"], cost_power=1, slack=self._own.gamma)
