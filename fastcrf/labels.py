"""Labels to ids."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from itertools import chain, count
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Label: TypeAlias = str | int
Integers: TypeAlias = NDArray[np.integer[Any]]


class LabelIds:
    """Numbers labels in the order that they come, after the `known` ones."""

    def __init__(self, known: Iterable[Label] = ()) -> None:
        ids = {label: index for index, label in enumerate(known)}
        self._ids = defaultdict(count(len(ids)).__next__, ids)

    @property
    def labels(self) -> list[Label]:
        return [label.item() if isinstance(label, np.generic) else label for label in self._ids]

    def flatten(
        self, sequences: Iterable[Iterable[Label]], argument: str, first: int = 0
    ) -> tuple[Integers, Integers]:
        """Flat ids, and each sequence's offset. Errors call the first one `argument[first]`."""
        rows = [as_list(row, argument, index) for index, row in enumerate(sequences, first)]
        try:
            flat = self._look_up(rows)
            if all(map(_is_label, self._ids)):
                return flat, np.cumsum([0, *map(len, rows)])
        except TypeError:  # an unhashable label
            pass
        raise next(
            TypeError(f"{argument}[{index}][{place}] is {label!r}; a label must be a str or an int")
            for index, row in enumerate(rows, first)
            for place, label in enumerate(row)
            if not _is_label(label)
        )

    def _look_up(self, rows: list[list[Label]]) -> Integers:
        find = self._ids.__getitem__
        try:  # a quarter faster than fromiter, and most of the time that evaluation takes
            return np.frombuffer(bytearray(map(find, chain.from_iterable(rows))), np.uint8)
        except ValueError:  # more than 256 labels
            return np.fromiter(map(find, chain.from_iterable(rows)), np.int32)


def as_list(labels: Iterable[Label], argument: str, index: int) -> list[Label]:
    if isinstance(labels, list):
        return labels
    if not is_ordered_items(labels):
        raise TypeError(
            f"{argument}[{index}] is {labels!r}, not a sequence of labels; "
            "pass one list of labels per sequence, as in [['B-PER', 'O']]"
        )
    return list(labels)


def is_ordered_items(value: object) -> bool:
    """Iterable, and neither text, which would give its characters, nor a set or a mapping."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | Set)


def _is_label(value: object) -> bool:
    return isinstance(value, str | int | np.integer)
