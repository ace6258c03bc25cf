"""The gold labels of input that is to be scored."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ..corpora.tokenization import TextSentence, check_scorable, cut
from ..labels.ids import Label, PartialLabel
from ..labels.schemes import split_labels
from .blocks import Block

Pair = tuple[list[PartialLabel], list[Label]]


class Gold(NamedTuple):
    """Gold labels, with what is needed to line predictions up with them.

    A gold span may split a token of raw text. The model tags the unsplit tokens, so its labels are
    split in the same way before they are compared.
    """

    labels: list[list[PartialLabel]]
    pieces: dict[int, list[int]]  # by sequence: how many gold tokens each token became

    @staticmethod
    def take_from(block: Block, *, is_own: bool) -> Gold:
        """Take a block's gold labels, and undo in the block any splitting of tokens by gold spans.

        Those splits would hint at the answer. `is_own` says that the labels came from the
        sentences, and not from `y`.
        """
        pieces = {}
        for index, sentence in enumerate(block.objects):
            if not isinstance(sentence, TextSentence):
                continue
            if is_own:
                check_scorable(sentence)
            if sentence.uncut:
                starts = [start for start, _ in sentence.uncut]
                owners = Counter(bisect_right(starts, start) for start, _ in sentence.bounds)
                pieces[index] = list(owners.values())
                block.objects[index] = cut(sentence.text, sentence.uncut)
        return Gold(block.labels or [], pieces)

    def beside(self, predicted: Iterable[list[Label]]) -> list[Pair]:
        """Pair each sequence's gold labels with the predicted ones, on the gold tokens."""
        pairs = list(zip(self.labels, predicted, strict=True))
        for index, counts in self.pieces.items():
            pairs[index] = pairs[index][0], split_labels(pairs[index][1], counts)
        return pairs
