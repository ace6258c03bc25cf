"""A linear-chain CRF in plain Python: the benchmarks' baseline and the tests' oracle.

    score(y) = sum_t nodes[t][y_t] + sum_{t>0} transitions[y_{t-1}][y_t]
    p(y | x) = exp(score(y)) / Z

Everything is float64 and in log space. A score of -inf forbids a label or a transition.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, product
from math import exp, inf, log, sqrt
from operator import add, mul
from typing import Any, NamedTuple

Vector = list[float]
Matrix = list[Vector]
Token = Mapping[str, float]
Tokens = Sequence[Token]
Labels = Sequence[str]
Weights = dict[tuple[str, str], float]


class Posterior(NamedTuple):
    """`nodes[t][j]` is p(y_t = j), and `edges[t][i][j]` is p(y_t = i, y_{t+1} = j)."""

    log_z: float
    nodes: Matrix
    edges: list[Matrix]


def log_sum_exp(scores: Iterable[float]) -> float:
    terms = list(scores)
    top = max(terms)
    return top if top == -inf else top + log(sum([exp(term - top) for term in terms]))


def path_score(nodes: Matrix, transitions: Matrix, path: Sequence[int]) -> float:
    states = sum(node[j] for node, j in zip(nodes, path, strict=True))
    return states + sum(transitions[i][j] for i, j in pairwise(path))


def forward(
    nodes: Matrix, transitions: Matrix, total: Callable[[Iterable[float]], float] = log_sum_exp
) -> Matrix:
    """alpha[t][j] = nodes[t][j] + total_i(alpha[t-1][i] + transitions[i][j])"""
    into = list(zip(*transitions, strict=True))
    alpha = nodes[:1]
    for node in nodes[1:]:
        alpha.append([score + total(map(add, alpha[-1], into[j])) for j, score in enumerate(node)])
    return alpha


def backward(nodes: Matrix, transitions: Matrix) -> Matrix:
    """beta[t][i] = log_sum_exp_j(transitions[i][j] + nodes[t+1][j] + beta[t+1][j])"""
    beta = [[0.0] * len(transitions)] if nodes else []
    for node in reversed(nodes[1:]):
        ahead = list(map(add, node, beta[-1]))
        beta.append([log_sum_exp(map(add, row, ahead)) for row in transitions])
    return beta[::-1]


def log_partition(nodes: Matrix, transitions: Matrix) -> float:
    return log_sum_exp(forward(nodes, transitions)[-1]) if nodes else 0.0


def forward_backward(nodes: Matrix, transitions: Matrix) -> Posterior:
    """Log Z and all marginals. At least one path must be allowed."""
    alpha, beta = forward(nodes, transitions), backward(nodes, transitions)
    log_z = log_sum_exp(alpha[-1]) if nodes else 0.0
    ids = range(len(transitions))
    node_marginals = [
        [exp(a[j] + b[j] - log_z) for j in ids] for a, b in zip(alpha, beta, strict=True)
    ]
    edge_marginals = [
        [[exp(a[i] + transitions[i][j] + node[j] + b[j] - log_z) for j in ids] for i in ids]
        for a, node, b in zip(alpha[:-1], nodes[1:], beta[1:], strict=True)
    ]
    return Posterior(log_z, node_marginals, edge_marginals)


def viterbi(nodes: Matrix, transitions: Matrix) -> list[int]:
    """The best path. Ties go to the lowest label id, from the last position backwards."""
    path = []
    onward = [0.0] * len(transitions)
    for best in reversed(forward(nodes, transitions, total=max)):
        scores = list(map(add, best, onward))
        path.append(scores.index(max(scores)))
        onward = [row[path[-1]] for row in transitions]
    return path[::-1]


def to_token(item: Mapping[str, Any] | Iterable[str]) -> dict[str, float]:
    """Read a list of names or a python-crfsuite style dict. Repeated names add up."""
    token: dict[str, float] = {}
    for name, value in _flatten(item):
        token[name] = token.get(name, 0.0) + value
    return token


def to_tokens(X: Iterable[Iterable[Any]]) -> list[list[dict[str, float]]]:
    """Apply `to_token` to every item of every sequence."""
    return [[to_token(item) for item in items] for items in X]


def _flatten(item: Mapping[str, Any] | Iterable[str]) -> Iterator[tuple[str, float]]:
    if not isinstance(item, Mapping):
        yield from ((name, 1.0) for name in item)
        return
    for key, value in item.items():
        if isinstance(value, str):
            yield f"{key}:{value}", 1.0
        elif isinstance(value, Iterable):
            yield from ((f"{key}:{name}", number) for name, number in _flatten(value))
        else:
            yield key, float(value)


class PureCRF:
    """Weights are keyed (attribute, label) and (previous, label); an absent pair scores 0."""

    def __init__(self, labels: Labels, states: Weights, transitions: Weights) -> None:
        self.labels = list(labels)
        self.states = dict(states)
        self.transitions = dict(transitions)
        self._ids = {label: j for j, label in enumerate(labels)}
        self._labels_of: dict[str, list[tuple[int, str]]] = {}
        for attribute, label in states:
            self._labels_of.setdefault(attribute, []).append((self._ids[label], label))

    @classmethod
    def from_data(
        cls,
        X: Sequence[Tokens],
        y: Sequence[Labels],
        *,
        all_possible_states: bool = False,
        all_possible_transitions: bool = True,
    ) -> PureCRF:
        """A model of zero weights, for the pairs seen in the data or for all pairs."""
        labels = list(dict.fromkeys(label for gold in y for label in gold))
        states = [
            (attribute, label)
            for tokens, gold in zip(X, y, strict=True)
            for token, seen in zip(tokens, gold, strict=True)
            for attribute in token
            for label in (labels if all_possible_states else [seen])
        ]
        transitions = [pair for gold in y for pair in pairwise(gold)]
        if all_possible_transitions:
            transitions = list(product(labels, labels))
        return cls(labels, dict.fromkeys(states, 0.0), dict.fromkeys(transitions, 0.0))

    def lattice(self, tokens: Tokens) -> tuple[Matrix, Matrix]:
        """The node and transition scores of one sequence."""
        nodes = [[0.0] * len(self.labels) for _ in tokens]
        for node, token in zip(nodes, tokens, strict=True):
            for attribute, value in token.items():
                for j, label in self._labels_of.get(attribute, ()):
                    node[j] += value * self.states[attribute, label]
        transitions = [
            [self.transitions.get((previous, label), 0.0) for label in self.labels]
            for previous in self.labels
        ]
        return nodes, transitions

    def predict(self, tokens: Tokens) -> list[str]:
        return [self.labels[j] for j in viterbi(*self.lattice(tokens))]

    def marginals(self, tokens: Tokens) -> Matrix:
        return forward_backward(*self.lattice(tokens)).nodes

    def log_likelihood(self, tokens: Tokens, gold: Labels) -> float:
        lattice = self.lattice(tokens)
        return path_score(*lattice, [self._ids[label] for label in gold]) - log_partition(*lattice)

    def loss_and_gradient(
        self, X: Sequence[Tokens], y: Sequence[Labels], c2: float
    ) -> tuple[float, Weights, Weights]:
        """-sum log p(y | x) + c2 |w|^2, and its gradient by state and by transition weight.

        A weight's derivative is its feature's expected count - its observed count + 2 c2 w.
        """
        loss = c2 * sum(w * w for w in self._weights())
        by_state = {pair: 2 * c2 * w for pair, w in self.states.items()}
        by_transition = {pair: 2 * c2 * w for pair, w in self.transitions.items()}
        for tokens, gold in zip(X, y, strict=True):
            lattice = self.lattice(tokens)
            posterior = forward_backward(*lattice)
            loss += posterior.log_z - path_score(*lattice, [self._ids[label] for label in gold])
            for token, seen, p in zip(tokens, gold, posterior.nodes, strict=True):
                for attribute, value in token.items():
                    for j, label in self._labels_of.get(attribute, ()):
                        by_state[attribute, label] += value * (p[j] - (label == seen))
            observed = Counter(pairwise(gold))
            for pair in by_transition:
                i, j = self._ids[pair[0]], self._ids[pair[1]]
                by_transition[pair] += sum([p[i][j] for p in posterior.edges]) - observed[pair]
        return loss, by_state, by_transition

    def fit(
        self, X: Sequence[Tokens], y: Sequence[Labels], c2: float = 1.0, tol: float = 1e-5
    ) -> float:
        """Train the weights in place and return the final objective."""

        def objective(weights: Vector) -> tuple[float, Vector]:
            self._set_weights(weights)
            loss, by_state, by_transition = self.loss_and_gradient(X, y, c2)
            return loss, [*by_state.values(), *by_transition.values()]

        loss, weights = lbfgs(objective, self._weights(), tol)
        self._set_weights(weights)
        return loss

    def _weights(self) -> Vector:
        return [*self.states.values(), *self.transitions.values()]

    def _set_weights(self, weights: Vector) -> None:
        split = len(self.states)
        self.states = dict(zip(self.states, weights[:split], strict=True))
        self.transitions = dict(zip(self.transitions, weights[split:], strict=True))


def lbfgs(
    objective: Callable[[Vector], tuple[float, Vector]], x: Vector, tol: float
) -> tuple[float, Vector]:
    """Minimise a convex function until ten iterations gain less than `tol`, relatively."""
    history: deque[tuple[Vector, Vector]] = deque(maxlen=6)
    loss, gradient = objective(x)
    losses = [loss]
    while any(gradient) and (len(losses) <= 10 or losses[-11] - loss > tol * loss):
        uphill = _inverse_hessian_times(gradient, history)
        slope = _dot(gradient, uphill)
        for step in (0.5**halvings for halvings in range(30)):
            new_x = _plus(x, -step, uphill)
            new_loss, new_gradient = objective(new_x)
            if new_loss < loss - 1e-4 * step * slope:
                break
        else:
            break  # Rounding error hides any further gain.
        move, change = _plus(new_x, -1, x), _plus(new_gradient, -1, gradient)
        if _dot(move, change) > 0:
            history.append((move, change))
        x, loss, gradient = new_x, new_loss, new_gradient
        losses.append(loss)
    return loss, x


def _inverse_hessian_times(v: Vector, history: Sequence[tuple[Vector, Vector]]) -> Vector:
    """The two-loop recursion over past (move, change of gradient) pairs."""
    shares = []
    for move, change in reversed(history):
        shares.append(_dot(move, v) / _dot(move, change))
        v = _plus(v, -shares[-1], change)
    if history:
        move, change = history[-1]
        scale = _dot(move, change) / _dot(change, change)
    else:
        scale = 1 / sqrt(_dot(v, v))
    v = [scale * entry for entry in v]
    for move, change in history:
        v = _plus(v, shares.pop() - _dot(change, v) / _dot(move, change), move)
    return v


def _dot(u: Vector, v: Vector) -> float:
    return float(sum(map(mul, u, v)))


def _plus(u: Vector, scale: float, v: Vector) -> Vector:
    return [a + scale * b for a, b in zip(u, v, strict=True)]
