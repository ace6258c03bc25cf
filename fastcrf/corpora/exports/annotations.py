"""Decide which records of an export are gold data, and which of their spans count."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from ..tokenization import Bounds
from . import label_studio
from .records import (
    ANNOTATORS_KEY,
    MOVED_KEY,
    PREDICTED_KEY,
    REJECTED,
    UNKNOWN,
    UNKNOWN_KEY,
    UNLABELLED_KEY,
    Record,
    TextSpan,
    parse_spans,
)

MAX_OPEN_TEXTS = 10_000  # Binary answers are merged for this many texts at a time.

_PERSON_KEYS = ("annotator", "_annotator_id", "_session_id")


class Annotation(NamedTuple):
    """A text's spans, with their offsets as the export wrote them."""

    record: Record
    spans: list[TextSpan]
    is_guess: bool = False  # The spans are fastcrf's predictions.
    is_partial: bool = False  # The tokens outside the spans have unknown labels.
    tokens: list[Bounds] | None = None  # The text's tokens are kept if its offsets needed them.


class _Opinion(NamedTuple):
    """One of the annotations of a Label Studio task."""

    names: list[str]
    is_ground_truth: bool
    annotation: Annotation


class Selection:
    """One pass over an export, which yields its annotations and counts what it leaves out.

    `is_tagged` says that `fastcrf tag` wrote the export. With `wants_predictions`, the same texts
    are chosen, but a text that has predictions gets those as its spans.
    """

    def __init__(
        self,
        key: str | None,
        annotator: str | int | None,
        skipped: Counter[str],
        *,
        is_tagged: bool = False,
        wants_predictions: bool = False,
    ) -> None:
        self._key, self._skipped = key, skipped
        self._annotator = None if annotator is None else str(annotator)
        self._is_tagged, self._wants_predictions = is_tagged, wants_predictions
        self._has_key, self._has_spans = key is None, False
        self._has_annotator = annotator is None
        self._others: dict[str, None] = {}  # These are the first few annotators who were left out.
        # Only later records can tell whether these two are errors, so they wait for the end.
        self._empty_spans: ValueError | None = None
        self._unknown_key: ValueError | None = None

    def annotations(self, records: Iterable[Record], name: str) -> Iterator[Annotation]:
        """Yield the annotation of each text that has one. `name` is the export's, for errors."""
        found = self._merged(self._chosen(records))
        yield from map(self._as_predicted, found) if self._wants_predictions else found
        if self._empty_spans and not self._is_tagged:
            raise self._empty_spans
        if self._unknown_key and not self._has_spans:
            raise self._unknown_key
        if not self._has_annotator:
            others = f"; it has {', '.join(self._others)}" if self._others else ""
            raise ValueError(f"{name}: nothing is by `annotator={self._annotator!r}`{others}")
        if not self._has_key:
            raise ValueError(f"{name}: no line has the key {self._key!r}")

    def _as_predicted(self, annotation: Annotation) -> Annotation:
        record = annotation.record
        return self._under(PREDICTED_KEY, record) if record.is_tagged else annotation

    def _chosen(self, records: Iterable[Record]) -> Iterator[Annotation]:
        for task, group in groupby(records, _task_of_row):
            if task is None:
                yield from filter(None, map(self._of_record, group))
            elif annotation := self._of_rows(list(group)):
                yield annotation

    def _skip(self, what: str) -> Annotation | None:
        self._skipped[what] += 1
        return None

    def _of_record(self, record: Record) -> Annotation | None:
        fields = record.fields
        if (answer := fields.get("answer")) == "ignore":
            return self._skip("ignored texts")
        if answer == "reject":
            return self._skip("rejected answers" if _is_binary(record) else "rejected texts")
        if self._key != PREDICTED_KEY or PREDICTED_KEY not in fields:
            if fields.get(UNLABELLED_KEY):
                return self._skip("unlabelled texts")
            if "data" in fields and record.is_task:
                return self._of_task(record)
        if self._annotator is not None:
            names = [name for k in _PERSON_KEYS for name in label_studio.names_of(fields.get(k))]
            if not self._is_wanted(names):
                return self._skip("texts of other annotators")
        elif isinstance(people := fields.get(ANNOTATORS_KEY), list):
            raise record.error(
                f"the zip has a file for each of {', '.join(map(str, people))}; pick one, as in "
                f"`annotator={fields.get('annotator')!r}`"
            )
        return self._of_fields(record)

    def _is_wanted(self, names: list[str]) -> bool:
        if self._annotator is None or self._annotator in names:
            self._has_annotator = True
            return True
        if names and len(self._others) < 10:
            self._others[names[0]] = None
        return False

    def _of_task(self, record: Record) -> Annotation | None:
        """Choose among the annotations of a task. `key` names one of its sets of labels."""
        opinions = []
        try:
            for names, is_truth, results in label_studio.submissions(record.fields, self._skipped):
                if self._key not in (None, "annotations"):
                    wanted = [result for result in results if result.get("from_name") == self._key]
                    self._skipped += Counter({"results of other keys": len(results) - len(wanted)})
                    results = wanted
                self._has_key |= bool(results)
                spans = parse_spans(label_studio.span_values(results, self._skipped), "result")
                opinions.append(_Opinion(names, is_truth, Annotation(record, spans)))
        except ValueError as error:
            raise record.error(error) from None
        return self._agreed(opinions)

    def _of_rows(self, rows: list[Record]) -> Annotation | None:
        """Choose among the rows that JSON-MIN has for one task."""
        opinions = []
        for number, row in enumerate(rows, 1):
            if row.fields.get("was_cancelled"):
                self._skip("cancelled annotations")
                continue
            annotation = self._of_fields(row)
            has_spans = annotation.spans and (self._key or not annotation.is_guess)
            if has_spans or row.fields["annotation_id"] not in (None, ""):
                names = label_studio.names_of(row.fields.get("annotator")) or [str(number)]
                opinions.append(_Opinion(names, bool(row.fields.get("ground_truth")), annotation))
        return self._agreed(opinions)

    def _agreed(self, opinions: list[_Opinion]) -> Annotation | None:
        """Return the ground truth, or else the annotation on which the wanted annotators agree."""
        if not opinions:
            return self._skip("unlabelled tasks")
        wanted = [opinion for opinion in opinions if self._is_wanted(opinion.names)]
        truths = [opinion for opinion in opinions if opinion.is_ground_truth]
        chosen = [opinion for opinion in wanted if opinion.is_ground_truth] or truths or wanted
        if not chosen:
            return self._skip("tasks of other annotators")
        # A person's later annotation replaces their earlier one.
        latest = {opinion.names[0]: opinion.annotation for opinion in chosen}
        first, *others = latest.values()
        if any(_entities(other) != _entities(first) for other in others):
            raise first.record.error(
                f"the annotators {' and '.join(latest)} disagree; pick one, as in "
                f"`annotator={next(iter(latest))!r}`"
            )
        self._skipped += Counter({"other annotations of a task": len(opinions) - 1})
        return first

    def _of_fields(self, record: Record) -> Annotation:
        """Return the spans under the key that was given, or else under the only key with any."""
        if self._wants_predictions and record.is_tagged and not _is_binary(record):
            self._has_key = True
            return self._under(PREDICTED_KEY, record)
        if not self._is_tagged and PREDICTED_KEY in record.fields:
            self._is_tagged = record.has_predictions
        if self._key is not None:
            self._has_key |= self._key in record.fields
            return self._under(self._key, record)
        try:
            found = record.annotations()
        except ValueError as error:
            raise record.error(error) from None
        key = self._only_key(record, found) if len(found) > 1 else next(iter(found), PREDICTED_KEY)
        if found.get(key):
            self._has_spans = True
        else:
            self._check_other_keys(record, is_empty=bool(found.keys() - {MOVED_KEY}))
        return self._under(key, record, found.get(key))

    def _only_key(self, record: Record, found: dict[str, list[TextSpan]]) -> str:
        """Return the annotation's key, if the others hold the same spans or are a model's.

        An empty "spans" beside an annotation may be a model's or a person's. It is a model's if
        any record has predictions.
        """
        if len({frozenset(span[:3] for span in spans) for spans in found.values()}) == 1:
            return next(iter(found))
        names = " and ".join(map(repr, found))
        doubt = record.error(f"{names} hold different spans; pick one with `key`")
        if found.pop(PREDICTED_KEY, None) != [] or len(found) > 1 or "answer" in record.fields:
            raise doubt
        (key,) = found
        # Only doccano's annotators write "label", but any model may have left "entities".
        if key not in ("label", "labels"):
            self._empty_spans = self._empty_spans or doubt
        return key

    def _check_other_keys(self, record: Record, *, is_empty: bool) -> None:
        """Refuse to read a text as having no entities if an unknown key holds spans.

        `is_empty` says that a usual key holds an empty list. That is believed, unless the usual
        keys turn out to be empty throughout.
        """
        if (is_empty and (self._has_spans or self._unknown_key)) or not (
            key := record.unknown_key()
        ):
            return
        self._unknown_key = record.error(f"its spans are under {key!r}; pass `key={key!r}`")
        if not is_empty:
            raise self._unknown_key

    def _under(self, key: str, record: Record, spans: list[TextSpan] | None = None) -> Annotation:
        is_guess = key == PREDICTED_KEY and record.has_predictions
        try:
            spans = record.spans(key) if spans is None else spans
            is_of_doc = key == "ents" or (self._key is None and not self._wants_predictions)
            if UNKNOWN_KEY in record.fields and is_of_doc:
                unknown = [span._replace(type=UNKNOWN) for span in record.spans(UNKNOWN_KEY)]
                return Annotation(record, ([] if is_guess else spans) + unknown)
        except ValueError as error:
            raise record.error(error) from None
        return Annotation(record, spans, is_guess)

    def _merged(self, annotations: Iterable[Annotation]) -> Iterator[Annotation]:
        """Drop rejected spans, and merge the binary answers about each text into one annotation.

        The answers about a text may be far apart, so it is held until the end, or until
        `MAX_OPEN_TEXTS` later texts are.
        """
        held: dict[str, Annotation] = {}
        for annotation in annotations:
            record, spans, is_guess, _, _ = annotation
            kept = [span for span in spans if span.type != REJECTED]
            if len(kept) < len(spans):
                self._skipped["rejected spans"] += len(spans) - len(kept)
                annotation = annotation._replace(spans=kept)
            if not _is_binary(record):
                yield annotation
                continue
            # To accept a text without spans is to say that it has no entities.
            is_partial = bool(spans) and not record.fields.get("no_missing")
            if before := held.get(record.text):
                record, kept = before.record, before.spans + kept
                is_partial &= before.is_partial
            held[record.text] = Annotation(record, kept, is_guess, is_partial)
            if len(held) > MAX_OPEN_TEXTS:
                yield held.pop(next(iter(held)))
        yield from held.values()


def _task_of_row(record: Record) -> tuple[Any, str] | None:
    """Return what the rows of one task share in JSON-MIN, or None for any other record."""
    fields = record.fields
    if "annotation_id" not in fields or "answer" in fields:
        return None
    return fields.get("id", record.number), record.text


def _is_binary(record: Record) -> bool:
    """Tell whether Prodigy asked only for a yes or a no. Old versions show it just by a score."""
    fields = record.fields
    if "_is_binary" in fields or fields.get("_view_id") != "ner":
        return bool(fields.get("_is_binary"))
    match fields.get(MOVED_KEY, fields.get(PREDICTED_KEY)):
        case [{"score": _}]:
            return True
    return False


def _entities(annotation: Annotation) -> set[tuple[int, int, str]]:
    return {span.trimmed(annotation.record.text)[:3] for span in annotation.spans}
