"""Held-out data, scored with the weights that training has reached."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from ..._base.arrays import Floats, Int64s
from ..._base.errors import located
from ..._base.strings import StringTable
from ..._base.threads import Workers
from ..._core import Layout, Plan, PlanPosterior, name_labels
from ...features.batch import Batch
from ...features.blocks import LabelSequences, Sequences
from ...features.gold import Gold
from ...features.inputs import Inputs
from ...labels.evaluation import Report, evaluate_pairs
from ...labels.ids import Label, LabelIds
from ..data.dataset import Dataset


class DevSet(NamedTuple):
    """Held-out data, encoded with the training data's attribute ids, and its gold labels."""

    gold: Gold
    batches: list[tuple[int, Batch]]  # each with the index of its first sequence

    @staticmethod
    def read(X: Sequences, y: LabelSequences | None, dataset: Dataset) -> DevSet:
        inputs = Inputs(dataset.encoder, dataset.labels, StringTable(dataset.attributes))
        gold, batches = Gold([], {}), []
        try:
            for block in inputs.labelled_blocks(X, y, "y_dev"):
                part = Gold.take_from(block, is_own=y is None)
                gold.labels.extend(part.labels)
                gold.pieces.update({block.first + k: row for k, row in part.pieces.items()})
                batches.append((block.first, inputs.encode(block)))
            if not len(LabelIds().flatten(gold.labels, "y_dev")[0]):
                raise ValueError("it has no tokens")
        except (TypeError, ValueError) as error:
            raise located("the dev set", error) from None
        return DevSet(gold, batches)


class DevScorer:
    """Evaluates trained weights on a dev set, as their model would, without building that model."""

    def __init__(
        self,
        dev: DevSet,
        labels: Sequence[Label],
        layout: Layout,
        decode_bias: Floats | None,
        log_space: bool,
        workers: Workers,
    ) -> None:
        self._labels, self._gold = tuple(labels), dev.gold
        self._layout = layout
        self._log_space = log_space
        self._bias = decode_bias
        self._workers = workers
        self._table = layout.new_table()
        self._parts = [(first, batch.starts, Plan(layout, batch)) for first, batch in dev.batches]

    def __call__(self, weights: Floats) -> Report:
        self._layout.fill(self._table, weights, 0, len(weights))

        def decode(part: tuple[int, Int64s, Plan]) -> list[list[Label]]:
            first, starts, plan = part
            posterior = PlanPosterior(plan, self._table, self._bias, self._log_space, first=first)
            return name_labels(posterior.decode(), starts, self._labels)

        predicted = chain.from_iterable(self._workers.stream(decode, self._parts))
        return evaluate_pairs(self._gold.beside(predicted))
