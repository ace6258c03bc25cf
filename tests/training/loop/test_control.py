"""Sample weights, dev sets, early stopping and callbacks."""

import io

import numpy as np
import pytest

import fastcrf
from fastcrf import CRF, Sentence, read_conll

both_algorithms = pytest.mark.parametrize("algorithm", ["lbfgs", "sgd"])
X, Y = [["a", "b"], [], ["c"]], [["X", "Y"], [], ["X"]]


@pytest.fixture(scope="module")
def corpus(demo_dir):
    return read_conll(demo_dir / "train.conll")[:80], read_conll(demo_dir / "test.conll")


def test_sample_weights_count_like_repetition(random_data, monkeypatch):
    monkeypatch.setattr("fastcrf.training.data.dataset.SHARD_TOKENS", 10)
    X, y = random_data(4)
    times = [1 + i % 3 for i in range(len(X))]
    repeated = (
        [row for row, n in zip(rows, times, strict=True) for _ in range(2 * n)] for rows in (X, y)
    )
    doubled = [Sentence(*pair, "attributes", 2) for pair in zip(X, y, strict=True)]
    crf = CRF().fit(doubled, sample_weight=iter(np.array(times)))
    assert crf.loss_ == pytest.approx(CRF().fit(*repeated).loss_, rel=1e-4)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1], "has 2 numbers, but X has more"),
        ([1] * 4, "sample_weight has more"),
        ([1, 1, -1], "sequence 2 has the weight -1"),
        ([1, 1, np.nan], "sequence 2 has the weight nan"),
        ([1, "2", 1], r"sample_weight\[1\]"),
        (2, "a number for each sequence"),
    ],
)
def test_bad_sample_weights_are_refused(weights, message):
    for method in (CRF().fit, CRF().partial_fit):
        with pytest.raises((TypeError, ValueError), match=message):
            method(X, Y, sample_weight=weights)


@both_algorithms
def test_dev_scores_are_those_of_the_model_at_each_iteration(algorithm, corpus):
    train, dev = corpus
    params = {"algorithm": algorithm, "label_bias": {"O": -1}}
    crf = CRF(max_iterations=4, **params).fit(train, X_dev=iter(dev))
    models = [CRF(max_iterations=n, **params).fit(train) for n in range(1, 5)]
    assert crf.dev_scores_ == [model.evaluate(dev).f1 for model in models]
    assert crf.state_features_ == models[-1].state_features_
    assert (models[0].dev_scores_, models[0].best_iteration_) == ([], None)


@both_algorithms
def test_patience_keeps_the_best_weights(algorithm, random_data):
    (X, y), (X_dev, y_dev) = random_data(4, 60), random_data(4, 60, seed=1)
    crf = CRF(algorithm, c2=0.001, patience=4).fit(X, y, X_dev=X_dev, y_dev=y_dev)
    assert crf.stop_reason_ == "patience"
    assert crf.n_iter_ == np.argmax(crf.dev_scores_) + 1 + 4
    assert crf.evaluate(X_dev, y_dev).f1 == max(crf.dev_scores_) > crf.dev_scores_[-1]
    best = CRF(algorithm, c2=0.001, max_iterations=crf.best_iteration_).fit(X, y)
    assert (crf.state_features_, crf.loss_) == (best.state_features_, best.loss_)
    crf.save(stream := io.BytesIO())
    again = fastcrf.load(stream.getvalue())
    assert (again.dev_scores_, again.best_iteration_) == (crf.dev_scores_, crf.best_iteration_)


@both_algorithms
def test_callbacks_see_each_iteration_and_can_stop(algorithm, corpus):
    train, dev = corpus
    seen = []
    callbacks = [lambda progress: progress.iteration == 3, seen.append, lambda progress: 17]
    crf = CRF(algorithm).fit(train, X_dev=dev, callbacks=callbacks)
    assert crf.stop_reason_ == "callback"
    assert [(p.loss, p.seconds) for p in seen] == crf.history_
    assert [p.iteration for p in seen] == [1, 2, 3]
    assert seen[-1].dev == crf.evaluate(dev)


@pytest.mark.parametrize(
    ("params", "options", "message"),
    [
        ({"patience": 3}, {}, "patience needs X_dev"),
        ({}, {"y_dev": Y}, "y_dev needs X_dev"),
        ({}, {"X_dev": X}, "the dev set: sequence 0 has no labels"),
        ({}, {"X_dev": X, "y_dev": Y[:1]}, "the dev set: y_dev has 1"),
        ({}, {"X_dev": [], "y_dev": []}, "the dev set: it has no tokens"),
        ({}, {"callbacks": print}, "a list of functions"),
    ],
)
def test_bad_control_is_refused(params, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        CRF(**params).fit(X, Y, **options)
