"""The perceptron, passive-aggressive and AROW. One sequence makes the order of visits moot."""

import math
from collections import Counter

import numpy as np
import pycrfsuite
import pytest

import fastcrf
from fastcrf import CRF

from ...support import enumeration

RULES = [
    ("ap", {}),
    ("pa", {}),
    ("pa", {"pa_type": 0, "averaging": False}),
    ("pa", {"pa_type": 1, "c": 0.05}),
    ("pa", {"pa_type": 2, "c": 0.01, "error_sensitive": False}),
    ("arow", {}),
    ("arow", {"variance": 0.1, "gamma": 7}),
]


@pytest.mark.parametrize(("algorithm", "params"), RULES)
@pytest.mark.parametrize("n_labels", [3, 20])
def test_steps_equal_crfsuites(algorithm, params, n_labels, tmp_path):
    rng = np.random.default_rng(n_labels)
    y = [f"L{i}" for i in rng.integers(n_labels, size=60)]
    values = rng.random((60, 3)).astype(np.float32).tolist()
    X = [
        {f"a{rng.integers(9)}": a, f"b{rng.integers(20)}": b, f"only{t}": c, f"twin{t}": c}
        for t, (a, b, c) in enumerate(values)
    ]
    theirs = {name.removeprefix("pa_"): value for name, value in params.items()}
    trainer = pycrfsuite.Trainer(algorithm, theirs | {"max_iterations": 4}, verbose=False)
    trainer.append(X, y)
    trainer.train(str(tmp_path / "model"))
    expected = enumeration.weights_of(fastcrf.load(tmp_path / "model"))

    crf = CRF(algorithm, max_iterations=4, all_possible_transitions=False, **params).fit([X], [y])
    found = enumeration.weights_of(crf)
    for key in expected.keys() | found.keys():
        assert found.get(key, 0) == pytest.approx(expected.get(key, 0), abs=1e-4), key
    losses = [iteration["loss"] for iteration in trainer.logparser.iterations]
    assert [loss for loss, _ in crf.history_][: len(losses)] == pytest.approx(losses, abs=1e-3)


def feature_counts(tokens, path):
    counts = Counter()
    for t, token in enumerate(tokens):
        for name, value in [(None, 1.0), *enumeration.attributes_of(token)]:
            if name is not None and not name.startswith("edge:"):
                counts[name, None, path[t]] += value
            elif t:
                counts[name, path[t - 1], path[t]] += value
    return counts


@pytest.mark.parametrize("seed", range(8))
def test_a_step_with_edges_vectors_partial_labels_and_a_weight(seed, monkeypatch):
    monkeypatch.setattr("fastcrf.training.trainer.MIN_CARRIED", 0)
    rng, labels = np.random.default_rng(seed), ["A", "B", "C"]
    X = [enumeration.random_tokens(rng, 5, edges=True, vectors=True) for _ in range(6)]
    y = [[*labels, *rng.choice(labels, 2).tolist()] for _ in X]
    settings = {"all_possible_states": True, "edge_prefix": "edge:"}
    start = CRF(**settings).fit(X, y)
    tokens, known = X[0], [*labels[::-1], None, {"A", "B"}] if seed % 2 else [*"CBACB"]
    crf = CRF("pa", pa_type=0, averaging=False, max_iterations=1, **settings)
    found = enumeration.weights_of(
        crf.fit([tokens], [known], sample_weight=[0.5], warm_start=start)
    )

    weights = enumeration.weights_of(start)
    scores = enumeration.path_scores(labels, weights, tokens)
    best = max(scores, key=scores.get)
    gold = max((path for path in scores if enumeration.agrees(path, known)), key=scores.get)
    change = feature_counts(tokens, gold)
    change.subtract(feature_counts(tokens, best))
    loss = scores[best] - scores[gold] + math.sqrt(sum(map(str.__ne__, best, gold)))
    size = 0.5 * loss / sum(value**2 for value in change.values())
    assert crf.loss_ == pytest.approx(0.5 * loss, rel=1e-5)
    weights |= {key: weights.get(key, 0) + size * value for key, value in change.items()}
    # By scores, because twins share out their weights anew.
    expected = enumeration.path_scores(labels, weights, tokens)
    assert enumeration.path_scores(labels, found, tokens) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("algorithm", ["ap", "pa", "arow"])
def test_they_learn_repeatably_and_resume(algorithm, demo_dir, tmp_path):
    train, test = (fastcrf.read_conll(demo_dir / f"{name}.conll") for name in ("train", "test"))
    crf = CRF(algorithm, max_iterations=6).fit(train)
    assert crf.evaluate(test).f1 > 0.7
    saving = {"checkpoint": tmp_path / "run", "checkpoint_every": 0}
    again = CRF(algorithm, max_iterations=6)
    again.fit(train, callbacks=[lambda progress: progress.iteration == 2], **saving)
    assert again.fit(train, **saving).state_features_ == crf.state_features_


@pytest.mark.parametrize(
    "params",
    [
        {"algorithm": "ap", "c1": 0.1},
        {"algorithm": "pa", "c2": 0.1},
        {"algorithm": "lbfgs", "gamma": 2},
        {"algorithm": "pa", "pa_type": 3},
        {"algorithm": "arow", "gamma": 0},
        {"algorithm": "lbfgs", "num_memories": 0},
    ],
)
def test_a_parameter_that_does_not_apply_is_named(params):
    with pytest.raises(ValueError, match=f"^{list(params)[1]} "):
        CRF(**params).fit([["a"]], [["X"]])
