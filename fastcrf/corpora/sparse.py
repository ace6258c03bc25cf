"""CRFsuite's sparse feature files."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..labels import Label
from ._attribute_block import AttributeBlock
from ._sparse import parse_blocks, tokens_of
from .corpus import Corpus, Sentence
from .text import Source, TextFile, without_bom


def read_features(path: Source, *, encoding: str = "utf-8") -> Corpus:
    """A corpus over a file with a token a line: its label, then `name` or `name:value` fields.

    Tabs separate the fields and a blank line ends a sequence. Training and tagging read it
    straight into arrays.
    """
    file = TextFile(path, encoding)
    return Corpus(SparseReader(file), rereadable=file.rereadable)


class SparseBlock(NamedTuple):
    attributes: AttributeBlock
    labels: list[list[Label]]
    weights: list[float]


@dataclass(frozen=True)
class SparseReader:
    file: TextFile

    def __str__(self) -> str:
        return self.file.name

    def blocks(self) -> Iterator[SparseBlock]:
        for block in parse_blocks(without_bom(self.file.blocks()), self.file):
            yield SparseBlock(*block)

    def __iter__(self) -> Iterator[Sentence]:
        for block in self.blocks():
            sequences = zip(tokens_of(block.attributes), block.labels, block.weights, strict=True)
            for tokens, labels, weight in sequences:
                yield Sentence(tokens, labels, "attributes", weight)
