"""Scores, against seqeval, conlleval's published sample and cases small enough to count."""

import dataclasses
import json
import random

import numpy as np
import pytest
from seqeval.metrics import accuracy_score, classification_report

from fastcrf.labels.evaluation import Scores, evaluate


def counts(scores):
    return scores.gold, scores.predicted, scores.correct


def rates(scores):
    return scores.precision, scores.recall, scores.f1


def noisy_pair(prefixes, seed):
    """Random, mostly ill-formed gold labels, and a copy with a fifth of them redrawn."""
    rng = random.Random(seed)
    pool = ["O", *(f"{prefix}-{kind}" for prefix in prefixes for kind in ["PER", "work-of-art"])]
    gold = [rng.choices(pool, k=rng.randrange(12)) for _ in range(100)]
    return gold, [[rng.choice(pool) if rng.random() < 0.2 else y for y in row] for row in gold]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("prefixes", ["BI", "I", "IE", "BIES", "BILU", "BMES"])
def test_chunk_scores_match_seqeval(prefixes, seed):
    pair = noisy_pair(prefixes, seed)
    report = evaluate(*pair)
    to_bioes = str.maketrans("MLU", "IES")  # seqeval's lenient mode knows no other prefixes
    pair = [[[label.translate(to_bioes) for label in row] for row in side] for side in pair]
    expected = classification_report(*pair, output_dict=True, zero_division=0)
    assert report.chunked
    assert report.accuracy == pytest.approx(accuracy_score(*pair))
    assert list(report.per_type) == ["PER", "work-of-art"]
    for name, scores in {**report.per_type, "micro avg": report}.items():
        wanted = [expected[name][key] for key in ["precision", "recall", "f1-score", "support"]]
        assert [*rates(scores), scores.gold] == pytest.approx(wanted)


def test_conlleval_sample(data_dir):
    text = (data_dir / "conlleval-sample" / "output.txt").read_text(encoding="ascii")
    blocks = [[line.split() for line in block.splitlines()] for block in text.split("\n\n")]
    report = evaluate(*([[row[column] for row in rows] for rows in blocks] for column in (-2, -1)))
    assert (report.n_tokens, *counts(report)) == (961, 459, 539, 371)
    overall = (report.accuracy, *rates(report))
    assert overall == pytest.approx((0.8408, 0.6883, 0.8083, 0.7435), abs=5e-5)
    f1 = {"ADJP": 0, "ADVP": 0.5263, "NP": 0.7116, "PP": 0.9036, "SBAR": 0.4444, "VP": 0.738}
    assert {name: row.f1 for name, row in report.per_type.items()} == pytest.approx(f1, abs=5e-5)


@pytest.mark.parametrize(
    ("gold", "predicted", "expected"),
    [
        ("B-x I-x OTHER B-x", "B-x I-x OTHER OTHER", {"x": (2, 1, 1)}),
        ("B_x I_x U B_x", "B_x I_x U U", {"x": (2, 1, 1)}),
        ("B-x X I-x O PAD", "B-x X O O PAD", {"x": (2, 1, 1)}),
        ("B-x I-x OTHER PAD", "B-x OTHER OTHER PAD", {"x": (1, 1, 0)}),
        ("B-x O B-unseen", "B-x O O", {"x": (1, 1, 1), "unseen": (1, 0, 0)}),
        ("O O", "O S-x", {"x": (0, 1, 0)}),
        ("O S-x", "O O", {"x": (1, 0, 0)}),
        ("B M E S B E", "B M E B E S", {"": (3, 3, 1)}),
        ("B E S", "M M S", {"": (2, 2, 2)}),
        ("B I OTHER B", "B I OTHER I", {"": (2, 2, 2)}),
        ("I I O I", "I O O I", {"": (2, 2, 1)}),
    ],
)
def test_chunk_labels(gold, predicted, expected):
    report = evaluate([gold.split()], [predicted.split()])
    assert report.chunked
    assert {name: counts(scores) for name, scores in report.per_type.items()} == expected


@pytest.mark.parametrize(
    "text",
    [
        "NN -LRB- IN",
        "N-N S-N D-N B-N VB",
        "B I E S O N V",
        "E B S I B B",
        "C E E H",
        "A B",
        "NOUN NAME E-MAIL",
        "O A B O",
        "0 1 2 0",
        "O O",
    ],
)
def test_labels_that_are_not_chunks_are_scored_by_token(text):
    report = evaluate([text.split()], [text.split()])
    assert not report.chunked
    assert list(report.per_type) == sorted(set(text.split()))


def test_chunks_end_with_their_sequence():
    labels = [["B-x"], [], ["I-x"]]
    assert counts(evaluate(labels, labels)) == (2, 2, 2)


def test_integer_labels():
    report = evaluate(np.array([[10, 2], [2, 2]]), [[10, 2], [2, 3]])
    assert (report.accuracy, report.sequence_accuracy, *rates(report)) == (0.75, 0.5, *[0.75] * 3)
    assert [(label, type(label)) for label in report.per_type] == [(2, int), (3, int), (10, int)]
    assert report.per_type[2] == Scores(1, 2 / 3, 0.8, gold=3, predicted=2, correct=2)
    assert json.loads(json.dumps(report.to_dict())) == report.to_dict()
    assert report.to_dict()["per_type"]["3"]["predicted"] == 1


def test_more_labels_than_fit_in_a_byte():
    report = evaluate([range(200)], [[0, *range(201, 400)]])
    assert (len(report.per_type), *counts(report)) == (399, 200, 200, 1)


def test_generators_and_tuples():
    gold, predicted = noisy_pair("BI", seed=0)
    assert evaluate(map(iter, gold), map(tuple, predicted)) == evaluate(gold, predicted)


@pytest.mark.parametrize("labels", [[], [[]]])
def test_no_tokens_score_zero(labels):
    report = evaluate(labels, labels)
    assert (report.accuracy, *rates(report), report.per_type) == (0, 0, 0, 0, {})
    assert report.n_sequences == len(labels)
    assert "0 tokens" in str(report)


@pytest.mark.parametrize(
    ("predicted", "error", "message"),
    [
        ([["O"]], ValueError, "2 sequences but y_pred has 1"),
        ([["O"], []], ValueError, "sequence 1 has 1 labels in y_true but 0"),
        (["O", "O"], TypeError, r"y_pred\[0\] is 'O', not a sequence"),
        ([0, 1], TypeError, r"y_pred\[0\] is 0, not a sequence"),
        ([["O"], [None]], TypeError, r"y_pred\[1\]\[0\] is None"),
        ([["O"], [["O"]]], TypeError, r"y_pred\[1\]\[0\] is \['O'\]"),
    ],
)
def test_bad_input_is_named(predicted, error, message):
    with pytest.raises(error, match=message):
        evaluate([["O"], ["O"]], predicted)


def test_report_is_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        evaluate([], []).f1 = 1


def test_table():
    report = evaluate([["B-PER", "I-PER", "O"], ["B-LOC"]], [["B-PER", "O", "O"], ["B-LOC"]])
    assert str(report).splitlines() == [
        "chunk    precision   recall       F1  gold  predicted  correct",
        "LOC        100.00%  100.00%  100.00%     1          1        1",
        "PER          0.00%    0.00%    0.00%     1          1        0",
        "overall     50.00%   50.00%   50.00%     2          2        1",
        "",
        "accuracy: 75.00% of 4 tokens, 50.00% of 2 sequences",
    ]
