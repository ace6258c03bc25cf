"""Scoring, the loss and its gradient, against finite differences and the pure-Python CRF."""

import numpy as np
import pytest

from benchmarks.pure_python import PureCRF
from fastcrf import Sentence
from fastcrf._base.threads import Workers
from fastcrf._core import LANES, Plan, differentiate, zeros
from fastcrf.model.parameters import Settings
from fastcrf.model.weight_index import unpack
from fastcrf.training.data.dataset import read_dataset
from fastcrf.training.data.spill import MemoryBudget
from fastcrf.training.likelihood import threads as objective
from fastcrf.training.trainer import Trainer

from ..support import enumeration as brute

STEPS = 1e-5, -1e-5


class Probe:
    """fastcrf's likelihood as a function of a random point, and that point as named weights."""

    def __init__(self, X, y, workers, scale=0.5, **params):
        self.dataset = read_dataset(X, y, None, MemoryBudget(None))
        self.problem = Trainer(self.dataset, Settings(**params), workers).problem
        size = self.problem.layout.n_weights
        self.point = np.random.default_rng(0).normal(0, scale, size).astype(np.float32)

    def __call__(self, point):
        gradient = np.zeros_like(point)
        return self.problem.likelihood(point, gradient), gradient

    def named(self, vector):
        attributes, support, weights = self.problem.selection.expand(vector)
        names = np.repeat(self.dataset.attributes.take(attributes).to_list(), support.sizes)
        labels = np.array(self.dataset.labels)
        pairs = map(tuple, labels[np.argwhere(support.transitions)])
        transitions, states = np.split(weights.astype(float), [support.n_transitions])
        keys = zip(names, labels[support.outcomes], strict=True)
        return dict(zip(keys, states, strict=True)), dict(zip(pairs, transitions, strict=True))


def assert_equals_pure_python(probe, X, y):
    loss, gradient = probe(probe.point)
    oracle = PureCRF(probe.dataset.labels, *probe.named(probe.point))
    expected_loss, *expected = oracle.loss_and_gradient(X, y, 0.0)
    assert loss == pytest.approx(expected_loss, rel=2e-6, abs=1e-5)
    # `named` divides by the number of twins, which share one gradient.
    found = probe.named(gradient * probe.problem.selection.copies)
    for ours, theirs in zip(found, expected, strict=True):
        assert {key: ours.get(key, 0) for key in theirs} == pytest.approx(theirs, abs=3e-4)


@pytest.mark.parametrize(
    "n", [2, 3, 4, 5, 7, 8, 9, 12, 13, 15, 16, 17, 25, 31, 32, 33, 47, 48, 49, 65]
)
def test_equals_finite_differences(n, random_data):
    probe = Probe(*random_data(n), Workers(1))
    _, gradient = probe(probe.point)
    rng = np.random.default_rng(n)
    for index in [
        0,
        len(gradient) - 1,
        *np.argsort(-abs(gradient))[:10],
        *rng.choice(len(gradient), 20),
    ]:
        step = np.zeros_like(gradient)
        step[index] = 1 / 128
        difference = (probe(probe.point + step)[0] - probe(probe.point - step)[0]) * 64
        assert gradient[index] == pytest.approx(difference, abs=2e-3)


@pytest.mark.parametrize("n", [2, 9, 17, 33])
@pytest.mark.parametrize(
    ("valued", "params"),
    [
        (True, {}),
        (False, {"all_possible_transitions": False}),
        (True, {"all_possible_states": True}),
        (False, {"min_freq": 2}),
        (True, {"log_space": True}),
    ],
)
def test_equals_pure_python(n, valued, params, random_data):
    X, y = random_data(n, valued=valued)
    assert_equals_pure_python(Probe(X, y, Workers(1), **params), X, y)


@pytest.mark.parametrize("scale", [15, 100])
def test_bundles_in_which_some_sequences_fall_back(scale, random_data):
    X, y = random_data(5, 40)
    assert_equals_pure_python(Probe(X, y, Workers(1), scale), X, y)


def test_threads_pieces_and_rounds_sum_to_the_same(random_data, monkeypatch):
    monkeypatch.setattr(objective, "THREAD_WORK", 1)
    monkeypatch.setattr(objective, "ROUND_TOKENS", 30)
    monkeypatch.setattr("fastcrf.training.data.dataset.SHARD_TOKENS", 70)
    monkeypatch.setattr("fastcrf._base.threads.MIN_SLICE", 16)
    X, y = random_data(5, 60)
    with Workers(3) as workers:
        assert_equals_pure_python(Probe(X, y, workers), X, y)


@pytest.mark.parametrize("log_space", [False, True])
def test_a_weight_counts_like_repetition(log_space, random_data):
    X, y = random_data(4)
    weighted = [
        Sentence(x, labels, "attributes", 1 + i % 3)
        for i, (x, labels) in enumerate(zip(X, y, strict=True))
    ]
    repeated = [s for s in weighted for _ in range(s.weight)]
    probe = Probe(weighted, None, Workers(1), log_space=log_space)
    assert_equals_pure_python(probe, [s.tokens for s in repeated], [s.labels for s in repeated])


def rich_probe(n, seed, **params):
    """Each bit of `seed` turns on one of edges, vectors, partial labels and sequence weights."""
    rng, labels = np.random.default_rng(seed), list(range(n))
    lengths = rng.integers(1, 5 if n < 5 else 3, size=6 + n)
    X = [brute.random_tokens(rng, length, edges=seed & 1, vectors=seed & 2) for length in lengths]
    y = [[i % n, *rng.integers(n, size=length - 1).tolist()] for i, length in enumerate(lengths)]
    if seed & 4:
        y = y[:n] + [brute.hide_some(rng, path, labels) for path in y[n:]]
    weights = rng.choice([0, 0.5, 3], len(X)) if seed & 8 else np.ones(len(X))
    sentences = [
        Sentence(*row[:2], "attributes", row[2]) for row in zip(X, y, weights, strict=True)
    ]
    return Probe(
        sentences, None, Workers(1), edge_prefix="edge:" if seed & 1 else None, **params
    ), sentences


def enumerated_loss(probe, sentences, point):
    """In float64, with each twin given its share of the trained weight."""
    selection, labels = probe.problem.selection, [*probe.dataset.labels, None]
    names = np.array(probe.dataset.attributes.to_list())
    weights = {}
    for a, i, j, weight in zip(*unpack(selection.trained.keys()), point, strict=True):
        twins = [None] if a < 0 else names[selection.first_twin == a]
        weights |= {(name, labels[i], labels[j]): weight / len(twins) for name in twins}
    return -sum(
        s.weight * brute.log_likelihood(brute.path_scores(labels[:-1], weights, s), s.labels)
        for s in sentences
    )


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize(
    "params", [{}, {"all_possible_states": True}, {"log_space": True}, {"scale": 25}], ids=str
)
def test_mixed_features_equal_finite_differences_of_enumeration(seed, params):
    probe, sentences = rich_probe(3, seed, **params)
    point, rng = probe.point.astype(np.float64), np.random.default_rng(seed)
    loss, gradient = probe(probe.point)
    assert loss == pytest.approx(enumerated_loss(probe, sentences, point), rel=3e-6)
    for direction in rng.normal(size=(3, len(point))):  # each checks every weight at once
        ahead, behind = (enumerated_loss(probe, sentences, point + h * direction) for h in STEPS)
        assert gradient @ direction == pytest.approx((ahead - behind) / 2e-5, abs=1e-3)


@pytest.mark.parametrize("n", [4, 5, 9, 17, 26, 33])
def test_mixed_features_in_wide_rows(n):
    probe, sentences = rich_probe(n, 15)
    point = probe.point.astype(np.float64)
    direction = np.random.default_rng(n).normal(size=len(point))
    ahead, behind = (enumerated_loss(probe, sentences, point + h * direction) for h in STEPS)
    loss, gradient = probe(probe.point)
    assert loss == pytest.approx((ahead + behind) / 2, rel=3e-6)
    assert gradient @ direction == pytest.approx((ahead - behind) / 2e-5, abs=1e-3)


def test_vectors_in_sequences_longer_than_one_product():
    rng = np.random.default_rng(0)
    X, y = (
        [rng.normal(size=(n, 6)) for n in (300, 131)],
        [rng.choice(list("AB"), n) for n in (300, 131)],
    )
    spelled = [[dict(zip("012345", row, strict=True)) for row in matrix] for matrix in X]
    assert_equals_pure_python(Probe(X, y, Workers(1)), spelled, y)


@pytest.mark.parametrize("field", ["starts", "token_starts", "attributes", "values", "labels"])
def test_a_batch_out_of_range_never_reaches_a_kernel(field, random_data):
    probe = Probe(*random_data(3), Workers(1))
    batch, labels, _ = probe.dataset.shards[0]
    if field == "labels":
        labels = labels._replace(ids=labels.ids + 1)
    else:
        array = getattr(batch, field)
        batch = batch._replace(**{field: array[1:] if field == "values" else array + 1})
    with pytest.raises(ValueError):
        Plan(probe.problem.layout, batch, labels)


@pytest.mark.parametrize("lowest", [-2, -9])
def test_few_transitions_among_many_labels_equal_the_plain_lattice(lowest):
    """These take the products over tiles, unless a weight is so low that those would be inexact."""
    rng, n = np.random.default_rng(0), 131
    y = [((start + 3 * np.arange(rng.integers(1, 9))) % n).tolist() for start in range(n)]
    X = [[[f"w{label % 7}"] for label in row] for row in y]
    dataset = read_dataset(X, y, None, MemoryBudget(np.inf))

    def differentiated(**params):
        settings = Settings(all_possible_transitions=False, **params)
        problem = Trainer(dataset, settings, Workers(1)).problem
        layout, plan = problem.layout, problem.plans[0]
        weights = np.random.default_rng(1).uniform(lowest, 4, layout.n_weights).astype(np.float32)
        layout.fill(table := layout.new_table(), weights, 0, len(weights))
        slots = zeros(1, layout.n_slots)[0]
        loss = differentiate(plan, 0, plan.n_sequences, table, slots, None, settings.log_space)
        return loss, layout.read(slots), np.count_nonzero(layout.chain(slots)[:n])

    loss, gradient, n_counted = differentiated()
    exact_loss, exact_gradient, _ = differentiated(log_space=True)
    assert loss == pytest.approx(exact_loss, rel=1e-6)
    np.testing.assert_allclose(gradient, exact_gradient, rtol=1e-5, atol=2e-5)
    # A topology turns the tiles off, and this one forbids only a pair that no likely path has.
    pairs = [(a, b) for a in range(n) for b in range(n) if (a, b) != (0, 0)]
    assert n_counted <= n * LANES < n * n / 2 < differentiated(topology=pairs)[2]
