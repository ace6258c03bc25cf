"""Text with spaces between its words, as examples of where words end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..labels.ids import PartialLabel
from .concatenation import Sources, corpus_over
from .corpus import Corpus
from .text import TextFile
from .tokenization import Bounds, TextSentence, Tokenization, tokenize

_LABELS = {(True, True): "S", (True, False): "B", (False, False): "M", (False, True): "E"}


def read_segmented(path: Sources, *, encoding: str = "utf-8") -> Corpus:
    """A corpus of characters with BMES labels, over a file with a sentence on each line.

    Any run of white space separates two words, U+3000 included.
    """
    return corpus_over(path, encoding, SegmentedReader)


@dataclass(frozen=True)
class SegmentedReader:
    file: TextFile

    def __str__(self) -> str:
        return self.file.name

    def __iter__(self) -> Iterator[TextSentence]:
        for _, line in self.file.lines():
            if bounds := tokenize(line, "characters"):
                starts = word_starts(line, bounds)
                places = zip(starts, [*starts[1:], True], strict=True)
                labels: list[PartialLabel] = [_LABELS[place] for place in places]
                yield TextSentence(line, bounds, Tokenization("characters", "segmented"), labels)


def word_starts(text: str, bounds: Sequence[Bounds]) -> list[bool]:
    """Which tokens come first, or after white space or a zero-width space."""
    ends = [0, *(end for _, end in bounds)]
    return [
        end == 0 or (start > end and any(c.isspace() or c == "\u200b" for c in text[end:start]))
        for end, (start, _) in zip(ends, bounds, strict=False)
    ]
