"""Say where in the input an error happened."""

from __future__ import annotations


def located(place: str, error: Exception) -> Exception:
    """The error again, after `place`. A key that it already names continues the place."""
    problem = str(error)
    kind = TypeError if isinstance(error, TypeError) else ValueError
    return kind(f"{place}{', ' if problem.startswith('key ') else ': '}{problem}")
