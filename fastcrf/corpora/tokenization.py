"""Cut raw text into tokens, and keep each token's offsets in the text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from numbers import Integral
from typing import Any, NamedTuple, NoReturn, TypeAlias

from ..labels.ids import PartialLabel
from ._scan import scan
from .sentence import Sentence

Bounds: TypeAlias = tuple[int, int]  # (start, end) in code points, with the end exclusive
Tokenizer: TypeAlias = str | re.Pattern[str] | Callable[[str], Iterable[str] | Iterable[Bounds]]

NAMES = ("words", "hyphenated", "characters")
EXPECTED = "'words', 'hyphenated', 'characters', a compiled regular expression or a function"
SURROGATE = re.compile("[\ud800-\udfff]")
BLANK_LINE = re.compile(r"\n[^\S\n]*\n|\r[^\S\r\n]*\r|\u2029")


class BlankLines(IntEnum):
    """Where the texts of some training data had blank lines."""

    NOWHERE, BETWEEN_ENTITIES, INSIDE_ENTITIES = range(3)


class Tokenization(NamedTuple):
    """How a dataset's texts were cut into tokens, so that new text can be cut in the same way.

    If the data came already tokenised, `tokenizer` is a guess.
    """

    tokenizer: Tokenizer
    source: str  # "spans", "segmented", "text" or "tokens"
    blank_lines: int = BlankLines.NOWHERE  # a member of BlankLines

    def joined(self, others: Iterable[Tokenization | None]) -> Tokenization:
        """Return a copy whose `blank_lines` also covers the data behind `others`."""
        known = [self, *filter(None, others)]
        return self._replace(blank_lines=max(tokenization.blank_lines for tokenization in known))


class TextSentence(Sentence):
    """A sentence that was cut from `text`, with each token's offsets in `bounds`."""

    # If a gold span split a token, this holds the tokens as the tokenizer gave them.
    uncut: Sequence[Bounds] | None = None
    # If the labels are only a model's predictions, this names the sentence's file and line.
    predicted_at: str | None = None

    def __init__(
        self,
        text: str,
        bounds: Sequence[Bounds],
        tokenization: Tokenization,
        labels: list[PartialLabel] | None = None,
    ) -> None:
        super().__init__(cut(text, bounds), labels)
        self.text = text
        self.bounds = bounds
        self.tokenization = tokenization


def cut(text: str, bounds: Iterable[Bounds]) -> list[str]:
    """Return the tokens at these bounds. A surrogate, which UTF-8 cannot hold, becomes U+FFFD."""
    if not text.isascii():
        text = SURROGATE.sub("\ufffd", text)
    return [text[start:end] for start, end in bounds]


def blank_lines(text: str, spans: Iterable[Sequence[Any]]) -> int:
    """Tell where the text has blank lines relative to its spans, as a member of `BlankLines`."""
    if not BLANK_LINE.search(text.strip()):
        return BlankLines.NOWHERE
    is_inside = any(BLANK_LINE.search(text[start:end].strip()) for start, end, *_ in spans)
    return BlankLines.INSIDE_ENTITIES if is_inside else BlankLines.BETWEEN_ENTITIES


def is_tokenizer(value: object) -> bool:
    if isinstance(value, re.Pattern):
        return isinstance(value.pattern, str)
    return value in NAMES if isinstance(value, str) else callable(value)


def check_tokenizer(value: object) -> None:
    if not is_tokenizer(value):
        raise ValueError(f"tokenizer must be {EXPECTED}, not {value!r}")


def tokenize(text: str, tokenizer: Tokenizer = "words") -> list[Bounds]:
    """Find the tokens of a text.

    Args:
        text: The text to cut.
        tokenizer: "words" gives words, numbers, and single symbols or ideographs. "hyphenated"
            also keeps hyphenated words whole. "characters" gives each visible character with its
            combining marks. A compiled regular expression gives its matches. A function takes the
            text, and returns either the tokens or their (start, end) pairs, in order.

    Returns:
        The (start, end) of each token, so that the token is `text[start:end]`.

    Raises:
        ValueError: The tokenizer is unknown, or a function's tokens do not follow the text.
        TypeError: `text` is not a str, or a function returns neither strings nor pairs.

    Example:
        >>> from fastcrf import tokenize
        >>> tokenize("Ann paid 3.50!")
        [(0, 3), (4, 8), (9, 13), (13, 14)]
        >>> tokenize("well-known", "hyphenated")
        [(0, 10)]
    """
    check_tokenizer(tokenizer)
    if not isinstance(text, str):
        raise TypeError(f"a text must be a str, not a {type(text).__name__}")
    if isinstance(tokenizer, str):
        return scan(str(text), tokenizer != "characters", tokenizer == "hyphenated")
    if isinstance(tokenizer, re.Pattern):
        return [match.span() for match in tokenizer.finditer(text) if match[0]]
    bounds: list[Bounds] = []
    for token in tokenizer(text):
        start, end = _locate(token, text, bounds[-1][1] if bounds else 0)
        if text[start:end].strip():
            bounds.append((start, end))
    return bounds


def likeliest_tokenizer(tokens: Sequence[str]) -> str:
    """Name the built-in tokenizer that would most nearly reproduce these tokens."""
    if all(len(scan(str(token), False, False)) <= 1 for token in tokens):
        return "characters"
    return "hyphenated" if any("-" in token.strip("-") for token in tokens) else "words"


def _locate(token: Any, text: str, after: int) -> Bounds:
    if isinstance(token, str):
        if (start := text.find(token, after)) < 0:
            raise ValueError(
                f"the tokenizer gave {token!r}, which is not in the text after character {after}; "
                "one that rewrites its tokens must return (start, end) pairs"
            )
        return start, start + len(token)
    match token:
        case [Integral() as first, Integral() as last]:
            if not after <= int(first) <= int(last) <= len(text):
                raise ValueError(f"the tokenizer gave {token!r}, which is out of order or range")
            return int(first), int(last)
    raise TypeError(f"a tokenizer returns str tokens or (start, end) pairs, not {token!r}")


@dataclass(frozen=True)
class _Unsaved:
    """Stands in for a tokenizer function in a loaded model, because a model file holds no code."""

    name: str

    def __call__(self, text: str) -> NoReturn:
        raise ValueError(
            f"this model was trained with the tokenizer {self.name}, and its file cannot hold "
            "code; set crf.tokenizer to that function"
        )


def to_json(tokenizer: Tokenizer | None) -> Any:
    """Describe a tokenizer in plain values for a model file. A function keeps only its name."""
    if tokenizer is None or isinstance(tokenizer, str):
        return tokenizer
    if isinstance(tokenizer, re.Pattern):
        return {"pattern": tokenizer.pattern, "flags": tokenizer.flags}
    if isinstance(tokenizer, _Unsaved):
        return {"function": tokenizer.name}
    return {"function": getattr(tokenizer, "__qualname__", type(tokenizer).__qualname__)}


def to_pickle(tokenizer: Tokenizer | None) -> Any:
    """Prepare a tokenizer for a pickle, which may hold a function but not the private stand-in."""
    return to_json(tokenizer) if isinstance(tokenizer, _Unsaved) else tokenizer


def from_json(saved: Any) -> Any:
    """Undo `to_json` or `to_pickle`."""
    if not isinstance(saved, dict):
        return saved
    return _Unsaved(saved["function"]) if "function" in saved else re.compile(**saved)


def check_scorable(sentence: TextSentence) -> None:
    """Refuse to use a sentence as gold data if its labels are only a model's predictions."""
    if sentence.predicted_at:
        raise ValueError(
            f"{sentence.predicted_at}: its only spans are predictions, so there is nothing to "
            "score against; only if a person has checked them, pass `key='spans'`"
        )
