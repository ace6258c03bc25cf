"""Translate the ways in which people spell chunk labels into one: B-PER, I-PER and O.

Only the code that finds chunks sees the translation. Users get their labels back as they were.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from .ids import Label

OUTSIDE_NAMES = frozenset(["O", "o", "0", "<other>", "I-<other>"])

# A label of WebAnno, such as PER[1], or of OntoNotes, such as (PER*.
_NUMBERED = re.compile(r"([^\[\]|]+)\[[0-9]+\](\|.*)?")
_BRACKETED = re.compile(r"(?:\(([^()*]+))?(?:\([^()*]+)*\*?(\)*)")


def _rewriting(
    pattern: str, rewrite: Callable[[re.Match[str]], str]
) -> Callable[[str], str | None]:
    compiled = re.compile(pattern, re.DOTALL)
    return lambda label: rewrite(match) if (match := compiled.fullmatch(label)) else None


def _standard(prefix: str, type: str | None) -> str:
    """W marks a whole chunk. B2 and B3 are the second and third characters of a word."""
    prefix = {"W": "S", "B2": "M", "B3": "M"}.get(prefix.upper(), prefix.upper())
    return f"{prefix}-{type}" if type else prefix


_SPELLINGS = (
    _rewriting(r"([BIMELSUW]|B[23]$)(?:[-_](.+))?", lambda m: _standard(m[1], m[2])),
    _rewriting(r"([bimelsuw]|b[23]$)(?:[-_](.+))?", lambda m: _standard(m[1], m[2])),
    _rewriting(r"(?i)(.+)[-_]([BIMELSUW])", lambda m: _standard(m[2], m[1])),
    # In GROBID, I-<title> opens a field and <title> continues it.
    _rewriting(r"(I-)?(<.+>)", lambda m: _standard("B" if m[1] else "I", m[2])),
)


def respelled(labels: Sequence[Label]) -> tuple[str, ...]:
    """Spell a set of labels in the standard way. A label that marks no chunk stays as it is.

    One spelling serves the whole set, as a single label may fit one by chance: b is also a letter.
    """
    return _respelled(tuple(labels))


@lru_cache(32)
def _respelled(labels: tuple[Label, ...]) -> tuple[str, ...]:
    texts = list(map(str, labels))
    inside = [text for text in texts if text not in OUTSIDE_NAMES]
    readings = [{t: new for t in inside if (new := spelling(t))} for spelling in _SPELLINGS]
    best = max(readings, key=len)
    if 2 * len(best) <= len(inside) or not any(new[0] in "BI" for new in best.values()):
        best = readings[0]
    if best is not readings[0] or any(len(new) > 1 for new in best.values()):
        best |= dict.fromkeys(OUTSIDE_NAMES, "O")
    return tuple(best.get(text, text) for text in texts)


def marks_spans(labels: Iterable[Any]) -> bool:
    """Tell whether these are WebAnno's numbered labels or OntoNotes' brackets."""
    texts = list(map(str, labels))
    if any(map(_NUMBERED.fullmatch, texts)):
        return True
    return all(map(_BRACKETED.fullmatch, texts)) and any(len(t) > 2 and t[0] == "(" for t in texts)


def to_iob2(labels: Iterable[Any]) -> list[Label]:
    """Turn one sequence of labels that `marks_spans` into IOB2. Of nested spans, the outer wins."""
    result: list[Label] = []
    previous, type, depth = "", "", 0
    for label in map(str, labels):
        first = label.partition("|")[0]
        if label in ("_", "O", "0"):
            result.append("O")
        elif _BRACKETED.fullmatch(label):
            opens = not depth and label.startswith("(")
            type = re.split(r"[()*]", label)[1] if opens else type
            result.append(f"B-{type}" if opens else f"I-{type}" if depth else "O")
            depth = max(depth + label.count("(") - label.count(")"), 0)
        elif match := _NUMBERED.fullmatch(first):
            result.append(f"{'I' if first in previous.split('|') else 'B'}-{match[1]}")
        else:  # WebAnno gives no number to a span of one token.
            result.append(f"B-{first}")
        previous = label
    return result
