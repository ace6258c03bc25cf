"""`tune`, and scikit-learn's own searches."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted

from fastcrf import CRF, Template, f1_scorer, read_conll, tune
from fastcrf.training import penalty_path as search

from .training.test_continued_training import rich_data

GRID = {"c1": [0, 0.5], "c2": [0.05, 30]}


def as_dicts(sentences):
    return [[{"word": word, "title": word.istitle()} for (word,) in s] for s in sentences]


@pytest.fixture(scope="module")
def corpus(demo_dir):
    return read_conll(demo_dir / "train.conll")


@pytest.fixture(params=["corpus", "dicts"])
def data(request, corpus):
    return (corpus, None) if request.param == "corpus" else (as_dicts(corpus), corpus.labels)


def test_tune_agrees_with_a_grid_search_on_all_cores(data, monkeypatch):
    monkeypatch.setattr("fastcrf.training.data.dataset.SHARD_TOKENS", 500)
    grid = GridSearchCV(CRF(), GRID, scoring=f1_scorer, cv=3, n_jobs=-1, error_score="raise")
    results = grid.fit(*data).cv_results_
    tuning = tune(*(part and iter(part) for part in data), **GRID)
    pairs = [(params["c1"], params["c2"]) for params in results["params"]]
    expected = dict(zip(pairs, results["mean_test_score"], strict=True))
    assert {trial[:2]: trial.f1 for trial in tuning.trials} == pytest.approx(expected, abs=0.015)
    assert tuning.crf.get_params() == grid.best_estimator_.get_params()
    assert tuning.crf.state_features_ == grid.best_estimator_.state_features_
    assert len(str(tuning).splitlines()) == 5


@pytest.mark.parametrize("algorithm", ["lbfgs", "sgd"])
def test_a_dev_set(algorithm, corpus):
    train, dev = corpus.split(0.7)
    tuning = tune(train, X_dev=dev, algorithm=algorithm, **GRID)
    assert tuning.trials[0].scores == pytest.approx([tuning.crf.evaluate(dev).f1], abs=0.015)
    assert tuning.trials[0].f1 > tuning.trials[-1].f1


def test_folds_keep_edges_vectors_and_weights(monkeypatch):
    monkeypatch.setattr(search, "SEARCH_TOL", 0)
    X, y = rich_data(0, "ABC", 60)
    weights, params = np.arange(60) % 4, {"edge_prefix": "edge:", "c1": 0, "c2": 0.5}
    (trial,) = tune(X, y, sample_weight=weights, **params).trials
    expected = cross_val_score(CRF(**params), X, y, cv=3, params={"sample_weight": weights})
    assert trial.scores == pytest.approx(expected)


def test_the_path_steps_to_neighbours():
    assert search.path_through([0, 1], [1, 2, 2]) == [(1, 2), (1, 1), (0, 1), (0, 2)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"c1": []}, "c1 must be"),
        ({"c2": [1, -1]}, "c2 must be"),
        ({"folds": 1}, "folds must be"),
        ({"folds": 3}, "there are 2"),
        ({"patience": 2}, "does not stop early"),
        ({"y_dev": []}, "needs X_dev"),
        ({"y": [["X"], [], ["Y", None]], "folds": 2}, "pass a dev set"),
        ({"cv": 2}, "unknown parameter"),
    ],
)
def test_a_bad_search_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        tune([["a"], [], ["b", "c"]], **{"y": [["X"], [], ["Y", "X"]]} | options)


def test_clone_keeps_the_parameters_and_drops_the_model():
    params = {"template": Template("U%x[0,0]\nB"), "label_bias": {"X": 1}, "tokenizer": str.split}
    crf = CRF(constraints=[("X", "Y")], **params).fit([["a", "b"]], [["X", "Y"]])
    check_is_fitted(crf)
    assert clone(crf).get_params() == crf.get_params()
    with pytest.raises(NotFittedError):
        check_is_fitted(clone(crf))


def test_a_pipeline_scores_as_its_steps_do(corpus):
    pipeline = make_pipeline(FunctionTransformer(as_dicts), CRF())
    X, y = as_dicts(corpus), corpus.labels
    for scoring in (None, f1_scorer):
        found = cross_val_score(pipeline, corpus, y, cv=2, scoring=scoring, error_score="raise")
        assert list(found) == list(cross_val_score(CRF(), X, y, cv=2, scoring=scoring))
    assert "CRF" in pipeline.fit(corpus, y)._repr_html_()


def test_sentences_need_no_y(corpus):
    train, test = train_test_split(corpus, random_state=0)
    pipeline = make_pipeline("passthrough", CRF()).fit(train)
    assert f1_scorer(pipeline, test) == pipeline[-1].evaluate(test).f1 > 0.6
    assert cross_val_score(CRF(), corpus, cv=2).min() > 0.9


def test_importing_fastcrf_imports_nothing_optional():
    code = "import sys, fastcrf; print({'dask', 'scipy', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
