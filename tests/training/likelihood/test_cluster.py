"""Training on two Dask worker processes, on loopback."""

import os
import signal

import numpy as np
import pytest

from fastcrf import CRF, read_conll

from ...support import enumeration as brute
from ..test_continued_training import rich_data

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr("fastcrf.training.data.dataset.SHARD_TOKENS", 50)


def test_every_feature_reaches_the_local_objective(client, monkeypatch):
    monkeypatch.setattr("fastcrf.training.likelihood.cluster.PART_BYTES", 1)
    monkeypatch.setattr("fastcrf.training.problem.HEAD_START_SHARDS", 2)
    X, y = rich_data(0, "ABC", 100)
    y[0] = brute.hide_some(np.random.default_rng(0), y[0], "ABC")
    crf, weights = CRF(edge_prefix="edge:", tol=1e-6, max_memory=0), np.arange(100) % 3
    expected = crf.fit(X, y, sample_weight=weights).loss_
    assert crf.fit(X, y, sample_weight=weights, client=client).loss_ == pytest.approx(
        expected, 1e-5
    )


def test_the_data_lives_on_both_workers_and_survives_the_loss_of_one(client, demo_dir, demo_crf):
    killed = []

    def kill_one(progress):
        if progress.iteration == 10:
            held = client.run(
                lambda dask_worker: [type(v).__name__ for v in dask_worker.data.values()]
            )
            assert sum(kinds.count("_Part") for kinds in held.values()) >= 2
            victim = next(worker for worker, kinds in held.items() if "_Part" in kinds)
            killed.append(client.run(os.getpid, workers=[victim])[victim])
            os.kill(killed[0], getattr(signal, "SIGKILL", signal.SIGTERM))

    crf = CRF().fit(read_conll(demo_dir / "train.conll"), client=client, callbacks=[kill_one])
    assert killed and crf.loss_ == pytest.approx(demo_crf.loss_, rel=1e-5)


def test_what_a_cluster_cannot_do_is_refused(client):
    for crf, given in ((CRF("sgd"), client), (CRF(), "tcp://127.0.0.1:8786")):
        with pytest.raises(ValueError, match="client must be"):
            crf.fit([["a", "b"]], [["X", "Y"]], client=given)


IN_PROCESS = {"processes": False, "host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
IN_PROCESS["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # The usual port is taken.


@pytest.mark.parametrize("adaptive", [False, True])
def test_any_client_serves_and_an_adaptive_cluster_starts(adaptive, demo_dir, demo_crf):
    with distributed.LocalCluster(n_workers=int(not adaptive), **IN_PROCESS) as cluster:
        if adaptive:
            cluster.adapt(minimum=0, maximum=2, interval="200ms")
        with distributed.Client(cluster, set_as_default=False) as client:
            crf = CRF().fit(read_conll(demo_dir / "train.conll"), client=client)
    assert crf.loss_ == pytest.approx(demo_crf.loss_, rel=1e-5)


def test_a_worker_that_comes_late_gets_its_share(demo_dir, demo_crf):
    def kinds(dask_worker):
        return [type(value).__name__ for value in dask_worker.data.values()]

    def grow(progress):
        if progress.iteration == 2:
            cluster.scale(2)
            client.wait_for_workers(2)
        held[:] = [names.count("_Part") for names in client.run(kinds).values()]

    held = []
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **IN_PROCESS) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        crf = CRF().fit(read_conll(demo_dir / "train.conll"), client=client, callbacks=[grow])
    assert held == [1, 1] and crf.loss_ == pytest.approx(demo_crf.loss_, rel=1e-5)
