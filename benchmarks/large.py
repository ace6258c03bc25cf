"""The large runs: python -m benchmarks.large [RUN ...]. They need Linux and 15 GB of disk."""

import argparse
import os
import random
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import fastcrf
from benchmarks.corpora import CONLL2000
from benchmarks.measure import Cost, cost_of_call, cost_of_command, in_fresh_process
from benchmarks.workloads import CHUNK_TEMPLATE, WORKLOADS
from fastcrf._base.threads import Workers
from fastcrf.features.blocks import read_blocks
from fastcrf.model.parameters import Settings
from fastcrf.training.data.dataset import read_dataset, shard_bytes
from fastcrf.training.data.spill import MemoryBudget
from fastcrf.training.trainer import Trainer

CAP = 10**9
UNLIMITED = 1e15
ITERATIONS = 10


def chunk_corpus(scratch: Path, copies: int = 1) -> fastcrf.Corpus:
    return fastcrf.read_conll([CONLL2000.file("train", None, scratch)] * copies)


def chunker(**params: Any) -> fastcrf.CRF:
    return fastcrf.CRF(template=fastcrf.Template(CHUNK_TEMPLATE), verbose=False, **params)


def seconds_an_iteration(crf: fastcrf.CRF) -> float:
    return float(np.median(np.diff([0, *(seconds for _, seconds in crf.history_)])))


def write_feature_file(path: Path, n_tokens: int, n_words: int) -> None:
    """Sequences of 25 tokens, with 22 labels and 16 attributes a token from Zipf vocabularies."""
    rng, block = np.random.default_rng(0), 100_000
    names = np.array([[f"\tf{k:02}={w:05}" for w in range(n_words)] for k in range(16)], "S10")
    labels = np.array([f"L{label:02}" for label in range(22)], "S3")
    with path.open("wb") as file:
        for _ in range(n_tokens // block):
            words = (n_words ** rng.random((block, 16))).astype(int)
            noisy = np.where(rng.random(block) < 0.9, words[:, 0], words[:, 1]) % 22
            fields = labels[noisy, None], names[np.arange(16), words], np.full((block, 1), b"\n")
            lines = np.hstack([field.view(np.uint8) for field in fields]).reshape(block // 25, -1)
            file.write(np.hstack([lines, np.full((len(lines), 1), 10, np.uint8)]).tobytes())


def _fit_file(path: Path, algorithm: str, capped: bool) -> tuple[float, float, Cost]:
    if capped:
        resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    limit = ITERATIONS if algorithm == "lbfgs" else 2
    crf = fastcrf.CRF(algorithm, max_iterations=limit, max_memory=None if capped else UNLIMITED)
    _, cost = cost_of_call(
        lambda: crf.set_params(verbose=False).fit(fastcrf.read_features(path)), 1
    )
    return crf.loss_, seconds_an_iteration(crf), cost


def _read_file(path: Path) -> tuple[float, float]:
    corpus, start = fastcrf.read_features(path), time.perf_counter()
    for _ in read_blocks(corpus, 0):
        pass
    parsed = time.perf_counter()
    read_dataset(corpus, None, None, MemoryBudget(UNLIMITED))
    return parsed - start, time.perf_counter() - parsed


def capped(scratch: Path, scale: float) -> Iterator[str]:
    """20M tokens under a 1 GB limit on the address space, and with no limit."""
    n_tokens = max(100_000, round(200 * scale) * 100_000)
    write_feature_file(
        path := scratch / "large.crfsuite", n_tokens, n_words=2000
    )  # 700,000 weights
    yield f"{n_tokens:,} tokens in {path.stat().st_size / 1e9:.2f} GB"
    for algorithm in ("lbfgs", "sgd"):
        for is_capped in (False, True):
            loss, each, cost = in_fresh_process(partial(_fit_file, path, algorithm, is_capped))
            yield (
                f"{algorithm}, {'1 GB cap' if is_capped else 'in memory'}: {cost.seconds:.1f} s, "
                f"{each / n_tokens * 1e9:.0f} ns a token an iteration, "
                f"peak {(cost.peak_bytes or 0) / 1e6:.0f} MB, objective {loss:.2f}"
            )
    path.unlink()


def parsing(scratch: Path, scale: float) -> Iterator[str]:
    """Feature files, on one core. The best of five."""
    write_feature_file(generated := scratch / "small.crfsuite", 1_000_000, n_words=30_000)
    for path in (generated, WORKLOADS["chunk"].feature_file("train", None, scratch)):
        seconds = np.min([in_fresh_process(partial(_read_file, path)) for _ in range(5)], axis=0)
        parsed, numbered = path.stat().st_size / seconds / 1e6
        yield f"{path.name}: parsed at {parsed:.0f} MB/s; {numbered:.0f} with the names numbered"


def _fit_copies(scratch: Path, copies: int, **params: Any) -> tuple[fastcrf.CRF, Cost]:
    crf = chunker(max_iterations=ITERATIONS, **params)
    return cost_of_call(lambda: crf.fit(chunk_corpus(scratch, copies)), 1)


def growth(scratch: Path, scale: float) -> Iterator[str]:
    """Ten iterations on copies of CoNLL-2000 with max_memory at 250 MB, and `fastcrf tag`."""
    text = CONLL2000.file("train", None, scratch).read_text()
    for copies in (1, 10, max(10, round(100 * scale))):
        crf, fit = in_fresh_process(partial(_fit_copies, scratch, copies, max_memory=250e6))
        crf.save(model := scratch / "model")
        (data := scratch / "copies.txt").write_text(text * copies)
        command = ["-m", "fastcrf", "tag", "-m", model, data, "-o", os.devnull]
        tag = cost_of_command([sys.executable, *map(str, command)], 1)
        yield f"{copies}x: " + "; ".join(
            f"{name} {cost.seconds:.1f} s, peak {(cost.peak_bytes or 0) / 1e6:.0f} MB"
            for name, cost in (("fit", fit), ("tag", tag))
        )


def cold(scratch: Path, scale: float) -> Iterator[str]:
    """20 copies of CoNLL-2000, when the system has no memory to cache the temporary file in."""
    starts, times = [], []

    def forget_the_file(_: fastcrf.Progress) -> None:
        times.extend(time.perf_counter() - start for start in starts[-1:])
        for name in os.listdir("/proc/self/fd"):
            with suppress(OSError):
                if os.fstat(int(name)).st_nlink == 0:
                    os.fsync(int(name))
                    os.posix_fadvise(int(name), 0, 0, os.POSIX_FADV_DONTNEED)
        starts.append(time.perf_counter())

    for name, budget in (("in memory", UNLIMITED), ("from the disk itself", 0)):
        crf = chunker(max_iterations=ITERATIONS, max_memory=budget)
        crf.fit(chunk_corpus(scratch, 20), callbacks=[forget_the_file])
        yield f"{name}: {np.median(times) * 1e3:.0f} ms an iteration"
        del starts[:], times[:]


def _measure_sizes(scratch: Path) -> str:
    settings = Settings(**chunker().get_params())
    dataset = read_dataset(chunk_corpus(scratch), None, settings.template, MemoryBudget(UNLIMITED))
    problem = Trainer(dataset, settings, Workers(1)).problem
    n_tokens = sum(plan.n_tokens for plan in problem.plans.sizes)
    on_disk = sum(a.nbytes for plan in problem.plans for a in plan.parts()[2] if a is not None)
    return (
        f"bytes a token: {sum(map(shard_bytes, dataset.shards)) / n_tokens:.0f} as a shard, "
        f"{on_disk / n_tokens:.0f} as a plan; {problem.layout.n_weights:,} weights are trained"
    )


def _fit_many_weights(algorithm: str, n_words: int) -> tuple[int, Cost]:
    words = np.arange(n_words).astype(str).reshape(-1, 20).tolist()
    labels = (np.arange(n_words) % 96).reshape(-1, 20).tolist()
    params = {"all_possible_states": True, "max_iterations": ITERATIONS, "n_jobs": 2, "tol": 0}
    crf = fastcrf.CRF(algorithm, template=fastcrf.Template("U%x[0,0]\nB"), verbose=False, **params)
    _, cost = cost_of_call(lambda: crf.fit(words, labels), 1)
    return crf.n_weights_, cost


def sizes(scratch: Path, scale: float) -> Iterator[str]:
    """Bytes a token on chunk, and a weight in a model that has no twins."""
    yield in_fresh_process(partial(_measure_sizes, scratch))
    for algorithm in ("lbfgs", "sgd"):
        n_weights, cost = in_fresh_process(partial(_fit_many_weights, algorithm, 100_000))
        each = (cost.peak_bytes or 0) / n_weights
        yield f"{algorithm}: {each:.0f} bytes for each of {n_weights:,} weights"


def _loopback_bytes() -> int:
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())


def cluster(scratch: Path, scale: float) -> Iterator[str]:
    """chunk to convergence: here, from disk, and on two worker processes."""
    from distributed import Client, LocalCluster

    def line(name: str, crf: fastcrf.CRF) -> str:
        each = seconds_an_iteration(crf) * 1e3
        return f"{name}: objective {crf.loss_:.3f}, {each:.0f} ms an iteration"

    def kill_a_worker(progress: fastcrf.Progress) -> None:
        if progress.iteration == 40:
            os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)

    corpus, sent = chunk_corpus(scratch), []
    yield line("in memory", chunker().fit(corpus))
    yield line("on disk", chunker(max_memory=0).fit(corpus))
    larger, brief = chunk_corpus(scratch, 10), partial(chunker, max_iterations=2 * ITERATIONS)
    yield line("10x, in memory", brief().fit(larger))
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        Client(local) as client,
    ):
        count = [lambda _: sent.append(_loopback_bytes())]
        yield line("Dask", chunker().fit(corpus, client=client, callbacks=count))
        yield f"traffic: {np.median(np.diff(sent)) / 1e6:.1f} MB an iteration"
        yield line("10x, Dask", brief().fit(larger, client=client))
        yield line(
            "Dask, one killed", chunker().fit(corpus, client=client, callbacks=[kill_a_worker])
        )


def kills(scratch: Path, scale: float) -> Iterator[str]:
    """`fastcrf train` on chunk over an old model, killed at ten random moments and run again."""
    (template := scratch / "chunk.tpl").write_text(CHUNK_TEMPLATE)
    model, data = scratch / "model", CONLL2000.file("train", None, scratch)
    arguments = ["train", data, "-t", template, "-m", model, "--checkpoint-every", 0.1]
    command = [sys.executable, "-m", "fastcrf", *map(str, arguments)]
    start = time.perf_counter()
    subprocess.run(command, check=True)
    duration, expected, rng = (
        time.perf_counter() - start,
        fastcrf.load(model).loss_,
        random.Random(0),
    )
    for _ in range(10):
        moment = rng.uniform(0.1, 1) * duration
        with subprocess.Popen(command) as process:
            time.sleep(moment)
            process.kill()
        fastcrf.load(model)  # it raises unless the file is whole
        had = "with" if Path(f"{model}.checkpoint").exists() else "without"
        subprocess.run(command, check=True)
        difference = fastcrf.load(model).loss_ - expected
        yield f"at {moment:.1f} of {duration:.1f} s, {had} a checkpoint: objective {difference:+g}"


# Dask changes how malloc works in every process that is started after it, so it goes last.
RUNS: dict[str, Callable[[Path, float], Iterator[str]]] = {
    run.__name__: run for run in (parsing, sizes, kills, growth, cold, capped, cluster)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large", description=__doc__)
    parser.add_argument("runs", nargs="*", metavar="RUN", help=f"default: {', '.join(RUNS)}")
    parser.add_argument("--scale", type=float, default=1, help="of the two largest (default: 1)")
    arguments = parser.parse_args()
    if unknown := set(arguments.runs) - RUNS.keys():
        parser.error(f"unknown run {unknown.pop()!r}")
    for name in arguments.runs or RUNS:
        print(f"{name}: {RUNS[name].__doc__}", flush=True)
        with TemporaryDirectory() as scratch:
            for line in RUNS[name](Path(scratch), arguments.scale):
                print(f"  {line}", flush=True)


if __name__ == "__main__":
    main()
