"""Read JSON Lines of texts and their spans, as doccano and Prodigy export them."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from .._base.errors import warn
from ..labels.ids import PartialLabel
from .concatenation import Sources, corpus_over
from .corpus import Corpus
from .records import PREDICTED_KEY, Record, TextSpan, read_records
from .text import TextFile
from .tokenization import (
    Bounds,
    TextSentence,
    Tokenization,
    Tokenizer,
    blank_lines,
    check_tokenizer,
    tokenize,
)

OFFSETS = ("auto", "code-points", "utf-16")

_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")  # These take two units in UTF-16.
# A file draws a warning if both this share and this many of its spans miss the tokens' boundaries.
_SUSPICIOUS_SHARE, _SUSPICIOUS_COUNT = 0.2, 10


def read_spans(
    path: Sources,
    *,
    key: str | None = None,
    tokenizer: Tokenizer = "words",
    offsets: str = "auto",
    encoding: str = "utf-8",
) -> Corpus:
    """Read JSON Lines files in which each line has a text and its labelled spans.

    Each text is one sequence. A span that starts or ends inside a token splits that token. Lines
    that were rejected or ignored in Prodigy are skipped.

    Args:
        path: A path, an open binary stream, or a list of them. A path may end in .gz.
        key: The field that holds the spans. The default is a person's annotation under any usual
            name, or a model's predictions on a line that has no annotation.
        tokenizer: How to cut each text into tokens; see `tokenize`.
        offsets: What the offsets count: "code-points", or "utf-16" units as in JavaScript. "auto"
            counts code points, but raises an error if only UTF-16 units would fit the tokens.
        encoding: The files' text encoding.

    Returns:
        A `Corpus` with IOB2 labels.

    Raises:
        ValueError: An option is invalid or, when the corpus is iterated, a line is malformed or
            its spans overlap.

    Example:
        >>> from io import BytesIO
        >>> from fastcrf import read_spans
        >>> line = b'{"text": "Ann Lee left", "label": [[0, 7, "PER"]]}'
        >>> read_spans(BytesIO(line))[0]
        Sentence(['Ann', 'Lee', 'left'], ['B-PER', 'I-PER', 'O'], 'columns')
    """
    check_tokenizer(tokenizer)
    if offsets not in OFFSETS:
        raise ValueError(f"offsets must be one of {', '.join(OFFSETS)}, not {offsets!r}")
    return corpus_over(path, encoding, lambda file: SpanReader(file, tokenizer, offsets, key))


@dataclass(frozen=True)
class SpanReader:
    """Reads one JSON Lines file, and turns each text's spans into IOB2 labels on its tokens."""

    file: TextFile
    tokenizer: Tokenizer
    offsets: str
    key: str | None = None

    def __str__(self) -> str:
        return self.file.name

    def __iter__(self) -> Iterator[TextSentence]:
        return (sentence for sentence, _ in self._read(self._with_keys(is_tagged=False)))

    def gold_and_predicted(self) -> Iterator[tuple[list[PartialLabel], list[PartialLabel]]]:
        """Yield the gold and predicted labels of each text in a file that `fastcrf tag` wrote."""
        for sentence, record in self._read(self._with_keys(is_tagged=True)):
            check_scorable(sentence)
            try:
                if not record.has_predictions and record.fields.get(PREDICTED_KEY) != []:
                    raise ValueError(
                        "there are no predicted spans; pass the model to score with -m"
                    )
                predicted = _checked(record.spans(PREDICTED_KEY), record.text)
                pair = on_common_tokens(sentence, predicted)
            except ValueError as error:
                raise self.file.error(record.number, str(error)) from None
            yield pair

    def predictions(self) -> Iterator[TextSentence]:
        """Yield sentences labelled as `fastcrf tag` predicted, or else as they were annotated."""

        def key_of(record: Record) -> str:
            is_tagged = record.has_predictions or record.fields.get(PREDICTED_KEY) == []
            return PREDICTED_KEY if is_tagged else self._only_key(record)[0]

        return (sentence for sentence, _ in self._read((r, key_of(r)) for r in self._records()))

    def _read(self, records: Iterable[tuple[Record, str]]) -> Iterator[tuple[TextSentence, Record]]:
        n_spans, n_misfits, example = 0, 0, ""
        for record, key in records:
            number, text, _ = record
            try:
                tokens = tokenize(text, self.tokenizer)
                spans = record.spans(key)
                if not (is_guess := key == PREDICTED_KEY and record.has_predictions):
                    # Only annotations need this, as fastcrf's predictions count code points.
                    spans = self._in_code_points(spans, text, tokens)
                bounds, labels = _label(tokens, _checked(spans, text))
            except ValueError as error:
                raise self.file.error(number, str(error)) from None
            misfits = _misfits(spans, tokens)
            n_spans, n_misfits = n_spans + len(spans), n_misfits + len(misfits)
            if misfits and not example:
                example = f"{text[misfits[0].start : misfits[0].end]!r} on line {number}"
            tokenization = Tokenization(self.tokenizer, "spans", blank_lines(text, spans))
            sentence = TextSentence(text, bounds, tokenization, labels)
            if len(bounds) > len(tokens):
                sentence.uncut = tokens
            if self.key is None and is_guess:
                sentence.predicted_at = f"{self.file.name}, line {number}"
            yield sentence, record
        if n_misfits >= max(_SUSPICIOUS_COUNT, _SUSPICIOUS_SHARE * n_spans):
            warn(
                f"{self.file.name}: {n_misfits:,} of {n_spans:,} spans do not start and end where "
                f"tokens do, such as {example}; the offsets may be wrong (an end is exclusive), or "
                "the tokenizer too coarse"
            )

    def _records(self) -> Iterator[Record]:
        """Yield the records, except those that a person rejected or ignored in Prodigy."""
        records = read_records(self.file, self.file.lines())
        return (r for r in records if r.fields.get("answer") not in ("reject", "ignore"))

    def _with_keys(self, *, is_tagged: bool) -> Iterator[tuple[Record, str]]:
        """Yield each record and the key of its gold spans.

        An empty "spans" beside an annotation may be a model's or a person's. Only other lines can
        tell, so the error for that waits for the end of the file.
        """
        first_doubt, has_key = None, self.key is None
        for record in self._records():
            key, doubt = (self.key, None) if self.key else self._only_key(record)
            first_doubt, has_key = first_doubt or doubt, has_key or key in record.fields
            is_tagged = is_tagged or record.has_predictions
            yield record, key
        if first_doubt and not is_tagged:
            raise first_doubt
        if not has_key:
            raise ValueError(f"{self.file.name}: no line has the key {self.key!r}")

    def _only_key(self, record: Record) -> tuple[str, ValueError | None]:
        """Return the annotation's key, and an error if an empty "spans" contradicts it."""
        try:
            found = record.annotations()
        except ValueError as error:
            raise self.file.error(record.number, str(error)) from None
        if len({frozenset(span[:3] for span in spans) for spans in found.values()}) <= 1:
            return next(iter(found), PREDICTED_KEY), None
        problem = f"{' and '.join(map(repr, found))} hold different spans; pick one with `key`"
        doubt = self.file.error(record.number, problem)
        if found.pop(PREDICTED_KEY, None) != [] or len(found) > 1 or "answer" in record.fields:
            raise doubt
        (key,) = found
        # Only doccano's annotators write "label", but any model may have left "entities".
        return key, None if key in ("label", "labels") else doubt

    def _in_code_points(
        self, spans: list[TextSpan], text: str, tokens: list[Bounds]
    ) -> list[TextSpan]:
        """Convert the spans' offsets to code points if they count UTF-16 units.

        The two counts differ only after an emoji, or another character past U+FFFF.
        """
        wide = [match.start() + n for n, match in enumerate(_TWO_UNITS.finditer(text))]
        if not wide or self.offsets == "code-points":
            return spans
        converted = [
            TextSpan(a - bisect_left(wide, a), b - bisect_left(wide, b), type, said)
            for a, b, type, said in spans
        ]
        if self.offsets == "utf-16":
            return converted
        if _misfits(spans, tokens) and not _misfits(converted, tokens):
            raise ValueError(
                "the spans fit the words only if an emoji counts as two characters, as in "
                "JavaScript; pass `offsets='utf-16'`, or 'code-points' if they are right"
            )
        return spans


def check_scorable(sentence: TextSentence) -> None:
    """Refuse to use a sentence as gold data if its labels are only a model's predictions."""
    if sentence.predicted_at:
        raise ValueError(
            f"{sentence.predicted_at}: its only spans are predictions, so there is nothing to "
            "score against; only if a person has checked them, pass `key='spans'`"
        )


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
    bounds, labels = _label(list(gold.bounds), predicted)
    return _label(bounds, spans_of(gold))[1], labels


def _misfits(spans: list[TextSpan], tokens: list[Bounds]) -> list[TextSpan]:
    """Return the spans that do not start and end where tokens do."""
    starts, ends = {start for start, _ in tokens}, {end for _, end in tokens}
    return [span for span in spans if span.start not in starts or span.end not in ends]


def _checked(spans: list[TextSpan], text: str) -> list[TextSpan]:
    """Return the spans sorted and without repeats, if they fit the text and do not overlap."""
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


def _label(tokens: list[Bounds], spans: list[TextSpan]) -> tuple[list[Bounds], list[PartialLabel]]:
    """Cut the tokens at the spans' boundaries, and return the pieces and their IOB2 labels."""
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
