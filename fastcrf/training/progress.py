"""A progress bar for people, and none for pipes."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    verbose: bool | None, unit: str, total: int | None
) -> Iterator[Callable[[float, float | None], None]]:
    """Yield a function to call with the objective and any dev score after each step."""
    if not is_watched(verbose):
        yield lambda objective, dev_score: None
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # without ipywidgets, a notebook gets a text bar
        from tqdm.auto import tqdm

    with tqdm(desc="training", total=total, unit=f" {unit}") as bar:

        def advance(objective: float, dev_score: float | None) -> None:
            dev = "" if dev_score is None else f", dev F1 {dev_score:.2%}"
            bar.set_postfix_str(f"objective {objective:,.2f}{dev}", refresh=False)
            bar.update()

        yield advance


def is_watched(verbose: bool | None) -> bool:
    if verbose is not None:
        return verbose
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
