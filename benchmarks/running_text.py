"""Tokenized sentences, put back together as people write them."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.corpora import Row

CLOSING = {*",.;:?!)]%", "...", "'s", "'ll"}
OPENING = {*"([¿¡"}


def as_record(rows: Sequence[Row]) -> dict[str, Any]:
    """doccano's form of (word, ..., IOB2 label) rows, with the punctuation attached."""
    text, spans, is_glued, is_quoting, previous = "", [], True, False, "O"
    for word, *_, label in rows:
        if not (is_glued or word in CLOSING or (word == '"' and is_quoting)):
            text += " "
        if label != "O" and (label[0] == "B" or label[1:] != previous[1:]):
            spans.append([len(text), None, label[2:]])
        text += word
        if label != "O":
            spans[-1][1] = len(text)
        is_quoting ^= word == '"'
        is_glued, previous = word in OPENING or (word == '"' and is_quoting), label
    return {"text": text, "label": spans}


def write_records(path: Path, records: Iterable[dict[str, Any]]) -> Path:
    path.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    return path


def span_f1(records: Sequence[dict[str, Any]], found: Iterable[Sequence[Sequence[Any]]]) -> float:
    """Over exact character offsets and types."""
    gold = {(i, *span) for i, record in enumerate(records) for span in record["label"]}
    predicted = {(i, *entity[:3]) for i, entities in enumerate(found) for entity in entities}
    return 2 * len(gold & predicted) / max(len(gold) + len(predicted), 1)
