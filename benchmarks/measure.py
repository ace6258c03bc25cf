"""The clock and the memory gauge, the same for every implementation."""

import ctypes
import gc
import platform
import re
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter
from typing import NamedTuple, TypeVar

T = TypeVar("T")

REPEAT_BELOW_SECONDS = 3.0


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int | None  # None where the system cannot tell.


def in_fresh_process(call: Callable[[], T]) -> T:
    """Spawned, not forked, so that no measurement inherits another's heap."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(call).result()


def cost_of_call(call: Callable[[], T], repeat: int) -> tuple[T, Cost]:
    """The call's value, its best time, and its peak memory above what the process already held.

    The memory is the first call's, because later ones reuse what that freed.
    """
    _release_freed_memory()
    held = _resident_peak() if _reset_resident_peak() else None
    value, seconds = _timed(call)
    peak = None if held is None else _resident_peak() - held
    if seconds < REPEAT_BELOW_SECONDS:
        seconds = min([seconds, *(_timed(call)[1] for _ in range(repeat - 1))])
    return value, Cost(seconds, peak)


def best_seconds(call: Callable[[], object]) -> float:
    """Of as many runs as fit in a fifth of a second, and at least one."""
    gc.collect()
    times = [_timed(call)[1]]
    while sum(times) < 0.2 and len(times) < 10:
        times.append(_timed(call)[1])
    return min(times)


# A child's ru_maxrss starts at its parent's, so a bare interpreter has to be the parent.
_PRINT_PEAK_KIB = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def cost_of_command(command: list[str], repeat: int) -> Cost:
    """The best time and the peak memory of a whole process."""
    on_linux = sys.platform == "linux"
    launcher = [sys.executable, "-S", "-c", _PRINT_PEAK_KIB] if on_linux else []
    output, cost = cost_of_call(lambda: subprocess.check_output([*launcher, *command]), repeat)
    return Cost(cost.seconds, int(output) * 1024 if on_linux else None)


def _timed(call: Callable[[], T]) -> tuple[T, float]:
    start = perf_counter()
    return call(), perf_counter() - start


def _release_freed_memory() -> None:
    """glibc keeps freed pages resident, and a call that reused them would seem to need none."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _reset_resident_peak() -> bool:
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return False
    return True


def _resident_peak() -> int:
    [kib] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kib) * 1024
