"""Work out what an export's offsets count, and convert them to code points.

The units differ only after an emoji, a combining mark or a CRLF. Each text on which they disagree
votes for those that fit it best, and the units with the most votes read the export.
"""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cache
from itertools import islice
from typing import NamedTuple

from ..tokenization import Bounds, Tokenizer, tokenize
from .annotations import Annotation
from .records import UNKNOWN, TextSpan

UNITS = ("code-points", "utf-16", "crlf", "utf-16-crlf", "graphemes")
OFFSETS = ("auto", *UNITS)

LOOK_AHEAD = 2000  # This many later texts are searched for one that settles the unit.
_ENOUGH_VOTES = 20
_WITHOUT_CRLF = {"crlf": "code-points", "utf-16-crlf": "utf-16"}

_WIDE = "\U00010000-\U0010ffff"  # These characters take two units in UTF-16.
_WIDE_OR_CR = re.compile(f"[{_WIDE}\r]")
_WIDE_OR_CRLF = re.compile(f"[{_WIDE}]|\r\n")


class _Fit(IntEnum):
    """How well the spans fit their text in some unit, from the worst."""

    IMPOSSIBLE, IN_RANGE, ON_TOKENS_IF_TRIMMED, ON_TOKENS, PROVEN = range(5)


class _Reading(NamedTuple):
    """A text's spans as one unit reads them."""

    spans: list[TextSpan]
    trimmed: tuple[TextSpan, ...]
    fit: _Fit


_Readings = dict[str, _Reading]  # by unit


def in_code_points(
    annotations: Iterable[Annotation], offsets: str, tokenizer: Tokenizer
) -> Iterable[Annotation]:
    """Convert the offsets of annotations. fastcrf's predictions always count code points."""
    if offsets == "auto":
        return _Poll(tokenizer).converted(iter(annotations))
    if offsets == "code-points":
        return annotations
    return (each if each.is_guess else _in_given_unit(each, offsets) for each in annotations)


def misfits(spans: Iterable[TextSpan], tokens: list[Bounds]) -> list[TextSpan]:
    """Return the spans that do not start and end where tokens do."""
    found = []
    for span in spans:
        first, after = bisect_left(tokens, (span.start,)), bisect_left(tokens, (span.end,))
        if first >= after or (tokens[first][0], tokens[after - 1][1]) != span[:2]:
            found.append(span)
    return found


def _in_given_unit(annotation: Annotation, unit: str) -> Annotation:
    text = annotation.record.text
    if not _joined_or_wide().search(text):
        return annotation
    places = _places(text, unit)
    for span in annotation.spans:
        if not 0 <= span.start < span.end < len(places):
            raise annotation.record.error(
                f"{span} is empty, or outside the text's {len(places) - 1} units of "
                f"`offsets={unit!r}`"
            )
    return annotation._replace(spans=_converted(annotation.spans, places))


class _Poll:
    """The votes of one export's texts for each unit."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._votes: Counter[str] = Counter()
        self._n_voters = 0
        self._leaders: list[str] = []  # This stays empty until enough texts have voted.
        self._may_be_graphemes = True

    def converted(self, annotations: Iterator[Annotation]) -> Iterator[Annotation]:
        for annotation in annotations:
            if not self._may_differ(annotation):
                yield annotation
                continue
            if settled := self._in_settled_unit(annotation):
                yield settled
                continue
            readings = self._vote(annotation)
            waiting: deque[tuple[Annotation, _Readings]] = deque([(annotation, readings)])
            while waiting:
                annotation, readings = waiting.popleft()
                later = islice(annotations, LOOK_AHEAD - len(waiting))
                while readings and not self._is_sure(readings) and (each := next(later, None)):
                    waiting.append((each, self._vote(each) if self._may_differ(each) else {}))
                yield self._decided(annotation, readings) if readings else annotation

    def _may_differ(self, annotation: Annotation) -> bool:
        text = annotation.record.text
        if annotation.is_guess or not annotation.spans or (text.isascii() and "\r" not in text):
            return False
        match = (_joined_or_wide() if self._may_be_graphemes else _WIDE_OR_CR).search(text)
        return match is not None and any(match.start() <= span.end for span in annotation.spans)

    def _in_settled_unit(self, annotation: Annotation) -> Annotation | None:
        """Convert a text without trying every unit, if one unit leads and fits it."""
        record, spans, text = annotation.record, annotation.spans, annotation.record.text
        units = set(self._leaders)
        if "graphemes" in units and not _joined().search(text):
            units = units - {"graphemes"} | {"crlf"}
        if "\r" not in text:
            units = {_WITHOUT_CRLF.get(unit, unit) for unit in units}
        if len(units) != 1:
            return None
        if (unit := units.pop()) != "code-points":
            spans = _converted(spans, _places(text, unit))
        tokens = tokenize(text, self._tokenizer)
        if misfits(spans, tokens) or not all(span.matches(text) for span in spans):
            return None
        return Annotation(record, spans, False, annotation.is_partial, tokens)

    def _vote(self, annotation: Annotation) -> _Readings:
        """Count a text's vote, and return its reading in each unit, or nothing if they agree."""
        record, spans, text = annotation.record, annotation.spans, annotation.record.text
        tokens, witnesses = tokenize(text, self._tokenizer), _witnesses(record.fields.get("tokens"))
        readings = {unit: _reading(text, spans, unit, tokens, witnesses) for unit in UNITS}
        best = max(reading.fit for reading in readings.values())
        if best == _Fit.IMPOSSIBLE or len({r[1:] for r in readings.values()}) == 1:
            return {}
        self._votes.update(unit for unit in UNITS if readings[unit].fit == best)
        self._n_voters += 1
        if self._n_voters >= _ENOUGH_VOTES:
            most = max(self._votes.values())
            self._leaders = [unit for unit in UNITS if self._votes[unit] == most]
        if max(self._votes.values()) - self._votes["graphemes"] >= _ENOUGH_VOTES:
            # Some scripts have marks in every text, so stop looking at them once they are no clue.
            self._may_be_graphemes = False
        return readings

    def _candidates(self, readings: _Readings) -> _Readings:
        """Return the distinct readings of the units that lead the poll and best fit this text."""
        if proven := [unit for unit in UNITS if readings[unit].fit == _Fit.PROVEN]:
            # A repeated word can be proven in two places, and either is then an occurrence of it.
            unit = max(proven, key=self._votes.__getitem__)
            return {unit: readings[unit]}
        ranks = {unit: (self._votes[unit], readings[unit].fit) for unit in UNITS}
        return _distinct({u: readings[u] for u in UNITS if ranks[u] == max(ranks.values())})

    def _is_sure(self, readings: _Readings) -> bool:
        if len({r.trimmed for r in readings.values() if r.fit == _Fit.PROVEN}) == 1:
            return True
        return self._n_voters >= _ENOUGH_VOTES and len(self._candidates(readings)) == 1

    def _decided(self, annotation: Annotation, readings: _Readings) -> Annotation:
        candidates = self._candidates(readings)
        chosen, *others = candidates.values()
        if not others and chosen.fit <= _Fit.IN_RANGE:
            # Exports may have been joined, so a text that fits only in another unit is in doubt.
            # Graphemes are rare, and would often fit by chance in a script with many marks.
            rivals = {u: r for u, r in readings.items() if r.fit > chosen.fit and u != "graphemes"}
            candidates = _distinct(candidates | rivals)
        if len(candidates) == 1 and chosen.fit:
            return annotation._replace(spans=chosen.spans)
        if len(candidates) == 1:
            candidates = _distinct(candidates | readings)
        raise annotation.record.error(_question(annotation.record.text, candidates))


def _question(text: str, candidates: _Readings) -> str:
    columns = zip(*(reading.trimmed for reading in candidates.values()), strict=True)
    disputed = next((spans for spans in columns if len(set(spans)) > 1), None)
    choices = [
        f"`offsets={unit!r}`"
        + (f" to read {text[disputed[k].start : disputed[k].end][:40]!r}" if disputed else "")
        for k, unit in enumerate(candidates)
    ]
    return (
        "tools count an emoji, an accent or a CRLF differently, and the file does not settle what "
        f"these offsets count; pass {', or '.join(choices)}"
    )


def _distinct(readings: _Readings) -> _Readings:
    """Keep the first unit of those that give the same spans."""
    firsts: dict[tuple[TextSpan, ...], str] = {}
    for unit, reading in readings.items():
        firsts.setdefault(reading.trimmed, unit)
    return {unit: readings[unit] for unit in firsts.values()}


def _reading(
    text: str, spans: list[TextSpan], unit: str, tokens: list[Bounds], witnesses: list[TextSpan]
) -> _Reading:
    places = _places(text, unit)
    converted = _converted(spans, places)
    trimmed = tuple(span.trimmed(text) for span in converted)
    if not all(
        0 <= span.start < span.end <= len(text)
        and span.matches(text)
        and (span.type == UNKNOWN or text[span.start : span.end].strip())
        for span in converted
    ):
        fit = _Fit.IMPOSSIBLE
    elif all(span.text for span in spans) or (
        witnesses and all(token.matches(text) for token in _converted(witnesses, places))
    ):
        fit = _Fit.PROVEN
    elif not misfits(converted, tokens):
        fit = _Fit.ON_TOKENS
    else:
        fit = _Fit.IN_RANGE if misfits(trimmed, tokens) else _Fit.ON_TOKENS_IF_TRIMMED
    return _Reading(converted, trimmed, fit)


def _witnesses(tokens: object) -> list[TextSpan]:
    """Return Prodigy's tokens, whose offsets count what those of the spans do."""
    found = []
    for token in tokens if isinstance(tokens, list) else ():
        match token:
            case {"start": int(start), "end": int(end), "text": str(said)}:
                found.append(TextSpan(start, end, "", said))
    return found


def _converted(spans: list[TextSpan], places: Sequence[int]) -> list[TextSpan]:
    """Convert the offsets. One that is outside the text stays outside it."""

    def place(offset: int) -> int:
        if offset < 0:
            return offset
        return places[offset] if offset < len(places) else places[-1] + 1

    return [TextSpan(place(start), place(end), type, said) for start, end, type, said in spans]


def _places(text: str, unit: str) -> Sequence[int]:
    """Return the offset in code points at which each unit starts, and then the text's length."""
    if unit == "code-points":
        return range(len(text) + 1)
    changes: list[tuple[int, int, tuple[int, ...]]]  # Each replaces a range of code points.
    if unit == "graphemes":
        joined = [(a + 1, b) for a, b in tokenize(text, "characters") if b - a > 1]
        joined += [(match.end() - 1, match.end()) for match in re.finditer("\r\n", text)]
        changes = [(start, end, ()) for start, end in sorted(joined)]
    else:
        changes = [
            (
                match.end() - 1,
                match.end(),
                () if match[0] == "\r\n" else (match.start(), match.end()),
            )
            for match in _WIDE_OR_CRLF.finditer(text)
            if ("crlf" if match[0] == "\r\n" else "utf-16") in unit
        ]
    places: list[int] = []
    at = 0
    for start, end, replacement in changes:
        places += range(at, start)
        places += replacement
        at = end
    return [*places, *range(at, len(text) + 1)]


@cache
def _joined() -> re.Pattern[str]:
    """Return a pattern that finds every character that may join the one before it in a grapheme.

    Past U+FFFF it finds all but the plain emoji, which is quicker than listing the marks there.
    """
    marks = "".join(c for c in map(chr, range(0x300, 0x10000)) if unicodedata.category(c)[0] == "M")
    wide = "\U00010000-\U0001f2ff\U0001f3fb-\U0001f3ff\U0001fb00-\U0010ffff"
    return re.compile(f"[\xad\u1160-\u11ff\u200c\u200d{marks}{wide}]")


@cache
def _joined_or_wide() -> re.Pattern[str]:
    """Return a pattern that finds every character on which two units can disagree."""
    return re.compile(f"[\r{_WIDE}{_joined().pattern[1:]}")
