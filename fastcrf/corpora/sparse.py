"""Read CRFsuite's feature files, in which each token lists its own attributes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import repeat, tee
from typing import NamedTuple

from .._base.attribute_block import AttributeBlock
from ..labels.ids import PartialLabel
from ._sparse import parse_blocks, tokens_of
from .corpus import Corpus
from .markers import Markers
from .sentence import Sentence
from .sources import Sources, corpus_over
from .text import TextFile, before_pauses, without_bom

BLOCK_TOKENS = 1 << 14  # A block is closed at the first end of a sequence after this many tokens.
FIRST_LINES = 50  # This many lines are examined to tell whether a file has labels.


def read_features(
    path: Sources,
    *,
    labelled: bool | None = None,
    encoding: str = "utf-8",
    unknown: str | None = None,
    alternatives: str | None = None,
) -> Corpus:
    r"""Read feature files in CRFsuite's text format.

    Each line is a token: its label, then `name` or `name:value` fields, separated by tabs. A blank
    line ends a sequence, and a line `@weight:2` sets the weight of its sequence. Training and
    tagging parse the file straight into arrays.

    Args:
        path: A path, an open binary stream, or a list of them. A path may end in .gz.
        labelled: Whether each line starts with a label. None assumes that it does, except that a
            model which tags the corpus decides from the first lines.
        encoding: The files' text encoding.
        unknown: The text, such as "?", that stands for an unknown label.
        alternatives: The text that joins a token's possible labels, such as "|" in `A|B`.

    Returns:
        A `Corpus`. Each token is a list of names, or a dict if any of its values is not 1.

    Raises:
        ValueError: A line is malformed. This is raised when the corpus is iterated.

    Example:
        >>> from io import BytesIO
        >>> from fastcrf import read_features
        >>> corpus = read_features(BytesIO(b"B-PER\tw=Ann\tupper\nO\tw=left\tlength:4\n"))
        >>> corpus[0].tokens
        [['w=Ann', 'upper'], {'w=left': 1.0, 'length': 4.0}]
        >>> corpus.labels
        [['B-PER', 'O']]
    """
    markers = Markers(unknown, alternatives)
    return corpus_over(path, encoding, lambda file: SparseReader(file, markers, labelled))


class SparseSentence(Sentence):
    """A sentence from a feature file."""

    assumed_labels = False  # True if the first fields were taken for labels only by default.


class SparseBlock(NamedTuple):
    """Consecutive sequences of a feature file, with their attributes already in arrays."""

    attributes: AttributeBlock
    lengths: list[int]
    labels: list[list[PartialLabel]] | None
    weights: list[float]
    precedes_pause: bool


@dataclass(frozen=True)
class SparseReader:
    """Reads one feature file, either as sentences or as blocks of arrays."""

    file: TextFile
    markers: Markers
    # None assumes that lines start with labels. A function decides from the first lines' first
    # fields.
    labelled: bool | Callable[[list[str]], bool] | None = None
    format = "features"

    def __str__(self) -> str:
        return self.file.name

    def blocks(self, n_tokens: int = BLOCK_TOKENS) -> Iterator[SparseBlock]:
        texts, labelled = without_bom(self.file.blocks()), self.labelled
        if callable(labelled):
            texts, ahead = tee(texts)
            lines = next(filter(str.strip, ahead), "").split("\n", FIRST_LINES)[:FIRST_LINES]
            del ahead  # Otherwise `tee` would keep every block in memory.
            firsts = (line.lstrip("\t").partition("\t")[0].rstrip("\r") for line in lines)
            labelled = labelled([f for f in firsts if f.strip() and not f.startswith("@weight:")])
        parsed = parse_blocks(texts, self.file, labelled is not False, n_tokens)
        for (attributes, lengths, labels, weights), precedes_pause in before_pauses(parsed):
            read = None if labels is None else list(map(self.markers.read, labels))
            yield SparseBlock(attributes, lengths, read, weights, precedes_pause)

    def __iter__(self) -> Iterator[Sentence]:
        for block in self.blocks():
            parts = tokens_of(block.attributes), block.labels or repeat(None), block.weights
            for index, (tokens, labels, weight) in enumerate(zip(*parts, strict=False), 1):
                sentence = SparseSentence(tokens, labels, "attributes", weight)
                sentence.assumed_labels = self.labelled is None
                sentence.precedes_pause = block.precedes_pause and index == len(block.weights)
                yield sentence
