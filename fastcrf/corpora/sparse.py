"""CRFsuite's sparse feature files."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from .._attribute_block import AttributeBlock
from ..labels import PartialLabel
from ._sparse import parse_blocks, tokens_of
from .corpus import Corpus, Sentence
from .markers import Markers
from .several import Sources, corpus_over
from .text import TextFile, without_bom


def read_features(
    path: Sources,
    *,
    encoding: str = "utf-8",
    unknown: str | None = None,
    alternatives: str | None = None,
) -> Corpus:
    """A corpus over a file with a token a line: its label, then `name` or `name:value` fields.

    Tabs separate the fields and a blank line ends a sequence. Training and tagging read it
    straight into arrays. `unknown` and `alternatives` mark partial labels, as for `read_conll`.
    """
    markers = Markers(unknown, alternatives)
    return corpus_over(path, encoding, lambda file: SparseReader(file, markers))


class SparseBlock(NamedTuple):
    attributes: AttributeBlock
    labels: list[list[PartialLabel]]
    weights: list[float]


@dataclass(frozen=True)
class SparseReader:
    file: TextFile
    markers: Markers

    def __str__(self) -> str:
        return self.file.name

    def blocks(self) -> Iterator[SparseBlock]:
        for attributes, labels, weights in parse_blocks(without_bom(self.file.blocks()), self.file):
            yield SparseBlock(attributes, list(map(self.markers.read, labels)), weights)

    def __iter__(self) -> Iterator[Sentence]:
        for block in self.blocks():
            sequences = zip(tokens_of(block.attributes), block.labels, block.weights, strict=True)
            for tokens, labels, weight in sequences:
                yield Sentence(tokens, labels, "attributes", weight)
