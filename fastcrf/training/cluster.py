"""The likelihood, summed on a Dask cluster.

A part's shards travel inside the task that makes it, so when a worker is lost, Dask makes the part
again by itself.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from functools import cached_property
from itertools import cycle, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import Layout, Plan
from ..checks import aligned
from ..parallel import Workers
from ..support import Structure, Support, Vector
from .dataset import Shard, shard_bytes
from .objective import Likelihood
from .plans import Plans
from .shelf import MAX_HELD, Shelf, Storage

PART_BYTES = 1 << 27  # of shards; each part sends one gradient an evaluation
FAN_IN = 8  # gradients that one task adds up

Sums = tuple[float, NDArray[np.float32]]  # the loss; the gradient and, if asked, the curvature


class _Blueprint:
    """What a worker needs to lay the weights out for its own processor."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments  # of `Support.layout`

    def __reduce__(self) -> tuple[object, ...]:
        return _Blueprint, self.arguments

    @cached_property
    def layout(self) -> Layout:
        return Support.layout(*map(_aligned, self.arguments))


class _Part:
    """Shards that Dask may move or spill. Their plans are made where they are needed."""

    def __init__(self, shards: list[Shard]) -> None:
        self.shards = shards
        self.plans: Plans | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return _Part, (self.shards,)

    def __sizeof__(self) -> int:
        return 3 * sum(map(shard_bytes, self.shards))  # with its plans


class ClusterLikelihood:
    def __init__(
        self,
        client: Any,
        shards: Shelf[Shard],
        blueprint: tuple[Support, Structure, NDArray[np.int64]],
        log_space: bool,
    ) -> None:
        self._client, self._log_space = client, log_space
        if not client.nthreads():
            warnings.warn("the cluster has no workers yet, so training waits", stacklevel=6)
            client.wait_for_workers(1)
        threads = [worker for worker, count in client.nthreads().items() for _ in range(count)]
        n_bytes = sum(map(shard_bytes, shards))
        n_parts = max(len(threads), -(-n_bytes // PART_BYTES), -(-len(shards) // MAX_HELD))
        n_parts = min(len(shards), n_parts + -n_parts % len(threads))
        self._blueprint = self._submit(_Blueprint, *blueprint)
        self._parts = []
        for index, worker in enumerate(islice(cycle(threads), n_parts)):
            own = _Part([shards[k] for k in range(index, len(shards), n_parts)])
            self._parts.append(self._submit(_same, own, workers=worker, allow_other_workers=True))
            _wait_for(self._parts[-1])  # or all of them would queue in this process's memory

    def __call__(self, weights: Vector, gradient: Vector, curvature: Vector | None = None) -> float:
        shared = self._blueprint, self._submit(_same, weights), curvature is not None
        sums = [
            self._submit(_differentiate, part, *shared, self._log_space) for part in self._parts
        ]
        while len(sums) > 1:
            sums = [self._submit(_add, sums[k : k + FAN_IN]) for k in range(0, len(sums), FAN_IN)]
        loss, vectors = sums[0].result()
        gradient += vectors[0]
        if curvature is not None:
            curvature += vectors[1]
        return float(loss)

    def close(self) -> None:
        self._client.cancel([self._blueprint, *self._parts])

    def _submit(self, *call: Any, **options: Any) -> Any:
        with warnings.catch_warnings():  # its advice, to scatter, would give up recovery
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(*call, pure=False, **options)


def _wait_for(future: Any) -> None:
    from distributed import wait  # whoever has a client has this

    wait(future)


def _same(value: Any) -> Any:
    return value


def _aligned(value: Any) -> Any:
    """Dask unpacks arrays at any address of a message."""
    if isinstance(value, tuple):
        return type(value)(*map(_aligned, value))
    return aligned(value) if isinstance(value, np.ndarray) else value


def _differentiate(
    part: _Part, blueprint: _Blueprint, weights: Vector, with_curvature: bool, log_space: bool
) -> Sums:
    if part.plans is None:
        layout = blueprint.layout
        part.plans = Plans(
            layout, (Plan(layout, *_aligned(s)) for s in part.shards), Storage(np.inf)
        )
    vectors = np.zeros((1 + with_curvature, len(weights)), np.float32)
    return Likelihood(part.plans, Workers(1), log_space)(_aligned(weights), *vectors), vectors


def _add(sums: Sequence[Sums]) -> Sums:
    losses, vectors = zip(*sums, strict=True)
    return sum(losses), sum(vectors[1:], vectors[0])
