"""Preconditioned L-BFGS for a penalised function that is never negative; with c1 > 0 it is OWL-QN.

The two-loop recursion runs on dot products, so that the vectors are read in a few fused passes
that threads share (_kernels/learning/lbfgs.pxd).
"""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..._base.arrays import Doubles, Floats
from ..._base.threads import Slice, Workers
from ..._core import LbfgsVectors
from .diagnostics import Diagnostics

REFRESH = 10  # iterations between estimates of the curvature
MIN_CURVATURE = 0.05  # a floor on the estimate, which keeps the preconditioner bounded
SUFFICIENT_DECREASE = 1e-4  # the constant of the Armijo condition
MAX_TRIALS = 30  # in one line search
RESOLUTION = 1e-7  # Relative changes of the objective below this are float32 noise.


class Function(Protocol):
    """The smooth part of an objective, such as a negative log-likelihood."""

    def __call__(self, weights: Floats, gradient: Floats, curvature: Floats | None = None) -> float:
        """Return the value. Add the gradient and, if asked, the Hessian's diagonal in place."""


class Objective(NamedTuple):
    """What an optimiser minimises: function(w) + the sum of (c1 |w| + c2 w^2 / copies).

    Each w is the sum of `copies` equal weights of twins (see `Selection`). A weight whose scale is
    s is searched for as if it were s times as large, which suits attributes with large values.
    """

    function: Function
    c1: float
    c2: float
    copies: Floats
    scales: Floats
    rounding: float = 0  # the absolute error of `function`, however small its value


class Lbfgs:
    """Minimises an `Objective`. Each `step` lowers `value`, or says why it cannot.

    `memory` is the most pairs of a step s and a change of gradient y that it remembers.
    """

    def __init__(self, objective: Objective, start: Floats, memory: int, workers: Workers) -> None:
        self._function, c1, c2, self._copies, self._scales, self._rounding = objective
        self._workers = workers
        self._vectors = lbfgs = LbfgsVectors(len(start), memory, c1)
        lbfgs.l2[: len(start)] = c2 / self._copies
        self._last_search = 0, 0.0  # the line search's number of trials, and its step length
        self._slices = workers.slices(lbfgs.size)
        self._products = np.zeros((0, 0))  # s_i . y_j, for i <= j
        self._slopes = np.zeros(0)  # s_i . g
        self._gamma = 1.0  # the factor of the preconditioner in the initial inverse Hessian
        self.n_steps = 0
        lbfgs.point[: len(start)] = start
        _, penalty = self._pass(partial(lbfgs.trial_step, 0.0))
        self.value = self._evaluate(with_curvature=True) + float(penalty)
        self._accept(with_curvature=True)
        self._keep_pairs(0)  # The first pair is meaningless, as no gradient came before it.

    @property
    def weights(self) -> Floats:
        return self._vectors.point[: len(self._scales)].copy()

    def diagnostics(self) -> Diagnostics:
        slope = self._vectors.slope[: len(self._copies)]
        norm = math.sqrt(np.einsum("i,i,i", slope, slope, self._copies))
        return Diagnostics.of(self.weights, self._copies, norm, *self._last_search)

    def snapshot(self) -> dict[str, Any]:
        vectors = self._vectors.state(self._vectors.n_pairs)
        return {f"vector{k}": vector for k, vector in enumerate(vectors)} | {
            "products": self._products,
            "slopes": self._slopes,
            "numbers": [self.value, self._gamma, self.n_steps],
        }

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        self._products, self._slopes = snapshot["products"], snapshot["slopes"]
        self.value, self._gamma, self.n_steps = snapshot["numbers"]
        for k, vector in enumerate(self._vectors.state(len(self._products))):
            vector[:] = snapshot[f"vector{k}"]

    def step(self) -> str | None:
        """Take a step and return None, or stay and return "converged" or "line search failed"."""
        while True:
            self._find_direction()
            outcome = self._line_search()
            if outcome is None or self._vectors.n_pairs == 0:
                return outcome
            self._keep_pairs(0)  # The remembered pairs may have misled it, so try without them.

    def _find_direction(self) -> None:
        """Run the two-loop recursion. _kernels/learning/lbfgs.pxd defines a, b and gamma."""
        products, n = self._products, self._vectors.n_pairs
        a = np.zeros(n)
        for i in reversed(range(n)):
            a[i] = (self._slopes[i] - products[i, i + 1 :] @ a[i + 1 :]) / products[i, i]
        sums = self._pass(partial(self._vectors.first_loop, a))
        b = np.zeros(n + 1)
        b[0] = self._gamma
        for i in range(n):
            beta = (self._gamma * sums[i] + products[:i, i] @ b[1 : 1 + i]) / products[i, i]
            b[1 + i] = a[i] - beta
        self._workers.run(partial(self._vectors.second_loop, b), self._slices)

    def _line_search(self) -> str | None:
        """Backtrack until the objective falls enough. The result is as for `step`."""
        refresh = (self.n_steps + 1) % REFRESH == 0
        noise = RESOLUTION * max(abs(self.value), 1.0)
        length = 1.0
        for trial in range(MAX_TRIALS):
            slope, penalty = self._pass(partial(self._vectors.trial_step, length))
            promised = -slope
            # The objective is never negative, so a step that promises more than all of it is far
            # too long, and is shortened without an evaluation.
            if not promised <= self.value + noise:
                length *= 0.9 * self.value / promised if math.isfinite(promised) else 1e-6
                continue
            value = self._evaluate(with_curvature=refresh) + penalty
            gain = self.value - value
            if gain > 0 and gain >= SUFFICIENT_DECREASE * promised:
                self.value = value
                self.n_steps += 1
                self._last_search = trial + 1, float(length)
                self._accept(with_curvature=refresh)
                return None
            if abs(promised) <= noise:
                is_flat = abs(gain) <= max(100 * noise, self._rounding)
                return "converged" if is_flat else "line search failed"
            # Try the minimum of the parabola through the two values and the slope, within bounds.
            fraction = promised / (2 * (promised - gain)) if promised > max(gain, 0) else 0.5
            length *= min(max(fraction, 0.1), 0.5) if math.isfinite(gain) else 0.1
        return "line search failed"

    def _evaluate(self, *, with_curvature: bool) -> float:
        lbfgs = self._vectors
        curvature = np.multiply(lbfgs.l2, 2, out=lbfgs.spare) if with_curvature else None
        return self._function(lbfgs.trial_point, lbfgs.trial_gradient, curvature)

    def _accept(self, *, with_curvature: bool) -> None:
        """Move to the trial point and remember the step, unless its pair has s . y <= 0."""
        lbfgs = self._vectors
        if with_curvature:
            # The preconditioner is curvature^-1/2, in units where the scale is 1, which does better
            # than Newton's power of -1. It is computed in place, as memory is at its peak here.
            scales, preconditioner = self._scales, lbfgs.preconditioner[: len(self._scales)]
            np.divide(lbfgs.spare[: len(scales)], scales, out=preconditioner)
            preconditioner /= scales
            np.maximum(preconditioner, MIN_CURVATURE, out=preconditioner)
            np.sqrt(preconditioner, out=preconditioner)
            preconditioner *= scales
            preconditioner *= scales
            np.reciprocal(preconditioner, out=preconditioner)
        lbfgs.accept_trial()
        sums = self._pass(lbfgs.update_history)
        n = lbfgs.n_pairs
        older = self._products[len(self._products) - n + 1 :, len(self._products) - n + 1 :]
        self._products = np.zeros((n, n))
        self._products[:-1, :-1] = older
        self._products[:, -1], self._slopes = sums[1::2], sums[2::2]
        if self._products[-1, -1] > 0 and sums[0] > 0:
            self._gamma = self._products[-1, -1] / sums[0]
        else:
            self._keep_pairs(n - 1)

    def _keep_pairs(self, count: int) -> None:
        self._vectors.keep_oldest_pairs(count)
        self._products = self._products[:count, :count]

    def _pass(self, kernel: Callable[[Slice], Doubles]) -> Doubles:
        """Run a kernel on each thread's slice of the vectors, and add up its results."""
        first, *others = self._workers.run(kernel, self._slices)
        return sum(others, first)
