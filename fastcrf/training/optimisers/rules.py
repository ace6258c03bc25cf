"""The update rules of the online loop. _kernels/online.pxd has their arithmetic."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._core import BUNDLE_SIZE, RULES
from ...model.parameters import Settings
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
        self, plans: Plans, selection: Selection, settings: Settings, seed: int | None
    ) -> None:
        super().__init__(plans, selection, settings, seed)
        self._c1, self._c2 = float(settings.c1), float(settings.c2)
        self._remember(STIFFNESS, selection.scales / RATE)
        self._remember(ROOT, selection.scales * FIRST_ROOT)

    @property
    def rule(self) -> Rule:
        return Rule(RULES["sgd"], l1=self._c1 * self.n_epochs, l2=self._c2 * self.n_epochs)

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

    def penalty(self, weights: Vector) -> float:
        sizes = np.abs(weights)
        terms = sizes * (self._c1 + self._c2 * sizes / self._selection.copies)
        return float(np.sum(terms, dtype=np.float64))

    def sweep(self) -> None:
        super().sweep()
        self.value += self.penalty(self.weights)


class MistakeDriven(Online):
    """The perceptron, passive-aggressive and AROW."""

    step_size = 1

    def __init__(
        self, plans: Plans, selection: Selection, settings: Settings, seed: int | None
    ) -> None:
        super().__init__(plans, selection, settings, seed)
        self._remember(VARIANCE, np.full_like(selection.copies, settings.variance))

    @property
    def rule(self) -> Rule:
        settings = self._settings
        rule = Rule(RULES[settings.algorithm])
        if settings.algorithm == "arow":
            return rule._replace(cost_power=1, slack=settings.gamma)
        rule = rule._replace(cost_power=0.5 if settings.error_sensitive else 0)
        capped, damped = rule._replace(max_size=settings.c), rule._replace(slack=0.5 / settings.c)
        return (rule, capped, damped)[settings.pa_type]

    @property
    def weights(self) -> Vector:
        if self._settings.algorithm == "arow" or not self._settings.averaging:
            return super().weights
        return super().weights - self._recall(LAG) / np.float32(self.n_steps + 1)
