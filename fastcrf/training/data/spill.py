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

DEFAULT_SHARE = 0.25  # the default budget, as a share of the memory that the process may use
ASSUMED_MEMORY = 16 << 30  # in bytes, for a system that does not report its memory
ALIGNMENT = 64  # of each array in the file, in bytes
# A caller may hold at most this many items at once, as each mapping takes a file descriptor.
MAX_HELD = 64


class MemoryBudget(ExitStack):
    """The bytes of memory that several `SpillList`s share. Leaving its context closes their files.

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
    """An item that was spilled: its pickle, and the places of its arrays in the file."""

    head: bytes
    offset: int
    extents: list[tuple[int, int]]  # each array's start after `offset`, and its size


class SpillList(Generic[Item]):
    """A list that keeps items in memory while the budget lasts, and the rest in a temporary file.

    Several threads may read it at once. `freeze` makes an item picklable, and `thaw` undoes that.
    """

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
        """Yield and remove each item, giving its memory back to the budget. Then close the file."""
        self._items.reverse()
        while self._items:
            item = self._items.pop()
            if not isinstance(item, _Filed):
                self.budget.free += self._size_of(item)
            yield self._fetch(item)
        if self._file:
            self._file.close()  # Arrays that are still mapped stay valid.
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
        # Mapping the file copies nothing, and the pages are released with the item's last array.
        length = sum(item.extents[-1])
        view = memoryview(
            mmap.mmap(self._file.fileno(), length, access=mmap.ACCESS_READ, offset=item.offset)
        )
        buffers = (view[start : start + size] for start, size in item.extents)
        return self._thaw(pickle.loads(item.head, buffers=buffers))


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # On a full disk, closing fails to flush data that no one will read.
        file.close()


def _no_room(error: OSError) -> OSError:
    import tempfile

    return OSError(
        error.errno,
        f"the training data outgrew max_memory, and writing it to {tempfile.gettempdir()} failed "
        f"({error.strerror}); free some space, set TMPDIR to another disk, or raise max_memory",
    )
