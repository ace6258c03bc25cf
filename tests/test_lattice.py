"""The lattice against full enumeration, and against float64 where that is too large."""

from functools import partial

import numpy as np
import pytest

from fastcrf import NoPathError
from fastcrf.lattice import LEFT_OUT, Lattice

# On both sides of each multiple of each vector width that the kernels treat differently.
LABEL_COUNTS = [1, 2, 3, 4, 5, 7, 8, 9, 12, 13, 15, 16, 17, 24, 25, 31, 32, 33, 47, 48, 49, 65]
TOLERANCES = {np.float32: 2e-5, np.float64: 1e-10}
both_lattices = pytest.mark.parametrize("dtype", TOLERANCES)


def random_scores(seed, length, n, scale=2.0):
    rng = np.random.default_rng(seed)
    return [rng.normal(0, scale, shape).astype(np.float32) for shape in [(length, n), (n, n)]]


def path_scores(nodes, transitions):
    length, n = nodes.shape
    paths = np.indices([n] * length, int).reshape(length, n**length).T
    scores = nodes.astype(float)[np.arange(length), paths].sum(axis=1)
    return paths, scores + transitions.astype(float)[paths[:, :-1], paths[:, 1:]].sum(axis=1)


def enumerate_paths(nodes, transitions):
    (paths, scores), n = path_scores(nodes, transitions), len(transitions)
    log_z = np.logaddexp.reduce(scores)
    shares, pairs = np.exp(scores - log_z), np.zeros((n, n))
    np.add.at(pairs, (paths[:, :-1], paths[:, 1:]), shares[:, None])
    marginals = np.array([np.bincount(column, shares, n) for column in paths.T])
    return log_z, marginals, pairs, paths[scores.argmax()]


def lattice_of(nodes, transitions, dtype):
    return Lattice(np.array([nodes], dtype), transitions)


def assert_equals_enumeration(nodes, transitions, dtype):
    log_z, marginals, pairs, best = enumerate_paths(nodes, transitions)
    lattice, tolerance = lattice_of(nodes, transitions, dtype), TOLERANCES[dtype]
    assert lattice.log_partition() == pytest.approx([log_z], rel=tolerance / 20, abs=tolerance)
    np.testing.assert_allclose(lattice.marginals()[0], marginals, atol=tolerance)
    assert lattice.viterbi().tolist() == [best.tolist()]
    _, gradients = lattice.loss_and_gradients([best])
    np.subtract.at(pairs, (best[:-1], best[1:]), 1)
    np.testing.assert_allclose(gradients.transitions, pairs, atol=tolerance)


@both_lattices
@pytest.mark.parametrize("n", LABEL_COUNTS)
def test_equals_enumeration(n, dtype):
    for length in (1, 2, 3, 5) if n < 8 else (1, 2, 3):
        assert_equals_enumeration(*random_scores(n, length, n), dtype)


@both_lattices
@pytest.mark.parametrize("scale", [1, 10, 30, 200, 10_000])
def test_large_and_forbidden_scores(scale, dtype):
    for seed in range(40):
        nodes, transitions = random_scores(seed, 6, 3, scale)
        if seed % 2:
            nodes[seed % 6, seed % 3] = transitions[0, 1] = transitions[2, 0] = -np.inf
        assert_equals_enumeration(nodes, transitions, dtype)


def test_a_label_that_underflows_can_be_the_only_way_on():
    nodes = np.array([[0, -120], [-70, 0], [-70, 0], [0, -120], [-70, 0], [-70, 0]], np.float32)
    stay = np.array([[0, -np.inf], [-np.inf, 0]], np.float32)
    assert_equals_enumeration(nodes, stay, np.float32)


@both_lattices
@pytest.mark.parametrize("seed", range(6))
def test_a_masked_batch_equals_enumeration_of_each_row(seed, dtype):
    rng, n = np.random.default_rng(seed), 3
    emissions, mask = rng.normal(0, 2, (11, 5, n)).astype(dtype), rng.random((11, 5)) < 0.6
    mask[seed] = False
    emissions[~mask] = np.nan
    transitions, start, end = np.split(rng.normal(size=(n + 2, n)), [n, n + 1])
    lattice = Lattice(emissions, transitions, start[0], end[0], mask=mask)
    tags, allowed = rng.integers(n, size=(11, 5)), rng.random((11, 5, n)) < 0.5
    allowed[..., seed % n] = True
    ranked, log_probabilities = lattice.nbest(10)
    close = partial(pytest.approx, abs=TOLERANCES[dtype])
    for row, kept in enumerate(mask):
        nodes = emissions[row, kept].astype(float)
        nodes[:1] += start
        nodes[-1:] += end
        paths, scores = path_scores(nodes, transitions)
        shares = scores - np.logaddexp.reduce(scores)
        is_allowed = allowed[row, kept][np.arange(len(nodes)), paths].all(axis=1)
        assert lattice.loss(tags)[row] == close(-shares[(paths == tags[row, kept]).all(axis=1)][0])
        assert lattice.loss(allowed)[row] == close(-np.logaddexp.reduce(shares[is_allowed]))
        order = np.argsort(-shares)[:10]
        assert ranked[: len(order), row][:, kept].tolist() == paths[order].tolist()
        assert log_probabilities[: len(order), row] == close(shares[order])
        assert np.all(log_probabilities[len(order) :, row] == -np.inf)
    assert np.array_equal(lattice.viterbi(), ranked[0])
    assert np.all(ranked[:, ~mask] == LEFT_OUT) and not lattice.marginals()[~mask].any()


@pytest.mark.parametrize("is_partial", [False, True])
def test_gradients_equal_finite_differences(is_partial):
    rng = np.random.default_rng(0)
    scores = [rng.normal(size=shape) for shape in [(6, 4, 3), (3, 3), 3, 3]]
    mask, weights = rng.random((6, 4)) < 0.7, rng.normal(size=6)
    tags = rng.choice([0, 1, 2, LEFT_OUT], (6, 4))
    if is_partial:
        tags = (rng.random((6, 4, 3)) < 0.5) | (tags[..., None] % 3 == np.arange(3))
    _, gradients = Lattice(*scores, mask=mask).loss_and_gradients(tags, weights)
    single = Lattice(*(each.astype(np.float32) for each in scores), mask=mask)
    for array, gradient, rounded in zip(
        scores, gradients, single.loss_and_gradients(tags, weights)[1], strict=True
    ):
        np.testing.assert_allclose(rounded, gradient, atol=1e-5)
        for index in np.ndindex(array.shape):
            values = []
            for step in (1e-6, -2e-6, 1e-6):
                array[index] += step
                values.append(Lattice(*scores, mask=mask).loss(tags) @ weights)
            assert gradient[index] == pytest.approx((values[0] - values[1]) / 2e-6, abs=1e-7)


def test_threads_give_the_same_results():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(19, 200, 90)).astype(np.float32), rng.normal(size=(90, 90))
    mask, tags = rng.random((19, 200)) < 0.9, rng.integers(90, size=(19, 200))
    one, three = (Lattice(*scores, mask=mask, n_jobs=n_jobs) for n_jobs in (1, 3))
    assert np.array_equal(one.viterbi(), three.viterbi())
    for a, b in zip(*(each.loss_and_gradients(tags)[1] for each in (one, three)), strict=True):
        np.testing.assert_allclose(a, b, atol=1e-4)


@both_lattices
def test_no_legal_path(dtype):
    emissions = np.array([[[0, 0], [0, 0]], [[0, -np.inf], [-np.inf, 0]]], dtype)
    lattice = Lattice(emissions, [[0, -np.inf], [0, 0]])
    for question in (lattice.log_partition, lattice.marginals, lattice.viterbi):
        with pytest.raises(NoPathError, match="sequence 1"):
            question()


@both_lattices
def test_ties_go_to_the_lowest_label(dtype):
    lattice = lattice_of(np.zeros((4, 19)), np.zeros((19, 19)), dtype)
    assert lattice.viterbi().tolist() == [[0, 0, 0, 0]]


@pytest.mark.parametrize("shape", [(0, 3, 2), (3, 0, 2)])
def test_an_empty_batch(shape):
    lattice = Lattice(np.zeros(shape), np.zeros((2, 2)))
    losses, gradients = lattice.loss_and_gradients(np.zeros(shape[:2], int))
    assert losses.tolist() == [0] * shape[0] and not gradients.transitions.any()
    assert lattice.viterbi().shape == lattice.nbest(2)[0].shape[1:] == shape[:2]


def test_a_long_sequence_keeps_its_precision():
    nodes, transitions = random_scores(0, 200_000, 3)
    fast, exact = (lattice_of(nodes + 50, transitions, dtype) for dtype in TOLERANCES)
    assert fast.log_partition() == pytest.approx(exact.log_partition(), rel=1e-7)
    best = exact.viterbi()
    for found, expected in zip(
        *(x.loss_and_gradients(best)[1] for x in (fast, exact)), strict=True
    ):
        np.testing.assert_allclose(found, expected, atol=1e-5 + 1e-5 * np.abs(expected).max())
    assert np.mean(fast.viterbi() != best) < 1e-4


def test_the_floating_point_mode_is_restored():
    lattice_of(*random_scores(0, 3, 3), np.float32).marginals()
    assert np.float32(1e-38) / np.float32(100) > 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"emissions": np.zeros((2, 2))}, "batch, length, labels"),
        ({"emissions": [[[0, 0], [np.nan, 0]]]}, "sequence 0, position 1"),
        ({"transitions": np.zeros((3, 3))}, "transitions must"),
        ({"transitions": np.full((2, 2), np.inf)}, "transition's score"),
        ({"start": [0]}, "start must"),
        ({"mask": [[True]]}, "mask must"),
        ({"mask": [[0, -1e4]]}, "only True and False"),
        ({"tags": [[0, 2]]}, "position 1 has the tag 2"),
        ({"tags": [[0, -1]]}, "the tag -1"),
        ({"tags": [[0.0, 1.0]]}, "integers"),
        ({"tags": [[[0.5, 0.5], [1, 0]]]}, "only True and False"),
    ],
)
def test_bad_input_is_refused(changes, message):
    given = {"emissions": np.zeros((1, 2, 2)), "transitions": np.zeros((2, 2))} | changes
    tags = given.pop("tags", [[0, 1]])
    with pytest.raises((ValueError, TypeError), match=message):
        Lattice(**given).loss(tags)
