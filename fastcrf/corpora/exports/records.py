"""Parse the records of any tool's export, and tell a person's spans from a model's."""

import codecs
import json
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple

from ..text import TextFile
from ..tokenization import SURROGATE
from . import label_studio

PREDICTED_KEY = "spans"  # `fastcrf tag` writes its predictions under this key.
MOVED_KEY = "gold_spans"  # An annotation that they would overwrite moves to this key.
SPAN_KEYS = (MOVED_KEY, PREDICTED_KEY, "entities", "ents", "annotations", "label", "labels")
# These keys say what a source means by other means, so that a tagged copy of it reads the same.
UNLABELLED_KEY = "is_unlabelled"  # Nobody has annotated the text.
UNKNOWN_KEY = "unknown_spans"  # These parts of the text have no annotation.
DISCONTINUOUS_KEY = "discontinuous"  # These spans were cut down to their longest piece.
ANNOTATORS_KEY = "zip_annotators"  # The zip had a file for each of these people.

# These are the types of spans that mark no entity. A real type never starts with a space.
UNKNOWN, REJECTED = " unknown", " rejected"

_ANSWERS = {"ignore": UNKNOWN, "reject": REJECTED}
_OTHER_KEYS = tuple(key for key in SPAN_KEYS if key != PREDICTED_KEY)


class TextSpan(NamedTuple):
    """A typed range of a text's characters. The end is exclusive."""

    start: int
    end: int
    type: str
    text: str | None  # Some files repeat the span's text, which lets the offsets be checked.

    def __str__(self) -> str:
        return f"the span {self.start}-{self.end} ({self.type.strip()})"

    def trimmed(self, text: str) -> "TextSpan":
        """Return the span without the white space at its ends, and without its own text."""
        start, end, found = self.start, self.end, text[self.start : self.end]
        if (inner := found.strip()) and len(inner) < len(found):
            start += len(found) - len(found.lstrip())
            end = start + len(inner)
        elif self.text is None:
            return self
        return TextSpan(start, end, self.type, None)

    def matches(self, text: str) -> bool:
        """Tell whether the span's own text, if it has one, is at its offsets.

        White space may differ, as brat writes a line break as a space and Label Studio escapes it.
        """
        if self.text is None or self.text == (found := text[self.start : self.end]):
            return True
        return self.text.replace("\\n", " ").split() == found.replace("\\n", " ").split()


class Record(NamedTuple):
    """One text of an export: its number, the text, and all the fields of its JSON object."""

    number: int
    text: str
    fields: dict[str, Any]
    place: str = ""  # Errors start with this, which names the file and the line or record.
    format: str = "spans"

    def error(self, problem: object) -> ValueError:
        return ValueError(f"{self.place}: {problem}")

    @property
    def has_predictions(self) -> bool:
        """Whether "spans" holds a model's predictions.

        It does if each span has a probability, and the line either has "gold_spans" or lacks an
        "answer", which is Prodigy's mark of a person's review.
        """
        spans = self.fields.get(PREDICTED_KEY)
        if not isinstance(spans, list):
            return False
        has_scores = all(isinstance(span, dict) and "probability" in span for span in spans)
        is_unreviewed = bool(spans) and "answer" not in self.fields
        return has_scores and (MOVED_KEY in self.fields or is_unreviewed)

    @property
    def is_tagged(self) -> bool:
        """Whether "spans" may be what `fastcrf tag` wrote, which can be an empty list."""
        return self.has_predictions or self.fields.get(PREDICTED_KEY) == []

    @property
    def is_task(self) -> bool:
        """Whether this is a task of Label Studio's full export, with no spans in another form."""
        return label_studio.is_task(self.fields, self.text) and not any(
            self.fields.get(key) is not None and not (key == PREDICTED_KEY and self.is_tagged)
            for key in SPAN_KEYS
            if key != "annotations"
        )

    @property
    def has_other_annotation(self) -> bool:
        return any(isinstance(self.fields.get(key), list | dict) for key in _OTHER_KEYS)

    @property
    def is_annotated(self) -> bool:
        in_spans = self.fields.get(PREDICTED_KEY) and not self.has_predictions
        return bool(in_spans) or "answer" in self.fields or self.has_other_annotation

    def annotations(self) -> dict[str, list[TextSpan]]:
        """Return the spans under each key that can hold a person's annotation.

        A key that holds something else, such as the classes of the whole text, is an error only
        if no other key has spans.
        """
        found, error = {}, None
        for key in filter(self.fields.__contains__, SPAN_KEYS):
            if (value := self.fields[key]) is None:
                continue
            is_list = isinstance(value, list)
            is_class = key == "label" and not is_list and not str(value).startswith(tuple("[{("))
            if is_class or (key == PREDICTED_KEY and self.has_predictions):
                continue
            try:
                found[key] = self.spans(key)
            except ValueError as problem:
                error = error or problem
        if error and not any(found.values()):
            raise error
        return found

    def spans(self, key: str) -> list[TextSpan]:
        return parse_spans(self.fields.get(key) or [], key)

    def unknown_key(self) -> str | None:
        """Return a key that holds spans although no known tool puts them there."""
        for key, value in self.fields.items():
            is_known = key in SPAN_KEYS or key in ("tokens", UNKNOWN_KEY)
            if not is_known and isinstance(value, list | tuple | dict):
                with suppress(ValueError):
                    if parse_spans(value if isinstance(value, dict) else value[:1], key):
                        return key
        return None

    def with_predictions(
        self, spans: list[dict[str, Any]], *, file_is_annotated: bool
    ) -> dict[str, Any]:
        """Return the fields with `spans` under "spans", moving aside an annotation that was there.

        `file_is_annotated` means that other lines have annotations. A line with none then gets an
        empty "gold_spans", which says that it has no entities.
        """
        fields, old = self.fields | {"text": self.text}, self.fields.get(PREDICTED_KEY)
        is_empty = file_is_annotated and not (self.has_other_annotation or self.is_task)
        if not self.has_predictions and (old or is_empty):
            fields[MOVED_KEY] = old or []
        elif self.format == "spaCy" and not spans:
            # An empty "spans" would otherwise read as a second annotation that contradicts this.
            fields[MOVED_KEY] = fields.get("entities") or fields.get("ents") or []
        return fields | {PREDICTED_KEY: spans}


class RecordParser:
    """Makes records of one source's items, and remembers which key Label Studio's texts have."""

    def __init__(self, text_key: str | None = None) -> None:
        self._text_key = text_key

    def parse(self, item: Any, number: int, place: str) -> Record:
        if isinstance(item, dict):
            fields, format = item, "spans"
        elif fields := spacy_fields(item):
            format = "spaCy"
        else:
            fields, format = dict(item) if isinstance(item, Mapping) else {}, "spans"
        if isinstance(text := fields.get("text", fields.get("data")), str):
            return Record(number, text, fields, place, format)
        if texts := label_studio.texts(fields):
            self._text_key = label_studio.text_key(fields) or self._text_key
            if (text := texts.get(self._text_key or "text", texts.get("text"))) is None:
                names = " or ".join(map(repr, texts))
                raise ValueError(f"{place}: the text may be under {names}; rename its key 'text'")
        if not isinstance(text, str):
            has = (
                f", but there is no text in {shown(fields.get('data') or fields)}" if fields else ""
            )
            example = '{"text": "...", "spans": [...]}'
            raise ValueError(f"{place}: expected one object like {example}{has}")
        return Record(number, text, fields, place, format)

    def parse_lines(self, file: TextFile, lines: Iterable[tuple[int, str]]) -> Iterator[Record]:
        for number, item in parse_json_lines(file, lines):
            yield self.parse(item, number, f"{file.name}, line {number}")


def parse_json_lines(file: TextFile, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, Any]]:
    """Parse each of these numbered lines, skipping blank ones."""
    for number, line in lines:
        if not line.strip():
            continue
        try:
            item = json.loads(line)
        except (ValueError, RecursionError) as error:
            problem = f"not a whole JSON object ({json_problem(error)})"
            raise file.error(number, f"{problem}; JSON Lines has one on each line") from None
        yield number, item


def json_line(value: object, encoding: str) -> str:
    """Write JSON with escapes only for what the encoding lacks, such as half of an emoji."""
    is_escaped = not codecs.lookup(encoding).name.startswith("utf")
    line = json.dumps(value, ensure_ascii=is_escaped, default=str)
    return (json.dumps(value, default=str) if SURROGATE.search(line) else line) + "\n"


def json_problem(error: Exception) -> str:
    is_deep = isinstance(error, RecursionError)
    return "nested too deeply" if is_deep else getattr(error, "msg", "a number is too long")


def is_doc(item: object) -> bool:
    """Tell whether this is a spaCy `Doc`, without importing spaCy."""
    return hasattr(item, "ents") and hasattr(item, "text")


def spacy_fields(item: Any) -> dict[str, Any]:
    """Return the fields of a (text, annotation) pair or of a `Doc`, or none for anything else."""
    match item:
        case [str(text), {**annotation}]:
            return {"text": text, **annotation}  # type: ignore[dict-item]
    if not is_doc(item):
        return {}

    def written(start: int, end: int, label: str) -> dict[str, Any]:
        return {"start": start, "end": end, "label": label, "text": text[start:end]}

    text, tokens = item.text, list(item) if isinstance(item, Iterable) else []
    missing = [token for token in tokens if getattr(token, "ent_iob_", None) == ""]
    groups = dict(getattr(item, "spans", {}))
    if not missing or len(missing) < len(tokens):
        groups["ents"] = item.ents
    fields = {
        name: [written(span.start_char, span.end_char, span.label_) for span in spans]
        for name, spans in groups.items()
    }
    unknown = [written(token.idx, token.idx + len(token.text), "?") for token in missing]
    return fields | {"text": text} | ({UNKNOWN_KEY: unknown} if unknown else {})


def parse_spans(value: object, key: str) -> list[TextSpan]:
    """Parse what a record holds under `key`: a list of spans, or CLUENER's mapping of them."""
    if isinstance(value, (list, tuple)):
        return [span for item in value for span in _spans(item)]
    if isinstance(value, dict) and all(isinstance(names, dict) for names in value.values()):
        with suppress(ValueError, TypeError):
            return [  # CLUENER gives the offset of the last character, and not of the next one.
                _span(first, _offset(last) + 1, type, said)
                for type, names in value.items()
                for said, places in names.items()
                for first, last in places
            ]
    raise ValueError(f"{key!r} must be a list of spans, not {shown(value)}")


def shown(value: object) -> str:
    """Return the start of a value as JSON, for an error message."""
    return json.dumps(value, default=repr, skipkeys=True)[:80]


def _spans(item: Any) -> list[TextSpan]:
    """Parse one item of a list of spans. Label Studio can give one range several labels."""
    try:
        match item:
            case [start, end, type]:
                return [_span(start, end, type, None)]
            case (
                {"start": start, "end": end, "label": str() | int() as type}
                | {"start": start, "end": end, "type": str() | int() as type}
                | {"start_offset": start, "end_offset": end, "label": type}
            ):
                span = _span(start, end, type, item.get("text"))
                answer = _ANSWERS.get(str(item.get("answer")))
                return [span._replace(type=answer) if answer else span]
            case {"start": start, "end": end, "labels": [_, *_] as types}:
                return [_span(start, end, type, item.get("text")) for type in types]
    except ValueError:
        pass
    raise ValueError(f"{shown(item)} is not a span of a start, an end and a label")


def _span(start: object, end: object, type: object, said: object) -> TextSpan:
    if not isinstance(type, (str, int)) or not (name := str(type).strip()):
        raise ValueError("not a label")
    text = said if isinstance(said, str) else None
    return TextSpan(_offset(start), _offset(end), unicodedata.normalize("NFC", name), text)


def _offset(value: object) -> int:
    """Return a whole number, which a spreadsheet or pandas may have written as 11.0 or "11"."""
    if type(value) is int:
        return value
    if isinstance(value, str | Real) and (number := float(value)).is_integer():
        return int(number)
    raise ValueError("not a whole number")
