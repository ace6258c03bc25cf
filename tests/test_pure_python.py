"""The oracle is itself checked: by enumeration, finite differences and other tools' weights."""

from itertools import product
from math import exp, inf, log
from random import Random

import pytest
from pytest import approx

from benchmarks.pure_python import (
    PureCRF,
    forward_backward,
    log_partition,
    to_token,
    to_tokens,
    viterbi,
)

FIVE_TOKENS = to_tokens([[["a"], ["b"]], [["b"], ["a"], ["c"]]]), [["X", "Y"], ["Y", "Y", "X"]]


def random_lattice(length, n_labels, draw):
    """Nodes and transitions from `draw`, in which label 0 throughout is always allowed."""
    nodes = [[1.0] + [draw() for _ in range(n_labels - 1)] for _ in range(length)]
    transitions = [[draw() for _ in range(n_labels)] for _ in range(n_labels)]
    transitions[0][0] = -1.0
    return nodes, transitions


def every_path(nodes, transitions):
    return {
        path: sum(
            nodes[t][j] + (transitions[path[t - 1]][j] if t else 0) for t, j in enumerate(path)
        )
        for path in product(range(len(transitions)), repeat=len(nodes))
    }


@pytest.mark.parametrize("length", [0, 1, 2, 5])
@pytest.mark.parametrize("n_labels", [1, 2, 4])
@pytest.mark.parametrize("scores", ["real", "tied", "forbidden"])
def test_lattice_equals_enumeration(length, n_labels, scores):
    random = Random(length * 10 + n_labels)
    draw = {
        "real": lambda: random.gauss(0, 2),
        "tied": lambda: random.choice([0.0, 1.0]),
        "forbidden": lambda: random.choice([-inf, random.gauss(0, 2)]),
    }[scores]
    lattice = random_lattice(length, n_labels, draw)
    paths = every_path(*lattice)
    z = sum(map(exp, paths.values()))

    def probability(t, *labels):
        return sum(exp(s) for path, s in paths.items() if path[t : t + len(labels)] == labels) / z

    log_z, nodes, edges = forward_backward(*lattice)
    ids = range(n_labels)
    assert log_z == log_partition(*lattice) == approx(log(z))
    assert nodes == [approx([probability(t, j) for j in ids]) for t in range(length)]
    assert edges == [
        [approx([probability(t, i, j) for j in ids]) for i in ids] for t in range(length - 1)
    ]
    assert tuple(viterbi(*lattice)) == min(paths, key=lambda path: (-paths[path], path[::-1]))


def test_huge_scores_do_not_overflow():
    log_z, nodes, _ = forward_backward([[1e4, -1e4]] * 3, [[0.0, 0.0]] * 2)
    assert (log_z, nodes) == (3e4, [[1.0, 0.0]] * 3)


@pytest.mark.parametrize("all_pairs", [False, True])
def test_gradient_equals_finite_differences(all_pairs):
    random = Random(0)
    y = [random.choices("XYZ", k=length) for length in (0, 1, 3, 4)]
    X = [[{a: random.gauss(0, 1) for a in random.sample("abcde", 2)} for _ in gold] for gold in y]
    crf = PureCRF.from_data(X, y, all_possible_states=all_pairs, all_possible_transitions=all_pairs)
    tables = crf.states, crf.transitions
    for weights in tables:
        weights.update({pair: random.gauss(0, 1) for pair in weights})

    def objective():
        penalty = 0.3 * sum(w * w for weights in tables for w in weights.values())
        return penalty - sum(map(crf.log_likelihood, X, y))

    loss, *gradients = crf.loss_and_gradient(X, y, c2=0.3)
    assert loss == approx(objective())
    for weights, gradient in zip(tables, gradients, strict=True):
        for pair, w in weights.items():
            weights[pair] = w + 1e-5
            above = objective()
            weights[pair] = w - 1e-5
            below = objective()
            weights[pair] = w
            assert gradient[pair] == approx((above - below) / 2e-5, abs=1e-7)


def test_seen_pairs():
    crf = PureCRF.from_data(*FIVE_TOKENS, all_possible_transitions=False)
    assert set(crf.states) == {("a", "X"), ("a", "Y"), ("b", "Y"), ("c", "X")}
    assert set(crf.transitions) == {("X", "Y"), ("Y", "Y"), ("Y", "X")}


def test_fit_finds_the_model_that_crfsuite_and_wapiti_find():
    crf = PureCRF.from_data(*FIVE_TOKENS, all_possible_states=True)
    assert crf.fit(*FIVE_TOKENS, c2=0.25) == approx(2.261173, abs=1e-6)
    for attribute, w in {"a": 0.08867, "b": -0.66910, "c": 0.61236}.items():
        assert [crf.states[attribute, label] for label in "XY"] == approx([w, -w], abs=1e-4)
    transitions = [crf.transitions[pair] for pair in product("XY", repeat=2)]
    assert transitions == approx([-0.63049, 0.33930, 0.16326, 0.12793], abs=1e-4)

    tokens = [{"a": 1.0, "unseen": 1.0}, {"b": 1.0}]
    first, second = crf.marginals(tokens)
    assert crf.predict(tokens) == ["X", "Y"]
    assert exp(crf.log_likelihood(tokens, ["X", "Y"])) == approx(0.50978, abs=1e-4)
    assert [first[0], second[1]] == approx([0.56049, 0.85538], abs=1e-4)


def test_to_token():
    assert to_token(["a", "b", "a"]) == {"a": 2.0, "b": 1.0}
    item = {"word": "1.5", "title": False, "next": {"length": 2, "tags": ["x"]}}
    assert to_token(item) == {"word:1.5": 1, "title": 0, "next:length": 2, "next:tags:x": 1}
