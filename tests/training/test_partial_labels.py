import numpy as np
import pytest

from fastcrf import CRF, read_conll, read_features

X = [[["a"], ["b"], ["c"], ["d"]]]
Y = [["X", {"Y", "Z"}, None, "X"]]


def test_only_named_labels_count_as_seen():
    crf = CRF(all_possible_transitions=False).fit(X, Y)
    assert crf.classes_ == ["X", "Y", "Z"]
    assert set(crf.state_features_) == {("a", "X"), ("b", "Y"), ("b", "Z"), ("d", "X")}
    assert set(crf.transition_features_) == {("X", "Y"), ("X", "Z")}
    edges = CRF(edge_prefix="e").fit([[["e"]] * 4], Y).edge_features_
    assert set(edges) == {("e", "X", "Y"), ("e", "X", "Z")}


def test_min_freq_counts_each_label_of_a_set():
    crf = CRF(min_freq=2).fit([[["a"], ["a"], ["a"]]], [[{"X", "Y"}, {"Y", "Z"}, None]])
    assert set(crf.state_features_) == {("a", "Y")}


def test_a_set_of_one_is_that_label():
    whole = CRF().fit(X, [["X", "Y", "Y", "X"]])
    assert CRF().fit(X, [[{"X"}, "Y", frozenset("Y"), "X"]]).loss_ == whole.loss_


@pytest.mark.parametrize("algorithm", ["lbfgs", "sgd"])
def test_half_the_labels_teach_nearly_as_much(algorithm, demo_dir, demo_crf):
    train, test = (read_conll(demo_dir / f"{name}.conll") for name in ("train", "test"))
    rng = np.random.default_rng(0)
    y = [[label if rng.random() < 0.5 else None for label in row] for row in train.labels]
    crf = CRF(algorithm).fit(train, y)
    assert crf.scheme_ == "IOB2"
    assert crf.score(test) > demo_crf.score(test) - 0.04


def test_the_likelihood_of_labels_that_the_model_lacks():
    crf = CRF().fit(X, Y)
    y = [[{"X", "new"}], ["X"], [{"new", "newer"}], [None]]
    found = crf.log_likelihood([[["a"]]] * 4, y)
    assert found[0] == found[1] < 0 and found[2] == -np.inf and found[3] == 0


def test_what_cannot_be_learned_or_scored_is_refused():
    with pytest.raises(ValueError, match="every label is unknown"):
        CRF().fit(X, [[None] * 4])
    with pytest.raises(TypeError, match="partial labels cannot be scored"):
        CRF().fit(X, Y).evaluate(X, Y)


@pytest.mark.parametrize(
    ("read", "text"),
    [(read_conll, "a X\nb Y|Z\nc ?\nd |\n"), (read_features, "X\ta\nY|Z\tb\n?\tc\n|\td\n")],
)
def test_markers_in_files(read, text, write):
    path = write(text)
    assert read(path).labels == [["X", "Y|Z", "?", "|"]]
    corpus = read(path, unknown="?", alternatives="|")
    assert corpus.labels == [["X", {"Y", "Z"}, None, "|"]]
    assert CRF().fit(corpus).classes_ == ["X", "Y", "Z", "|"]
    with pytest.raises(ValueError, match="unknown must be"):
        read(path, unknown=True)
