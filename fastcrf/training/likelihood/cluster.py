"""The likelihood, summed on a Dask cluster.

The shards are dealt into parts, at least one for each of the cluster's threads if there are enough.
A part's shards travel inside the task that makes it, so when a worker is lost, Dask makes the part
again by itself.
"""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import cycle, islice
from typing import Any

import numpy as np

from ..._base.arrays import Floats, Int64s, aligned
from ..._base.errors import warn
from ..._base.threads import Workers
from ..._core import Layout, Plan
from ...model.weight_index import Structure, WeightIndex
from ..data.dataset import Shard, shard_bytes
from ..data.spill import MAX_HELD, MemoryBudget, SpillList
from .threads import Likelihood, Plans

# A part holds up to about this many bytes of shards, and sends one gradient for each evaluation.
PART_BYTES = 1 << 27
GROWTH = 1.2  # The data is sent out again when the usable threads have grown by over this factor.
PATIENCE_SECONDS = 10  # how long to wait for a first worker before a warning
FAN_IN = 8  # gradients that one task adds up

Sums = tuple[float, Floats]  # the loss; the gradient and, if asked, the curvature


class _LayoutRecipe:
    """What a worker needs to lay the weights out for its own processor."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments  # the arguments of `WeightIndex.layout`

    def __reduce__(self) -> tuple[object, ...]:
        return _LayoutRecipe, self.arguments

    @cached_property
    def layout(self) -> Layout:
        return WeightIndex.layout(*map(_aligned, self.arguments))


class _Part:
    """Shards that Dask may move or spill. Their plans are made where they are needed."""

    def __init__(self, shards: list[Shard]) -> None:
        self.shards = shards
        self.plans: Plans | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return _Part, (self.shards,)

    def __sizeof__(self) -> int:
        return 3 * sum(map(shard_bytes, self.shards))  # This allows for its plans too.


class ClusterLikelihood:
    """The same function as `Likelihood`, computed by the workers of a Dask `client`.

    `recipe` holds the arguments of `WeightIndex.layout`.
    """

    def __init__(
        self,
        client: Any,
        shards: SpillList[Shard],
        recipe: tuple[WeightIndex, Structure, Int64s],
        log_space: bool,
    ) -> None:
        self._client, self._shards, self._log_space = client, shards, log_space
        self._n_bytes = sum(map(shard_bytes, shards))
        self._recipe = self._submit(_LayoutRecipe, *recipe)
        self._parts: list[Any] = []
        self._threads: list[str] = []  # the worker of each thread that has been given a part
        self._await_a_worker()

    def __call__(self, weights: Floats, gradient: Floats, curvature: Floats | None = None) -> float:
        self._share_out()
        shared = self._recipe, self._submit(_same, weights), curvature is not None
        sums = [self._submit(_differentiate, p, *shared, self._log_space) for p in self._parts]
        while len(sums) > 1:
            sums = [self._submit(_add, sums[k : k + FAN_IN]) for k in range(0, len(sums), FAN_IN)]
        loss, vectors = sums[0].result()
        gradient += vectors[0]
        if curvature is not None:
            curvature += vectors[1]
        return float(loss)

    def close(self) -> None:
        self._client.cancel([self._recipe, *self._parts])

    def _await_a_worker(self) -> None:
        """Wait for the first task, as an adaptive cluster starts workers only for tasks."""
        from distributed import TimeoutError  # Whoever has a client has this.

        with suppress(TimeoutError):
            self._recipe.exception(timeout=PATIENCE_SECONDS)
        if not self._client.nthreads():
            warn("the cluster has no workers yet, so training waits")
        self._recipe.exception()

    def _share_out(self) -> None:
        """Give each thread its parts, and do that again whenever enough new workers have come."""
        threads = [worker for worker, n in self._client.nthreads().items() for _ in range(n)]
        n_busy = sum(worker in threads for worker in self._threads)
        n_usable = min(len(threads), len(self._shards))
        if self._parts and n_usable <= GROWTH * n_busy:
            return
        self._client.cancel(self._parts)
        shards, n_threads = self._shards, max(len(threads), 1)
        n_parts = max(n_threads, -(-self._n_bytes // PART_BYTES), -(-len(shards) // MAX_HELD))
        n_parts = min(len(shards), n_parts + -n_parts % n_threads)
        self._parts, self._threads = [], threads[:n_parts]
        for index, worker in enumerate(islice(cycle(threads or [None]), n_parts)):
            own = _Part([shards[k] for k in range(index, len(shards), n_parts)])
            place = {"workers": worker, "allow_other_workers": True} if worker else {}
            self._parts.append(self._submit(_same, own, **place))
            self._parts[-1].exception()  # Wait, or all the parts would queue in our memory.

    def _submit(self, *call: Any, **options: Any) -> Any:
        # Dask advises scattering large data, but it cannot recover scattered data that is lost.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(*call, pure=False, **options)


def _same(value: Any) -> Any:
    return value


def _aligned(value: Any) -> Any:
    """Align the arrays in a value, since Dask may unpack them at any address within a message."""
    if isinstance(value, tuple):
        return type(value)(*map(_aligned, value))
    return aligned(value) if isinstance(value, np.ndarray) else value


def _differentiate(
    part: _Part, recipe: _LayoutRecipe, weights: Floats, with_curvature: bool, log_space: bool
) -> Sums:
    """Compute one part's loss and derivatives on a worker, making its plans on first use."""
    if part.plans is None:
        layout = recipe.layout
        part.plans = Plans(
            layout, (Plan(layout, *_aligned(s)) for s in part.shards), MemoryBudget(np.inf)
        )
    vectors = np.zeros((1 + with_curvature, len(weights)), np.float32)
    return Likelihood(part.plans, Workers(1), log_space)(_aligned(weights), *vectors), vectors


def _add(sums: Sequence[Sums]) -> Sums:
    losses, vectors = zip(*sums, strict=True)
    return sum(losses), sum(vectors[1:], vectors[0])
