import random
import re
import unicodedata

import pytest

from fastcrf import tokenize

FAMILY = "👩🏽\u200d👩\u200d👧"
ALPHABET = [
    *"ab Z19.,-'\n\t\u3000\u00a0\u200b\u200d\u0301\u093f語のع$\U0001f1ea\x00",
    "👩",
    "\U0001f3fd",
]


def cut(text, tokenizer="words"):
    return [text[start:end] for start, end in tokenize(text, tokenizer)]


def random_text(rng):
    return "".join(rng.choices(ALPHABET, k=rng.randrange(30)))


@pytest.mark.parametrize(
    "expected",
    [
        "¿ Está en São Paulo ? ( Sí . )",
        "1.500,25 € , 12:30 ; 3 .",
        "हिन्दी भाषा । مُحَمَّد ،",
        f"{FAMILY} 🇪🇸 🇵🇹 ❤️",
        "東 京 は Tokyo 2024 年",
        "نمی\u200cشد co\u00adop",
    ],
)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_words_need_no_spaces_around_other_things(expected, form):
    words = unicodedata.normalize(form, expected).split()
    text = words[0]
    for word in words[1:]:
        is_needed = len(cut(text + word)) == len(cut(text))
        text += " " * is_needed + word
    assert cut(text) == cut(" ".join(words)) == words
    assert len(text) < len(" ".join(words)) or len(words) == 2


def test_hyphens_and_apostrophes():
    assert cut("Anna's Madrid-based --x") == [
        "Anna",
        "'",
        "s",
        "Madrid",
        "-",
        "based",
        "-",
        "-",
        "x",
    ]
    assert cut("Madrid-based 6-2 a- -b", "hyphenated") == [
        "Madrid-based",
        "6-2",
        "a",
        "-",
        "-",
        "b",
    ]


def test_characters_keep_their_marks():
    parts = [
        "e\u0301",
        "न्",
        "दी",
        unicodedata.normalize("NFD", "한"),
        FAMILY,
        "🇪🇸",
        "🇵🇹",
        "語",
        "1",
        "2",
    ]
    assert cut("".join(parts), "characters") == cut("\u3000".join(parts), "characters") == parts


@pytest.mark.parametrize("tokenizer", ["words", "hyphenated", "characters"])
def test_tokens_are_in_order_and_leave_out_only_what_cannot_be_seen(tokenizer):
    rng = random.Random(0)
    for _ in range(2000):
        text = random_text(rng)
        edges = [0, *(edge for bounds in tokenize(text, tokenizer) for edge in bounds), len(text)]
        assert edges == sorted(edges)
        gaps = "".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        assert not gaps.strip(" \n\t\u3000\u00a0\u200b\x00")
        assert all(token.split() == [token] for token in cut(text, tokenizer))


@pytest.mark.parametrize(
    "tokenizer", [str.split, re.compile(r"\S*"), lambda text: [(0, 1), [1, 2], (2, 5), (7, 8)]]
)
def test_the_users_own(tokenizer):
    assert tokenize("a a-a  a", tokenizer) == [(0, 1), (2, 5), (7, 8)]


@pytest.mark.parametrize(
    ("tokenizer", "message"),
    [
        ("word", "tokenizer must be"),
        (lambda text: text.lower().split(), "not in the text"),
        (lambda text: [(0, 2), (1, 3)], "out of order"),
        (lambda text: [(0, 9)], "out of order or range"),
        (lambda text: [1], "returns str tokens"),
    ],
)
def test_a_bad_tokenizer_is_refused(tokenizer, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tokenize("A b", tokenizer)
