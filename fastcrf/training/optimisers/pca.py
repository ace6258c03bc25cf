"""Let L-BFGS search for the vectors' weights along the principal axes of the vectors.

The elements of real vectors are correlated, which a diagonal preconditioner cannot undo. Along the
principal axes they are not, and a rotation leaves the L2 penalty as it is (but not L1). On
handwritten letters L-BFGS needs 63 iterations with the rotation and 138 without; on embeddings it
needs 73 and 200.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._base.arrays import Floats, Int64s
from ..._base.threads import Workers
from ...model.weight_index import FIRST_PAIR
from ..data.dataset import Dataset
from ..weights.selection import Selection
from .lbfgs import Function, Lbfgs, Objective

MAX_COLUMNS = 2048  # Finding the eigenvectors costs the cube of the number of columns.
# With this many tokens a column, the axes can be estimated, and rotating costs little beside a pass
# over the data.
TOKENS_PER_COLUMN = 20


@dataclass(frozen=True)
class Rotation:
    """The change of basis between the vectors' columns and their principal axes."""

    places: Int64s  # (columns, labels): the index of each weight in a weight vector
    axes: Floats  # (columns, axes)
    moments: Floats  # by axis: the mean square of the vectors along it

    @staticmethod
    def find(dataset: Dataset, selection: Selection) -> Rotation | None:
        """Estimate the axes from the first shard's vectors, or return None if it would not pay."""
        *_, vectors, columns = dataset.shards[0].batch
        if vectors is None or columns is None:
            return None
        weight_index, n_labels = selection.trained, len(dataset.labels)
        columns, firsts = np.unique(columns, return_index=True)
        starts = weight_index.starts[columns]
        is_state = weight_index.outcomes[starts] < FIRST_PAIR
        n = int(is_state.sum())
        n_tokens = sum(len(shard.labelling.ids) for shard in dataset.shards)
        if not 1 < n <= min(MAX_COLUMNS, n_tokens // TOKENS_PER_COLUMN):
            return None
        stride = max(1, len(vectors) // (TOKENS_PER_COLUMN * n))
        sample = vectors[::stride, firsts[is_state]].astype(np.float64)
        moments, axes = np.linalg.eigh(sample.T @ sample / len(sample))
        places = weight_index.n_transitions + starts[is_state, None] + np.arange(n_labels)
        return Rotation(places, axes.astype(np.float32), np.maximum(moments, 0).astype(np.float32))

    def onto_axes(self, weights: Floats) -> Floats:
        return self._turned(weights, self.axes.T)

    def from_axes(self, weights: Floats) -> Floats:
        return self._turned(weights, self.axes)

    def scales(self, scales: Floats) -> Floats:
        """Copy the scales, giving each axis's weights its root mean square, but at least 1."""
        scales = scales.copy()
        scales[self.places] = np.sqrt(np.maximum(self.moments, 1))[:, None]
        return scales

    def of(self, function: Function) -> Function:
        """Wrap `function` so that it takes weights, and gives derivatives, along the axes."""
        shares = (self.moments / max(float(self.moments.sum()), 1e-30))[:, None]

        def rotated(weights: Floats, gradient: Floats, curvature: Floats | None = None) -> float:
            slopes = np.zeros_like(gradient)
            bends = None if curvature is None else np.zeros_like(curvature)
            value = function(self.from_axes(weights), slopes, bends)
            gradient += self.onto_axes(slopes)
            if curvature is not None and bends is not None:
                # A rotation keeps each label's total curvature. The axes share that total in
                # proportion to their moments.
                bends[self.places] = shares * bends[self.places].sum(axis=0)
                curvature += bends
            return value

        return rotated

    def _turned(self, weights: Floats, matrix: Floats) -> Floats:
        turned = weights.copy()
        # This avoids BLAS, whose threads would go on spinning and compete with ours.
        turned[self.places] = np.einsum("ij,jl->il", matrix, weights[self.places])
        return turned


class RotatedLbfgs(Lbfgs):
    """L-BFGS that searches along the principal axes, but takes and gives unrotated weights."""

    def __init__(
        self, rotation: Rotation, objective: Objective, start: Floats, memory: int, workers: Workers
    ) -> None:
        self._rotation = rotation
        start, scales = rotation.onto_axes(start), rotation.scales(objective.scales)
        # Adding a constant to an axis's weights for all labels changes no probability. The search
        # would be slow to remove such a constant, so it is removed here.
        start[rotation.places] -= start[rotation.places].mean(axis=1, keepdims=True)
        rotated = objective._replace(function=rotation.of(objective.function), scales=scales)
        super().__init__(rotated, start, memory, workers)

    @property
    def weights(self) -> Floats:
        return self._rotation.from_axes(super().weights)

    def snapshot(self) -> dict[str, Any]:
        return super().snapshot() | {"axes": self._rotation.axes}

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        self._rotation.axes[:] = snapshot["axes"]  # Another LAPACK may have given other signs.
        super().restore(snapshot)
