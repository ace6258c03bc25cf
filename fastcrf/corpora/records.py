"""Parse the lines of a JSON Lines export, and tell a person's spans from a model's."""

import json
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .text import TextFile

PREDICTED_KEY = "spans"  # `fastcrf tag` writes its predictions under this key.
MOVED_KEY = "gold_spans"  # An annotation that they would overwrite moves to this key.
SPAN_KEYS = (MOVED_KEY, PREDICTED_KEY, "entities", "ents", "annotations", "label", "labels")


class TextSpan(NamedTuple):
    """A typed range of a text's characters. The end is exclusive."""

    start: int
    end: int
    type: str
    text: str | None  # Some files repeat the span's text, which lets the offsets be checked.

    def __str__(self) -> str:
        return f"the span {self.start}-{self.end} ({self.type})"


class Record(NamedTuple):
    """One line of input: its line number, its text, and all the fields of its JSON object."""

    number: int
    text: str
    fields: dict[str, Any]

    @property
    def has_predictions(self) -> bool:
        """Whether "spans" holds a model's predictions.

        Spans that a person has answered in Prodigy count as an annotation, unless `fastcrf tag`
        has moved one aside.
        """
        spans = self.fields.get(PREDICTED_KEY)
        if not isinstance(spans, list):
            return False
        has_scores = all(isinstance(span, dict) and "probability" in span for span in spans)
        is_unreviewed = bool(spans) and "answer" not in self.fields
        return has_scores and (MOVED_KEY in self.fields or is_unreviewed)

    @property
    def has_other_annotation(self) -> bool:
        return any(isinstance(self.fields.get(k), list) for k in SPAN_KEYS if k != PREDICTED_KEY)

    @property
    def is_annotated(self) -> bool:
        in_spans = self.fields.get(PREDICTED_KEY) and not self.has_predictions
        return bool(in_spans) or "answer" in self.fields or self.has_other_annotation

    def annotations(self) -> dict[str, list[TextSpan]]:
        """Return the spans under each key that can hold a person's annotation.

        A key that holds something else, such as the classes of the whole text, is an error only
        if no earlier key has spans.
        """
        found, error = {}, None
        for key in SPAN_KEYS:
            value = self.fields.get(key)
            is_class = key == "label" and not str(value).startswith(("[", "{"))
            if value is None or is_class or (key == PREDICTED_KEY and self.has_predictions):
                continue
            try:
                found[key] = self.spans(key)
            except ValueError as problem:
                if not any(found.values()):
                    error = error or problem
        if error:
            raise error
        return found

    def spans(self, key: str) -> list[TextSpan]:
        value = self.fields.get(key) or []
        if not isinstance(value, list):
            raise ValueError(f"{key!r} must be a list of spans, not {json.dumps(value)[:80]}")
        return list(map(_span, value))

    def with_predictions(self, spans: list[dict[str, Any]], *, in_export: bool) -> dict[str, Any]:
        """Return the fields with `spans` under "spans", moving aside an annotation that was there.

        `in_export` says that other lines are annotated, so a line without spans is recorded as
        having no entities.
        """
        fields, old = self.fields | {"text": self.text}, self.fields.get(PREDICTED_KEY)
        if not self.has_predictions and (old or (in_export and not self.has_other_annotation)):
            fields[MOVED_KEY] = old or []
        return fields | {PREDICTED_KEY: spans}


def read_records(file: TextFile, lines: Iterable[tuple[int, str]]) -> Iterator[Record]:
    """Parse each of these numbered lines as a record, skipping blank ones."""
    for number, line in lines:
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError) as error:
            problem = getattr(error, "msg", "nested too deeply")
            raise file.error(
                number, f"not a whole JSON object ({problem}); JSON Lines has one on each line"
            ) from None
        text = fields.get("text", fields.get("data")) if isinstance(fields, dict) else None
        if not isinstance(text, str):
            raise file.error(number, 'expected one object like {"text": "...", "spans": [...]}')
        yield Record(number, text, fields)


def _span(item: object) -> TextSpan:
    match item:
        case (
            [int(start), int(end), str() | int() as type]
            | {"start": int(start), "end": int(end), "label": str() | int() as type}
            | {"start": int(start), "end": int(end), "type": str() | int() as type}
            | {"start_offset": int(start), "end_offset": int(end), "label": str() | int() as type}
        ) if name := unicodedata.normalize("NFC", str(type).strip()):
            return TextSpan(start, end, name, item.get("text") if isinstance(item, dict) else None)
    raise ValueError(f"{json.dumps(item)[:80]} is not a span of a start, an end and a label")
