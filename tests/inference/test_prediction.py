import itertools
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchmarks.pure_python import PureCRF
from fastcrf import CRF, NoPathError, NotFittedError, Sentence, read_conll
from fastcrf.labels.schemes import allowed_pairs


@pytest.mark.parametrize("log_space", [False, True])
@pytest.mark.parametrize("n", [2, 5, 8, 9, 17, 33, 50])
def test_equals_pure_python(n, log_space, random_data):
    crf = CRF(c2=0.1, max_iterations=10, log_space=log_space).fit(*random_data(n, 40))
    oracle = PureCRF(crf.classes_, crf.state_features_, crf.transition_features_)
    X, y = random_data(n, 6, seed=1)
    assert crf.predict(X) == list(map(oracle.predict, X))
    assert crf.log_likelihood(X, y) == pytest.approx(
        list(map(oracle.log_likelihood, X, y)), abs=1e-4
    )
    for found, x in zip(crf.predict_proba(X), X, strict=True):
        np.testing.assert_allclose(found, oracle.marginals(x), atol=1e-5)


def test_huge_values_give_finite_marginals(random_data):
    X, y = random_data(3, 30)
    crf = CRF(c2=0.01).fit(X, y)
    oracle = PureCRF(crf.classes_, crf.state_features_, crf.transition_features_)
    x = [X[0][0], {"hint=L1": 1000.0}, {"hint=L2": -1e6}, X[1][0]]
    np.testing.assert_allclose(crf.predict_proba([x])[0], oracle.marginals(x), atol=1e-5)


@pytest.mark.parametrize(
    ("scheme", "labels"),
    [
        ("IOB2", "B-X I-X O B-Y I-Y B-Y"),
        ("IOB1", "I-X B-X I-X O I-Y B-Y"),
        ("BIOES", "B-X I-X E-X OTHER S-X S-Y"),
        ("BILOU", "B-X I-X L-X O U-X U-Y"),
        ("BMES", "B M E S B E"),
    ],
)
def test_constraints_equal_enumeration_of_the_legal_paths(scheme, labels):
    crf = CRF(c2=0.01).fit([[[c] for c in "abcdef"]], [labels.split()])
    assert crf.scheme_ == scheme
    n, x = len(crf.classes_), [[c] for c in "bebf"]
    allowed = allowed_pairs(crf.classes_, scheme)
    paths = [p for p in itertools.product(range(n), repeat=4) if allowed[(n, *p), (*p, n)].all()]
    named = [[crf.classes_[i] for i in path] for path in paths]
    shares = np.exp(crf.log_likelihood([x] * len(paths), named))
    assert shares.sum() < 0.99, "the constraints should matter here"
    expected = np.array(
        [np.bincount(column, shares / shares.sum(), n) for column in np.array(paths).T]
    )
    assert crf.predict_single(x) == named[shares.argmax()]
    marginals = crf.predict_proba([x])[0]
    np.testing.assert_allclose(marginals, expected, atol=1e-5)
    assert not marginals[expected == 0].any()


def test_constraints_can_be_lifted_after_training():
    crf = CRF(c2=0.01).fit([[["a"], ["b"], ["c"]]], [["B-X", "I-X", "O"]])
    assert crf.predict_single([["b"]]) != ["I-X"]
    assert crf.set_params(constraints=None).predict_single([["b"]]) == ["I-X"]


def test_a_scheme_with_no_one_token_chunk_still_tags_every_length():
    crf = CRF().fit([list("abcde")], [list("BMEBE")])
    assert crf.predict([list("c"), list("ab")]) == [["B"], ["B", "E"]]
    assert crf.predict_proba([list("c")])[0].tolist() == [[pytest.approx(1), 0, 0]]


def test_empty_input(demo_crf):
    assert demo_crf.predict([]) == []
    assert demo_crf.predict([[], ["the"], []]) == [[], ["O"], []]
    assert demo_crf.predict_proba([[]])[0].shape == (0, 7)
    assert demo_crf.log_likelihood([[]], [[]]).tolist() == [0]


def test_an_unseen_gold_label_is_an_error_and_impossible(demo_crf):
    X, y = [["the"], [], ["the"]], [["O"], [], ["B-NEW"]]
    assert demo_crf.score(X, y) == 0.5
    assert np.isinf(demo_crf.log_likelihood(X, y)).tolist() == [False, False, True]


def test_labels_come_back_as_given():
    X = [("a", "b", "c")]
    assert CRF().fit(iter(X), iter([np.array([7, 0, -1])])).predict(X) == [[7, 0, -1]]
    assert CRF().fit(X, [(1, "1", ":")]).predict(X) == [[1, "1", ":"]]


def test_the_other_kind_of_input_is_refused_by_name(demo_crf):
    attribute_crf = CRF().fit([[{"w": "a"}, ["b"]]], [["X", "Y"]])
    for X in ([["two", "words"]], [Sentence([("a",)])]):
        with pytest.raises(TypeError, match="attribute model"):
            attribute_crf.predict(X)
    for X in ([[{"w": "a"}]], [Sentence([["a"]], kind="attributes")]):
        with pytest.raises(TypeError, match="template model"):
            demo_crf.predict(X)
    with pytest.raises(TypeError, match="sequence 0 is a str"):
        demo_crf.predict(["two", "words"])
    with pytest.raises(NotFittedError):
        CRF().predict([["a"]])


def test_blocks_and_threads_keep_the_order(demo_crf, demo_dir):
    sentences = list(read_conll(demo_dir / "test.conll"))
    expected = list(map(demo_crf.predict_single, sentences))
    assert demo_crf.predict(sentences * 200) == expected * 200
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(demo_crf.predict, [sentences * 40] * 16)) == [expected * 40] * 16


def test_a_stream_is_read_lazily(demo_crf):
    stream = demo_crf.predict_stream(itertools.repeat(["the"]))
    assert list(itertools.islice(stream, 3)) == [["O"]] * 3


def fit_with_threads(X, y):
    return CRF(n_jobs=2, max_iterations=2).fit(X, y).loss_


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fork_after_fit(random_data):
    data = random_data(9, 4000)
    expected = fit_with_threads(*data)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fit_with_threads, data).get(timeout=120) == expected


@pytest.mark.parametrize("n_labels", [2, 9, 20, 70])
@pytest.mark.parametrize("valued", [False, True])
def test_one_sequence_is_tagged_as_in_a_batch(random_data, n_labels, valued):
    X, y = random_data(n_labels, valued=valued)
    crf = CRF(max_iterations=5, label_bias={"L0": 0.3}).fit(X, y)
    tokens = [token for sequence in X for token in sequence] * 40
    sequences = [[], [{}], *X, *(tokens[:length] for length in (511, 512, 513)), *X]
    assert list(map(crf.predict_single, sequences)) == crf.predict(sequences)


def test_one_sequence_without_a_path_is_an_error():
    crf = CRF(constraints=[("a", "b")]).fit([[["x"], ["y"]]], [["a", "b"]])
    with pytest.raises(NoPathError, match="sequence 0"):
        crf.predict_single([["x"], ["y"], ["x"]])
    assert crf.predict_single([["x"], ["y"]]) == ["a", "b"]
