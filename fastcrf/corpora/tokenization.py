"""Text to tokens, each known by its place in the text."""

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

Bounds: TypeAlias = tuple[int, int]
Tokenizer: TypeAlias = str | re.Pattern[str] | Callable[[str], Iterable[str] | Iterable[Bounds]]

NAMES = ("words", "hyphenated", "characters")
EXPECTED = "'words', 'hyphenated', 'characters', a compiled regular expression or a function"
SURROGATE = re.compile("[\ud800-\udfff]")
BLANK_LINE = re.compile(r"\n[^\S\n]*\n|\r[^\S\r\n]*\r|\u2029")


class BlankLines(IntEnum):
    """Where the texts of some training data had blank lines."""

    NOWHERE, BETWEEN_ENTITIES, INSIDE_ENTITIES = range(3)


class Tokenization(NamedTuple):
    """How some data's tokens came about. For ready-made ones, the tokenizer is a guess."""

    tokenizer: Tokenizer
    source: str  # "spans", "segmented", "text" or "tokens"
    blank_lines: int = BlankLines.NOWHERE  # where its texts had them

    def joined(self, others: Iterable[Tokenization | None]) -> Tokenization:
        """This one, with what the cuttings of further data add to it."""
        known = [self, *filter(None, others)]
        return self._replace(blank_lines=max(tokenization.blank_lines for tokenization in known))


class TextSentence(Sentence):
    """Tokens that were cut from `text`, and where they lie in it."""

    uncut: Sequence[Bounds] | None = None  # the tokenizer's own tokens, if a gold span split some
    predicted_at: str | None = None  # its file and line, if its labels are only a model's guess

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
    """The tokens at these bounds. Half of an emoji, which UTF-8 cannot hold, becomes U+FFFD."""
    if not text.isascii():
        text = SURROGATE.sub("\ufffd", text)
    return [text[start:end] for start, end in bounds]


def blank_lines(text: str, spans: Iterable[Sequence[Any]]) -> int:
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
    """The (start, end) of each token. A function may return either those or the tokens."""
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
    """The one that would cut text most as these tokens were cut."""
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
    """Stands for a function after loading, as a model file holds no code."""

    name: str

    def __call__(self, text: str) -> NoReturn:
        raise ValueError(
            f"this model was trained with the tokenizer {self.name}, and its file cannot hold "
            "code; set crf.tokenizer to that function"
        )


def to_json(tokenizer: Tokenizer | None) -> Any:
    if tokenizer is None or isinstance(tokenizer, str):
        return tokenizer
    if isinstance(tokenizer, re.Pattern):
        return {"pattern": tokenizer.pattern, "flags": tokenizer.flags}
    if isinstance(tokenizer, _Unsaved):
        return {"function": tokenizer.name}
    return {"function": getattr(tokenizer, "__qualname__", type(tokenizer).__qualname__)}


def to_pickle(tokenizer: Tokenizer | None) -> Any:
    return to_json(tokenizer) if isinstance(tokenizer, _Unsaved) else tokenizer


def from_json(saved: Any) -> Any:
    """Undo `to_json` or `to_pickle`."""
    if not isinstance(saved, dict):
        return saved
    return _Unsaved(saved["function"]) if "function" in saved else re.compile(**saved)
