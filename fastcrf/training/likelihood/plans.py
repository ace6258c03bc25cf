"""The plans of a dataset, in memory or on disk, and what is known of them without a look."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core import BUNDLE_SIZE, Layout, Plan
from ..data.spill import MemoryBudget, SpillList


class PlanSize(NamedTuple):
    n_sequences: int
    n_tokens: int
    n_columns: int
    n_bytes: int
    bundle_starts: NDArray[np.int64]  # in tokens


class Plans(SpillList[Plan]):
    def __init__(self, layout: Layout, plans: Iterable[Plan], budget: MemoryBudget) -> None:
        super().__init__(
            budget, attrgetter("n_bytes"), Plan.parts, partial(Plan.from_parts, layout)
        )
        self.layout = layout
        self.sizes: list[PlanSize] = []
        for plan in plans:
            starts = plan.starts
            sizes = plan.n_sequences, int(starts[-1]), plan.n_columns, plan.n_bytes
            self.sizes.append(PlanSize(*sizes, starts[:-1:BUNDLE_SIZE].copy()))
            self.append(plan)
