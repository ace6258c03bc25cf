"""Models go both ways between python-crfsuite and fastcrf."""

import io
import random
from fractions import Fraction

import numpy as np
import pycrfsuite
import pytest

import fastcrf
from fastcrf import CRF
from fastcrf.cli import main
from fastcrf.compat import pycrfsuite as stand_in
from fastcrf.formats.crfsuite import Header

WORDS = ["a", "b", "é", "中文", "", "x:y", "tab\t", "line\n", "long" * 9, "😀"]


def random_token(rng, hint):
    """Every form of value that python-crfsuite takes."""

    def words():
        return rng.choices(WORDS, k=rng.randrange(4))

    if rng.random() < 0.3:
        return rng.choice([list, tuple, set])([hint, *words(), rng.choice(WORDS).encode()])
    number = rng.choice([True, False, 2, -1, 0.25, np.float32(1.5), np.int64(3), Fraction(1, 2)])
    return {
        "hint": hint,
        "text": rng.choice([*WORDS, "1.5", b"\xc3\xa9"]),
        rng.choice(WORDS): number,
        b"bytes": rng.gauss(0, 1),
        "many": rng.choice([list, set])(words()),
        "nested": {"word": rng.choice(WORDS), "n": rng.random(), "deeper": {"many": words()}},
    }


def random_corpus(seed, n_sequences=30):
    rng = random.Random(seed)
    labels = rng.sample([*WORDS[:4], ":", *(f"L{i}" for i in range(20))], rng.randint(2, 19))
    y = [rng.choices(labels, k=rng.randint(1, 9)) for _ in range(n_sequences)]
    hints = [[label if rng.random() < 0.7 else rng.choice(labels) for label in row] for row in y]
    return [[random_token(rng, hint) for hint in row] for row in hints], y


def train(module, X, y, path, algorithm="lbfgs", **params):
    trainer = module.Trainer(algorithm, {"max_iterations": 20} | params, verbose=False)
    for xseq, yseq in zip(X, y, strict=True):
        trainer.append(xseq, yseq)
    trainer.train(str(path))
    return trainer


def assert_tags_alike(path, crf, X):
    theirs, ours = pycrfsuite.Tagger(), stand_in.Tagger()
    theirs.open(str(path))
    ours.open(path)
    assert theirs.labels() == ours.labels() == crf.classes_
    for tokens, labels, marginals in zip(X, crf.predict(X), crf.predict_proba(X), strict=True):
        best = theirs.tag(tokens)
        assert ours.tag(tokens) == labels
        if labels != best:  # a tie
            assert theirs.probability(labels) == pytest.approx(theirs.probability(best), rel=1e-5)
        assert ours.probability(best) == pytest.approx(theirs.probability(best), abs=1e-4)
        for tagger in (theirs, ours):
            rows = [[tagger.marginal(y, t) for y in crf.classes_] for t in range(len(tokens))]
            np.testing.assert_allclose(rows, marginals, atol=1e-4)


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("module", [pycrfsuite, stand_in])
def test_either_trainers_model_tags_alike_in_both(module, seed, tmp_path):
    X, y = random_corpus(seed)
    algorithm = ["lbfgs", "l2sgd", "ap", "pa", "arow"][seed % 5]
    train(module, X[:20], y[:20], tmp_path / "model", algorithm)
    assert_tags_alike(tmp_path / "model", fastcrf.load(tmp_path / "model"), X)


@pytest.mark.parametrize("seed", range(5))
def test_an_export_tags_alike(seed, tmp_path):
    X, y = random_corpus(seed)
    crf = CRF(c1=seed / 10, all_possible_states=seed % 2).fit(X[:20], y[:20])
    crf.save(tmp_path / "model", format="crfsuite")
    assert_tags_alike(tmp_path / "model", crf, X)
    assert fastcrf.load(tmp_path / "model").state_features_ == crf.state_features_


def test_a_model_without_weights_goes_both_ways(tmp_path):
    for module in (pycrfsuite, stand_in):
        train(module, [[["a"], ["b"]]], [["X", "Y"]], tmp_path / "model", c1=100)
        assert_tags_alike(tmp_path / "model", fastcrf.load(tmp_path / "model"), [[["b"], []]])


def test_a_rewritten_model_differs_only_by_rounding(tmp_path):
    train(pycrfsuite, *random_corpus(0), tmp_path / "model")
    original = (tmp_path / "model").read_bytes()
    fastcrf.load(original).save(stream := io.BytesIO(), format="crfsuite")
    names = Header.of(original).off_labels
    assert stream.getvalue()[:60] == original[:60]
    assert stream.getvalue()[names:] == original[names:]


def test_the_published_address_model(data_dir, addresses, tmp_path):
    import usaddress

    X = [usaddress.tokens2features(usaddress.tokenize(address)) for address in addresses]
    path = data_dir / "usaddress/usaddr-2014.crfsuite"
    crf = fastcrf.load(path)
    assert_tags_alike(path, crf, X)
    crf.save(tmp_path / "model", format="crfsuite")
    assert_tags_alike(tmp_path / "model", crf, X)


def test_an_import_has_no_constraints(tmp_path):
    X, y = [[["a"], ["b"], ["c"]]], [["B-X", "I-X", "O"]]
    train(pycrfsuite, X, y, tmp_path / "model", c2=0.01)
    fastcrf.load(tmp_path / "model").save(tmp_path / "ours")
    crf = fastcrf.load(tmp_path / "ours")
    assert crf.predict_single([["b"]]) == ["I-X"]
    assert "imported" in crf.summary_
    assert crf.partial_fit([[["d"]]] * 9, [["B-Y"]] * 9).predict_single([["b"]]) == ["I-X"]


@pytest.mark.parametrize(
    ("params", "X", "y", "part"),
    [
        ({}, ["a", "b"], ["X", "Y"], "a template"),
        ({"edge_prefix": "e"}, [["a"], ["e"]], ["X", "Y"], "edge attributes"),
        ({}, [["a"], ["b"]], [1, 2], "integer labels"),
        ({}, [["a\0"], ["b"]], ["X", "Y"], "names with a NUL"),
        ({}, [["a"], ["b"]], ["B-X", "I-X"], "constraints"),
        ({"label_bias": {"X": 1}}, [["a"], ["b"]], ["X", "Y"], "constraints or a label bias"),
    ],
)
def test_export_names_what_it_cannot_hold(params, X, y, part, write):
    path = write("an older model")
    with pytest.raises(ValueError, match=f"cannot hold {part}"):
        CRF(**params).fit([X], [y]).save(path, format="crfsuite")
    assert path.read_text() == "an older model"


def test_convert(tmp_path, capsys):
    X, y = [[["a"], ["b"], ["c"]]], [["B-X", "I-X", "O"]]
    first, second, third = (str(tmp_path / name) for name in "123")
    crf = CRF().fit(X, y)
    crf.save(first)
    assert main(["convert", first, second]) == 1
    assert "--no-constraints" in capsys.readouterr().err
    assert main(["convert", first, first, "--no-constraints"]) == 1
    assert main(["convert", first, second, "--no-constraints"]) == 0
    assert main(["convert", second, third]) == 0
    assert (tmp_path / "3").read_bytes().startswith(b"PK")
    assert_tags_alike(second, fastcrf.load(third), X)
    assert fastcrf.load(third).state_features_ == crf.state_features_


def test_a_thousand_damaged_files(tmp_path):
    X, y = random_corpus(1)
    train(pycrfsuite, X, y, tmp_path / "model")
    whole, rng, refused = (tmp_path / "model").read_bytes(), random.Random(0), 0
    chunks = [0, *Header.of(whole)[7:]]
    for case in range(1000):
        data = bytearray(whole)
        for _ in range(rng.choice([1, 1, 5])):
            at = rng.choice([rng.randrange(len(data)), rng.choice(chunks) + 4 * rng.randrange(12)])
            word = rng.choice([0, 1, len(data), 2**31, 2**32 - 1, rng.randrange(len(data))])
            patch = rng.choice([word.to_bytes(4, "little"), rng.randbytes(1)])
            data[at : at + len(patch)] = patch
        if case % 4 == 0:
            data = bytearray(whole[: rng.randrange(8, len(whole))])
            if case % 8:
                data[4:8] = len(data).to_bytes(4, "little")
        try:
            crf = fastcrf.load(data)
        except ValueError as error:
            assert "damaged" in str(error)
            refused += 1
        else:
            assert case % 4 and np.isfinite(crf.predict_proba(X[:1])[0]).all()
    assert refused > 700
