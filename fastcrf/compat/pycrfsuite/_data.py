"""The sequences that a trainer has been given."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from ..._base.attribute_block import AttributeBlock
from ..._base.strings import StringTable
from ...features.batch import as_batch
from ...features.encoders import AttributeEncoder
from ...features.gold import Gold
from ...labels.ids import Label, LabelIds
from ...training.data.dataset import SHARD_TOKENS, Dataset, Shard, check_label_count, shard_list
from ...training.data.spill import MemoryBudget
from ...training.loop.dev import DevSet
from ._items import as_labels, encode


class Part(NamedTuple):
    """Consecutive sequences of one group, which make a shard."""

    block: AttributeBlock
    labels: list[list[Any]]


class Examples:
    """A trainer's sequences and labels, by group.

    Each sequence is encoded as it is added, so the caller may then change or drop its own copy.
    """

    def __init__(self) -> None:
        self._names = StringTable()
        self._labels: dict[Label, None] = {}
        self._groups: dict[int, list[Part]] = {}
        self._n_given = 0

    def add(self, xseq: Iterable[Any], yseq: Iterable[str | bytes], group: int) -> None:
        block, labels = encode(xseq, self._names, self._n_given), as_labels(yseq)
        if block.n_tokens != len(labels):
            raise ValueError(
                f"sequence {self._n_given} has {block.n_tokens} tokens but {len(labels)} labels"
            )
        self._n_given += 1
        if not labels:
            return
        self._labels |= dict.fromkeys(labels)
        parts = self._groups.setdefault(group, [])
        if not parts or parts[-1].block.n_tokens >= SHARD_TOKENS:
            parts.append(Part(AttributeBlock(), []))
        parts[-1].block.extend(block)
        parts[-1].labels.append(labels)

    def count_outside(self, group: int) -> int:
        """Count the sequences that remain for training when this group is held out."""
        return sum(len(part.labels) for part in self._outside(group))

    def split(self, holdout: int, budget: MemoryBudget) -> tuple[Dataset, DevSet | None]:
        """Return the training data, and group `holdout` as a dev set if it has any sequences.

        The model gets the labels of every group, including the one that is held out.
        """
        if not self.count_outside(holdout):
            raise ValueError("there is nothing to train on: append some sequences first")
        check_label_count(self._labels)
        ids = LabelIds(self._labels)
        shards = (
            Shard(as_batch(block), ids.labelling(rows, "y", 0), None)
            for block, rows in self._outside(holdout)
        )
        spill = shard_list(budget, shards)
        dataset = Dataset(spill, ids.labels, self._names.strings, AttributeEncoder(), None)
        held = self._groups.get(holdout, []) if holdout >= 0 else []
        gold = Gold([row for part in held for row in part.labels], {})
        return dataset, DevSet(gold, [(0, as_batch(p.block)) for p in held]) if held else None

    def _outside(self, group: int) -> Iterator[Part]:
        return chain.from_iterable(
            parts for g, parts in self._groups.items() if g != group or g < 0
        )


def label_counts(dataset: Dataset, dev: DevSet | None) -> dict[Label, int]:
    """Count how often each of the dataset's labels occurs in the dev set."""
    counts = Counter(chain.from_iterable(dev.gold.labels if dev else ()))
    return {label: counts[label] for label in dataset.labels}
