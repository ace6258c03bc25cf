"""The workloads: a corpus, the Python code that makes its features, and training settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import corpora
from benchmarks.corpora import PIXELS, Corpus, Row, Split, write_rows

WORD, POS = 0, 1
DIMENSIONS = 300

# The chunk features: an input column, and the offsets at which it is read and joined.
CHUNK_WINDOWS = [
    *((WORD, (offset,)) for offset in range(-2, 3)),
    *((WORD, (offset, offset + 1)) for offset in range(-1, 1)),
    *((POS, (offset,)) for offset in range(-2, 3)),
    *((POS, (offset, offset + 1)) for offset in range(-2, 2)),
    *((POS, (offset, offset + 1, offset + 2)) for offset in range(-2, 1)),
]
_NAMED_WINDOWS = [(f"U{number:02}:", *window) for number, window in enumerate(CHUNK_WINDOWS)]

CHUNK_TEMPLATE = (
    "".join(
        name + "/".join(f"%x[{offset},{column}]" for offset in offsets) + "\n"
        for name, column, offsets in _NAMED_WINDOWS
    )
    + "B\n"
)
EDGE_TEMPLATE = "U00:%x[0,0]\nU01:%x[0,1]\nU02:%x[-1,1]/%x[0,1]\nB\nB01:%x[0,1]\n"


def chunk_features(rows: Sequence[Row]) -> list[list[str]]:
    """The strings that CHUNK_TEMPLATE expands to, built a feature at a time, which is fastest."""
    padded = [["_B-2", "_B-1", *column, "_B+1", "_B+2"] for column in zip(*rows, strict=True)]
    features = []
    for name, column, offsets in _NAMED_WINDOWS:
        shifted = [padded[column][2 + offset : 2 + offset + len(rows)] for offset in offsets]
        features.append([name + "/".join(parts) for parts in zip(*shifted, strict=True)])
    return [list(token) for token in zip(*features, strict=True)]


def chunk_features_by_token(rows: Sequence[Row]) -> list[list[str]]:
    """The same strings, a token at a time, as feature functions are usually written."""

    def cell(at: int, column: int) -> str:
        if at < 0:
            return f"_B{at}"
        return rows[at][column] if at < len(rows) else f"_B+{at - len(rows) + 1}"

    return [
        [
            name + "/".join(cell(at + offset, column) for offset in offsets)
            for name, column, offsets in _NAMED_WINDOWS
        ]
        for at in range(len(rows))
    ]


def spelling_features(rows: Sequence[Row]) -> list[list[str]]:
    lower = ["_", "_", *(row[WORD].lower() for row in rows), "_", "_"]
    tokens = []
    for at, (word, *_) in enumerate(rows, start=2):
        token = ["bias", f"word={word}", f"lower={lower[at]}"]
        token += [f"suffix{size}={word[-size:]}" for size in (1, 2, 3, 4)]
        token += [f"prefix{size}={word[:size]}" for size in (1, 2, 3)]
        token += [f"lower[{offset}]={lower[at + offset]}" for offset in (-2, -1, 1, 2)]
        if word[0].isupper():
            token.append("capital")
        if "-" in word:
            token.append("hyphen")
        if any(map(str.isdigit, word)):
            token.append("digit")
        tokens.append(token)
    return tokens


def ner_features(rows: Sequence[Row]) -> list[dict[str, Any]]:
    def describe(prefix: str, word: str, pos: str) -> dict[str, Any]:
        return {
            prefix + "lower": word.lower(),
            prefix + "istitle": word.istitle(),
            prefix + "isupper": word.isupper(),
            prefix + "pos": pos,
            prefix + "pos2": pos[:2],
        }

    return [
        {
            "bias": 1.0,
            "last3": word[-3:],
            "last2": word[-2:],
            "isdigit": word.isdigit(),
            **describe("", word, pos),
            **(describe("previous.", *rows[at - 1]) if at > 0 else {"BOS": True}),
            **(describe("next.", *rows[at + 1]) if at + 1 < len(rows) else {"EOS": True}),
        }
        for at, (word, pos) in enumerate(rows)
    ]


def pixels(rows: Sequence[Row]) -> NDArray[np.float64]:
    """A letter's pixels, and then a bias."""
    matrix = np.zeros((len(rows), PIXELS + 1))
    matrix[:, PIXELS] = 1
    for at, (lit,) in enumerate(rows):
        matrix[at, [int(field.partition(":")[0]) - 1 for field in lit.split()]] = 1
    return matrix


def embeddings(rows: Sequence[Row]) -> NDArray[np.float32]:
    """The pixels through a fixed random layer: correlated real numbers, as an encoder gives."""
    return np.tanh(pixels(rows) @ _random_layer()).astype(np.float32)


@cache
def _random_layer() -> NDArray[np.float64]:
    return np.random.default_rng(0).normal(0, PIXELS**-0.5, (PIXELS + 1, DIMENSIONS))


def as_dicts(matrix: NDArray[Any]) -> list[dict[str, float]]:
    """Rows as CRFsuite takes them. Zeros are left out, which is in its favour."""
    return [{str(at): value for at, value in enumerate(row) if value} for row in matrix.tolist()]


def feature_line(label: str, names: list[str]) -> Row:
    """A token in CRFsuite's text format."""
    return tuple(text.replace("\\", "\\\\").replace(":", "\\:") for text in (label, *names))


@dataclass(frozen=True)
class Workload:
    corpus: Corpus
    features: Callable[[Sequence[Row]], Any]
    c1: float = 0.0
    c2: float = 1.0
    max_iterations: int | None = None
    all_possible_transitions: bool = False
    all_possible_states: bool = False
    has_negative_values: bool = False
    template: str = CHUNK_TEMPLATE  # for the route by that name
    hidden: float = 0  # the share of training labels that are unknown

    @property
    def settings(self) -> dict[str, Any]:
        """Keyword arguments for `fastcrf.CRF` or `sklearn_crfsuite.CRF`."""
        names = "c1", "c2", "max_iterations", "all_possible_transitions", "all_possible_states"
        return {name: getattr(self, name) for name in names}

    def rows(
        self, split: Split, limit: int | None = None
    ) -> tuple[list[list[Row]], list[list[str]]]:
        """The input columns and the labels of the first `limit` sentences."""
        sentences = self.corpus.sentences(split, limit)
        inputs = [[row[:-1] for row in rows] for rows in sentences]
        random, hidden = Random(0), self.hidden * (split == "train")
        y: Any = [[None if random.random() < hidden else r[-1] for r in rows] for rows in sentences]
        return inputs, y

    def load(
        self, split: Split, limit: int | None = None
    ) -> tuple[list[list[Any]], list[list[str]]]:
        """The features and the labels of the first `limit` sentences."""
        inputs, y = self.rows(split, limit)
        return [self.features(rows) for rows in inputs], y

    def feature_file(self, split: Split, limit: int | None, folder: Path) -> Path:
        """The sentences in CRFsuite's text format, for a workload whose tokens are lists."""
        path = folder / f"{split}.features"
        sentences = zip(*self.rows(split, limit), strict=True)
        write_rows(
            path, (map(feature_line, labels, self.features(rows)) for rows, labels in sentences)
        )
        return path


WORKLOADS = {
    "chunk": Workload(corpora.CONLL2000, chunk_features),
    "chunk-partial": Workload(corpora.CONLL2000, chunk_features, hidden=0.5),
    "chunk-edges": Workload(corpora.CONLL2000, chunk_features, template=EDGE_TEMPLATE),
    "pos": Workload(corpora.CONLL2000_POS, spelling_features),
    "ner": Workload(
        corpora.SPANISH_NER,
        ner_features,
        c1=0.1,
        c2=0.1,
        max_iterations=100,
        all_possible_transitions=True,
    ),
    "ner-full": Workload(
        corpora.SPANISH_NER, ner_features, c1=0.1, c2=0.1, all_possible_transitions=True
    ),
    "chunk-all": Workload(
        corpora.CONLL2000, chunk_features, all_possible_transitions=True, all_possible_states=True
    ),
    "morph": Workload(corpora.CZECH_XPOS, spelling_features),
    "ocr": Workload(corpora.OCR, pixels, all_possible_transitions=True, all_possible_states=True),
    "embeddings": Workload(
        corpora.OCR,
        embeddings,
        all_possible_transitions=True,
        all_possible_states=True,
        has_negative_values=True,
    ),
}
