"""From raw text to its entities, or to its words."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import tee
from typing import NamedTuple

import numpy as np

from . import pictures
from .corpora.segmented import word_starts
from .corpora.tokenizers import Cutting, TextSentence, Tokenizer, tokenize
from .features.encoders import TemplateEncoder
from .labels import Label, is_ordered_items
from .prediction import Predictor


class Entity(NamedTuple):
    """Characters `start` to `end` of a text, and the probability that they are just this entity."""

    start: int
    end: int
    type: Label
    probability: float
    text: str


class TaggedText(list[Entity]):
    """The entities of `text`, in order. A notebook shows them marked in it."""

    def __init__(self, text: str, entities: Iterable[Entity], types: Sequence[Label]) -> None:
        super().__init__(entities)
        self.text = text
        self.types = types  # all of the model's, so that each keeps its colour

    def _repr_html_(self) -> str:
        return pictures.tagged_text(self)


def find_entities(
    predictor: Predictor, texts: Iterable[str], tokenizer: Tokenizer
) -> Iterator[TaggedText]:
    sentences, to_tag = tee(_sentences(predictor, texts, tokenizer))
    found = predictor.spans((sentence.tokens for sentence in to_tag), None)
    for sentence, spans in zip(sentences, found, strict=True):
        text, bounds, entities = sentence.text, sentence.bounds, []
        for first, after, type, probability in spans:
            start, end = bounds[first][0], bounds[after - 1][1]
            entities.append(Entity(start, end, type, probability, text[start:end]))
        yield TaggedText(text, entities, predictor.model.tags.type_names)


def find_words(
    predictor: Predictor, texts: Iterable[str], tokenizer: Tokenizer
) -> Iterator[list[str]]:
    """A space in a text always ends a word."""
    labels, tags = predictor.model.labels, predictor.model.tags
    openers = frozenset(labels[index] for index in np.flatnonzero(tags.has_role("BS")))
    if not openers or tags.has_role("O").any():
        raise ValueError(
            "this model does not segment; train one on read_segmented, or use tag_text"
        )
    joined = {(labels[i], labels[j]) for i, j in np.argwhere(tags.joined_pairs())}
    sentences, to_tag, to_limit = tee(_sentences(predictor, texts, tokenizer), 3)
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


def _sentences(
    predictor: Predictor, texts: Iterable[str], tokenizer: Tokenizer
) -> Iterator[TextSentence]:
    encoder = predictor.model.encoder
    if not is_ordered_items(texts):
        raise TypeError(f"expected a list of texts, not a {type(texts).__name__}")
    if not isinstance(encoder, TemplateEncoder):
        raise TypeError(
            "raw text needs a model that was trained on words, and this one reads attributes; "
            "use fastcrf.tokenize, your feature code and predict_spans"
        )
    if any(encoder.template.columns):
        raise ValueError(
            f"raw text has only words, but this model also reads column "
            f"{max(encoder.template.columns)}; train it with columns=[0] (--columns 0)"
        )
    cutting = Cutting(tokenizer, "text")
    return (TextSentence(text, tokenize(text, tokenizer), cutting) for text in texts)
