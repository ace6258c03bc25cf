"""Tagging of raw text: cut it into tokens, tag those, and return its entities or its words."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, tee
from typing import NamedTuple, TypeAlias

import numpy as np

from .._base.html import element, isolated, picture
from ..corpora.segmented import word_starts
from ..corpora.tokenization import (
    BLANK_LINE,
    BlankLines,
    Bounds,
    Tokenization,
    Tokenizer,
    cut,
    tokenize,
)
from ..labels.ids import Label, PartialLabel, is_ordered_items
from .predictor import Predictor

# A split cuts a text into the pieces that are tagged as sequences. It is "auto", a name in SPLITS,
# a pattern or function that finds the pieces as a tokenizer would, or None for the whole text.
Split: TypeAlias = Tokenizer | None

# These patterns match what lies between the pieces.
SPLITS = {"paragraphs": BLANK_LINE, "lines": re.compile("[\n\r\x85\u2028\u2029]+")}


class _Piece(NamedTuple):
    """A part of a text that is tagged as one sequence.

    `text` is the whole text, and the tokens' `bounds` are offsets in that.
    """

    text: str
    bounds: list[Bounds]
    tokens: list[str]
    is_last: bool


class Entity(NamedTuple):
    """An entity in a raw text, as `tag_text` returns it.

    Attributes:
        start: The offset of its first character in the whole text.
        end: The offset after its last character.
        type: Its type, such as "PER" for the labels B-PER and I-PER.
        probability: The summed probability of all the labellings that have an entity with exactly
            this start, end and type.
        text: Its characters.

    Example:
        >>> from fastcrf import CRF
        >>> crf = CRF().fit([["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2)
        >>> (entity,) = crf.tag_text("Eve left")
        >>> entity.start, entity.end, entity.type, entity.text
        (0, 3, 'PER', 'Eve')
    """

    start: int
    end: int
    type: Label
    probability: float
    text: str


class TaggedText(list[Entity]):
    """A list of the entities of `text`, in order. A notebook shows the text with them marked."""

    def __init__(self, text: str, entities: Iterable[Entity], types: Sequence[Label]) -> None:
        super().__init__(entities)
        self.text = text
        # These are all of the model's types, so that a type has the same colour in every text.
        self.types = types

    def _repr_html_(self) -> str:
        pieces, done = [], 0
        for start, end, type, probability, text in self:
            hue = (210 + 137 * self.types.index(type)) % 360  # This step keeps hues apart.
            mark = element(
                "mark",
                text,
                isolated(type) if type != "" else "",
                style=f"background: hsla({hue}, 80%, 55%, .35)",
                title=f"probability {probability:.3f}",
            )
            pieces += [self.text[done:start], mark]
            done = end
        return picture(element("div", *pieces, self.text[done:], class_="text", dir="auto"))


def find_entities(
    predictor: Predictor, texts: Iterable[str], tokenization: Tokenization, split: Split
) -> Iterator[TaggedText]:
    """Yield the entities of each text. `tokenization` tells how the training data was cut.

    With split="auto" the pieces are paragraphs, unless the training texts had several paragraphs
    each. Then a text is tagged whole. If no training entity crossed a blank line, the token after
    one may only begin an entity or lie outside any.
    """
    tags, is_limited = predictor.model.tags, False
    if all(str(label).isdecimal() for label in predictor.model.labels):
        raise ValueError(
            "this model's labels are numbers, which do not say where an entity starts or what is "
            "outside one; read the training data with `label_names`"
        )
    if split == "auto":
        split = "paragraphs" if tokenization.blank_lines == BlankLines.NOWHERE else None
        is_limited = tokenization.blank_lines == BlankLines.BETWEEN_ENTITIES
    if not (split is None or split in SPLITS or callable(split) or isinstance(split, re.Pattern)):
        raise ValueError(
            f"split must be 'auto', 'paragraphs', 'lines', None or a function, not {split!r}"
        )
    texts, tokenizer = _checked_texts(predictor, texts), tokenization.tokenizer
    pieces, to_tag = tee(piece for text in texts for piece in _pieces(text, tokenizer, split))
    allowed = None
    if is_limited:
        openers = frozenset(predictor.model.labels[k] for k in np.flatnonzero(tags.has_role("BSO")))
        to_tag, to_limit = tee(to_tag)
        allowed = (_after_blank_lines(piece, openers) for piece in to_limit)
    entities = []
    found = predictor.spans((piece.tokens for piece in to_tag), allowed)
    for (text, bounds, _, is_last), spans in zip(pieces, found, strict=True):
        for first, after, type, probability in spans:
            start, end = bounds[first][0], bounds[after - 1][1]
            entities.append(Entity(start, end, type, probability, text[start:end]))
        if is_last:
            yield TaggedText(text, entities, tags.type_names)
            entities = []


def find_words(
    predictor: Predictor, texts: Iterable[str], tokenizer: Tokenizer
) -> Iterator[list[str]]:
    """Yield the words of each text, as a segmenter's labels join its tokens.

    A space in a text always ends a word, so the token after one may only begin a word.
    """
    labels, tags = predictor.model.labels, predictor.model.tags
    openers = frozenset(labels[index] for index in np.flatnonzero(tags.has_role("BS")))
    if not openers or tags.has_role("O").any():
        raise ValueError(
            "this model does not segment; train one on read_segmented, or use tag_text"
        )
    joined = {(labels[i], labels[j]) for i, j in np.argwhere(tags.joined_pairs())}
    whole = (_pieces(text, tokenizer, None)[0] for text in _checked_texts(predictor, texts))
    sentences, to_tag, to_limit = tee(whole, 3)
    allowed = (
        [openers if starts else None for starts in word_starts(s.text, s.bounds)] for s in to_limit
    )
    paths = predictor.decode((sentence.tokens for sentence in to_tag), allowed)
    for sentence, path in zip(sentences, paths, strict=True):
        cuts = [t for t in range(len(path)) if t == 0 or (path[t - 1], path[t]) not in joined]
        yield [
            sentence.text[sentence.bounds[first][0] : sentence.bounds[after - 1][1]]
            for first, after in zip(cuts, [*cuts[1:], len(path)], strict=False)
        ]


def _pieces(text: str, tokenizer: Tokenizer, split: Split) -> list[_Piece]:
    """Cut a text into tokenised pieces. Even an empty text has one, so that it gets a result."""
    if not isinstance(text, str) or split is None:
        bounds = tokenize(text, tokenizer)
        return [_Piece(text, bounds, cut(text, bounds), True)]
    if isinstance(split, str):
        ends = [*(match.start() for match in SPLITS[split].finditer(text)), len(text)]
        places = list(pairwise([0, *ends]))
    else:
        places = tokenize(text, split) or [(0, 0)]
    pieces = []
    for index, (first, last) in enumerate(places, 1):
        bounds = tokenize(part := text[first:last], tokenizer)
        in_text = [(first + start, first + end) for start, end in bounds] if first else bounds
        pieces.append(_Piece(text, in_text, cut(part, bounds), index == len(places)))
    return pieces


def _after_blank_lines(piece: _Piece, labels: frozenset[Label]) -> list[PartialLabel]:
    """Allow only these labels for the first token after each blank line."""
    allowed: list[PartialLabel] = [None] * (len(piece.bounds) + 1)
    for match in BLANK_LINE.finditer(piece.text):
        allowed[bisect_left(piece.bounds, (match.end(), 0))] = labels or None
    return allowed[:-1]


def _checked_texts(predictor: Predictor, texts: Iterable[str]) -> Iterable[str]:
    """Return `texts`, after checking that they are a collection and that the model reads words."""
    template = predictor.model.encoder.template
    if not is_ordered_items(texts):
        raise TypeError(f"expected a list of texts, not a {type(texts).__name__}")
    if template is None:
        raise TypeError(
            "raw text needs a model that was trained on words, and this one reads attributes; "
            "use fastcrf.tokenize, your feature code and predict_spans"
        )
    if any(template.columns):
        raise ValueError(
            f"raw text has only words, but this model also reads column "
            f"{max(template.columns)}; train it with `columns=[0]`"
        )
    return texts
