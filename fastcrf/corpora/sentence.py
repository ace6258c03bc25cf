"""A sequence of tokens with its labels, as every reader yields them."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from ..labels.ids import PartialLabel

Kind = Literal["columns", "attributes"]


class Row(tuple[Any, ...]):
    """A token's columns. Its type tells it from a tuple of attributes' names."""

    __slots__ = ()


class Sentence(Sequence[Any]):
    """A sequence of tokens, with its labels if it has any.

    Tokens of kind "columns" are strings or tuples of them, for a template to read. Those of kind
    "attributes" are lists of names or dicts. `weight` multiplies the sentence's loss in training.
    """

    precedes_pause = False  # A pipe's last sentence for now sets this, to be answered at once.

    def __init__(
        self,
        tokens: Sequence[Any],
        labels: list[PartialLabel] | None = None,
        kind: Kind = "columns",
        weight: float = 1.0,
    ) -> None:
        # These are copies, as a generator of sentences may fill the same lists again.
        self._tokens = tokens[:] if type(tokens) is list else tokens
        self.labels = labels[:] if type(labels) is list else labels
        self.kind = kind
        self.weight = weight

    @property
    def tokens(self) -> Sequence[Any]:
        return self._tokens

    def __len__(self) -> int:
        return len(self._tokens)

    def __getitem__(self, index: int | slice) -> Any:
        return self.tokens[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tokens)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sentence) and self._state() == other._state()

    def __repr__(self) -> str:
        return f"Sentence({self.tokens!r}, {self.labels!r}, {self.kind!r})"

    def _state(self) -> tuple[object, ...]:
        return self.tokens, self.labels, self.kind, self.weight


def gold_labels(sequence: object, index: int) -> list[PartialLabel]:
    """The labels that a sequence carries itself."""
    if not isinstance(sequence, Sentence) or sequence.labels is None:
        raise ValueError(f"sequence {index} has no labels; pass y, or read a file that has them")
    return sequence.labels
