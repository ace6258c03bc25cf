"""Why a model scores a labelling as it does, and which of its weights matter most."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import runs
from .._base.display import visible
from .._base.html import card, element, isolated, picture
from ..labels.ids import Label, LabelIds
from ..model.model import Model
from ..model.weight_index import NONE, OUTCOMES, Keys, pack, unpack

LABEL_BIAS = "(label bias)"  # the name of the contribution that `label_bias` makes
SHOWN = 8  # the most contributions that a picture lists for a token


class Feature(NamedTuple):
    """A weight of the model, with a readable name."""

    name: str  # "word:Ann", "(after O)" for a transition, or "edge:capital (after O)"
    weight: float


class Contribution(NamedTuple):
    """What one feature adds to a token's score, which is its value times its weight."""

    name: str  # spelled as in `Feature`
    value: float
    weight: float

    @property
    def score(self) -> float:
        return self.value * self.weight


class TokenExplanation(NamedTuple):
    """A token, its label, and the contributions that add up to its score."""

    token: Any
    label: Label
    contributions: list[Contribution]  # the highest score first

    @property
    def score(self) -> float:
        return sum(contribution.score for contribution in self.contributions)


@dataclass(frozen=True)
class Explanation:
    """A labelling's score, broken down by token and feature, as `CRF.explain` returns it.

    The labelling's probability is in proportion to exp(score).
    """

    tokens: list[TokenExplanation]

    @property
    def score(self) -> float:
        return sum(token.score for token in self.tokens)

    def __str__(self) -> str:
        lines = []
        for index, token in enumerate(self.tokens):
            name, label = (_token_name(token.token, index), visible(str(token.label)))
            lines.append(f"{name}  {label}  {token.score:+.3f}")
            lines += [f"  {c.score:+8.3f}  {visible(c.name)}" for c in token.contributions]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        parts = [part for token in self.tokens for part in token.contributions]
        scale = max((abs(part.score) for part in parts), default=0)
        cards = []
        for index, token in enumerate(self.tokens):
            ranked = sorted(token.contributions, key=lambda part: -abs(part.score))
            rows = [(part.name, part.score) for part in ranked[:SHOWN]]
            if rest := ranked[SHOWN:]:
                rows.append((f"({len(rest)} more)", sum(part.score for part in rest)))
            title = isolated(_token_name(token.token, index)), " → ", isolated(token.label)
            cards.append(card(element("span", *title, f" ({token.score:+.2f})"), rows, scale))
        return picture(element("div", *cards, class_="cards"))


def explain(
    model: Model, sequence: Sequence[Any], labels: Iterable[Label], bias: Mapping[Label, float]
) -> Explanation:
    """Break down the score of a sequence's labels. Contributions of zero are left out."""
    (block,) = model.inputs.labelled_blocks([sequence], [labels], "labels")
    ids = LabelIds(model.labels)
    path = ids.flatten(block.labels or [], "labels")[0].astype(np.int64)
    if len(ids.labels) > len(model.labels):
        raise ValueError(f"the model lacks the label {ids.labels[len(model.labels)]!r}")
    previous = np.concatenate([[NONE], path[:-1]])
    tokens, attributes, values = model.inputs.encode(block).entries()

    # An entry is one attribute of one token. List all the weights of each entry's attribute, and
    # keep those whose outcome is the token's label, alone or after the previous token's label.
    weight_index = model.weight_index
    firsts = weight_index.starts[attributes]
    sizes = weight_index.starts[attributes + 1] - firsts
    pairs, entries = runs(firsts, sizes), np.arange(len(sizes)).repeat(sizes)
    at, outcomes = tokens[entries], weight_index.outcomes[pairs]
    used = (outcomes == path[at]) | (outcomes == pack(NONE, previous[at], path[at]) % OUTCOMES)
    keys = pack(attributes[entries[used]], NONE, 0) + outcomes[used]
    weights = model.weights[weight_index.n_transitions + pairs[used]]

    # Each token but the first also gets the weight of the transition into it.
    edges = np.arange(1, len(path))
    keys = np.concatenate([keys, pack(NONE, previous[edges], path[edges])])
    weights = np.append(weights, model.layout.chain(model.table)[previous[edges], path[edges]])
    values = np.append(values[entries[used]], np.ones(len(edges)))
    parts = map(Contribution, _names(model, keys), values.tolist(), weights.tolist())

    named = [model.labels[label] for label in path]
    by_token = [[Contribution(LABEL_BIAS, 1.0, float(bias.get(label, 0)))] for label in named]
    for token, part in zip(np.append(at[used], edges), parts, strict=True):
        by_token[token].append(part)
    ranked = [sorted((c for c in row if c.score), key=lambda c: -c.score) for row in by_token]
    # A matrix has no tokens to show.
    shown = sequence if isinstance(sequence, Sequence) else [None] * len(path)
    return Explanation(list(map(TokenExplanation, shown, named, ranked)))


def top_features(model: Model, n: int, *, negative: bool) -> dict[Label, list[Feature]]:
    """Find each label's n largest positive weights, or its n most negative ones."""
    keys, strengths = model.weight_index.keys(), -model.weights if negative else model.weights
    labels = unpack(keys)[2]
    order = np.flatnonzero(strengths > 0)
    order = order[np.lexsort((-strengths[order], labels[order]))]
    starts = np.searchsorted(labels[order], np.arange(len(model.labels) + 1))
    tops = (row[:n] for row in np.split(order, starts[1:-1]))
    return {
        label: list(map(Feature, _names(model, keys[top]), model.weights[top].tolist()))
        for label, top in zip(model.labels, tops, strict=True)
    }


def _names(model: Model, keys: Keys) -> list[str]:
    """Spell the keys of weights as the names of features."""
    attributes, previous, _ = unpack(keys)
    names = iter(model.attributes.strings.take(attributes[attributes != NONE]).to_list())
    return [
        " ".join(
            ([] if attribute == NONE else [next(names)])
            + ([] if before == NONE else [f"(after {model.labels[before]})"])
        )
        for attribute, before in zip(attributes.tolist(), previous.tolist(), strict=True)
    ]


def _token_name(token: Any, index: int) -> str:
    """Name a token by its word or its row's first column, or else by its position."""
    word = token[0] if isinstance(token, tuple) and token else token
    return visible(word) if isinstance(word, str) else f"token {index}"
