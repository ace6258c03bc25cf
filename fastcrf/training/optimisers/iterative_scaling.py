"""Iterative scaling: Algorithm S of Lafferty, McCallum and Pereira (2001), with an L2 penalty.

If no labelling of a sequence has features that total more than S, then moving every weight w by
the root d of

    expected * exp(S d) + 2 c2 (w + d) = observed

cannot raise the objective. The paper's slack feature makes up the rest of S; its weight stays 0.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..._base.arrays import Doubles, Floats, row_of
from ...model.weight_index import NONE, pack
from ..data.dataset import Dataset
from ..weights.selection import Selection
from .diagnostics import Diagnostics
from .lbfgs import Objective

MAX_MOVES = 200  # the most moves that one step makes before it reports convergence
NEWTON_STEPS = 30  # the most steps towards the roots d
PRECISION = 1e-9  # Newton's method stops when S d changes by less than this.


class Counts(NamedTuple):
    """What iterative scaling needs from the data: the observed counts, and the bound S."""

    observed: Doubles  # the total of each trained weight's feature on the gold paths
    bound: float  # S

    @staticmethod
    def of(dataset: Dataset, selection: Selection) -> Counts:
        observed, bound = np.zeros(len(selection.copies)), 1.0
        for batch, labelling, weights in dataset.shards:
            tokens, attributes, values = batch.entries()
            if values.min(initial=0) < 0:
                (name,) = dataset.attributes.take(attributes[[values.argmin()]]).to_list()
                raise ValueError(
                    f"iterative scaling takes no negative values, and {name!r} has one"
                )
            labels, lengths = labelling.ids, np.diff(batch.starts)
            previous = np.roll(labels, 1)
            previous[batch.starts[:-1][lengths > 0]] = NONE
            # A transition is a feature without an attribute. Keys without a weight are dropped.
            tokens = np.append(tokens, np.flatnonzero(previous != NONE))
            attributes = np.pad(attributes, (0, len(tokens) - len(values)), constant_values=NONE)
            values = np.pad(values, (0, len(tokens) - len(values)), constant_values=1)
            sequences = row_of(batch.starts, tokens)
            bound = max(bound, np.bincount(sequences, values).max(initial=0))
            amounts = values if weights is None else values * weights[sequences]
            on_edge = previous[tokens] != NONE
            for keys, counted in (
                (pack(attributes, NONE, labels[tokens]), amounts),
                (pack(attributes, previous[tokens], labels[tokens])[on_edge], amounts[on_edge]),
            ):
                observed += selection.condense(keys, counted)
        return Counts(observed / selection.copies, float(bound))


class IterativeScaling:
    """Minimises an `Objective` without an L1 penalty by Algorithm S."""

    def __init__(self, objective: Objective, counts: Counts, start: Floats) -> None:
        self._objective, self._counts = objective, counts
        self._point = start.astype(np.float64)  # A move is often below float32's resolution.
        self.value, self._gradient = self._evaluate(self._point)

    @property
    def weights(self) -> Floats:
        return self._point.astype(np.float32)

    def diagnostics(self) -> Diagnostics:
        return Diagnostics.of(self.weights, self._objective.copies)

    def snapshot(self) -> dict[str, Any]:
        return {"point": self._point}

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        self._point = snapshot["point"]
        self.value, self._gradient = self._evaluate(self._point)

    def step(self) -> str | None:
        """Move until the objective falls and return None, or else return "converged".

        Near the optimum one move gains less than the objective's rounding error, so a step may need
        many.
        """
        point, gradient = self._point, self._gradient
        for _ in range(MAX_MOVES):
            point = point + self._objective.copies * self._roots(point, gradient)
            value, gradient = self._evaluate(point)
            if value < self.value:
                self._point, self.value, self._gradient = point, value, gradient
                return None
        return "converged"

    def _roots(self, point: Doubles, gradient: Floats) -> Doubles:
        """Solve each weight's equation for d.

        The left side is convex, so Newton's method descends to the root from any start above it.
        """
        (observed, bound), pull = self._counts, 2 * self._objective.c2
        expected = np.maximum(observed + gradient, 1e-30)
        slope = gradient + pull * point / self._objective.copies
        # Two points lie above the root: Newton's first step from 0, and the root without the term 2
        # c2 d (or 0, if that is more). Start from the lower.
        unpulled = np.log1p(np.maximum(-slope, 0) / expected) / bound
        roots: Doubles = np.minimum(-slope / (bound * expected + pull), unpulled)
        for _ in range(NEWTON_STEPS):
            growth = expected * np.expm1(bound * roots)
            change = (slope + growth + pull * roots) / (bound * (expected + growth) + pull + 1e-300)
            roots -= change
            if bound * np.abs(change).max(initial=0) < PRECISION:
                break
        return roots

    def _evaluate(self, point: Doubles) -> tuple[float, Floats]:
        """The objective, and the gradient of its likelihood alone."""
        function, _, c2, copies, *_ = self._objective
        gradient = np.zeros(len(point), np.float32)
        loss = function(point.astype(np.float32), gradient)
        return loss + c2 * float(np.sum(point * point / copies)), gradient
