"""Data on disk, several files, and refusing what cannot fit."""

import errno
import gzip
import io
import itertools
import os
import subprocess
import sys
import tempfile
import tracemalloc

import numpy as np
import pytest

from fastcrf import CRF, Template, read_conll, read_features, read_segmented, tune
from fastcrf.training.data import memory, spill
from fastcrf.training.optimisers import online

from ...support import enumeration as brute
from ..test_continued_training import rich_data

RICH = {"edge_prefix": "edge:", "max_iterations": 8}


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr("fastcrf.training.data.dataset.SHARD_TOKENS", 30)
    monkeypatch.setattr(online, "WINDOW_BYTES", 1)


@pytest.fixture
def files(monkeypatch):
    """Each temporary file that is opened."""
    opened, real = [], tempfile.TemporaryFile
    monkeypatch.setattr(
        tempfile, "TemporaryFile", lambda **k: opened.append(real(**k)) or opened[-1]
    )
    return opened


@pytest.mark.parametrize("algorithm", ["lbfgs", "sgd"])
@pytest.mark.parametrize("max_memory", [0, 20_000])
def test_the_budget_never_changes_a_bit_of_the_model(algorithm, max_memory, files):
    X, y = rich_data(0, "ABC", 90)
    rng = np.random.default_rng(0)
    y[:20] = [brute.hide_some(rng, path, "ABC") for path in y[:20]]
    weights = np.arange(90) % 3
    expected = CRF(algorithm, **RICH).fit(X, y, sample_weight=weights)
    assert not files
    crf = CRF(algorithm, max_memory=max_memory, **RICH).fit(iter(X), iter(y), sample_weight=weights)
    assert files and all(file.closed for file in files)
    assert (brute.weights_of(crf), crf.loss_) == (brute.weights_of(expected), expected.loss_)


def test_templates_tuning_and_streams_on_disk(write):
    corpus = read_conll(write("a -X- B-X\nb -X- O\n\nb -X- O\nc -X- B-X\n\n" * 40))
    for run in (
        lambda **params: CRF(**params).fit(corpus),
        lambda **params: CRF(**params).partial_fit(corpus),
        lambda **params: tune(corpus, c1=0, c2=[1, 2], **params).crf,
    ):
        assert run(max_memory=0).state_features_ == run().state_features_


@pytest.mark.skipif(sys.platform != "linux", reason="counts descriptors in /proc")
def test_many_small_shards_hold_few_descriptors(monkeypatch, random_data):
    def counting(*arguments):
        counts.append(len(os.listdir("/proc/self/fd")))
        return learn(*arguments)

    counts, learn = [], online.learn
    monkeypatch.setattr(online, "WINDOW_BYTES", 1 << 30)
    monkeypatch.setattr(online, "learn", counting)
    CRF("sgd", max_memory=0, max_iterations=1).fit(*random_data(3, 2000))
    assert len(counts) > 1 and max(counts) < len(os.listdir("/proc/self/fd")) + 70


def test_one_long_sequence_is_charged_to_one_thread(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 2 * 10**9)
    crf = CRF(n_jobs=64, max_iterations=1).fit([["a"] * 80_000], [list(range(40)) * 2000])
    assert len(crf.classes_) == 40


def test_sgd_mixes_data_that_is_sorted_by_label():
    X, y = [[["same"]]] * 4000, [["X"]] * 2000 + [["Y"]] * 2000
    crf = CRF("sgd", max_memory=0, max_iterations=3).fit(X, y)
    assert crf.predict_proba(X[:1])[0][0] == pytest.approx(0.5, abs=0.2)


@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
def test_files_are_nameless_and_closed_on_any_exit(error, files, random_data):
    def fail(progress):
        assert [os.fstat(file.fileno()).st_nlink for file in files if not file.closed] == [0]
        raise error

    with pytest.raises(error):
        CRF(max_memory=0).fit(*random_data(3), callbacks=[fail])
    assert len(files) == 2 and all(file.closed for file in files)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_a_clear_error(random_data, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: open("/dev/full", "r+b"))  # noqa: SIM115
    with pytest.raises(OSError, match=r"No space left.*TMPDIR.*max_memory") as caught:
        CRF(max_memory=0).fit(*random_data(3))
    assert caught.value.errno == errno.ENOSPC


@pytest.mark.measures_memory
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")
def test_a_corpus_larger_than_a_hard_limit_trains_with_no_options():
    code = """
import resource, numpy as np, fastcrf
resource.setrlimit(resource.RLIMIT_DATA, (500_000_000,) * 2)
x = np.tile(np.eye(2, dtype="f4"), (50, 32))
for algorithm in ("lbfgs", "sgd"):
    crf = fastcrf.CRF(algorithm, max_iterations=1, n_jobs=2)
    print(crf.fit([x] * 25_000, [[0, 1] * 50] * 25_000).predict_single(x[:2]))
"""
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}  # its buffers grow with the cores
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output == "[0, 1]\n" * 2


def test_tagging_an_endless_stream_holds_only_a_little(demo_crf):
    sentences = (["Anna", "met", str(number)] for number in itertools.count())
    stream = demo_crf.predict_stream(sentences)
    tracemalloc.start()
    try:
        peaks = []
        for count in (40_000, 160_000):
            assert sum(map(len, itertools.islice(stream, count))) == 3 * count
            peaks.append(tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()
        stream.close()
    assert peaks[1] < 2 * peaks[0]


@pytest.mark.parametrize(
    ("read", "texts"),
    [
        (read_conll, ["a X\nb Y", "c\tX\n", "", "b Y\n"]),
        (read_features, ["X\ta\nY\tb", "@weight:2\nX\tc\n", "", "Y\tb\n"]),
        (read_segmented, ["ab c", "c ab\n", "", "c\n"]),
    ],
)
def test_several_files_are_one_corpus(read, texts, write):
    def sources():
        first, second, *rest = (text.encode() for text in texts)
        return [
            str(write(first, "a")),
            write(gzip.compress(second), "b.gz"),
            *map(io.BytesIO, rest),
        ]

    joined = [sentence for source in sources() for sentence in read(source)]
    assert len(joined) == len(read(sources())) == 3
    crf = CRF().fit(read(sources()))
    assert crf.state_features_ == pytest.approx(CRF().fit(joined).state_features_, abs=1e-3)
    assert crf.predict(read(iter(sources()))) == crf.predict(joined)


def test_files_that_do_not_belong_together(write):
    paths = write("a N X\n", "a"), write("b Y\n", "b")
    with pytest.raises(ValueError, match=r"b, line 1: 2 columns, but .*a has 3"):
        CRF().fit(read_conll(paths))
    with pytest.raises(ValueError, match="empty"):
        read_conll([])
    for mistaken in (paths, list(map(read_conll, paths))):
        with pytest.raises(TypeError, match="list of their paths"):
            CRF().fit(mistaken)


@pytest.mark.parametrize(
    ("n_labels", "length", "params", "message"),
    [
        (400, 4, {"all_possible_states": True}, "weights.*turn off `all_possible_states`"),
        (
            60,
            4,
            {"all_possible_states": True, "template": Template("B%x[0,0]")},
            "raise `min_freq`",
        ),
        (9000, 4, {}, "9,000 labels.*fewer labels"),
        (700, 20_000, {"all_possible_transitions": False}, "longest sequences.*split them"),
    ],
)
def test_a_model_that_cannot_fit_is_refused_before_it_is_made(
    n_labels, length, params, message, monkeypatch
):
    monkeypatch.setattr(memory, "memory_limit", lambda: 200_000_000)
    monkeypatch.setattr(memory, "resident_bytes", lambda: 0)
    X = np.arange(20_000).astype(str).reshape(-1, length).tolist()
    y = (np.arange(20_000) % n_labels).reshape(-1, length).tolist()
    tracemalloc.start()
    try:
        with pytest.raises(MemoryError, match=message) as error:
            CRF(**{"template": Template("U%x[0,0]\nB"), **params}).fit(X, y)
        assert error.match(r"needs about [\d.,]+ GB.*only 0.2 GB")
        assert tracemalloc.get_traced_memory()[1] < 100_000_000
    finally:
        tracemalloc.stop()


def test_the_default_budget_is_a_share_of_the_limit():
    assert 0 < spill.MemoryBudget(None).free == memory.memory_limit() / 4
