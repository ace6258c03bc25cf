"""Schemes, against regular expressions that spell out each one's well-formed sequences."""

import itertools
import random
import re

import numpy as np
import pytest

from fastcrf.labels.schemes import (
    SCHEMES,
    allowed_pairs,
    count_pairs,
    detect_scheme,
    find_chunks,
    parse_labels,
)

# A label is its prefix and a one-letter type here: "BxIxO".
GRAMMARS = {
    "IOB2": r"(O|B(.)(I\2)*)*",
    "IOB1": r"(O|I(.)([IB]\2)*)*",
    "BIOES": r"(O|S.|B(.)(I\2)*E\2)*",
    "BILOU": r"(O|U.|B(.)(I\2)*L\2)*",
    "BMES": r"(O|S.|B(.)(M\2)*E\2)*",
}


def flatten(sequences):
    labels = list(dict.fromkeys(itertools.chain(*sequences)))
    ids = np.array([labels.index(label) for label in itertools.chain(*sequences)], dtype=np.int32)
    return labels, ids, np.cumsum([0, *map(len, sequences)])


def detect(sequences):
    labels, ids, starts = flatten(sequences)
    return detect_scheme(labels, count_pairs(ids, starts, len(labels)))


def naive_chunks(sequences):
    chunks, position = [], 0
    for sequence in sequences:
        open_type = None
        for label in sequence:
            prefix, chunk_type = label[0], label[2:]
            if prefix in "IMEL" and chunk_type == open_type:
                chunks[-1][1] += 1
            elif prefix != "O":
                chunks.append([position, position + 1, chunk_type])
            open_type = chunk_type if prefix in "BIM" else None
            position += 1
    return chunks


@pytest.mark.parametrize(
    ("label", "role", "type_names"),
    [
        ("B", "B", [""]),
        ("b-x", "B", ["x"]),
        ("PER-I", "I", ["PER"]),
        ("M_PER", "I", ["PER"]),
        ("L-creative-work", "E", ["creative-work"]),
        ("U--LRB-", "S", ["-LRB-"]),
        *[(label, "O", []) for label in ["O", "OTHER", "-LRB-", "N-N", "IN", "B-", "", 7]],
    ],
)
def test_parse_labels(label, role, type_names):
    tags = parse_labels([label])
    assert (tags.roles[0], tags.type_names) == (role, type_names)


def test_count_pairs_counts_starts_ends_and_empty_sequences():
    counts = count_pairs(np.array([0, 1, 1, 0]), np.array([0, 0, 3, 4, 4]), 2)
    assert counts.dtype == np.int64
    assert counts.tolist() == [[0, 1, 1], [0, 1, 1], [2, 0, 2]]


def test_count_pairs_of_nothing():
    assert count_pairs(np.array([], dtype=int), np.array([0]), 1).tolist() == [[0, 0], [0, 0]]


def test_count_pairs_does_not_overflow_narrow_ids():
    counts = count_pairs(np.array([255, 255], dtype=np.uint8), np.array([0, 2]), 256)
    assert np.argwhere(counts).tolist() == [[255, 255], [255, 256], [256, 255]]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_allowed_pairs_admit_exactly_the_well_formed_sequences(scheme):
    labels = ["O", *(f"{prefix}-{kind}" for prefix in SCHEMES[scheme] for kind in "xy")]
    allowed, boundary = allowed_pairs(labels, scheme), len(labels)
    for length in range(5):
        for path in itertools.product(range(len(labels)), repeat=length):
            text = "".join(labels[index] for index in path).replace("-", "")
            admitted = allowed[(boundary, *path), (*path, boundary)].all()
            assert admitted == bool(re.fullmatch(GRAMMARS[scheme], text)), text


def test_allowed_pairs_refuses_an_unknown_scheme():
    with pytest.raises(ValueError, match=r"'BIO'.*IOB2"):
        allowed_pairs(["B", "I"], "BIO")


@pytest.mark.parametrize(
    ("text", "scheme"),
    [
        ("B-x I-x O B-y", "IOB2"),
        ("B_x I_x OTHER", "IOB2"),
        ("B-x I-x U B-x", "IOB2"),
        ("B I B", "IOB2"),
        ("I-x B-x O I-y", "IOB1"),
        ("B-x I-x E-x O S-y", "BIOES"),
        ("B-x E-x O S-y", "BIOES"),
        ("B I E S", "BIOES"),
        ("B-x I-x L-x O U-y", "BILOU"),
        ("B M E S", "BMES"),
        ("B E S", "BMES"),
        ("B-x M-x E-x O", "BMES"),
        ("I-x O I-y", None),
        ("B-x I-x O PAD", None),
        ("B-x O I-x", None),
        ("B I E S N V", None),
        ("E B S I B B", None),
        ("C H E B T S G I", None),
        ("-LRB- N-N B-N", None),
        ("", None),
    ],
)
def test_detect_scheme(text, scheme):
    assert detect([text.split()]) == scheme


def test_integer_labels_have_no_scheme():
    assert detect([[0, 1, 1]]) is None


@pytest.mark.parametrize(("n_good", "scheme"), [(999, "IOB2"), (998, None)])
def test_one_chunk_token_in_a_thousand_may_violate_the_scheme(n_good, scheme):
    assert detect([["B-x", "O"]] * n_good + [["O", "I-x"]]) == scheme


def test_long_chunks_get_the_scheme_that_fits_best():
    assert detect([["I"] * 5000 + ["B", "O"]]) == "IOB1"


@pytest.mark.parametrize("seed", range(20))
def test_find_chunks_matches_a_naive_chunker(seed):
    rng = random.Random(seed)
    pool = ["O", *(prefix + kind for prefix in "BIMELSU" for kind in ["", "-x"])]
    sequences = [rng.choices(pool, k=rng.randrange(9)) for _ in range(50)]
    labels, ids, starts = flatten(sequences)
    tags = parse_labels(labels)
    chunks = zip(*find_chunks(tags, ids, starts), strict=True)
    found = [[start, end, tags.type_names[kind]] for start, end, kind in chunks]
    assert found == naive_chunks(sequences)
