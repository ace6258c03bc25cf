"""Find the training data's columns that are constant, or that only repeat the label."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from ...corpora.as_trained import TrainingTable
from ...features.blocks import Block


class ColumnChecks:
    """Tracks which of a template's columns have so far been constant, or equal to the label."""

    def __init__(self, table: TrainingTable) -> None:
        self.table = table
        self.constant: dict[int, str | None] = dict.fromkeys(table.columns)
        self.repeats_label = set(table.columns)

    def watch(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            # Yield first, so that the encoder refuses any malformed rows before they are read here.
            yield block
            if self.constant or self.repeats_label:
                self._add(block)

    def _add(self, block: Block) -> None:
        cells = partial(self.table.cells, block.objects)
        for column, value in list(self.constant.items()):
            value = self.constant[column] = next(cells(column)) if value is None else value
            if any(cell != value for cell in cells(column)):
                del self.constant[column]
        for column in list(self.repeats_label):
            labels = chain.from_iterable(block.labels or [])
            if any(cell != label for cell, label in zip(cells(column), labels, strict=True)):
                self.repeats_label.remove(column)
