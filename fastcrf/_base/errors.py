"""Say where in the input an error happened, and where in the caller's code a warning did."""

import sys
import warnings
from types import FrameType


def warn(message: str) -> None:
    """Warn in the name of the first caller outside fastcrf, however deep the call is."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("fastcrf."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def located(place: str, error: Exception) -> Exception:
    """Return a TypeError or ValueError whose message is `place` and then that of `error`.

    A message that starts by naming a key continues the place: "sequence 0, token 1, key 'a': ...".
    """
    problem = str(error)
    kind = TypeError if isinstance(error, TypeError) else ValueError
    return kind(f"{place}{', ' if problem.startswith('key ') else ': '}{problem}")
