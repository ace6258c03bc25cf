"""Find the text and the annotations in Label Studio's exports.

The full export has a task for each text. JSON-MIN has a flat row for each annotation.
"""

from collections import Counter
from typing import Any, NamedTuple

Fields = dict[str, Any]

_ROW_KEYS = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time")


class Submission(NamedTuple):
    """What one person submitted for a task."""

    names: list[str]  # These are the person's id and email address, as far as they are given.
    is_ground_truth: bool
    results: list[Fields]


def is_task(fields: Fields, text: str) -> bool:
    """Tell whether this is a task of the full export, whose "data" holds the text."""
    return (
        isinstance(fields.get("data"), dict)
        and text in texts(fields).values()
        and not any("start" in each or "start_offset" in each for each in _annotations(fields))
        and not isinstance(next(iter(_listed(fields.get("annotations"))), {}), list)
    )


def is_row(fields: Fields) -> bool:
    """Tell whether this is a row of JSON-MIN."""
    return "annotation_id" in fields or any("labels" in value for value in _row_values(fields))


def texts(fields: Fields) -> dict[str, str]:
    """Return the strings that may be the text of a task or a row, by their keys."""
    data = fields.get("data")
    if not isinstance(data, dict):
        data = {k: v for k, v in fields.items() if k not in _ROW_KEYS} if is_row(fields) else {}
    return {key: value for key, value in data.items() if isinstance(value, str)}


def text_key(fields: Fields) -> str | None:
    """Return the key of the text, if there is only one string or the spans tell which it is."""
    candidates = texts(fields)
    if len(candidates) == 1:
        return next(iter(candidates))
    results = [result for each in _annotations(fields) for result in _objects(each.get("result"))]
    values = _objects([result.get("value") for result in results]) or _row_values(fields)
    quoted = [value for value in values if "start" in value and isinstance(value.get("text"), str)]
    holding = [k for k, text in candidates.items() if all(v["text"] in text for v in quoted)]
    in_place = [k for k in holding if all(_is_at(value, candidates[k]) for value in quoted)]
    keys = in_place or holding or list(candidates)
    if len(keys) == 1:
        return keys[0]
    named = [result.get("to_name") for result in results] + ["text"] * bool(quoted)
    return next((name for name in named if name in keys), None)


def submissions(fields: Fields, skipped: Counter[str]) -> list[Submission]:
    """Return a task's annotations, and count those that were cancelled."""
    found = []
    for number, each in enumerate(_annotations(fields), 1):
        if each.get("was_cancelled") or each.get("skipped"):
            skipped["cancelled annotations"] += 1
            continue
        results = each.get("result")
        if not isinstance(results, list) or len(_objects(results)) < len(results):
            raise ValueError(f"annotation {number} has no list of objects under 'result'")
        names = names_of(each.get("completed_by")) or [str(number)]
        found.append(Submission(names, bool(each.get("ground_truth")), results))
    return found


def span_values(results: list[Fields], skipped: Counter[str]) -> list[Fields]:
    """Return the values of the results that label a range, and count the others."""
    values = [
        value
        for value in _objects([result.get("value") for result in results])
        if any(key.endswith("labels") and labels for key, labels in value.items())
    ]
    skipped += Counter({"results that are not spans": len(results) - len(values)})
    return values


def names_of(person: object) -> list[str]:
    """Return the names by which `annotator` can pick a person."""
    names = [person.get("id"), person.get("email")] if isinstance(person, dict) else [person]
    return [str(name) for name in names if name not in (None, "")]


def _annotations(fields: Fields) -> list[Fields]:
    return _objects(fields.get("annotations", fields.get("completions")))


def _row_values(fields: Fields) -> list[Fields]:
    return [value for values in fields.values() for value in _objects(values) if "start" in value]


def _is_at(value: Fields, text: str) -> bool:
    return isinstance(value["start"], int) and text.startswith(value["text"], value["start"])


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _objects(value: object) -> list[Fields]:
    return [item for item in _listed(value) if isinstance(item, dict)]
