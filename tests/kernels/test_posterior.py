"""Every question that a model answers, under every mix of its features, against enumeration."""

import itertools
import re
from collections import Counter

import numpy as np
import pytest

from fastcrf import CRF, NoPathError

from ..support import enumeration as brute

LABEL_SETS = {
    "IOB2": ["O", "B-X", "I-X", "B-Y", "I-Y"],
    "BIOES": ["O", "B-X", "I-X", "E-X", "S-X"],
}
WELL_FORMED = {
    "IOB2": re.compile(r"(O |B-(\w) (I-\2 )*)*"),
    "BIOES": re.compile(r"(O |S-X |B-X (I-X )*E-X )*"),
}


def is_well_formed(scheme, path):
    return WELL_FORMED[scheme].fullmatch("".join(f"{label} " for label in path))


class Case:
    """A random model and input, with the true probability of each legal path."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        features = {"edges": seed & 1, "vectors": seed & 2}
        self.scheme = scheme = list(LABEL_SETS)[rng.integers(2)]
        labels = LABEL_SETS[scheme]
        paths = [p for p in itertools.product(labels, repeat=3) if is_well_formed(scheme, p)]
        self.crf = crf = CRF(
            c2=0.1, edge_prefix="edge:" if seed & 1 else None, all_possible_states=seed % 3 == 0
        )
        crf.fit([brute.random_tokens(rng, 3, **features) for _ in paths], paths)
        assert bool(crf.edge_features_) == bool(features["edges"])

        pairs = [
            pair for pair in itertools.product([*labels, None], repeat=2) if rng.random() < 0.7
        ]
        pairs += [(None, "O"), ("O", "O"), ("O", None)]
        crf.constraints = [None, "auto", scheme, pairs][seed >> 2 & 3]
        crf.label_bias = {"O": -1.5, "B-X": 0.5} if rng.random() < 0.5 else None
        crf.log_space = rng.random() < 0.25
        self.scale = rng.choice([1, 1, 1, 60])  # the last makes the scaled pass fall back
        lengths = rng.permutation([0, 1, 2, 3, 4, 4])
        self.X = [brute.random_tokens(rng, n, **features, scale=self.scale) for n in lengths]
        weights = brute.weights_of(crf)
        self.raw = [brute.path_scores(crf.classes_, weights, tokens) for tokens in self.X]
        legal = list(map(self._legal_scores, self.raw))
        self.allowed = None
        if seed & 16:
            kept = [list(scores)[rng.integers(len(scores))] for scores in legal]
            self.allowed = [brute.hide_some(rng, path, labels) for path in kept]
            legal = [
                {path: score for path, score in scores.items() if brute.agrees(path, allowed)}
                for scores, allowed in zip(legal, self.allowed, strict=True)
            ]
        self.scores = legal
        self.truth = list(map(brute.normalised, legal))
        self.tolerance = 1e-5 * self.scale

    def _legal_scores(self, scores):
        bias = self.crf.label_bias or {}
        return {
            path: score + sum(bias.get(label, 0) for label in path)
            for path, score in scores.items()
            if not path or self._is_legal(path)
        }

    def _is_legal(self, path):
        constraints = self.crf.constraints
        if isinstance(constraints, list):
            return set(itertools.pairwise([None, *path, None])) <= set(constraints)
        return constraints is None or is_well_formed(self.scheme, path)

    def ask(self, method, *arguments, **options):
        answers = getattr(self.crf, method)(self.X, *arguments, allowed=self.allowed, **options)
        return zip(answers, self.truth, strict=True)


@pytest.fixture(scope="module", params=range(64))
def case(request):
    return Case(request.param)


def test_best_path(case):
    for labels, truth in case.ask("predict"):
        assert truth[tuple(labels)] == pytest.approx(max(truth.values()), abs=case.tolerance)


def test_marginals(case):
    labels = case.crf.classes_
    for found, truth in case.ask("predict_proba"):
        sums = brute.totals(truth, enumerate)
        expected = [[sums[t, label] for label in labels] for t in range(len(next(iter(truth))))]
        np.testing.assert_allclose(found, np.reshape(expected, (-1, 5)), atol=case.tolerance)


def test_pair_marginals(case):
    pairs = list(itertools.product(case.crf.classes_, repeat=2))
    for found, truth in case.ask("predict_pair_proba"):
        sums = brute.totals(truth, lambda path: enumerate(itertools.pairwise(path)))
        expected = [[sums[t, pair] for pair in pairs] for t in range(len(next(iter(truth))) - 1)]
        np.testing.assert_allclose(found, np.reshape(expected, (-1, 5, 5)), atol=case.tolerance)


@pytest.mark.parametrize("n", [1, 7, 10**30])
def test_nbest(case, n):
    for (paths, truth), scores in zip(case.ask("predict_nbest", n), case.scores, strict=True):
        found = [tuple(labels) for labels, _ in paths]
        assert len(set(found)) == len(found) == min(n, len(truth))
        best_scores = sorted(scores.values(), reverse=True)[: len(found)]
        assert [scores[path] for path in found] == pytest.approx(best_scores, abs=case.tolerance)
        probabilities = [probability for _, probability in paths]
        assert probabilities == sorted(probabilities, reverse=True)
        assert probabilities == pytest.approx([truth[path] for path in found], abs=case.tolerance)


def test_spans(case):
    best = case.crf.predict(case.X, allowed=case.allowed)
    for (spans, truth), labels in zip(case.ask("predict_spans"), best, strict=True):
        assert [span[:3] for span in spans] == brute.chunks_of(labels)
        sums = brute.totals(truth, brute.chunks_of)
        expected = [sums[span[:3]] for span in spans]
        assert [span.probability for span in spans] == pytest.approx(expected, abs=case.tolerance)


def test_samples(case):
    n = 3000
    for samples, truth in case.ask("sample", n, random_state=0):
        counts = Counter(map(tuple, samples))
        assert len(samples) == n and counts.keys() <= truth.keys()
        for path, p in truth.items():
            assert abs(counts[path] - n * p) <= 5 * (n * p * (1 - p) + 1) ** 0.5


def test_log_likelihood_of_whole_and_partial_labels(case):
    whole = [list(scores)[case.rng.integers(len(scores))] for scores in case.raw]
    for y in (whole, [brute.hide_some(case.rng, path, case.crf.classes_) for path in whole]):
        expected = list(map(brute.log_likelihood, case.raw, y))
        assert case.crf.log_likelihood(case.X, y) == pytest.approx(expected, abs=case.tolerance)


@pytest.mark.parametrize("log_space", [False, True])
@pytest.mark.parametrize(
    "question",
    [
        CRF.predict,
        CRF.predict_proba,
        CRF.predict_pair_proba,
        CRF.predict_spans,
        CRF.sample,
        lambda crf, X, allowed: crf.predict_nbest(X, 2, allowed=allowed),
    ],
)
def test_no_legal_path_is_an_error_that_names_the_sequence(question, log_space):
    crf = CRF(log_space=log_space).fit([["a", "b", "c"]], [["B-X", "I-X", "O"]])
    X = [["a"], ["a", "b"], ["a", "b", "c"]]
    with pytest.raises(NoPathError, match=r"sequence 1 .* allowed labels"):
        question(crf, X, allowed=[[None], ["O", "I-X"], [None] * 3])
    crf.constraints = [("B-X", "I-X")]
    with pytest.raises(NoPathError, match="sequence 2 "):
        question(crf, X, allowed=None)


def test_nbest_among_ties_stays_distinct_and_quick():
    crf = CRF(c1=100).fit([["a", "b", "c"]], [["X", "Y", "Z"]])
    (paths,) = crf.predict_nbest([["a"] * 300], 500)
    assert len({tuple(labels) for labels, _ in paths}) == 500
    assert paths[0].labels == crf.predict_single(["a"] * 300)
    assert [path.probability for path in paths] == pytest.approx([3.0**-300] * 500, rel=1e-3, abs=0)


@pytest.mark.parametrize("n_labels", [1, 9, 17, 33])
def test_wide_rows_equal_enumeration(n_labels):
    rng, labels = np.random.default_rng(0), list(range(n_labels))
    X = [brute.random_tokens(rng, 2, edges=True, vectors=True) for _ in range(4 * n_labels)]
    y = [[label, rng.integers(n_labels)] for label in labels * 4]
    crf = CRF(edge_prefix="edge:", max_iterations=5)
    with pytest.warns(UserWarning) if n_labels == 1 else np.errstate():
        crf.fit(X, y)
    truth = brute.normalised(brute.path_scores(labels, brute.weights_of(crf), X[0]))
    expected = [[truth[i, j] for j in crf.classes_] for i in crf.classes_]
    np.testing.assert_allclose(crf.predict_pair_proba(X[:1])[0][0], expected, atol=1e-5)
    found = {tuple(path): p for path, p in crf.predict_nbest(X[:1], 10_000)[0]}
    assert found == pytest.approx(truth, abs=1e-5)


def test_a_seed_repeats_samples_on_any_number_of_threads(demo_crf, monkeypatch):
    X = [["Anna", "Xyz", "met", "Foo", "Bar"]] * 40
    first = demo_crf.sample(X, 3, random_state=1)
    monkeypatch.setattr("fastcrf.features.inputs.BLOCK_TOKENS", 20)
    assert demo_crf.sample(X, 3, random_state=1) == first
    assert len(set(map(str, first))) > 5
    assert demo_crf.sample(X, 3, random_state=2) != first
    assert demo_crf.sample(X, 3) != demo_crf.sample(X, 3)


def test_labels_that_are_not_chunks_span_their_runs():
    X, y = [["a", "a", "b", "c", "a"]], [["author", "author", "O", "title", "author"]]
    crf = CRF(c2=0.1).fit(X, y)
    (spans,) = crf.predict_spans(X)
    assert [span[:3] for span in spans] == [(0, 2, "author"), (3, 4, "title"), (4, 5, "author")]
    exactly = [["author", "author", {"O", "title"}, None, None]]
    assert spans[0].probability == pytest.approx(np.exp(crf.log_likelihood(X, exactly)[0]), 1e-5)


@pytest.mark.parametrize("n", [0, -1, 1.5, None])
def test_a_bad_count_is_refused(n, demo_crf):
    for method in (demo_crf.predict_nbest, demo_crf.sample):
        with pytest.raises(ValueError, match="n must be"):
            method([["a"]], n)
