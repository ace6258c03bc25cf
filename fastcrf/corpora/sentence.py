"""The sentence that every reader yields: a sequence of tokens with its labels."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from ..labels.ids import PartialLabel

Kind = Literal["columns", "attributes"]


class Row(tuple[Any, ...]):
    """A token's columns. The class distinguishes them from a tuple of attribute names."""

    __slots__ = ()


class Sentence(Sequence[Any]):
    """A sequence of tokens, with its labels if it has any.

    Indexing and iteration give the tokens. The arguments are kept as attributes of the same names.

    Args:
        tokens: The tokens, in the form that `kind` names.
        labels: One label for each token, or None if the sentence is unlabelled. In place of a
            label, a set means one of its members, and None means any label.
        kind: "columns" if the tokens are strings or tuples of strings, for a template to read, or
            "attributes" if they are lists of attribute names or dicts.
        weight: The factor that multiplies the sentence's loss in training.

    Example:
        >>> from fastcrf import Sentence
        >>> sentence = Sentence(["Ann", "left"], ["B-PER", "O"])
        >>> list(zip(sentence, sentence.labels))
        [('Ann', 'B-PER'), ('left', 'O')]
    """

    # Readers set this on the last sentence before a pipe pauses, so that it is answered at once.
    precedes_pause = False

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
        """The tokens, without their labels."""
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
    """Return the labels that a sequence carries. `index` names it in the error if it has none."""
    if not isinstance(sequence, Sentence) or sequence.labels is None:
        raise ValueError(f"sequence {index} has no labels; pass y, or read a file that has them")
    return sequence.labels
