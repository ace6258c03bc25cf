"""One number for each weight, which sorts in the order of a weight vector.

A weight belongs to an attribute, a previous label and a label. A transition has no attribute and
a state weight no previous label; NONE stands for either. The two labels are its *outcome*.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Integers
from .._core import LABEL_BITS

Keys: TypeAlias = NDArray[np.int64]

NONE = -1
FIRST_PAIR = 1 << LABEL_BITS  # outcomes below this are plain labels
OUTCOMES = 1 << 2 * LABEL_BITS  # keys for each attribute
UNMERGED_KEYS = 1 << 20


def pack(attributes: Integers | int, previous: Integers | int, labels: Integers | int) -> Keys:
    rows = (np.asarray(attributes, np.int64) + 1) * FIRST_PAIR + previous + 1
    return np.asarray(rows * FIRST_PAIR + labels, np.int64)


def unpack(keys: Keys) -> tuple[Keys, Keys, Keys]:
    return keys // OUTCOMES - 1, keys % OUTCOMES // FIRST_PAIR - 1, keys % FIRST_PAIR


def renumber(
    keys: Keys, attribute_ids: Integers, label_ids: Integers
) -> tuple[Keys, NDArray[np.bool_]]:
    """The keys under new ids, and which survive: a new id of -1 drops a key."""
    old = unpack(keys)
    tables = attribute_ids, label_ids, label_ids
    new = [np.append(table, [NONE])[ids] for table, ids in zip(tables, old, strict=True)]
    kept = np.all([(a < 0) == (b < 0) for a, b in zip(old, new, strict=True)], axis=0)
    return pack(*new)[kept], kept


def find(sorted_keys: Keys, keys: Keys) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Where each key is or would go, and whether it is there."""
    places = np.searchsorted(sorted_keys, keys)
    found = places < len(sorted_keys)
    found[found] = sorted_keys[places[found]] == keys[found]
    return places, found


def sum_by_key(parts: Iterable[tuple[Keys, NDArray[Any]]]) -> tuple[Keys, NDArray[np.float64]]:
    """The distinct keys of all (keys, amounts), in order, and the sum for each."""

    def merged() -> tuple[Keys, NDArray[Any]]:
        keys, amounts = map(np.concatenate, zip(*found, strict=True))
        keys, groups = np.unique(keys, return_inverse=True)
        return keys, np.bincount(groups, amounts)

    found: list[tuple[Keys, NDArray[Any]]] = []
    for part in parts:
        found.append(part)
        # Merging whenever they have doubled keeps both memory and time in proportion.
        if sum(len(keys) for keys, _ in found) > max(2 * len(found[0][0]), UNMERGED_KEYS):
            found = [merged()]
    return merged()
