"""A dataset's plans, and its negative log-likelihood and derivatives summed over threads.

The online algorithms and the cluster's workers use `Plans` too.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ..._base.arrays import Floats, Int64s
from ..._base.threads import Slice, Workers
from ..._core import BUNDLE_SIZE, SCORING_COST, Layout, Plan, differentiate, zeros
from ..data.spill import MemoryBudget, SpillList


class PlanSize(NamedTuple):
    """A plan's dimensions, kept in memory so that work can be shared out without fetching it."""

    n_sequences: int
    n_tokens: int
    n_columns: int  # the length of each token's vector
    n_bytes: int
    bundle_starts: Int64s  # the first token of each bundle


class Plans(SpillList[Plan]):
    """A dataset's plans for one layout, which spill to a file when the budget is spent."""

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


# Work is counted in lattice cells: tokens x stride x (stride + SCORING_COST + vector size).
THREAD_WORK = 1 << 22  # Less work than this, about 0.2 ms, is not worth waking a thread for.
# In one round, a thread sums about this many tokens at most. Its table is then added to the
# gradient and cleared.
ROUND_TOKENS = 1 << 20


class Piece(NamedTuple):
    """The sequences of one plan from `first` up to, but not including, `last`."""

    plan: int
    first: int
    last: int


class Likelihood:
    """The negative log-likelihood of some plans, as a function of the weights.

    Each thread has fixed pieces of the data and a gradient table of its own, so results repeat bit
    for bit.
    """

    def __init__(self, plans: Plans, workers: Workers, log_space: bool) -> None:
        self._plans = plans
        self._layout = layout = plans.layout
        self._workers = workers
        self._log_space = log_space
        self._rounds = _share_out(plans.sizes, layout.stride, workers.count)
        self._slices = workers.slices(layout.n_weights)
        self._table = layout.new_table()
        self._gradients = zeros(len(self._rounds[0]), layout.n_slots)
        self._curvatures = zeros(len(self._rounds[0]), layout.n_slots)

    def __call__(self, weights: Floats, gradient: Floats, curvature: Floats | None = None) -> float:
        """Return the loss. Add its gradient and, if asked, its estimated curvature in place."""
        layout, workers = self._layout, self._workers

        def sum_share(share: tuple[int, list[Piece]]) -> float:
            thread, pieces = share
            curvatures = None if curvature is None else self._curvatures[thread]
            tables = self._table, self._gradients[thread], curvatures
            return sum(
                differentiate(self._plans[plan], first, last, *tables, self._log_space)
                for plan, first, last in pieces
                if not workers.stopping
            )

        def drain(part: Slice) -> None:
            layout.drain(self._gradients, gradient, *part)
            if curvature is not None:
                layout.drain(self._curvatures, curvature, *part)

        workers.run(lambda part: layout.fill(self._table, weights, *part), self._slices)
        loss = 0.0
        for shares in self._rounds:
            loss += sum(workers.run(sum_share, list(enumerate(shares))))
            workers.run(drain, self._slices)
        return loss


def _share_out(plans: list[PlanSize], stride: int, max_threads: int) -> list[list[list[Piece]]]:
    """Cut the plans between bundles into shares with about equal numbers of tokens.

    `result[round][thread]` is the list of pieces that the thread sums in that round.
    """
    token_work = stride * (stride + SCORING_COST + max(plan.n_columns for plan in plans))
    n_tokens = sum(plan.n_tokens for plan in plans)
    n_threads = max(1, min(max_threads, n_tokens * token_work // THREAD_WORK))
    n_shares = n_threads * -(-n_tokens // (n_threads * ROUND_TOKENS))

    shares: list[list[Piece]] = [[] for _ in range(n_shares)]
    done = 0
    for index, plan in enumerate(plans):
        share_of = (done + plan.bundle_starts) * n_shares // n_tokens
        for first, last in _runs(share_of):
            piece = Piece(index, first * BUNDLE_SIZE, min(last * BUNDLE_SIZE, plan.n_sequences))
            shares[share_of[first]].append(piece)
        done += plan.n_tokens
    return [shares[start : start + n_threads] for start in range(0, n_shares, n_threads)]


def _runs(rising: Int64s) -> Iterator[Slice]:
    """The slices in which the value stays the same."""
    firsts = np.flatnonzero(np.diff(rising, prepend=-1)).tolist()
    return zip(firsts, [*firsts[1:], len(rising)], strict=True)
