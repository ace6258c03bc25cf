"""Lists of arrays that move to a temporary file once a budget of memory is spent."""

from __future__ import annotations

import math
import mmap
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import accumulate
from typing import IO, Any, Generic, NamedTuple, TypeVar

from ..._base.machine import memory_limit

Item = TypeVar("Item")

DEFAULT_SHARE = 0.25  # of the memory that the process may use
ASSUMED_MEMORY = 16 << 30  # where the system does not tell
ALIGNMENT = 64
MAX_HELD = 64  # items that a caller may hold at once, as each mapping takes a file descriptor


class MemoryBudget(ExitStack):
    """The budget that shelves share. Leaving it closes their files.

    The files have no names, so even a killed process leaves none behind.
    """

    def __init__(self, max_memory: float | None) -> None:
        super().__init__()
        if max_memory is None:
            limit = memory_limit()
            max_memory = DEFAULT_SHARE * (ASSUMED_MEMORY if limit == math.inf else limit)
        self.free = max_memory

    def new_file(self) -> IO[bytes]:
        import tempfile  # slow to import

        file = tempfile.TemporaryFile(prefix="fastcrf-")  # noqa: SIM115
        self.callback(_discard, file)
        return file


class _Filed(NamedTuple):
    """An item's pickle, and where the file has its arrays."""

    head: bytes
    offset: int
    extents: list[tuple[int, int]]  # the start after `offset`, and the size


class SpillList(Generic[Item]):
    """Threads may read it at once. `freeze` makes an item picklable, and `thaw` undoes that."""

    def __init__(
        self,
        budget: MemoryBudget,
        size_of: Callable[[Item], int],
        freeze: Callable[[Item], Any] = lambda item: item,
        thaw: Callable[[Any], Item] = lambda item: item,
    ) -> None:
        self.budget = budget
        self._size_of, self._freeze, self._thaw = size_of, freeze, thaw
        self._items: list[Item | _Filed] = []
        self._file: IO[bytes] | None = None

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Item]:
        return map(self._fetch, self._items)

    def __getitem__(self, index: int) -> Item:
        return self._fetch(self._items[index])

    def append(self, item: Item) -> None:
        if (size := self._size_of(item)) <= self.budget.free:
            self.budget.free -= size
            self._items.append(item)
            return
        try:
            self._items.append(self._write(item))
        except OSError as error:
            raise _no_room(error) from None

    def extend(self, items: Iterable[Item]) -> SpillList[Item]:
        for item in items:
            self.append(item)
        return self

    def drain(self) -> Iterator[Item]:
        """Each item for the last time, giving back its memory, and in the end the file."""
        self._items.reverse()
        while self._items:
            item = self._items.pop()
            if not isinstance(item, _Filed):
                self.budget.free += self._size_of(item)
            yield self._fetch(item)
        if self._file:
            self._file.close()  # what is still mapped stays valid
            self._file = None

    def clear(self) -> None:
        for _ in self.drain():
            pass

    def _write(self, item: Item) -> _Filed:
        file = self._file = self._file or self.budget.new_file()
        buffers: list[pickle.PickleBuffer] = []
        head = pickle.dumps(self._freeze(item), 5, buffer_callback=buffers.append)
        sizes = [len(buffer.raw()) for buffer in buffers]
        starts = list(accumulate((size + -size % ALIGNMENT for size in sizes), initial=0))
        offset = file.tell() + -file.tell() % mmap.ALLOCATIONGRANULARITY
        for start, buffer in zip(starts, buffers, strict=False):
            file.write(bytes(offset + start - file.tell()))
            file.write(buffer.raw())
        file.flush()
        return _Filed(head, offset, list(zip(starts, sizes, strict=False)))

    def _fetch(self, item: Item | _Filed) -> Item:
        if not isinstance(item, _Filed):
            return item
        assert self._file is not None
        # Mapped, so nothing is copied, and the pages leave the process with the last array.
        length = sum(item.extents[-1])
        view = memoryview(
            mmap.mmap(self._file.fileno(), length, access=mmap.ACCESS_READ, offset=item.offset)
        )
        buffers = (view[start : start + size] for start, size in item.extents)
        return self._thaw(pickle.loads(item.head, buffers=buffers))


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # on a full disk, closing fails to write what no one will read
        file.close()


def _no_room(error: OSError) -> OSError:
    import tempfile

    return OSError(
        error.errno,
        f"the training data outgrew max_memory, and writing it to {tempfile.gettempdir()} failed "
        f"({error.strerror}); free some space, set TMPDIR to another disk, or raise max_memory",
    )
