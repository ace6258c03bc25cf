"""CRFsuite's sparse feature files."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import repeat, tee
from typing import NamedTuple

from .._base.attribute_block import AttributeBlock
from ..labels.ids import PartialLabel
from ._sparse import parse_blocks, tokens_of
from .concatenation import Sources, corpus_over
from .corpus import Corpus
from .markers import Markers
from .sentence import Sentence
from .text import TextFile, before_pauses, without_bom

BLOCK_TOKENS = 1 << 14
FIRST_LINES = 50  # that are looked at to tell whether they start with labels


def read_features(
    path: Sources,
    *,
    labelled: bool | None = None,
    encoding: str = "utf-8",
    unknown: str | None = None,
    alternatives: str | None = None,
) -> Corpus:
    """A corpus over a file with a token a line: its label, then `name` or `name:value` fields.

    Tabs separate the fields and a blank line ends a sequence. Training and tagging read it
    straight into arrays. `unknown` and `alternatives` mark partial labels, as for `read_conll`.
    Pass `labelled=False` if the lines have no label; a model that tags the corpus sees that itself.
    """
    markers = Markers(unknown, alternatives)
    return corpus_over(path, encoding, lambda file: SparseReader(file, markers, labelled))


class SparseSentence(Sentence):
    assumed_labels = False  # Nothing said that each line's first field is a label.


class SparseBlock(NamedTuple):
    attributes: AttributeBlock
    lengths: list[int]
    labels: list[list[PartialLabel]] | None
    weights: list[float]
    precedes_pause: bool


@dataclass(frozen=True)
class SparseReader:
    file: TextFile
    markers: Markers
    # A function gets the first lines' first fields. None takes those for labels.
    labelled: bool | Callable[[list[str]], bool] | None = None

    def __str__(self) -> str:
        return self.file.name

    def blocks(self, n_tokens: int = BLOCK_TOKENS) -> Iterator[SparseBlock]:
        texts, labelled = without_bom(self.file.blocks()), self.labelled
        if callable(labelled):
            texts, ahead = tee(texts)
            lines = next(filter(str.strip, ahead), "").split("\n", FIRST_LINES)[:FIRST_LINES]
            del ahead  # or it would hold every block that the other iterator reads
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
