"""The options that steer prediction. test_posterior.py checks their results."""

import io
import pickle

import numpy as np
import pytest

import fastcrf
from fastcrf import CRF, read_conll

X, Y = [["a", "b", "c"]], [["B-X", "I-X", "O"]]


@pytest.fixture
def crf():
    return CRF(c2=0.01).fit(X, Y)


def test_pairs_leave_the_ends_free_unless_they_name_them(crf):
    crf.constraints = {("O", "B-X"), ("B-X", "O")}
    assert len(crf.predict_nbest(X, 9)[0]) == 2
    crf.constraints.add((None, "O"))  # a change in place counts too
    assert [path.labels for path in crf.predict_nbest(X, 9)[0]] == [["O", "B-X", "O"]]


def test_a_lower_bias_for_outside_trades_precision_for_recall(demo_dir):
    train, test = (read_conll(demo_dir / f"{name}.conll") for name in ("train", "test"))
    crf = CRF().fit(train[:60])
    plain, bold = (crf.set_params(label_bias={"O": bias}).evaluate(test) for bias in (0, -2))
    assert bold.recall > plain.recall and bold.precision < plain.precision


def test_they_are_saved_with_the_model():
    crf = CRF().fit(X, [[1, 2, "1"]])
    crf.set_params(constraints=[(None, 2), (2, "1"), ("1", 1)], label_bias={1: np.float32(0.5)})
    crf.save(stream := io.BytesIO())
    for again in (fastcrf.load(stream.getvalue()), pickle.loads(pickle.dumps(crf))):
        assert again.get_params() == crf.get_params()
        assert again.predict(X) == [[2, "1", 1]]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"constraints": "BIO"}, "one of IOB2"),
        ({"constraints": ["OO"]}, "pairs"),
        ({"constraints": iter([("O", "O")])}, "pairs"),
        ({"constraints": "BIOES"}, "cannot make a chunk in BIOES"),
        ({"label_bias": {"O": np.nan}}, "label_bias must be"),
        ({"label_bias": {"o": 1}}, "'o', which the model lacks"),
    ],
)
def test_bad_options_are_refused_in_training_and_after(params, message, crf):
    with pytest.raises(ValueError, match=message):
        CRF(**params).fit(X, Y)
    with pytest.raises(ValueError, match=message):
        crf.set_params(**params).predict(X)


def test_a_pair_with_a_label_that_training_lacked_gets_a_warning(crf):
    crf.constraints = [("O", "O"), ("O", "B-Y")]
    with pytest.warns(UserWarning, match="'B-Y'"):
        assert crf.predict(X) == [["O"] * 3]


@pytest.mark.parametrize(
    ("allowed", "message"),
    [
        ([[None, {"O", "B-Y"}, None]], "sequence 0, token 1: the allowed label 'B-Y'"),
        ([[None, set(), None]], r"allowed\[0\]\[1\] is set"),
        ([[None, ["O"], None]], r"allowed\[0\]\[1\] is \['O'\]"),
        ([[None, None]], "3 tokens but 2 labels in allowed"),
        ([], "allowed has 0 sequences"),
        ([None, "O", None], r"allowed\[0\] is None"),
    ],
)
def test_bad_allowed_labels_are_refused(allowed, message, crf):
    with pytest.raises((TypeError, ValueError), match=message):
        crf.predict(X, allowed=allowed)


def test_one_sequence_with_a_forced_label(crf):
    assert crf.predict_single(X[0], allowed=[None, None, "I-X"]) == ["B-X", "I-X", "I-X"]
