"""Helpers for lists of label sequences."""

from collections.abc import Iterable
from itertools import chain
from typing import TypeVar

Item = TypeVar("Item")


def flatten(y: Iterable[Iterable[Item]]) -> list[Item]:
    return list(chain.from_iterable(y))
