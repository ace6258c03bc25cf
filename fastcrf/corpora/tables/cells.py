"""Turn a table's values into text, and the cells that hold a whole sentence into lists."""

import ast
import json
import re
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

from .._rows import quoted_items

Splitter = Callable[[Any], Sequence[Any]]

# Python, JSON and NumPy print a list's items in this way. NumPy puts no commas between them.
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,]+""", re.DOTALL)
_FORMULA_STARTS = tuple("=+-@\t\r")


def as_text(value: Any, names: Sequence[str] | None = None) -> str:
    """A missing value becomes empty text. `names` are those of the numbers 0, 1, 2 and so on."""
    if isinstance(value, str):
        return str(value)
    is_whole = isinstance(value, float) and value.is_integer()  # pandas has no missing integers.
    text = str(int(value) if is_whole else value)
    if names:
        return names[int(text)] if text.isdecimal() and int(text) < len(names) else ""
    return "" if text in ("None", "nan", "<NA>") else text


def as_texts(values: Sequence[Any], names: Sequence[str] | None) -> Sequence[str]:
    """Apply `as_text` to each value, which can be skipped for the usual lists."""
    kinds = set(map(type, values))
    if kinds == {int} and not names:
        return list(map(str, values))
    if kinds == {int} and names and min(values) >= 0 and max(values) < len(names):
        return [names[value] for value in values]
    return values if kinds == {str} else [as_text(value, names) for value in values]


def holds_integers(cell: Any) -> bool:
    return all(isinstance(value, Integral) for value in _listed(cell) or [cell])


def splitter_for(cells: Sequence[Any]) -> Splitter | None:
    """Find how a column that starts with these cells holds a value for each token, if it does."""
    if any(isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) for cell in cells):
        return _listed
    texts = [cell.strip() for cell in cells if isinstance(cell, str) and cell.strip()]
    if 2 * sum(text[0] + text[-1] == "[]" and len(text) > 2 for text in texts) > len(texts):
        return _parsed
    return spaced if 2 * sum(" " in text for text in texts) > len(texts) else None


def _listed(cell: Any) -> Sequence[Any]:
    values = cell.tolist() if hasattr(cell, "tolist") else cell
    return values if isinstance(values, list | tuple) else ()


def spaced(cell: Any) -> list[str]:
    return [part for part in as_text(cell).split(" ") if part]


def _parsed(cell: Any) -> list[Any]:
    text = as_text(cell).strip()
    if text and text[0] + text[-1] != "[]":
        raise ValueError(f"{text[:40]!r} is not a list")
    if "\\" not in text and (plain := quoted_items(text)) is not None:
        return plain
    items = _ITEM.findall(text[1:-1])
    if "..." in items:
        raise ValueError("a list was cut short with ... when it was saved")
    return list(map(_item, items))


def _item(text: str) -> Any:
    if text[0] not in "'\"":
        return int(text) if text.isdecimal() else text
    if len(text) < 2 or text[-1] != text[0]:
        raise ValueError(f"the quote in {text[:40]!r} is not closed")
    if "\\" not in text:
        return text[1:-1]
    try:
        return json.loads(text) if text[0] == '"' and "\\x" not in text else ast.literal_eval(text)
    except (SyntaxError, ValueError):
        raise ValueError(f"{text[:40]} has a bad escape") from None


def guarded(text: str) -> str:
    """Stop a spreadsheet from taking a cell, such as the tag -LRB-, for a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and text[1:].startswith(_FORMULA_STARTS) else text
