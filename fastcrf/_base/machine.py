"""The cores and the memory that this process may use, within a container's or a shell's limits."""

import math
import mmap
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

# Linux lists this process's control groups in the first, and keeps their limits under the second.
OWN_GROUPS = "/proc/self/cgroup"
GROUPS = "/sys/fs/cgroup"


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *_cpu_quotas()])


def memory_limit() -> float:
    """Return the bytes that this process may use, or infinity if that is unknown, as on Windows."""
    return min([math.inf, *_memory_limits(), *_process_limits()])


def resident_bytes() -> int:
    """Return the memory that this process occupies, or 0 on a system without Linux's /proc."""
    return int((_words("/proc/self/statm") or ["0", "0"])[1]) * mmap.PAGESIZE


@cache
def _cpu_quotas() -> list[int]:
    """Return each control group's CPU quota, rounded up to whole cores.

    Version 2 of control groups keeps the quota and its period in one file, and version 1 in two.
    """
    quotas = []
    for folder in _group_folders("cpu"):
        words = _words(f"{folder}/cpu.max") or [
            *_words(f"{folder}/cpu.cfs_quota_us"),
            *_words(f"{folder}/cpu.cfs_period_us"),
        ]
        if len(words) == 2 and all(map(str.isdecimal, words)):  # No limit is "max" or -1.
            quotas.append(max(math.ceil(int(words[0]) / int(words[1])), 1))
    return quotas


@cache
def _memory_limits() -> list[int]:
    limits = [os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE] if hasattr(os, "sysconf") else []
    for folder in _group_folders("memory"):
        words = _words(f"{folder}/memory.max") or _words(f"{folder}/memory.limit_in_bytes")
        limits += map(int, filter(str.isdecimal, words))
    return limits


def _process_limits() -> list[int]:
    if os.name != "posix":
        return []
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return [limit for limit in limits if limit != resource.RLIM_INFINITY]


def _group_folders(controller: str) -> Iterator[str]:
    """Yield the folders of this process's control group, and of the groups above it."""
    for line in _words(OWN_GROUPS):
        _, controllers, group = [*line.split(":", 2), "", ""][:3]
        if controllers == "" or controller in controllers.split(","):
            steps = group.split("/")
            for depth in range(len(steps)):
                yield "/".join([GROUPS, controllers and controller, *steps[: depth + 1]])


def _words(path: str) -> list[str]:
    with suppress(OSError), open(path) as file:
        return file.read().split()
    return []
