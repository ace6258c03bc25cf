"""Number the labels, and encode labellings, which may be partial, as flat arrays of ids."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._base.arrays import Bools, Int32s, Int64s, Integers, offsets, runs

Label: TypeAlias = str | int
# A set means that the label is one of its members, and None that it may be any.
PartialLabel: TypeAlias = Label | Set[Label] | None

MAX_LABELS = 10_000

_LABEL_TYPES = (str, int, np.integer)


class Labelling(NamedTuple):
    """What is known of each token's label.

    `ids` has an entry for each token. It is either a label's id, or ~k for the set of ids
    `members[set_starts[k]:set_starts[k + 1]]`, which are in ascending order. The empty set stands
    for an unknown label.
    """

    ids: Int32s
    set_starts: Int64s
    members: Int32s

    @property
    def is_partial(self) -> bool:
        return len(self.set_starts) > 1

    def spread(self, ids: Integers) -> tuple[Integers, Integers]:
        """Expand the sets among `ids`. Return parallel arrays of positions in `ids` and labels."""
        sets = np.flatnonzero(ids < 0)
        whole = np.flatnonzero(ids >= 0)
        firsts, ends = self.set_starts[~ids[sets]], self.set_starts[~ids[sets] + 1]
        owners = np.concatenate([whole, sets.repeat(ends - firsts)])
        return owners, np.concatenate([ids[whole], self.members[runs(firsts, ends - firsts)]])

    def below(self, n_labels: int) -> tuple[Labelling, Bools]:
        """Drop the labels from `n_labels` on, and also return a mask of the tokens left with none.

        Those tokens get label 0 as a placeholder.
        """
        kept = self.members < n_labels
        starts = offsets(kept)[self.set_starts]
        emptied = np.flatnonzero((np.diff(starts) == 0) & (np.diff(self.set_starts) > 0))
        lost = (self.ids >= n_labels) | np.isin(self.ids, ~emptied)
        return Labelling(np.where(lost, np.int32(0), self.ids), starts, self.members[kept]), lost


class _Ids(dict[Any, int]):
    """A dict that gives each new label the next id, and raises TypeError for any other key."""

    def __missing__(self, label: object) -> int:
        if not is_label(label):
            raise TypeError
        index = self[label] = len(self)
        return index


class LabelIds:
    """Numbers labels in the order in which they appear, after the `known` ones.

    The methods take `argument` and `first` for their error messages, which call the first sequence
    `argument[first]`.
    """

    def __init__(self, known: Iterable[Label] = ()) -> None:
        self._ids = _Ids((label, index) for index, label in enumerate(known))

    @property
    def labels(self) -> list[Label]:
        return [label.item() if isinstance(label, np.generic) else label for label in self._ids]

    def flatten(
        self, sequences: Iterable[Iterable[PartialLabel]], argument: str, first: int = 0
    ) -> tuple[Integers, Integers]:
        """Return all tokens' label ids and the sequences' offsets. Partial labels are refused."""
        rows = list(as_lists(sequences, argument, first))
        try:
            return self._look_up(rows), np.cumsum([0, *map(len, rows)])
        except TypeError:
            raise next(
                TypeError(
                    f"{argument}[{index}][{place}] is {label!r}; a label must be a str or an int"
                    + "; partial labels cannot be scored" * isinstance(label, Set | None)
                )
                for index, row in enumerate(rows, first)
                for place, label in enumerate(row)
                if not is_label(label)
            ) from None

    def labelling(self, rows: list[list[PartialLabel]], argument: str, first: int) -> Labelling:
        """Encode the labels of all tokens, which may be partial."""
        sets: dict[frozenset[Label], int] = {}
        try:
            ids = self._look_up(rows).astype(np.int32)
        except TypeError:
            ids = np.array(
                [
                    self._partial_id(label, sets, (argument, index, place))
                    for index, row in enumerate(rows, first)
                    for place, label in enumerate(row)
                ],
                np.int32,
            )
        members = [index for labels in sets for index in sorted(map(self._ids.__getitem__, labels))]
        return Labelling(ids, offsets(list(map(len, sets))), np.array(members, np.int32))

    def _partial_id(
        self, label: object, sets: dict[frozenset[Label], int], place: tuple[str, int, int]
    ) -> int:
        if label is None:
            return sets.setdefault(frozenset(), ~len(sets))
        if is_label(label):
            return self._ids[label]
        if isinstance(label, Set) and label:
            members = frozenset(label)
            if members in sets:
                return sets[members]
            if all(map(is_label, members)):
                # A set's order changes from run to run, and the ids must not.
                ids = [self._ids[member] for member in sorted(members, key=str)]
                return ids[0] if len(ids) == 1 else sets.setdefault(members, ~len(sets))
        kind = ValueError if isinstance(label, Set) and not label else TypeError
        raise kind(
            "{}[{}][{}]".format(*place) + f" is {label!r}; a label must be a str or an int, "
            "a set of one or more of them, or None for any"
        )

    def _look_up(self, rows: list[list[PartialLabel]]) -> Integers:
        find = self._ids.__getitem__
        # This look-up dominates evaluation, and a bytearray is a quarter faster than fromiter.
        try:
            return np.frombuffer(bytearray(map(find, chain.from_iterable(rows))), np.uint8)
        except ValueError:  # There are more than 256 labels.
            return np.fromiter(map(find, chain.from_iterable(rows)), np.int32)


def as_lists(
    sequences: Iterable[Iterable[PartialLabel]], argument: str, first: int = 0
) -> Iterator[list[PartialLabel]]:
    """Yield each sequence's labels as a list, copied in case a generator refills the same one."""
    is_settled = type(sequences) in (list, tuple)
    for index, labels in enumerate(sequences, first):
        if isinstance(labels, list):
            yield labels if is_settled else labels[:]
        elif is_ordered_items(labels):
            yield list(labels)
        else:
            raise TypeError(
                f"{argument}[{index}] is {labels!r}, not a sequence of labels; "
                "pass one list of labels per sequence, as in [['B-PER', 'O']]"
            )


def is_ordered_items(value: object) -> bool:
    """Tell whether a value is an iterable other than a string, bytes, a set or a mapping."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | Set)


def is_label(value: object) -> bool:
    return isinstance(value, _LABEL_TYPES)
