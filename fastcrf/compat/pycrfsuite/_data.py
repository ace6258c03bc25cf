"""The sequences that a trainer has been given."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from ..._strings import StringTable
from ...features.batch import Batch
from ...features.encoders import AttributeEncoder
from ...labels import Label, LabelIds
from ...training.dataset import SHARD_TOKENS, Dataset, Shard, check_label_count, new_shelf
from ...training.dev import DevSet
from ...training.shelf import Storage
from ._items import as_labels, encode


class Example(NamedTuple):
    batch: Batch
    labels: list[Any]
    group: int


class Examples:
    """Each is turned into ids when it comes, so the caller may change or drop its own."""

    def __init__(self) -> None:
        self._names = StringTable()
        self._examples: list[Example] = []
        self._n_given = 0

    def add(self, xseq: Iterable[Any], yseq: Iterable[str | bytes], group: int) -> None:
        batch, labels = encode(xseq, self._names, self._n_given), as_labels(yseq)
        if (length := len(batch.token_starts) - 1) != len(labels):
            raise ValueError(
                f"sequence {self._n_given} has {length} tokens but {len(labels)} labels"
            )
        self._n_given += 1
        if labels:
            self._examples.append(Example(batch, labels, group))

    def count_outside(self, group: int) -> int:
        return sum(example.group != group for example in self._examples)

    def split(self, holdout: int, storage: Storage) -> tuple[Dataset, DevSet | None]:
        """The labels of the group that is held out join the model's."""
        if not self.count_outside(holdout):
            raise ValueError("there is nothing to train on: append some sequences first")
        labels = list(dict.fromkeys(chain.from_iterable(e.labels for e in self._examples)))
        check_label_count(labels)
        ids = LabelIds(labels)
        shards = (
            Shard(batch, ids.labelling(rows, "y", 0), None)
            for batch, rows in _joined(e for e in self._examples if e.group != holdout)
        )
        shelf = new_shelf(storage, shards)
        dataset = Dataset(shelf, labels, self._names.strings, AttributeEncoder(), None)
        held = [example for example in self._examples if example.group == holdout]
        dev = DevSet([example.labels for example in held], [(0, b) for b, _ in _joined(held)])
        return dataset, dev if held else None


def label_counts(dataset: Dataset, dev: DevSet | None) -> dict[Label, int]:
    counts = Counter(chain.from_iterable(dev.gold if dev else ()))
    return {label: counts[label] for label in dataset.labels}


def _joined(examples: Iterable[Example]) -> Iterator[tuple[Batch, list[list[Any]]]]:
    parts: list[list[Example]] = []
    room = 0
    for example in examples:
        if room <= 0:
            parts.append([])
            room = SHARD_TOKENS
        parts[-1].append(example)
        room -= len(example.labels)
    for part in parts:
        yield Batch.join([e.batch for e in part]), [e.labels for e in part]
