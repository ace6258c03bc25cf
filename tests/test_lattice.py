"""The lattice against full enumeration, and against float64 where that is too large."""

import itertools

import numpy as np
import pytest

from fastcrf._core import NoPathError, ScoreLattice

# On both sides of each multiple of each vector width that the kernels treat differently.
LABEL_COUNTS = [1, 2, 3, 4, 5, 7, 8, 9, 12, 13, 15, 16, 17, 24, 25, 31, 32, 33, 47, 48, 49, 65]
both_lattices = pytest.mark.parametrize("log_space", [False, True])


def random_scores(seed, length, n, scale=2.0):
    rng = np.random.default_rng(seed)
    shapes = (length, n), (n, n), (length - 1, n, n)
    return [rng.normal(0, scale, shape).astype(np.float32) for shape in shapes]


def enumerate_paths(nodes, transitions, edges=None):
    length, n = nodes.shape
    steps = transitions.astype(float) + (np.zeros((length - 1, n, n)) if edges is None else edges)
    paths = np.indices([n] * length).reshape(length, -1).T
    positions = np.arange(length)
    scores = nodes.astype(float)[positions, paths].sum(axis=1)
    scores += steps[positions[:-1], paths[:, :-1], paths[:, 1:]].sum(axis=1)
    log_z = np.logaddexp.reduce(scores)
    shares = np.exp(scores - log_z)
    marginals = np.array([np.bincount(column, shares, n) for column in paths.T])
    pairs = [np.bincount(a * n + b, shares, n * n) for a, b in itertools.pairwise(paths.T)]
    return log_z, marginals, np.reshape(pairs, (-1, n, n)), paths[scores.argmax()]


def assert_equals_enumeration(nodes, transitions, edges=None, log_space=False):
    log_z, marginals, pairs, best = enumerate_paths(nodes, transitions, edges)
    lattice = ScoreLattice(nodes, transitions, edges, log_space)
    found = lattice.forward_backward()
    assert found[0] == pytest.approx(log_z, rel=1e-6, abs=1e-5)
    np.testing.assert_allclose(found[1], marginals, atol=2e-5)
    np.testing.assert_allclose(found[2], pairs.sum(axis=0) if edges is None else pairs, atol=2e-5)
    assert lattice.viterbi().tolist() == best.tolist()


@both_lattices
@pytest.mark.parametrize("n", LABEL_COUNTS)
def test_equals_enumeration(n, log_space):
    for length in (1, 2, 3, 5) if n < 8 else (1, 2, 3):
        nodes, transitions, edges = random_scores(n, length, n)
        assert_equals_enumeration(nodes, transitions, None, log_space)
        assert_equals_enumeration(nodes, transitions, edges, log_space)


@both_lattices
@pytest.mark.parametrize("scale", [1, 10, 30, 200, 10_000])
def test_large_and_forbidden_scores(scale, log_space):
    for seed in range(40):
        nodes, transitions, _ = random_scores(seed, 6, 3, scale)
        if seed % 2:
            nodes[seed % 6, seed % 3] = transitions[0, 1] = transitions[2, 0] = -np.inf
        assert_equals_enumeration(nodes, transitions, None, log_space)


def test_a_label_that_underflows_can_be_the_only_way_on():
    nodes = np.array([[0, -120], [-70, 0], [-70, 0], [0, -120], [-70, 0], [-70, 0]], np.float32)
    stay = np.array([[0, -np.inf], [-np.inf, 0]], np.float32)
    assert_equals_enumeration(nodes, stay)


@both_lattices
def test_no_legal_path(log_space):
    lattice = ScoreLattice([[0, -np.inf], [-np.inf, 0]], [[0, -np.inf], [0, 0]], None, log_space)
    log_z, marginals, pairs = lattice.forward_backward()
    assert log_z == -np.inf
    assert not marginals.any() and not pairs.any()
    with pytest.raises(NoPathError):
        lattice.viterbi()


@both_lattices
def test_ties_go_to_the_lowest_label(log_space):
    lattice = ScoreLattice(np.zeros((4, 19)), np.zeros((19, 19)), None, log_space)
    assert lattice.viterbi().tolist() == [0, 0, 0, 0]


def test_a_long_sequence_keeps_its_precision():
    nodes, transitions, _ = random_scores(0, 200_000, 3)
    fast, exact = (ScoreLattice(nodes + 50, transitions, None, flag) for flag in (False, True))
    for found, expected in zip(fast.forward_backward(), exact.forward_backward(), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)
    assert np.mean(fast.viterbi() != exact.viterbi()) < 1e-4


def test_the_floating_point_mode_is_restored():
    ScoreLattice(*random_scores(0, 3, 3)).forward_backward()
    assert np.float32(1e-38) / np.float32(100) > 0


@pytest.mark.parametrize(
    "arguments",
    [
        (np.zeros((0, 2)), np.zeros((2, 2))),
        (np.zeros((2, 2)), np.zeros((3, 3))),
        (np.zeros((2, 2)), np.zeros((2, 2)), np.zeros((2, 2, 2))),
        ([[np.nan, 0]], np.zeros((2, 2))),
        ([[0, 0]], np.full((2, 2), np.inf)),
    ],
)
def test_bad_scores_are_refused(arguments):
    with pytest.raises(ValueError):
        ScoreLattice(*arguments)
