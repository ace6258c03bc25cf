"""Very long sequences, very many labels and very large scores, against plain float64."""

import io
import os
import signal
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastcrf
from fastcrf import CRF
from fastcrf.lattice import Lattice

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's memory gauges")


def reference(nodes, transitions):
    """log Z, the marginals and the best path's score."""
    forward, backward, best = nodes.copy(), np.zeros_like(nodes), nodes[0]
    for t in range(1, len(nodes)):
        forward[t] += np.logaddexp.reduce(forward[t - 1, :, None] + transitions)
        backward[-1 - t] = np.logaddexp.reduce(transitions + (nodes[-t] + backward[-t]), axis=1)
        best = nodes[t] + (best[:, None] + transitions).max(axis=0)
    scores = forward + backward
    marginals = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
    return np.logaddexp.reduce(forward[-1]), marginals, best.max()


def score_of(path, nodes, transitions):
    return nodes[np.arange(len(path)), path].sum() + transitions[path[:-1], path[1:]].sum()


@pytest.mark.parametrize(
    ("length", "n_labels", "value"), [(1_000_000, 3, 1), (12, 2000, 1), (300, 20, 1e4)]
)
def test_a_model_equals_the_reference(length, n_labels, value):
    rng = np.random.default_rng(0)
    y = [part.tolist() for part in np.array_split(rng.permutation(n_labels), -(-n_labels // 20))]
    X = [[[f"w{label % 50}"] for label in row] for row in y]
    crf = CRF("sgd", c2=0.1, max_iterations=1, all_possible_transitions=False).fit(X, y)
    places = {label: index for index, label in enumerate(crf.classes_)}
    states, transitions = np.zeros((50, n_labels)), np.zeros((n_labels, n_labels))
    for (name, label), weight in crf.state_features_.items():
        states[int(name[1:]), places[label]] = weight
    for (previous, label), weight in crf.transition_features_.items():
        transitions[places[previous], places[label]] = weight
    value = float(np.float32(value / max(np.abs(states).max(), 1)))
    words, kinds = rng.integers(50, size=length), [{f"w{word}": value} for word in range(50)]
    tokens, nodes = [kinds[word] for word in words], value * states[words]

    log_z, marginals, best = reference(nodes, transitions)
    np.testing.assert_allclose(crf.predict_proba([tokens])[0], marginals, atol=2e-5)
    labels = crf.predict_single(tokens)
    score = score_of(np.array([places[label] for label in labels]), nodes, transitions)
    assert score == pytest.approx(best, rel=1e-7)
    assert crf.log_likelihood([tokens], [labels]) == pytest.approx(
        [score - log_z], rel=1e-5, abs=1e-4
    )


def test_large_transitions_equal_the_reference():
    rng = np.random.default_rng(0)
    nodes, transitions = (rng.uniform(-1e4, 1e4, (n, 20)).astype(np.float32) for n in (300, 20))
    exact = nodes.astype(float), transitions.astype(float)
    (log_z, marginals, best), lattice = reference(*exact), Lattice(nodes[None], transitions)
    assert lattice.log_partition() == pytest.approx([log_z], rel=1e-9)
    np.testing.assert_allclose(lattice.marginals()[0], marginals, atol=1e-5)
    assert score_of(lattice.viterbi()[0], *exact) == pytest.approx(best, rel=1e-9)


def python(code, *arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-c", code, *map(str, arguments)], stdout=subprocess.PIPE, **options
    )


GAUGE = """
import re, sys, fastcrf
def kib(name):
    with open("/proc/self/status") as status:
        return int(re.search(name + r":\\s*(\\d+)", status.read())[1])
"""


@on_linux
@pytest.mark.measures_memory
def test_memory_is_linear_in_the_length():
    code = GAUGE + (
        "n = int(sys.argv[1]); X, y = [[['a'], ['b']] * n], [list(range(40)) * (n // 20)]\n"
        "held = kib('VmRSS'); crf = fastcrf.CRF(max_iterations=1).fit(X, y)\n"
        "crf.predict(X), crf.predict_proba(X), print(kib('VmHWM') - held)"
    )
    short, long = (int(python(code, n // 2).communicate()[0]) for n in (250_000, 1_000_000))
    assert long < 4.2 * short and 1024 * long < 1_000_000 * 40 * 28  # bytes a cell


@on_linux
@pytest.mark.measures_memory
@pytest.mark.parametrize("format", ["fastcrf", "crfsuite"])
def test_ten_thousand_loads_leave_nothing(format, random_data, tmp_path):
    CRF().fit(*random_data(4)).save(tmp_path / "model", format)
    code = GAUGE + (
        "for count in range(10_000):\n"
        "    fastcrf.load('model').predict_single([['bias']])\n"
        "    held = kib('VmRSS') if count == 1000 else count > 1000 and held\n"
        "print(kib('VmRSS') - held)"
    )
    process = python(code, cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert int(process.communicate()[0]) < 500
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.skipif(os.name != "posix", reason="it needs SIGKILL")
def test_a_kill_while_saving_leaves_a_whole_model(demo_crf, tmp_path):
    demo_crf.save(path := tmp_path / "model")
    code = (
        "import fastcrf, sys; crf = fastcrf.load(sys.argv[1]); print(flush=True)\n"
        "while True: crf.save(sys.argv[1])"
    )
    for delay in (0.003, 0.011, 0.029):
        with python(code, path) as process:
            process.stdout.readline()
            time.sleep(delay)
            process.send_signal(signal.SIGKILL)
        assert fastcrf.load(path).state_features_ == demo_crf.state_features_


def test_eight_threads_share_a_model(random_data):
    X, y = random_data(9, 300)
    crf = CRF().fit(X, y)

    def ask(_):
        return list(map(crf.predict_single, X)), crf.predict(X), crf.predict_nbest(X, 2)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(ask, range(8))) == [ask(0)] * 8
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_model_cannot_claim_more_than_it_holds(compression, demo_crf):
    demo_crf.save(whole := io.BytesIO())
    with (
        zipfile.ZipFile(whole) as old,
        zipfile.ZipFile(stream := io.BytesIO(), "w", compression) as new,
    ):
        for name in old.namelist():
            with new.open(name, "w") as member:
                if name == "weights.npy":
                    claim = {"descr": "<f4", "fortran_order": False, "shape": (1 << 40,)}
                    np.lib.format.write_array_header_1_0(member, claim)
                else:
                    member.write(old.read(name))
    with pytest.raises(ValueError, match="damaged"):
        fastcrf.load(stream.getvalue())


def test_limits_are_named(write):
    with pytest.raises(ValueError, match="line 2: a line is longer than 16,777,216"):
        list(fastcrf.read_conll(write("a X\n" + "b" * 17_000_000)))
    with pytest.raises(ValueError, match="over 10,000 labels"):
        CRF().fit([[[]] * 10_001], [range(10_001)])
