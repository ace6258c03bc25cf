"""scikit-learn's tools take the estimators, their subclasses and the stand-in."""

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline

from fastcrf import CRF, HMM, read_conll
from fastcrf.compat import sklearn_crfsuite


@pytest.fixture(scope="module")
def data(demo_dir):
    corpus = read_conll(demo_dir / "train.conll")[:40]
    return [[word for (word,) in sentence] for sentence in corpus], corpus.labels


@pytest.mark.parametrize("make", [CRF, HMM, sklearn_crfsuite.CRF])
def test_cross_val_predict(data, make):
    X, y = data
    if make is sklearn_crfsuite.CRF:
        X = [[{"word": word} for word in words] for words in X]
    expected = [
        *make().fit(X[20:], y[20:]).predict(X[:20]),
        *make().fit(X[:20], y[:20]).predict(X[20:]),
    ]
    assert list(cross_val_predict(make(), X, y, cv=2)) == expected


def test_predictions_are_plain_lists_to_numpy(demo_crf):
    predicted = demo_crf.predict([["to", "Oslo"], ["to", "Oslo"]])
    assert np.shape(predicted) == np.array(predicted).shape == (2, 2)
    assert np.concatenate(predicted).shape == (4,)


def test_sample_weight_is_routed(data):
    X, y = data
    weights = np.arange(len(X)) % 3
    expected = CRF().fit(X, y, sample_weight=weights)
    with sklearn.config_context(enable_metadata_routing=True):
        crf = CRF().set_fit_request(sample_weight=True)
        search = GridSearchCV(crf, {"c2": [1.0]}, cv=2).fit(X, y, sample_weight=weights)
        pipeline = make_pipeline(clone(crf)).fit(X, y, sample_weight=weights)
        assert search.best_estimator_.loss_ == pipeline[-1].loss_ == expected.loss_
        assert pipeline.score(X, y) == expected.score(X, y)
        with pytest.raises(ValueError, match="sample_weight"):
            GridSearchCV(CRF(), {"c2": [1.0]}).fit(X, y, sample_weight=weights)


def test_a_score_can_be_weighted():
    X, crf = [["a", "b"], ["a"]], CRF(c2=0.01).fit([["a", "b"], ["a"]], [["X", "Y"], ["X"]])
    assert crf.score(X, [["X", "X"], ["X"]], sample_weight=[3, 1]) == 4 / 7


def test_clone_keeps_all_of_a_subclass():
    class Narrow(CRF):
        def __init__(self, lower=False, c2=1.0):
            super().__init__(c2=c2)
            self.lower = lower

    class Wide(CRF):
        def __init__(self, lower=False, **params):
            super().__init__(**params)
            self.lower = lower

    class Wider(Wide):
        def __init__(self, **params):
            super().__init__(**params)

    for subclass in (Narrow, Wide, Wider):
        twin = clone(subclass(c2=0.5).set_params(lower=True, c1=0.25))
        assert repr(twin) == f"{subclass.__name__}(c1=0.25, c2=0.5, lower=True)"
        assert twin.fit([["a", "b"]], [["X", "Y"]]).classes_ == ["X", "Y"]


def test_the_stand_in_calls_a_subclass_for_each_sequence():
    class Fixed(sklearn_crfsuite.CRF):
        def predict_single(self, xseq):
            return ["Z"] * len(xseq)

        def predict_marginals_single(self, xseq):
            return [{"Z": 1.0}] * len(xseq)

    X = [[["a"], ["b"]]]
    crf = Fixed().fit(X, [["X", "Y"]])
    assert (crf.predict(X), crf.score(X, [["Z", "Y"]])) == ([["Z", "Z"]], 0.5)
    assert crf.predict_marginals(X) == [[{"Z": 1.0}] * 2]
