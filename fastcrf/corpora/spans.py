"""JSON Lines of texts and their spans, as doccano and Prodigy export them."""

from __future__ import annotations

import json
import re
import unicodedata
import warnings
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from ..labels import PartialLabel
from .corpus import Corpus
from .several import Sources, corpus_over
from .text import TextFile
from .tokenizers import Bounds, Cutting, TextSentence, Tokenizer, check_tokenizer, tokenize

OFFSETS = ("auto", "code-points", "utf-16")

_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")
_SPAN_KEYS = ("spans", "entities", "ents", "annotations", "label", "labels")
_SUSPICIOUS_SHARE, _SUSPICIOUS_COUNT = 0.2, 10  # of spans that do not fit their tokens


def read_spans(
    path: Sources, *, tokenizer: Tokenizer = "words", offsets: str = "auto", encoding: str = "utf-8"
) -> Corpus:
    """A corpus with IOB2 labels, over lines like `{"text": "Ann left", "label": [[0, 3, "PER"]]}`.

    Each text is one sequence. A span that starts or ends inside a token splits it. `offsets` count
    "code-points", or "utf-16" units as in JavaScript; "auto" is the first, unless they look wrong.
    """
    check_tokenizer(tokenizer)
    if offsets not in OFFSETS:
        raise ValueError(f"offsets must be one of {', '.join(OFFSETS)}, not {offsets!r}")
    return corpus_over(path, encoding, lambda file: SpanReader(file, tokenizer, offsets))


class _Span(NamedTuple):
    start: int
    end: int
    type: str
    text: str | None  # if the file repeats it

    def __str__(self) -> str:
        return f"the span {self.start}-{self.end} ({self.type})"


@dataclass(frozen=True)
class SpanReader:
    file: TextFile
    tokenizer: Tokenizer
    offsets: str

    def __str__(self) -> str:
        return self.file.name

    def __iter__(self) -> Iterator[TextSentence]:
        n_spans, n_misfits, example = 0, 0, ""
        for number, text, record in read_records(self.file):
            if record.get("answer") in ("reject", "ignore"):  # Prodigy's verdict on its labels
                continue
            try:
                tokens = tokenize(text, self.tokenizer)
                spans = self._in_code_points(_spans_in(record), text, tokens)
                bounds, labels = _label(tokens, _checked(spans, text))
            except ValueError as error:
                raise self.file.error(number, str(error)) from None
            misfits = _misfits(spans, tokens)
            n_spans, n_misfits = n_spans + len(spans), n_misfits + len(misfits)
            if misfits and not example:
                example = f"{text[misfits[0].start : misfits[0].end]!r} on line {number}"
            yield TextSentence(text, bounds, Cutting(self.tokenizer, "spans"), labels)
        if n_misfits >= max(_SUSPICIOUS_COUNT, _SUSPICIOUS_SHARE * n_spans):
            warnings.warn(
                f"{self.file.name}: {n_misfits:,} of {n_spans:,} spans do not start and end where "
                f"tokens do, such as {example}; the offsets may be wrong (an end is exclusive), or "
                "the tokenizer too coarse",
                stacklevel=2,
            )

    def _in_code_points(self, spans: list[_Span], text: str, tokens: list[Bounds]) -> list[_Span]:
        """The two ways to count differ only after an emoji, or another character past U+FFFF."""
        wide = [match.start() + n for n, match in enumerate(_TWO_UNITS.finditer(text))]
        if not wide or self.offsets == "code-points":
            return spans
        converted = [
            span._replace(
                start=span.start - bisect_left(wide, span.start),
                end=span.end - bisect_left(wide, span.end),
            )
            for span in spans
        ]
        if self.offsets == "utf-16":
            return converted
        if _misfits(spans, tokens) and not _misfits(converted, tokens):
            raise ValueError(
                "the spans fit the words only if an emoji counts as two characters, as in "
                "JavaScript; pass offsets='utf-16' (--offsets), or 'code-points' if they are right"
            )
        return spans


def read_records(file: TextFile) -> Iterator[tuple[int, str, dict[str, Any]]]:
    """The number, the text and the whole object of each line that is not blank."""
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            problem = getattr(error, "msg", "nested too deeply")
            raise file.error(
                number, f"not a whole JSON object ({problem}); JSON Lines has one on each line"
            ) from None
        text = record.get("text", record.get("data")) if isinstance(record, dict) else None
        if not isinstance(text, str):
            raise file.error(number, 'expected one object like {"text": "...", "spans": [...]}')
        yield number, text, record


def _spans_in(record: dict[str, Any]) -> list[_Span]:
    """Those of the first key that has any."""
    for key in _SPAN_KEYS:
        value = record.get(key)
        if value and isinstance(value, list):
            return list(map(_span, value))
        is_class = key == "label" and not str(value).startswith(("[", "{"))  # of the whole text
        if value and not is_class:
            raise ValueError(f"{key!r} must be a list of spans, not {json.dumps(value)[:80]}")
    return []


def _span(item: object) -> _Span:
    match item:
        case (
            [int(start), int(end), str() | int() as type]
            | {"start": int(start), "end": int(end), "label": str() | int() as type}
            | {"start": int(start), "end": int(end), "type": str() | int() as type}
            | {"start_offset": int(start), "end_offset": int(end), "label": str() | int() as type}
        ) if name := unicodedata.normalize("NFC", str(type).strip()):
            return _Span(start, end, name, item.get("text") if isinstance(item, dict) else None)
    raise ValueError(f"{json.dumps(item)[:80]} is not a span of a start, an end and a label")


def _misfits(spans: list[_Span], tokens: list[Bounds]) -> list[_Span]:
    starts, ends = {start for start, _ in tokens}, {end for _, end in tokens}
    return [span for span in spans if span.start not in starts or span.end not in ends]


def _checked(spans: list[_Span], text: str) -> list[_Span]:
    """In order, and without repeats."""
    for span in spans:
        if not 0 <= span.start < span.end <= len(text):
            raise ValueError(f"{span} is empty, or outside the text's {len(text)} characters")
        if span.text not in (None, found := text[span.start : span.end]):
            raise ValueError(f"{span} should be {span.text!r}, but the text has {found!r} there")
    spans = sorted({span._replace(text=None) for span in spans})
    for before, after in pairwise(spans):
        if after.start < before.end:
            raise ValueError(f"{after} overlaps {before}, but a token can have only one label")
    return spans


def _label(tokens: list[Bounds], spans: list[_Span]) -> tuple[list[Bounds], list[PartialLabel]]:
    """The tokens, cut at the spans' ends, and their labels."""
    bounds: list[Bounds] = []
    labels: list[PartialLabel] = []
    waiting = tokens[::-1]

    def take(limit: int, first: str, rest: str) -> bool:
        count = len(labels)
        while waiting and waiting[-1][0] < limit:
            start, end = waiting.pop()
            if end > limit:
                waiting.append((limit, end))
            bounds.append((start, min(end, limit)))
            labels.append(first if len(labels) == count else rest)
        return len(labels) > count

    for span in spans:
        take(span.start, "O", "O")
        if not take(span.end, f"B-{span.type}", f"I-{span.type}"):
            raise ValueError(f"{span} holds no token")
    take(tokens[-1][1] if tokens else 0, "O", "O")
    return bounds, labels
