"""The benchmark corpora: read from the FASTCRF_DATA folder, or generated when it is not set."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import Literal

from benchmarks.generated import Shape, generate, lit_pixels

Row = tuple[str, ...]
Split = Literal["train", "test"]

PIXELS = 128


def data_folder() -> Path | None:
    folder = os.environ.get("FASTCRF_DATA")
    return Path(folder) if folder else None


@dataclass(frozen=True)
class Corpus:
    train: str
    test: str
    columns: tuple[int, ...]  # The inputs, then the label.
    shape: Shape  # Of the generated stand-in.
    encoding: str = "utf-8"

    def path(self, split: Split) -> Path | None:
        folder = data_folder()
        return folder / getattr(self, split) if folder else None

    def sentences(self, split: Split, limit: int | None = None) -> list[list[Row]]:
        """The first `limit` sentences, as rows that end with the label."""
        path = self.path(split)
        source = self._read(path) if path else self._generate(split)
        return list(islice(source, limit))

    def file(self, split: Split, limit: int | None, scratch: Path) -> Path:
        """A column file of these sentences: the original where it serves, else one in `scratch`."""
        path = self.path(split)
        if path is None or limit is not None:
            path = scratch / f"{split}.conll"
            write_rows(path, self.sentences(split, limit), self.encoding)
        return path

    def _generate(self, split: Split) -> Iterator[list[Row]]:
        return generate(self.shape, split)

    def _read(self, path: Path) -> Iterator[list[Row]]:
        lines = path.read_text(self.encoding).split("\n")
        for filled, block in groupby(lines, key=bool):
            if not filled:
                continue
            if path.suffix == ".conllu":
                # Comments, multiword ranges and empty nodes have no plain number as their id.
                rows = [row for line in block if (row := line.split("\t"))[0].isdigit()]
            else:
                rows = [line.split(" ") for line in block]
            yield [tuple(row[column] for column in self.columns) for row in rows]


class Letters(Corpus):
    """Handwritten words in SVM-hmm's format. A row is a letter's lit pixels, and the letter."""

    def _generate(self, split: Split) -> Iterator[list[Row]]:
        for rows in generate(self.shape, split):
            yield [(lit_pixels(word, tag, PIXELS), tag) for word, tag in rows]

    def _read(self, path: Path) -> Iterator[list[Row]]:
        lines = (line.split(" ", 2) for line in path.read_text().splitlines())
        for _, letters in groupby(lines, key=lambda fields: fields[1]):
            yield [(lit, label) for label, _, lit in letters]


def write_rows(path: Path, sentences: Iterable[Iterable[Row]], encoding: str = "utf-8") -> None:
    with path.open("w", encoding=encoding, newline="\n") as file:
        for rows in sentences:
            file.writelines("\t".join(row) + "\n" for row in rows)
            file.write("\n")


CONLL2000 = Corpus(
    "conll2000/train.txt",
    "conll2000/test.txt",
    columns=(0, 1, 2),
    shape=Shape(train=8900, test=2000, length=24, tags=44, chunk_types=11),
)
CONLL2000_POS = Corpus(
    CONLL2000.train,
    CONLL2000.test,
    columns=(0, 1),
    shape=CONLL2000.shape._replace(chunk_types=0),
)
SPANISH_NER = Corpus(
    "conll2002-es/esp.train",
    "conll2002-es/esp.testb",
    columns=(0, 1, 2),
    shape=Shape(train=8300, test=1500, length=32, tags=60, chunk_types=4),
    encoding="latin-1",
)
ENGLISH_UPOS = Corpus(
    "ud-english-ewt/en_ewt-ud-train.conllu",
    "ud-english-ewt/en_ewt-ud-test.conllu",
    columns=(1, 3),
    shape=Shape(train=12500, test=2100, length=16, tags=17),
)
CZECH_XPOS = Corpus(
    "ud-czech-cltt/cs_cltt-ud-train.conllu",
    "ud-czech-cltt/cs_cltt-ud-test.conllu",
    columns=(1, 4),
    shape=Shape(train=470, test=340, length=30, tags=304),
)
OCR = Letters(
    "ocr-letters/train_struct.txt",
    "ocr-letters/test_struct.txt",
    columns=(0, 1),
    shape=Shape(train=3400, test=3400, length=8, tags=26),
)
