"""A progress bar for people, and none for pipes."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    verbose: bool | None, unit: str, total: int | None, done: int = 0
) -> Iterator[Callable[[str], None]]:
    """Yield a function to call with the news after each step."""
    if not is_watched(verbose):
        yield lambda news: None
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # without ipywidgets, a notebook gets a text bar
        from tqdm.auto import tqdm

    with tqdm(desc="training", total=total, initial=done, unit=f" {unit}") as bar:

        def advance(news: str) -> None:
            bar.set_postfix_str(news, refresh=False)
            bar.update()

        yield advance


def is_watched(verbose: bool | None) -> bool:
    if verbose is not None:
        return verbose
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
