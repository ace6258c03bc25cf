"""A CRF by brute force, from named weights. It shares no code with fastcrf."""

import itertools
import math
from collections import defaultdict

import numpy as np


def attributes_of(token):
    """The (name, value) pairs of a dict of numbers and vectors."""
    for key, value in token.items():
        if isinstance(value, np.ndarray):
            yield from ((f"{key}:{index}", float(x)) for index, x in enumerate(value))
        else:
            yield key, value


def path_scores(labels, weights, tokens):
    """Every path's score. A weight's key is (attribute or None, previous label or None, label)."""
    values = [[(None, 1.0), *attributes_of(token)] for token in tokens]

    def step(t, previous, label):
        return sum(value * weights.get((name, previous, label), 0) for name, value in values[t])

    nodes = [{label: step(t, None, label) for label in labels} for t in range(len(tokens))]
    pairs = list(itertools.product(labels, repeat=2))
    edges = [{pair: step(t, *pair) for pair in pairs} for t in range(1, len(tokens))]
    return {
        path: sum(map(dict.get, nodes, path)) + sum(map(dict.get, edges, itertools.pairwise(path)))
        for path in itertools.product(labels, repeat=len(tokens))
    }


def weights_of(crf):
    return (
        {(None, *pair): weight for pair, weight in crf.transition_features_.items()}
        | {(name, None, label): weight for (name, label), weight in crf.state_features_.items()}
        | crf.edge_features_
    )


def agrees(path, partial):
    return all(
        known is None or label == known or (isinstance(known, set) and label in known)
        for label, known in zip(path, partial, strict=True)
    )


def log_sum(scores):
    return float(np.logaddexp.reduce([-math.inf, *scores]))


def log_likelihood(scores, partial):
    agreeing = (score for path, score in scores.items() if agrees(path, partial))
    return log_sum(agreeing) - log_sum(scores.values())


def normalised(scores):
    log_z = log_sum(scores.values())
    return {path: math.exp(score - log_z) for path, score in scores.items()}


def chunks_of(path):
    """(start, end, type) as conlleval reads them, with its rules for E and S."""
    chunks, previous = [], "O"
    for t, label in enumerate(path):
        if previous[0] in "BI" and label[0] in "IE" and previous[1:] == label[1:]:
            chunks[-1] = (chunks[-1][0], t + 1, label[2:])
        elif label != "O":
            chunks.append((t, t + 1, label[2:]))
        previous = label
    return chunks


def totals(probabilities, events_of):
    """The probability of each event that some path has."""
    sums = defaultdict(float)
    for path, probability in probabilities.items():
        for event in events_of(path):
            sums[event] += probability
    return sums


def random_tokens(rng, length, *, edges, vectors, scale=1.0):
    """Common and rare attributes with values of either sign, and twins of both kinds."""

    def token():
        rare, value = rng.integers(30), float(rng.choice([1, 0.5, -2])) * scale
        token = {"bias": 1.0, f"common={rng.integers(3)}": value}
        token |= {f"rare={rare}": value, f"twin={rare}": value}
        if edges:
            token |= {f"edge:common={rng.integers(2)}": float(rng.choice([1, -0.5])) * scale}
            token |= {f"edge:rare={rare}": value, f"edge:twin={rare}": value}
        if vectors:
            token["v"] = rng.normal(size=5).astype(np.float32) * np.float32(scale)
            if rng.random() < 0.5:
                token["edge:v" if edges else "w"] = rng.normal(size=2).astype(np.float32)
        return token

    return [token() for _ in range(length)]


def hide_some(rng, path, labels):
    """Partial labels that the path agrees with."""
    others = (labels[index] for index in rng.integers(len(labels), size=len(path)))
    choices = ([label, None, {label, other}] for label, other in zip(path, others, strict=True))
    return [options[rng.integers(3)] for options in choices]
