"""A container's limits count, and a limit that is unknown refuses nothing."""

import math
import os

import pytest

from fastcrf import CRF, HMM
from fastcrf._base import machine
from fastcrf._base.threads import thread_count
from fastcrf.training.data import memory


@pytest.fixture
def container(tmp_path, monkeypatch):
    def container(groups, files):
        for name, text in (files | {"own": groups}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")

    monkeypatch.setattr(machine, "OWN_GROUPS", str(tmp_path / "own"))
    monkeypatch.setattr(machine, "GROUPS", str(tmp_path))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    for name in ("_cpu_quotas", "_memory_limits"):
        monkeypatch.setattr(machine, name, getattr(machine, name).__wrapped__)
    return container


@pytest.mark.parametrize(
    "groups, files, cores",
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/pod/app", {"pod/cpu.max": "250000 100000", "pod/app/cpu.max": "max 100000"}, 3),
        ("4:cpu,cpuacct:/a", {"cpu/cpu.cfs_quota_us": "500", "cpu/cpu.cfs_period_us": "1000"}, 1),
        ("4:cpu,cpuacct:/a", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1000"}, 64),
    ],
)
def test_threads_keep_to_the_cpu_quota(container, groups, files, cores):
    container(groups, files)
    assert (thread_count(None), thread_count(-1), thread_count(7)) == (cores, cores, 7)


@pytest.mark.parametrize(
    "groups, name", [("0::/a", "a/memory.max"), ("9:memory:/a", "memory/memory.limit_in_bytes")]
)
def test_memory_keeps_to_the_limit(container, groups, name):
    container(groups, {name: "1000"})
    assert machine.memory_limit() == 1000


def test_unknown_memory_refuses_nothing(container, monkeypatch):
    monkeypatch.delattr(os, "sysconf", raising=False)
    monkeypatch.setattr(machine, "_process_limits", list)
    assert machine.memory_limit() == math.inf
    assert CRF().fit([["a", "b"]], [["X", "Y"]]).classes_ == ["X", "Y"]
    memory.check_room(CRF(), memory.Footprint(), 9, 10**9, 10**9)


def test_an_algorithm_on_one_thread_is_charged_for_one(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 10**8)
    monkeypatch.setattr(memory, "resident_bytes", lambda: 0)
    X, y = [[f"w{k}"] for k in range(300)], [[k] for k in range(300)]
    for tagger in (CRF("ap", max_iterations=1), CRF("sgd", max_iterations=1), HMM()):
        assert len(tagger.set_params(n_jobs=64).fit(X, y).classes_) == 300
    with pytest.raises(MemoryError, match="lower `n_jobs`"):
        CRF(n_jobs=64).fit(X, y)
