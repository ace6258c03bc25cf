"""Read text with spaces between its words as training data for word segmentation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..labels.ids import PartialLabel
from .corpus import Corpus
from .sources import Sources, corpus_over
from .text import TextFile
from .tokenization import Bounds, TextSentence, Tokenization, tokenize

# A character's label depends on (whether it starts a word, whether it ends one).
_LABELS = {(True, True): "S", (True, False): "B", (False, False): "M", (False, True): "E"}
_TAGGED = re.compile(r".+/[A-Za-z]+")

FIRST_LINES = 20  # These are checked for tags.


def read_segmented(path: Sources, *, encoding: str = "utf-8") -> Corpus:
    """Read files with a sentence on each line and white space between the words.

    Any run of white space separates two words, U+3000 included.

    Args:
        path: A path, an open binary stream, or a list of them. A path may end in .gz.
        encoding: The files' text encoding.

    Returns:
        A `Corpus` whose tokens are characters. The labels B, M and E mark the beginning, middle
        and end of a word, and S marks a word of one character.

    Example:
        >>> from io import BytesIO
        >>> from fastcrf import read_segmented
        >>> read_segmented(BytesIO(b"a cat"))[0]
        Sentence(['a', 'c', 'a', 't'], ['S', 'B', 'M', 'E'], 'columns')
    """
    return corpus_over(path, encoding, SegmentedReader)


@dataclass(frozen=True)
class SegmentedReader:
    """Reads one segmented file, and yields a sentence for each line that is not blank."""

    file: TextFile
    format = "segmented text"

    def __str__(self) -> str:
        return self.file.name

    def __iter__(self) -> Iterator[TextSentence]:
        for number, line in self.file.lines():
            words = line.split() if number <= FIRST_LINES else []
            if len(words) > 2 and all(map(_TAGGED.fullmatch, words)):
                problem = f"the words have tags, as in {words[0]!r}, which would be learned as text"
                raise self.file.error(number, f"{problem}; `read_conll` reads the words and tags")
            if bounds := tokenize(line, "characters"):
                starts = word_starts(line, bounds)
                places = zip(starts, [*starts[1:], True], strict=True)
                labels: list[PartialLabel] = [_LABELS[place] for place in places]
                yield TextSentence(line, bounds, Tokenization("characters", "segmented"), labels)


def word_starts(text: str, bounds: Sequence[Bounds]) -> list[bool]:
    """Tell for each token whether it comes first, or after white space or a zero-width space."""
    ends = [0, *(end for _, end in bounds)]
    return [
        end == 0 or (start > end and any(c.isspace() or c == "\u200b" for c in text[end:start]))
        for end, (start, _) in zip(ends, bounds, strict=False)
    ]
