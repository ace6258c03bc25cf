import io

import numpy as np
import pytest
import scipy.sparse

import fastcrf
from fastcrf import CRF, Template
from fastcrf.training.optimisers import pca as rotation


@pytest.fixture(scope="module")
def data():
    """Correlated vectors, none of whose elements is zero."""
    rng = np.random.default_rng(0)
    y = [rng.integers(3, size=rng.integers(1, 9)) for _ in range(80)]
    means, mixing = rng.normal(size=(3, 7)), rng.normal(size=(7, 7))
    return [(means[row] + rng.normal(size=(len(row), 7))) @ mixing + 3 for row in y], y


def spelled_out(matrix):
    return [{str(index): value for index, value in enumerate(row)} for row in matrix.tolist()]


FORMS = {
    "array": lambda matrix: matrix,
    "float32 by columns": lambda matrix: np.asfortranarray(matrix, np.float32),
    "rows": list,
    "csr": scipy.sparse.csr_matrix,
    "coo": scipy.sparse.coo_array,
}


@pytest.mark.parametrize("params", [{}, {"c1": 0.5}, {"algorithm": "sgd"}])
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_model_of_its_elements(form, params, data):
    X, y = data
    expected = CRF(tol=1e-7, **params).fit(map(spelled_out, X), y)
    crf = CRF(tol=1e-7, **params).fit(map(form, X), y)
    assert crf.n_weights_ == expected.n_weights_ == 7 * 3 + 9
    assert crf.loss_ == pytest.approx(expected.loss_, rel=1e-4)
    mixed = [
        other(matrix) for other, matrix in zip([*FORMS.values(), spelled_out], X, strict=False)
    ]
    for found, wanted in zip(crf.predict_proba(mixed), crf.predict_proba(X[:6]), strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5)


def test_dense_mixed_with_sparse(data):
    def tokens(matrix, as_value):
        return [
            {"sign": str(row[0] > 3), "a": {"b": as_value(row[:4])}}
            | ({"c": as_value(row[4:])} if row[1] > 3 else {})
            for row in matrix
        ]

    X, y = data
    dense = CRF(tol=1e-7).fit([tokens(matrix, np.array) for matrix in X], y)
    spelled = [tokens(matrix, lambda row: spelled_out(row[None])[0]) for matrix in X]
    sparse = CRF(tol=1e-7).fit(spelled, y)
    assert dense.state_features_ == pytest.approx(sparse.state_features_, abs=2e-2)
    assert ("a:b:3", 0) in dense.state_features_


def test_rotating_saves_iterations_and_finds_the_same_optimum(data, monkeypatch):
    rotated = CRF(tol=1e-6).fit(*data)
    assert -rotated.log_likelihood(*data).sum() + np.sum(rotated.model_.weights**2) == (
        pytest.approx(rotated.loss_, rel=1e-5)
    )
    monkeypatch.setattr(rotation, "MAX_COLUMNS", 0)
    plain = CRF(tol=1e-6).fit(*data)
    assert rotated.loss_ == pytest.approx(plain.loss_, rel=1e-4)
    assert rotated.n_iter_ < plain.n_iter_


def test_a_stack_of_matrices_and_empty_ones(data):
    crf = CRF().fit(*data)
    assert np.shape(crf.predict(np.ones((2, 5, 7)))) == (2, 5)
    assert crf.predict([np.ones((0, 7)), scipy.sparse.csr_matrix((0, 7))]) == [[], []]
    assert crf.predict_single(data[0][0]) == crf.predict(data[0])[0]


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_another_size_or_a_bad_value_is_refused(form, data):
    CRF().fit(*data).save(stream := io.BytesIO())
    crf = fastcrf.load(stream.getvalue())
    with pytest.raises(ValueError, match=r"sequence 1, token 0: .* 6 numbers, but .* had 7"):
        crf.predict([form(np.ones((2, 7))), form(np.ones((2, 6)))])
    for value in (np.nan, -np.inf, 1e16):
        bad = np.ones((3, 7))
        bad[2, 4] = value
        with pytest.raises(ValueError, match=r"sequence 1, token 2: .* not a finite number"):
            crf.predict([form(np.ones((2, 7))), form(bad)])


@pytest.mark.parametrize(
    ("tokens", "message"),
    [
        ([{"v": np.ones(2)}, {"v": np.ones(3)}], "token 1, key 'v': .* earlier ones have 2"),
        ([{}, {"u": np.ones(2), "v": np.array([1, 1e300])}], "token 1, key 'v': element 1 is not"),
        ([{"v": np.ones(2, complex)}, {}], "key 'v': a value must be"),
        ([{str(key): np.ones(1) for key in range(65)}, {}], "more than 64"),
    ],
)
def test_bad_vectors_are_refused(tokens, message):
    with pytest.raises((TypeError, ValueError), match=message):
        CRF().fit([tokens], [["X", "Y"]])


def test_a_matrix_is_refused_where_it_cannot_be_meant(demo_crf):
    matrix, y = np.ones((2, 3)), [["X", "Y"]]
    with pytest.raises(TypeError, match="a matrix, but this is a template model"):
        demo_crf.predict([matrix])
    with pytest.raises(TypeError, match="a matrix, but this is a template model"):
        CRF(template=Template("B")).fit([matrix], y)
    with pytest.raises(TypeError, match="not trained on matrices"):
        CRF().fit([[["a"], ["b"]]], y).predict([matrix])
    for one in (matrix, scipy.sparse.csr_matrix(matrix)):
        with pytest.raises(TypeError, match="X is one matrix"):
            CRF().fit(one, y)


def test_a_generator_may_reuse_its_array(data):
    def into_one_buffer(matrices):
        buffer = np.empty((8, 7))
        for matrix in matrices:
            buffer[: len(matrix)] = matrix
            yield buffer[: len(matrix)]

    crf = CRF().fit(*data)
    assert crf.predict(into_one_buffer(data[0])) == crf.predict(data[0])


def test_likely_slips_are_named():
    crf = CRF().fit([[{"v": np.ones(2)}, {"v": np.zeros(2)}]], [["X", "Y"]])
    with pytest.warns(UserWarning, match="no vectors under the key 'vec'"):
        crf.predict([[{"vec": np.ones(2)}]])
    for value, hint in (([0.1, 0.2], "np.array"), (np.ones((1, 2)), r"shape \(1, 2\)")):
        with pytest.raises(TypeError, match=hint):
            crf.predict([[{"v": value}]])
