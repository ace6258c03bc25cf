import gzip
import random

import pytest

from fastcrf import CRF, read_features

from .test_conll import contents

CLEAN = "X\ta\tb:2\nY\tc\n\nY\té\n\n"
SENTENCES = [([{"a": 1, "b": 2}, ["c"]], ["X", "Y"]), ([["é"]], ["Y"])]


@pytest.mark.parametrize("block_bytes", [3, 1 << 18])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.rstrip(),
        "\n" + CLEAN.replace("\n", "\t\t\n"),
        CLEAN.replace("\t", "\t\t").replace("Y", "\tY"),
    ],
)
def test_files_as_people_save_them(text, block_bytes, write, monkeypatch):
    monkeypatch.setattr("fastcrf.corpora.text.BLOCK_BYTES", block_bytes)
    assert contents(read_features(write(text))) == SENTENCES
    assert contents(read_features(write(gzip.compress(text.encode()), "a.gz"))) == SENTENCES


@pytest.mark.parametrize(
    ("line", "token", "label"),
    [
        ("X\ta b\t#", ["a b", "#"], "X"),
        ("X:3\ta:\tb:1", ["a", "b"], "X"),
        ("X\tw=12:30\tn:-.5e1", {"w=12": 30, "n": -5}, "X"),
        ("X\ta:1:2", {"a": 1, "": 2}, "X"),
        ("X\ta:2\ta:0.5", {"a": 2.5}, "X"),
        ("a\\:b\tc\\:d\te\\\\:1\tf\\g\th\\", ["c:d", "e\\", "f\\g", "h\\"], "a:b"),
        (":\ta", ["a"], ":"),
    ],
)
def test_fields(line, token, label, write):
    assert contents(read_features(write(line))) == [([token], [label])]


def test_a_value_that_is_no_number_is_read_as_crfsuite_reads_it(write):
    with pytest.warns(UserWarning, match="line 1: 'b' after a colon is read as the value 0"):
        assert contents(read_features(write("X\tw=a:b\tv:3rd"))) == [([{"w=a": 0, "v": 3}], ["X"])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("X\ta\nY\ta:nan", "line 2: .*not a finite number"),
        ("X\ta:1e99", "line 1: .*not a finite number"),
        ("@weight:-1\nX\ta", "line 1: .*negative"),
        ("X a b\nY c", "tabs separate the fields"),
    ],
)
def test_a_bad_file_is_refused_with_line_and_cause(text, message, write):
    with pytest.raises(ValueError, match=message):
        CRF().fit(read_features(write(text)))


def test_a_colon_in_a_label_gets_the_same_warning(write):
    with pytest.warns(UserWarning, match="'poss' after a colon"):
        assert read_features(write("nmod:poss\ta")).labels == [["nmod"]]


def test_a_weight_is_for_one_sequence(write):
    weighted = read_features(write("@weight:2\nX\ta\nY\tb\n\nY\ta\n", "a"))
    repeated = read_features(write("X\ta\nY\tb\n\n" * 2 + "Y\ta\n", "b"))
    assert [sentence.weight for sentence in weighted] == [2, 1]
    assert CRF().fit(weighted).loss_ == pytest.approx(CRF().fit(repeated).loss_, rel=1e-5)


def test_a_file_equals_its_python_objects(random_data, write):
    X, y = random_data(4, 6000)
    lines = (
        "".join(
            label + "".join(f"\t{name}:{value}" for name, value in token.items()) + "\n"
            for token, label in zip(*sequence, strict=True)
        )
        for sequence in zip(X, y, strict=True)
    )
    corpus = read_features(write("\n".join(lines)))
    crf, expected = CRF().fit(corpus), CRF().fit(X, y)
    assert crf.n_weights_ == expected.n_weights_
    assert crf.loss_ == pytest.approx(expected.loss_, rel=1e-5)
    assert crf.predict(corpus) == crf.predict(X) == crf.predict(list(corpus))
    assert crf.evaluate(corpus) == crf.evaluate(corpus, y) == crf.evaluate(X, y)


def test_escapes_at_every_place_in_long_names(write):
    rng = random.Random(0)
    letters = "aaaaaaaaaa;9[]\x08 é語:\\"
    tokens = [
        ["".join(rng.choices(letters, k=rng.randrange(30))) + "z" for _ in range(3)]
        for _ in range(1000)
    ]
    lines = ("\t".join(["X", *names]).replace("\\", "\\\\").replace(":", "\\:") for names in tokens)
    assert read_features(write("\n".join(lines)))[0].tokens == tokens
