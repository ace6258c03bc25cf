"""Read texts and their spans, as annotation tools export them, and label the texts' tokens."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

from .._base.errors import warn
from ..labels.ids import PartialLabel
from .corpus import Concatenation, Corpus
from .exports import label_studio
from .exports.annotations import Annotation, Selection
from .exports.offsets import OFFSETS as OFFSETS, in_code_points, misfits
from .exports.records import (
    DISCONTINUOUS_KEY,
    PREDICTED_KEY,
    SPAN_KEYS,
    UNKNOWN,
    Record,
    RecordParser,
    TextSpan,
    spacy_fields,
)
from .exports.sources import Export, bursts_of, open_exports
from .sources import Sources
from .tokenization import (
    BlankLines,
    Bounds,
    TextSentence,
    Tokenization,
    Tokenizer,
    blank_lines,
    check_scorable,
    check_tokenizer,
    tokenize,
)

OVERLAPS = ("error", "longest")

# A file draws a warning if both this share and this many of its spans miss the tokens' boundaries.
_SUSPICIOUS_SHARE, _SUSPICIOUS_COUNT = 0.2, 10


def read_spans(
    source: "Sources | Iterable[Any]",
    *,
    key: str | None = None,
    overlaps: str = "error",
    offsets: str = "auto",
    annotator: str | int | None = None,
    tokenizer: Tokenizer = "words",
    encoding: str = "utf-8",
) -> Corpus:
    """Read texts and their labelled spans, from doccano, Prodigy, Label Studio, brat or spaCy.

    Each text is one sequence. A span that starts or ends inside a token splits that token. Texts
    that are unlabelled, rejected or ignored are skipped, and counted in the reader's `skipped`.

    Args:
        source: A path, an open binary stream, or a list of them. A file holds JSON Lines or a JSON
            array (of at most 256 MiB), and may end in .gz. A path may also be doccano's zip, a
            folder of brat files or one .ann file. Or else the source is an iterable of dicts,
            (text, {"entities": ...}) pairs or spaCy `Doc`s.
        key: The field that holds the spans. The default is a person's annotation under any usual
            name, or a model's predictions on a line that has no annotation.
        overlaps: "error" refuses overlapping and discontinuous spans. "longest" keeps the longest
            span, or the longest piece, and counts the rest.
        offsets: What the offsets count: "code-points"; "utf-16" units, as in JavaScript; "crlf" or
            "utf-16-crlf", which are those two with CRLF as one; or "graphemes". "auto" finds the
            unit that fits the texts, and raises an error if several do and they disagree.
        annotator: The id, email address or name of the only person whose annotations are read.
            Label Studio's ground truth is read whoever made it.
        tokenizer: How to cut each text into tokens; see `tokenize`.
        encoding: The files' text encoding.

    Returns:
        A `Corpus` with IOB2 labels. A token whose label the export leaves open has None.

    Raises:
        ValueError: An option is invalid or, when the corpus is iterated, a record is malformed or
            can be read only with an option.

    Example:
        >>> from io import BytesIO
        >>> from fastcrf import read_spans
        >>> line = b'{"text": "Ann Lee left", "label": [[0, 7, "PER"]]}'
        >>> read_spans(BytesIO(line))[0]
        Sentence(['Ann', 'Lee', 'left'], ['B-PER', 'I-PER', 'O'], 'columns')
        >>> pair = "Bank of Oslo", {"entities": [(0, 12, "ORG"), (8, 12, "LOC")]}
        >>> read_spans([pair], overlaps="longest").labels
        [['B-ORG', 'I-ORG', 'I-ORG']]
    """
    check_tokenizer(tokenizer)
    for name, value, choices in ("offsets", offsets, OFFSETS), ("overlaps", overlaps, OVERLAPS):
        if value not in choices:
            raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    exports = open_exports(source, encoding)
    readers = [SpanReader(each, tokenizer, offsets, key, overlaps, annotator) for each in exports]
    joined = Concatenation(readers) if len(readers) > 1 else readers[0]
    return Corpus(joined, rereadable=all(each.rereadable for each in exports))


def looks_like_spans(item: object) -> bool:
    """Tell whether a record in memory, or a file's parsed first line, is from an export of spans.

    A row of a table is not, even if it has a "text". Nor is a text with no spans beside lists of
    tokens and tags.
    """
    if spacy_fields(item):
        return True
    match item:
        case [first, *_] | {"classes": _, "annotations": [first, *_]}:
            if spacy_fields(item := first):
                return True
    if not isinstance(item, Mapping):
        return False
    try:
        record = RecordParser().parse(item, 1, "")
    except ValueError:
        return bool(label_studio.texts(dict(item)))
    with suppress(ValueError):
        if any(record.annotations().values()):
            return True
    if record.is_task or record.has_predictions or record.unknown_key() or "answer" in item:
        return True
    if any(_is_column(item.get(key)) for key in ("tokens", "words")):
        return False
    if any(isinstance(item.get(key), list | dict) for key in SPAN_KEYS):
        return True
    return not any(isinstance(item.get(key), str | int) for key in ("tag", "label", "ner", "pos"))


def _is_column(value: object) -> bool:
    return isinstance(value, Collection) and any(isinstance(cell, str) for cell in value)


@dataclass(eq=False)
class SpanReader:
    """Reads one export, and turns each text's spans into IOB2 labels on its tokens."""

    file: Export
    tokenizer: Tokenizer
    offsets: str
    key: str | None = None
    overlaps: str = "error"
    annotator: str | int | None = None
    format: str = field(default="spans", init=False)  # A pass over the export sets this.

    @cached_property
    def skipped(self) -> Counter[str]:
        """How many of each kind of thing the latest pass left out."""
        return Counter()

    def __str__(self) -> str:
        return self.file.name

    def __iter__(self) -> Iterator[TextSentence]:
        return (sentence for sentence, _ in self._read())

    def bursts(self) -> Iterator[Iterator[Record]]:
        """Yield every record, labelled or not, in a group for each stretch between pauses."""
        self.skipped = Counter()
        for records in bursts_of(self.file, self.skipped):
            for first in records:
                self.format = _format_of(first)
                yield chain([first], records)
                break

    def gold_and_predicted(self) -> Iterator[tuple[list[PartialLabel], list[PartialLabel]]]:
        """Yield the gold and predicted labels of each text in a file that `fastcrf tag` wrote."""
        for sentence, record in self._read(is_tagged=True):
            check_scorable(sentence)
            try:
                if not record.is_tagged:
                    raise ValueError(
                        "there are no predicted spans; pass the model to score with -m"
                    )
                predicted = self._apart(_checked(record.spans(PREDICTED_KEY), record.text))
                pair = on_common_tokens(sentence, predicted)
            except ValueError as error:
                raise record.error(error) from None
            yield pair

    def predictions(self) -> Iterator[TextSentence]:
        """Yield sentences labelled as `fastcrf tag` predicted, or else as they were annotated."""
        return (sentence for sentence, _ in self._read(is_tagged=True, wants_predictions=True))

    def _annotations(self, **mode: bool) -> Iterator[Annotation]:
        bursts = self.bursts()
        first = next(bursts, iter(()))  # This starts the pass, and with it a new `skipped`.
        selection = Selection(self.key, self.annotator, self.skipped, **mode)
        return selection.annotations(chain(first, chain.from_iterable(bursts)), self.file.name)

    def _read(self, **mode: bool) -> Iterator[tuple[TextSentence, Record]]:
        n_spans, n_misfits, example = 0, 0, ""
        tokenizations = [Tokenization(self.tokenizer, "spans", where) for where in BlankLines]
        for annotation in in_code_points(self._annotations(**mode), self.offsets, self.tokenizer):
            record, text = annotation.record, annotation.record.text
            try:
                tokens = annotation.tokens or tokenize(text, self.tokenizer)
                spans, unknown = self._entities(annotation)
                bounds, labels, missed = _label(tokens, spans)
            except ValueError as error:
                raise record.error(error) from None
            if unknown:
                _forget(labels, bounds, unknown)
            n_spans, n_misfits = n_spans + len(spans), n_misfits + len(missed)
            if missed and not example:
                where = record.place.removeprefix(f"{self.file.name}, ")
                example = f"{text[missed[0].start : missed[0].end]!r} on {where}"
            tokenization = tokenizations[blank_lines(text, spans)]
            sentence = TextSentence(text, bounds, tokenization, labels)
            if len(bounds) > len(tokens):
                sentence.uncut = tokens
            if self.key is None and annotation.is_guess:
                sentence.predicted_at = record.place
            yield sentence, record
        if n_misfits >= max(_SUSPICIOUS_COUNT, _SUSPICIOUS_SHARE * n_spans):
            warn(
                f"{self.file.name}: {n_misfits:,} of {n_spans:,} spans do not start and end where "
                f"tokens do, such as {example}; the offsets may be wrong (an end is exclusive), or "
                "the tokenizer too coarse"
            )

    def _entities(self, annotation: Annotation) -> tuple[list[TextSpan], list[Bounds]]:
        """Return a text's entities in order, and the ranges in which other labels are unknown."""
        record, spans, is_guess, is_partial, _ = annotation
        if (cut := record.fields.get(DISCONTINUOUS_KEY)) and isinstance(cut, list) and not is_guess:
            if self.overlaps == "error":
                raise ValueError(
                    f"the span {cut[0]} is discontinuous, but an entity is one run of tokens; pass "
                    "`overlaps='longest'` to keep its longest piece"
                )
            self.skipped["parts of discontinuous spans"] += len(cut)
        if not spans and not is_partial:
            return spans, []
        spans = _checked(spans, record.text)
        if unknown := [(span.start, span.end) for span in spans if span.type == UNKNOWN]:
            spans = [span for span in spans if span.type != UNKNOWN]
        return self._apart(spans), [(0, len(record.text))] if is_partial else unknown

    def _apart(self, spans: list[TextSpan]) -> list[TextSpan]:
        """Return sorted spans without overlaps. Of two that are equally long, the first stays."""
        for before, after in pairwise(spans):
            if after.start < before.end:
                break
        else:
            return spans
        if self.overlaps == "error":
            raise ValueError(
                f"{after} overlaps {before}, but a token can have only one label; pass "
                "`overlaps='longest'` to keep the longest"
            )
        kept: list[TextSpan] = []
        for span in sorted(spans, key=lambda span: span.start - span.end):
            at = bisect_left(kept, span)
            neighbours = kept[max(at - 1, 0) : at + 1]
            if all(other.end <= span.start or span.end <= other.start for other in neighbours):
                kept.insert(at, span)
        self.skipped["overlapping spans"] += len(spans) - len(kept)
        return kept


def spans_of(sentence: TextSentence) -> list[TextSpan]:
    """Recover the spans from the labels of a sentence that `read_spans` gave."""
    spans: list[TextSpan] = []
    for (start, end), label in zip(sentence.bounds, map(str, sentence.labels or []), strict=True):
        if label.startswith("B-"):
            spans.append(TextSpan(start, end, label[2:], None))
        elif label.startswith("I-"):
            spans[-1] = spans[-1]._replace(end=end)
    return spans


def on_common_tokens(
    gold: TextSentence, predicted: list[TextSpan]
) -> tuple[list[PartialLabel], list[PartialLabel]]:
    """Return the gold and predicted labels, on tokens cut wherever a span starts or ends."""
    bounds, labels, _ = _label(list(gold.bounds), predicted)
    gold_labels = _label(bounds, spans_of(gold))[1]
    pairs = zip(gold.bounds, gold.labels or [], strict=True)
    _forget(gold_labels, bounds, [token for token, label in pairs if label is None])
    return gold_labels, labels


def _format_of(record: Record) -> str:
    """Name the tool that wrote an export, from its first record."""
    if record.is_task or label_studio.is_row(record.fields):
        return "Label Studio"
    if record.format == "spans" and "_input_hash" in record.fields:
        return "Prodigy"
    return "CLUENER" if isinstance(record.fields.get("label"), dict) else record.format


def _checked(spans: list[TextSpan], text: str) -> list[TextSpan]:
    """Return the spans trimmed, sorted and without repeats, if they fit the text."""
    for span in spans:
        if not 0 <= span.start < span.end <= len(text):
            raise ValueError(f"{span} is empty, or outside the text's {len(text)} characters")
        if span.text is not None and not span.matches(text):
            found = text[span.start : span.end]
            raise ValueError(f"{span} should be {span.text!r}, but the text has {found!r} there")
    return sorted({span.trimmed(text) for span in spans})


def _forget(labels: list[PartialLabel], bounds: list[Bounds], unknown: list[Bounds]) -> None:
    """Replace "O" with None for each token that touches one of the unknown ranges."""
    for start, end in unknown:
        for index in range(max(bisect_left(bounds, (start,)) - 1, 0), bisect_left(bounds, (end,))):
            if labels[index] == "O" and bounds[index][1] > start:
                labels[index] = None


def _label(
    tokens: list[Bounds], spans: list[TextSpan]
) -> tuple[list[Bounds], list[PartialLabel], list[TextSpan]]:
    """Cut the tokens at the spans' boundaries, and label the pieces in IOB2.

    This returns the pieces, their labels, and the spans that did not fit the tokens.
    """
    bounds = tokens
    if missed := misfits(spans, tokens):
        bounds = tokens[:]
        for offset in (offset for span in missed for offset in span[:2]):
            at = bisect_left(bounds, (offset,)) - 1
            if at >= 0 and offset < bounds[at][1]:
                bounds[at : at + 1] = (bounds[at][0], offset), (offset, bounds[at][1])
    labels: list[PartialLabel] = ["O"] * len(bounds)
    for span in spans:
        first, after = bisect_left(bounds, (span.start,)), bisect_left(bounds, (span.end,))
        if first == after:
            raise ValueError(f"{span} holds no token")
        labels[first:after] = [f"I-{span.type}"] * (after - first)
        labels[first] = f"B-{span.type}"
    return bounds, labels, missed
