"""Turn constraints and label biases into scores that are added to a model's own."""

from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._base.arrays import Bools, Doubles, Floats
from .._base.errors import warn
from .ids import Label, is_label, is_ordered_items
from .schemes import SCHEMES, allowed_pairs, parse_labels

Pair: TypeAlias = tuple[Label | None, Label | None]  # None is the sequence's start or end
Constraints: TypeAlias = str | Collection[Pair] | None
LabelBias: TypeAlias = Mapping[Label, float] | None

MAX_BIAS = 1e4  # A label's bias may not exceed this in magnitude.
UNFINISHED_CHUNK = -1000.0  # This penalises ending inside a chunk where that cannot be forbidden.


def are_constraints(value: object) -> bool:
    if value is None or isinstance(value, str):
        return value in (None, "auto", *SCHEMES)
    return isinstance(value, Collection) and len(value) > 0 and all(map(_is_pair, value))


def are_explicit_constraints(value: object) -> bool:
    return are_constraints(value) and not (isinstance(value, str) and value == "auto")


def is_label_bias(value: object) -> bool:
    return value is None or (
        isinstance(value, Mapping)
        and all(map(is_label, value))
        and all(isinstance(bias, Real) and abs(float(bias)) <= MAX_BIAS for bias in value.values())
    )


def as_listed(constraints: Constraints) -> Constraints:
    """Copy a collection of pairs into a list of tuples; return a name or None unchanged."""
    if constraints is None or isinstance(constraints, str):
        return constraints
    return [(previous, label) for previous, label in constraints]


def pair_scores(labels: Sequence[Label], detected: str | None, constraints: Constraints) -> Doubles:
    """Return a pair table (see schemes.py) with -inf for each forbidden pair.

    `detected` is the scheme of the training labels, which the constraint "auto" stands for.
    """
    if constraints is None or (constraints == "auto" and detected is None):
        return np.zeros((len(labels) + 1,) * 2)
    if not isinstance(constraints, str):
        return np.where(_listed_pairs(labels, constraints), 0, -np.inf)
    if constraints != "auto":
        _check_fit(labels, constraints)
        return np.where(allowed_pairs(labels, constraints), 0, -np.inf)
    allowed = allowed_pairs(labels, str(detected))
    scores = np.where(allowed, 0, -np.inf)
    if not (allowed[-1] & allowed[:, -1])[:-1].any():
        # With only B, M and E, say, some lengths have no legal path but to end inside a chunk.
        scores[~allowed[:, -1], -1] = UNFINISHED_CHUNK
    return scores


def _label_scores(labels: Sequence[Label], bias: LabelBias) -> Doubles:
    bias = bias or {}
    if unknown := bias.keys() - set(labels):
        raise ValueError(f"label_bias names {_listing(unknown)}, which the model lacks")
    return np.array([bias.get(label, 0) for label in labels], np.float64)


def chain_scores(pairs: Doubles, biases: ArrayLike = 0) -> Floats | None:
    """Combine a pair table and a score for each label into a chain, or None if all are zero.

    A chain is (labels + 3, labels): the transitions from each label, and then the scores for every
    token, for the first token and for the last.
    """
    every = np.broadcast_to(biases, len(pairs) - 1)
    rows = np.vstack([pairs[:-1, :-1], every, pairs[-1, :-1], pairs[:-1, -1]], dtype=np.float32)
    return rows if rows.any() else None


def decode_bias(
    labels: Sequence[Label], detected: str | None, constraints: Constraints, bias: LabelBias
) -> Floats | None:
    """Return the chain that applies constraints and label biases in prediction, or None."""
    return chain_scores(pair_scores(labels, detected, constraints), _label_scores(labels, bias))


def _is_pair(value: object) -> bool:
    return (
        is_ordered_items(value)
        and isinstance(value, Collection)
        and len(value) == 2
        and all(label is None or is_label(label) for label in value)
    )


def _listed_pairs(labels: Sequence[Label], pairs: Collection[Pair]) -> Bools:
    """Build the pair table that allows only these pairs.

    If no pair names the start of a sequence, any label may come first; likewise for the end.
    """
    ids = {label: index for index, label in enumerate([*labels, None])}
    allowed = np.zeros((len(ids), len(ids)), np.bool_)
    for previous, label in pairs:
        if previous in ids and label in ids:
            allowed[ids[previous], ids[label]] = True
    # A rare label may be missing from the training data, so this is no error.
    if unknown := {label for pair in pairs for label in pair} - ids.keys():
        warn(f"constraints name {_listing(unknown)}, which the model lacks")
    allowed[-1] |= all(previous is not None for previous, _ in pairs)
    allowed[:, -1] |= all(label is not None for _, label in pairs)
    return allowed


def _check_fit(labels: Sequence[Label], scheme: str) -> None:
    """Refuse a scheme in which the labels form no chunk, as every token would then lie outside."""
    needed = {"IOB2": "B", "IOB1": "I"}.get(scheme, "ES")
    if not parse_labels(labels, SCHEMES[scheme]).has_role(needed).any():
        raise ValueError(f"the labels {_listing(labels)} cannot make a chunk in {scheme}")


def _listing(labels: Collection[Label | None]) -> str:
    return ", ".join(sorted(map(repr, labels))[:5]) + ", ..." * (len(labels) > 5)
