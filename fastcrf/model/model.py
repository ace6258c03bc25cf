"""A trained model: labels, features and weights. It is immutable, so threads can share it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats
from .._base.strings import Strings, StringTable
from ..features.encoders import Encoder
from ..features.inputs import Inputs
from ..labels.ids import Label
from ..labels.schemes import Tags, span_tags
from .weight_index import NONE, Structure, WeightIndex, unpack

MAX_WEIGHT = 1e15  # A weight this large times the largest value of an attribute fits float32.
PLAIN = Structure()  # an ordinary CRF, without a topology


def check_weights(weights: NDArray[np.floating[Any]]) -> None:
    if not np.all(np.abs(weights) <= MAX_WEIGHT):
        raise ValueError("a weight is not a finite number within ±1e15")


class Model:
    """Everything that scores a sequence: the labels, the encoder, the attributes and the weights.

    `weights` is in the order of `weight_index`. `table` holds the same weights where `layout`
    places them, which is the form that the kernels read.
    """

    def __init__(
        self,
        labels: Sequence[Label],
        scheme: str | None,
        encoder: Encoder,
        attributes: Strings,
        weight_index: WeightIndex,
        weights: Floats,
        structure: Structure = PLAIN,
    ) -> None:
        self.labels = tuple(labels)
        self.scheme = scheme
        self.encoder = encoder
        self.weight_index = weight_index
        self.weights = weights
        self.structure = structure
        self.attributes = StringTable(attributes)
        self.layout = layout = weight_index.layout(structure)
        if not (
            len(self.labels) == len(set(self.labels)) == layout.n_labels
            and len(self.attributes) == layout.n_attributes
            and len(weights) == layout.n_weights
        ):
            raise ValueError("the labels, attributes and weights do not belong together")
        self.table = layout.new_table()
        layout.fill(self.table, weights, 0, len(weights))
        self.inputs = Inputs(encoder, self.labels, self.attributes)

    @cached_property
    def tags(self) -> Tags:
        return span_tags(self.labels, self.scheme)

    def features(self, *, of_attributes: bool, of_pairs: bool) -> dict[Any, float]:
        """Return one kind of weight as a dict, keyed by tuples of names.

        A tuple is (attribute, previous label, label). It has the attribute only if `of_attributes`,
        and the previous label only if `of_pairs`.
        """
        attributes, previous, labels = unpack(self.weight_index.keys())
        kept = ((attributes != NONE) == of_attributes) & ((previous != NONE) == of_pairs)
        names = np.array(self.labels, object)
        parts = [names[previous[kept]]] * of_pairs + [names[labels[kept]]]
        if of_attributes:
            parts.insert(0, np.array(self.attributes.strings.to_list(), object)[attributes[kept]])
        return dict(zip(zip(*parts, strict=True), self.weights[kept].tolist(), strict=True))
