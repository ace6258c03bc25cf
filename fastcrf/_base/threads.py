"""Threads over kernels that release the GIL. A pool lives for one call, so forking is safe."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, TypeVar

from .machine import usable_cores

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Part = TypeVar("Part")
Result = TypeVar("Result")
Slice = tuple[int, int]  # (first, last) of a vector's elements, with `last` excluded

SLICE_ALIGNMENT = 16  # Slices start on cache lines, which hold this many floats.
MIN_SLICE = 1 << 15  # A pass over fewer elements would end before a thread had woken.


_this_thread = threading.local()


def raise_if_stopping() -> None:
    """Raise InterruptedError in a worker thread whose `Workers` are shutting down.

    Long kernels call this, so that an error or Ctrl-C in the caller's thread ends them too.
    """
    workers = getattr(_this_thread, "workers", None)
    if workers is not None and workers.stopping:
        raise InterruptedError


def thread_count(n_jobs: int | None) -> int:
    """Return the number of threads that `n_jobs` asks for.

    None means every usable core, up to OMP_NUM_THREADS. -1 means every usable core, and -2 all but
    one.
    """
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores = usable_cores()
    if n_jobs is not None:
        return max(1, cores + 1 + n_jobs)
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) else cores


class Workers:
    """A pool of threads that start when first needed, and stop when its `with` block ends."""

    def __init__(self, n_jobs: int | None) -> None:
        self._n_jobs = n_jobs
        self.stopping = False
        self._pool: ThreadPoolExecutor | None = None

    @cached_property
    def count(self) -> int:
        return thread_count(self._n_jobs)

    def __enter__(self) -> Workers:
        return self

    def __exit__(self, *_: object) -> None:
        self.stopping = True
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    def run(self, work: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
        """Work on all the parts at once, and return the results in order.

        The caller's thread takes the first part. There should be about as many parts as threads.
        """
        futures = [self._submit(work, part) for part in parts[1:]]
        return [work(parts[0]), *(future.result() for future in futures)]

    def stream(self, work: Callable[[Part], Result], parts: Iterable[Part]) -> Iterator[Result]:
        """Yield each part's result in order. The caller's thread reads the parts, a few ahead."""
        parts = iter(parts)
        head = list(islice(parts, 2))
        if len(head) < 2 or self.count == 1:
            yield from map(work, chain(head, parts))
            return
        pending: deque[Future[Result]] = deque()
        for part in chain(head, parts):
            pending.append(self._submit(work, part))
            if len(pending) > 2 * self.count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def slices(self, size: int) -> list[Slice]:
        """Cut a vector into a piece for each thread that is worth waking."""
        n = max(1, min(self.count, size // MIN_SLICE))
        cuts = [size * i // n // SLICE_ALIGNMENT * SLICE_ALIGNMENT for i in range(n)]
        return list(zip(cuts, [*cuts[1:], size], strict=True))

    def _enlist(self) -> None:
        _this_thread.workers = self

    def _submit(self, work: Callable[[Part], Result], part: Part) -> Future[Result]:
        if self._pool is None:
            from concurrent.futures import ThreadPoolExecutor  # slow to import

            self._pool = ThreadPoolExecutor(self.count, "fastcrf", self._enlist)
        return self._pool.submit(work, part)
