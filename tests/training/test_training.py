import io
import math
import signal
import subprocess
import sys
import time

import numpy as np
import pycrfsuite
import pytest

from benchmarks.pure_python import PureCRF
from fastcrf import CRF, Corpus, Template, read_conll
from fastcrf._base.threads import Workers, thread_count
from fastcrf.training.optimisers.lbfgs import Lbfgs, Objective


def oracle_of(crf):
    return PureCRF(crf.classes_, crf.state_features_, crf.transition_features_)


def test_the_five_token_case():
    X, y = [[["a"], ["b"]], [["b"], ["a"], ["c"]]], [["X", "Y"], ["Y", "Y", "X"]]
    crf = CRF(c2=0.25, all_possible_states=True).fit(X, y)
    assert crf.loss_ == pytest.approx(2.261173, abs=1e-5)
    states = {"a": 0.08867, "b": -0.66910, "c": 0.61236}
    expected = {(a, y): w * sign for a, w in states.items() for y, sign in (("X", 1), ("Y", -1))}
    assert crf.state_features_ == pytest.approx(expected, abs=1e-3)
    transitions = {
        ("X", "X"): -0.63049,
        ("X", "Y"): 0.33930,
        ("Y", "X"): 0.16326,
        ("Y", "Y"): 0.12793,
    }
    assert crf.transition_features_ == pytest.approx(transitions, abs=1e-3)
    assert crf.predict(X[:1]) == y[:1]
    assert math.exp(crf.log_likelihood(X, y)[0]) == pytest.approx(0.50978, abs=1e-3)
    assert crf.predict_proba(X)[0].diagonal() == pytest.approx([0.56049, 0.85538], abs=1e-3)


@pytest.mark.parametrize(("c1", "c2"), [(0, 1), (0, 0.01), (0.5, 0), (0.1, 0.1)])
@pytest.mark.parametrize(("all_states", "all_transitions"), [(False, False), (True, True)])
def test_reaches_crfsuites_objective(c1, c2, all_states, all_transitions, random_data):
    X, y = random_data(6, 80)
    X = [[{name: abs(value) for name, value in token.items()} for token in x] for x in X]
    trainer = pycrfsuite.Trainer(verbose=False)
    trainer.set_params({"c1": c1, "c2": c2, "feature.possible_states": all_states})
    trainer.set("feature.possible_transitions", all_transitions)
    for sequence in zip(X, y, strict=True):
        trainer.append(*sequence)
    trainer.train("")
    crf = CRF(
        c1=c1, c2=c2, all_possible_states=all_states, all_possible_transitions=all_transitions
    )
    crf.fit(X, y)
    assert crf.stop_reason_ == "converged"
    assert crf.n_weights_ == trainer.logparser.featgen_num_features
    assert crf.loss_ == pytest.approx(trainer.logparser.last_iteration["loss"], rel=1e-4)


@pytest.mark.parametrize("algorithm", ["lbfgs", "sgd"])
def test_loss_is_the_objective_at_the_weights(algorithm, random_data):
    X, y = random_data(4, 30)
    crf = CRF(algorithm, c1=0.3, c2=0.2, max_iterations=5).fit(X, y)
    weights = [*crf.state_features_.values(), *crf.transition_features_.values()]
    expected = oracle_of(crf).loss_and_gradient(X, y, 0.2)[0] + 0.3 * sum(map(abs, weights))
    assert crf.loss_ == pytest.approx(expected, rel=1e-5)
    assert (crf.n_iter_, crf.stop_reason_) == (5, "max_iterations")


@pytest.mark.parametrize(("c1", "c2"), [(0, 1), (0.5, 0), (0.2, 0.2)])
def test_sgd_nears_the_optimum(c1, c2, random_data):
    X, y = random_data(5, 300)
    best, crf = (CRF(algorithm, c1=c1, c2=c2).fit(X, y) for algorithm in ("lbfgs", "sgd"))
    assert best.loss_ <= crf.loss_ < 1.02 * best.loss_
    assert len(crf.state_features_) == pytest.approx(len(best.state_features_), rel=0.15)


@pytest.mark.parametrize("algorithm", ["lbfgs", "sgd"])
def test_large_values_need_no_tuning(algorithm, random_data):
    X, y = random_data(4, 100)

    def loss(scale):
        scaled = [[token | {"at": scale * t} for t, token in enumerate(x)] for x in X]
        return CRF(algorithm).fit(scaled, y).loss_

    assert loss(1e9) == pytest.approx(loss(1), rel=0.005)


def test_the_seed_fixes_every_bit(random_data):
    X, y = random_data(9, 4000)

    def weights(**params):
        return CRF(max_iterations=4, n_jobs=2, **params).fit(X, y).model_.weights.tobytes()

    assert weights() == weights()
    assert weights(algorithm="sgd") == weights(algorithm="sgd")
    assert weights(algorithm="sgd") != weights(algorithm="sgd", random_state=1)


def test_threads_agree(random_data):
    X, y = random_data(9, 4000)
    assert CRF(n_jobs=3).fit(X, y).loss_ == pytest.approx(CRF(n_jobs=1).fit(X, y).loss_, rel=1e-5)


def test_min_freq_counts_occurrences():
    X, y = [[{"a": -1}, {"a": -1, "b": 9}, {"a": -1}]], [["X", "X", "Y"]]
    assert set(CRF().fit(X, y).state_features_) == {("a", "X"), ("a", "Y"), ("b", "X")}
    seen = CRF(min_freq=2, all_possible_transitions=False).fit(X, y)
    assert set(seen.state_features_) == {("a", "X")}
    assert set(seen.transition_features_) == {("X", "X"), ("X", "Y")}
    every = CRF(min_freq=3, all_possible_states=True).fit(X, y)
    assert set(every.state_features_) == {("a", "X"), ("a", "Y")}


@pytest.mark.parametrize("algorithm", ["lbfgs", "sgd"])
def test_degenerate_problems(algorithm):
    X, y = [["a", "b"], [], ["b"]], [["X", "Y"], [], ["Y"]]
    assert CRF(algorithm, c2=0).fit(X, y).predict(X) == y
    assert CRF(algorithm, c1=100).fit(X, y).state_features_ == {}
    empty = CRF(algorithm, template=Template("U%x[0,0]"), min_freq=9).fit(X, y)
    assert (empty.n_weights_, empty.loss_) == (0, pytest.approx(3 * math.log(2)))
    assert CRF(algorithm).fit([[[], []]], [["X", "Y"]]).predict([[{}, {}]]) == [["X", "Y"]]
    with pytest.warns(UserWarning, match="every token has the label 'X'"):
        assert CRF(algorithm).fit([["a"]], [["X"]]).predict([["b", "c"]]) == [["X", "X"]]


def test_an_input_that_repeats_the_label_is_named():
    corpus = Corpus.from_rows([[("a", "X", "X"), ("b", "Y", "Y")]])
    with pytest.warns(UserWarning, match="column 1 only repeats the label"):
        CRF().fit(corpus)


def test_a_failed_line_search_keeps_the_best_point():
    def misleading(weights, gradient, curvature):
        gradient[0] += 1
        return 100.0 if weights[0] == 0 else 200.0

    one = np.ones(1, np.float32)
    lbfgs = Lbfgs(Objective(misleading, 0, 0, one, one), 0 * one, 6, Workers(1))
    assert (lbfgs.step(), lbfgs.value, lbfgs.weights[0]) == ("line search failed", 100, 0)


@pytest.mark.parametrize(
    ("X", "y", "error", "message"),
    [
        ([["a"]] * 3, [["X"]] * 2, ValueError, "y has 2 sequences"),
        ([["a"]] * 2, [["X"]] * 3, ValueError, "X has 2 sequences"),
        ([["a"], ["a", "b"]], [["X"], ["Y"]], ValueError, "sequence 1 has 2 tokens but 1 labels"),
        ([], [], ValueError, "nothing to train on"),
        ([[], []], [[], []], ValueError, "nothing to train on"),
        ([["a"]], None, ValueError, "sequence 0 has no labels"),
        ([["a", "b"]], ["XY"], TypeError, "not a sequence of labels"),
        ([["a"]], [[1.5]], TypeError, "a label must be a str or an int"),
        ("train.txt", None, TypeError, "read_conll"),
        ([["a"] * 10_001], [range(10_001)], ValueError, "over 10,000 labels"),
    ],
)
def test_bad_training_input(X, y, error, message):
    with pytest.raises(error, match=message):
        CRF().fit(X, y)


@pytest.mark.parametrize(
    "params",
    [
        {"c1": "abc"},
        {"c2": -1},
        {"c2": math.nan},
        {"algorithm": "newton"},
        {"max_iterations": 0},
        {"n_jobs": 0},
        {"template": "chunk.tpl"},
        {"constraints": "yes"},
        {"all_possible_states": "no"},
        {"colour": 1},
    ],
)
def test_bad_parameters_are_refused_before_any_work(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        CRF(**params).fit(pytest.fail("the input was read") for _ in range(1))


def test_parameters():
    crf = CRF(c1=0.5).set_params(c2=0.25)
    assert repr(CRF(**crf.get_params())) == "CRF(c1=0.5, c2=0.25)"
    with pytest.raises(ValueError, match="colour"):
        crf.set_params(colour=1)
    assert not hasattr(crf, "classes_")


def test_omp_num_threads_caps_only_the_default(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (thread_count(None), thread_count(5)) == (1, 5)


@pytest.mark.parametrize(
    ("terminal", "verbose", "shown"),
    [(True, None, True), (False, None, False), (False, True, True), (True, False, False)],
)
def test_progress_is_for_people(terminal, verbose, shown, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    CRF(verbose=verbose).fit([["a", "b"]], [["X", "Y"]])
    assert ("objective" in stream.getvalue()) == shown == bool(stream.getvalue())


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize("params", ["'lbfgs'", "'sgd'", "log_space=True"])
def test_ctrl_c_ends_training(params):
    script = f"""
import random, signal, fastcrf
signal.signal(signal.SIGINT, signal.default_int_handler)
y = [random.choices(range(300), k=50) for _ in range(2000)]
X = [[str(random.randrange(999)) for _ in row] for row in y]
print(flush=True)
fastcrf.CRF({params}, tol=0, max_iterations=10**6, n_jobs=2).fit(X, y)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        process.stdout.readline()
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]


def test_a_weak_penalty_converges_without_a_warning(demo_dir):
    assert CRF(c2=0.001).fit(read_conll(demo_dir / "train.conll")).stop_reason_ == "converged"
