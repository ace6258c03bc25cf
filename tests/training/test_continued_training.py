"""Warm starts and `partial_fit`."""

import copy
import io
import pickle

import numpy as np
import pytest

import fastcrf
from fastcrf import CRF, Template, read_conll

from ..support import enumeration as brute


@pytest.fixture(scope="module")
def corpus(demo_dir):
    return list(read_conll(demo_dir / "train.conll")), read_conll(demo_dir / "test.conll")


def rich_data(seed, labels, n=40):
    rng = np.random.default_rng(seed)
    X = [brute.random_tokens(rng, 4, edges=True, vectors=True) for _ in range(n)]
    return X, [[labels[int(abs(t["v"][0]) * 3) % len(labels)] for t in tokens] for tokens in X]


@pytest.mark.parametrize("params", [{}, {"c1": 0.1, "c2": 0.1}])
def test_a_warm_start_reaches_the_cold_optimum_sooner(params, corpus):
    train, _ = corpus
    cold = CRF(**params).fit(train)
    warm = CRF(**params).fit(train, warm_start=CRF(**params).fit(train[: len(train) * 20 // 21]))
    assert (warm.n_weights_, warm.classes_) == (cold.n_weights_, cold.classes_)
    assert warm.loss_ == pytest.approx(cold.loss_, rel=2e-4)
    far = [sum(loss > 1.01 * cold.loss_ for loss, _ in crf.history_) for crf in (warm, cold)]
    assert far[0] < far[1]


@pytest.mark.parametrize("algorithm", ["lbfgs", "sgd"])
def test_every_kind_of_weight_carries_over_under_new_numbers(algorithm):
    X, y = rich_data(0, "ABC")
    old = CRF(edge_prefix="edge:", tol=1e-7).fit(X, y)
    again = CRF(algorithm, max_iterations=1).fit(X[::-1], y[::-1], warm_start=old)
    assert again.loss_ == pytest.approx(old.loss_, rel=1e-5 if algorithm == "lbfgs" else 0.02)


def test_labels_and_attributes_may_come_and_go():
    old = CRF(edge_prefix="edge:").fit(*rich_data(0, "ABC", 10))
    X, y = rich_data(1, "DCA")
    cold = CRF(edge_prefix="edge:").fit(X, y)
    assert old.fit(X, y, warm_start=old).loss_ == pytest.approx(cold.loss_, rel=1e-4)
    assert sorted(old.classes_) == ["A", "C", "D"]


def test_a_warm_start_keeps_the_template_and_the_kind():
    template, X, y = Template("U%x[0,1]\nB"), [[["a", "N"], ["b", "V"]]], [["X", "Y"]]
    old = CRF(template=template).fit(X, y)
    CRF().fit(X, y, warm_start=old).save(stream := io.BytesIO())
    assert fastcrf.load(stream.getvalue()).template == template
    with pytest.raises(TypeError, match="attribute model"):
        CRF().fit([["a", "b"]], y, warm_start=CRF().fit(X, y))
    with pytest.raises(TypeError, match="trained CRF"):
        CRF().fit(X, y, warm_start=True)
    with pytest.raises(fastcrf.NotFittedError):
        CRF().fit(X, y, warm_start=CRF())


def test_the_builtin_template_is_chosen_afresh():
    X, y = [[["a", "N"], ["b", "V"]]], [["X", "Y"]]
    old = CRF().fit([["a", "b"]], y)
    assert CRF().fit(X, y, warm_start=old).model_.encoder.template.columns == (0, 1)


def test_a_warm_start_that_would_forget_most_of_the_model_is_refused(demo_crf, corpus):
    train, _ = corpus
    renamed = [[label.lower() for label in sentence.labels] for sentence in train]
    for X, y in ((train[-20:], None), (train, renamed)):
        with pytest.raises(ValueError, match=r"would forget \d+% .*partial_fit"):
            CRF().fit(X, y, warm_start=demo_crf)
    assert CRF(min_freq=5).fit(train, warm_start=demo_crf).n_weights_ < demo_crf.n_weights_ / 2


TRAINED_BY = [{"algorithm": name} for name in ("ap", "pa", "arow")] + [{"c1": 0.1, "c2": 0.1}]


@pytest.mark.parametrize("params", TRAINED_BY)
def test_any_model_keeps_its_answers_and_learns_a_new_one(params, corpus):
    train, test = corpus
    crf = CRF(**params).fit(train[:-5])
    before, transitions = crf.evaluate(test).f1, crf.transition_features_
    assert crf.partial_fit(train[-5:]).evaluate(test).f1 > before - 0.02
    strongest = max(transitions, key=transitions.get)  # The weights keep their unit.
    assert crf.transition_features_[strongest] == pytest.approx(transitions[strongest], rel=0.2)
    X, y = [["She", "plays", "the", "zither"]], [["O", "O", "O", "B-THING"]]
    assert crf.partial_fit(X * 40, y * 40).predict(X) == y


@pytest.mark.parametrize("params", TRAINED_BY)
def test_partial_fit_keeps_the_f1_of_a_spanish_tagger(params, data_dir):
    paths = (data_dir / "conll2002-es" / name for name in ("esp.train", "esp.testb"))
    train, test = (read_conll(path, encoding="latin-1", columns=[0]) for path in paths)
    crf = CRF(**params).fit(train[:2000])
    before = crf.evaluate(test).f1
    for more in (1, 20, 200):
        assert copy.copy(crf).partial_fit(train[2000:][:more]).evaluate(test).f1 > before - 0.01


def test_a_small_batch_does_not_bring_in_a_scheme():
    crf = CRF().fit([["a", "b"], ["c", "d"]], [["I-X", "O"], ["B-X", "I-X"]])
    assert crf.partial_fit([["b"]], [["O"]]).scheme_ is None


def test_batches_learn_as_one_epoch_does(corpus):
    train, test = corpus
    crf = CRF()
    for start in range(0, len(train), 10):
        crf.partial_fit(train[start : start + 10])
    whole = CRF("sgd", max_iterations=1).fit(train)
    assert (crf.n_weights_, crf.scheme_) == (whole.n_weights_, "IOB2")
    assert crf.score(test) == pytest.approx(whole.score(test), abs=0.02)
    assert crf.n_iter_ == -(-len(train) // 10)


@pytest.mark.parametrize("params", [{}, {"c1": 0.3}])
def test_no_state_is_lost_between_calls(params, monkeypatch):
    class InOrder:
        permutation = staticmethod(np.arange)
        bit_generator = np.random.PCG64(0)

    X, y = rich_data(0, "ABC", 24)
    for tokens in X:  # so that no batch has a scale of its own
        for token in tokens:
            token.update({key: np.clip(value, -1, 1) for key, value in token.items()})
    params = params | {"edge_prefix": "edge:", "all_possible_states": True}
    monkeypatch.setattr(np.random, "default_rng", lambda seed: InOrder)
    whole, pieces = CRF(**params).partial_fit(X, y), CRF(**params)
    for start in range(0, 24, 4):
        pieces = pickle.loads(pickle.dumps(pieces.partial_fit(X[start:][:4], y[start:][:4])))
    assert brute.weights_of(pieces) == pytest.approx(brute.weights_of(whole), abs=1e-5)


def test_a_trained_model_learns_more_and_forgets_nothing(demo_crf, corpus):
    _, test = corpus
    demo_crf.save(stream := io.BytesIO())
    crf = fastcrf.load(stream.getvalue())
    X, y = [["She", "plays", "the", "zither"]], [["O", "O", "O", "B-THING"]]
    crf.partial_fit(X * 40, y * 40)
    assert crf.predict(X) == y
    assert (crf.classes_, crf.scheme_) == ([*demo_crf.classes_, "B-THING"], "IOB2")
    assert crf.state_features_.keys() > demo_crf.state_features_.keys()
    assert crf.score(test) > demo_crf.score(test) - 0.02
    crf.save(stream := io.BytesIO())
    assert fastcrf.load(stream.getvalue()).state_features_ == crf.state_features_


def test_a_failed_batch_or_a_copy_changes_nothing():
    X, y = [[{"a": 1}, {"b": 1}]], [["X", "Y"]]
    crf, untouched = (CRF().partial_fit(X, y) for _ in range(2))
    with pytest.raises(ValueError):
        crf.partial_fit([[{"v": np.ones(2)}, {"c": np.nan}]], [["Z", "X"]])
    copy.copy(crf).partial_fit([[{"d": 1}]], [["W"]])
    for each in (crf, untouched):
        each.partial_fit([[{"v": np.ones(3)}, {"a": 1}]], [["Y", None]])
    assert brute.weights_of(crf) == brute.weights_of(untouched)


@pytest.fixture(scope="module")
def spanish(data_dir):
    paths = (data_dir / "conll2002-es" / name for name in ("esp.train", "esp.testa"))
    return [list(read_conll(path, encoding="latin-1", columns=[0])[:1700]) for path in paths]


def reloaded(crf, format="fastcrf"):
    crf.save(stream := io.BytesIO(), format)
    return fastcrf.load(stream.getvalue())


def test_a_sparse_model_survives_many_updates_through_its_file(spanish):
    train, test = spanish
    crf = CRF(c1=1, c2=0.01, max_iterations=40).fit(train[:1500])
    before = crf.evaluate(test).f1
    with pytest.raises(ValueError, match="would forget"):
        CRF().fit(train[1500:1600], warm_start=crf)
    for start in range(1500, 1550, 5):
        crf = reloaded(crf.partial_fit(train[start : start + 5]))
    assert crf.evaluate(test).f1 > before - 0.015


@pytest.mark.parametrize("algorithm", ["pa", "arow"])
@pytest.mark.parametrize("format", ["fastcrf", "crfsuite"])
def test_a_model_of_few_attributes_or_from_crfsuite_keeps_its_f1(spanish, algorithm, format):
    def data(sentences):
        X = [
            [{"w": w, "end": w[-3:], "upper": w[0].isupper(), "bias": 1} for (w,) in s]
            for s in sentences
        ]
        return X, [sentence.labels for sentence in sentences]

    train, test = spanish
    crf = CRF(algorithm, constraints=None).fit(*data(train[:1500]))
    for more in (20, 200):
        after = reloaded(crf, format).partial_fit(*data(train[1500:][:more]))
        assert after.evaluate(*data(test)).f1 > crf.evaluate(*data(test)).f1 - 0.015
