"""Which weights edge attributes get. test_gradient.py and test_posterior.py check the sums."""

import io

import pytest

import fastcrf
from fastcrf import CRF, Template

# The label flips at "flip" and stays at "stay", which no state weight or transition can express.
WORDS = [["x", "flip", "stay", "flip"], ["y", "flip", "stay"], ["x", "stay", "flip"], ["y", "stay"]]
LABELS = [list("XYYX"), list("YXX"), list("XXY"), list("YY")]


@pytest.mark.parametrize("algorithm", ["lbfgs", "sgd"])
def test_a_b_line_learns_what_the_others_cannot(algorithm):
    crf = CRF(algorithm, c2=0.01, template=Template("U%x[0,0]\nB%x[0,0]")).fit(WORDS, LABELS)
    assert crf.predict_single(["y", "stay", "flip", "flip", "flip"]) == list("YYXYX")
    assert not crf.transition_features_
    assert {name for name, _, _ in crf.edge_features_} == {"Bflip", "Bstay"}  # never at the start


def test_dicts_and_feature_files_give_the_templates_model(write):
    expected = CRF(template=Template("U%x[0,0]\nB\nB:%x[0,0]")).fit(WORDS, LABELS)
    dicts = [[{"w": word, "edge": {"w": word}} for word in words] for words in WORDS]
    text = "\n".join(
        "".join(f"{label}\tw={word}\tedge={word}\n" for word, label in zip(*rows, strict=True))
        for rows in zip(WORDS, LABELS, strict=True)
    )
    for data in ((dicts, LABELS), (fastcrf.read_features(write(text)),)):
        crf = CRF(edge_prefix="edge").fit(*data)
        assert crf.n_weights_ == expected.n_weights_
        assert crf.loss_ == pytest.approx(expected.loss_, rel=1e-4)


@pytest.mark.parametrize(
    ("params", "n_weights"),
    [
        ({}, 4),
        ({"min_freq": 2}, 4),
        ({"min_freq": 3}, 0),
        ({"all_possible_states": True}, 8),
        ({"all_possible_states": True, "min_freq": 5}, 0),
    ],
)
def test_how_many_weights(params, n_weights):
    X = [words[1:2] + words[1:] for words in WORDS]  # the first token must not count
    crf = CRF(template=Template("B%x[0,0]"), **params).fit(X, LABELS)
    assert crf.n_weights_ == n_weights


def test_they_are_saved():
    crf = CRF(template=Template("U%x[0,0]\nB%x[0,0]\nB")).fit(WORDS, LABELS)
    crf.save(stream := io.BytesIO())
    again = fastcrf.load(stream.getvalue())
    assert again.edge_features_ == crf.edge_features_
    assert again.predict_nbest(WORDS, 3) == crf.predict_nbest(WORDS, 3)


def test_a_prefix_is_not_for_templates():
    with pytest.raises(ValueError, match="B lines"):
        CRF(edge_prefix="e").fit(WORDS, LABELS)


def test_a_prefix_that_matches_nothing_gets_a_warning():
    with pytest.warns(UserWarning, match="no attribute starts with 'Edge'"):
        CRF(edge_prefix="Edge").fit([[["edge"], ["b"]]], [["X", "Y"]])
