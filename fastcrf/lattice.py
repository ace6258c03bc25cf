"""The CRF's sums and best paths over scores from anywhere, as batches of NumPy arrays.

    emissions    (batch, length, labels)
    transitions  (labels, labels), from a row's label to a column's
    start, end   (labels,), for the first and the last position that is kept
    mask         (batch, length); a position where it is false is left out, wherever it lies

A score of -inf forbids. Float64 emissions are summed in float64, and all others in float32.
"""

from collections.abc import Callable
from copy import copy
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._base.arrays import Bools, Doubles, Int64s, aligned, check_count, offsets, runs
from ._base.threads import Workers
from ._core import BUNDLE_SIZE, SCORING_COST, ScoresPosterior

__all__ = ["LEFT_OUT", "Gradients", "Lattice"]

Result = TypeVar("Result")
Reals = NDArray[np.floating[Any]]

LEFT_OUT = -100  # the tag of a position that is left out
THREAD_WORK = 1 << 24  # less is not worth starting a thread for


class Gradients(NamedTuple):
    emissions: Reals
    transitions: Reals
    start: Reals
    end: Reals


class Lattice:
    """The distribution over the labellings of each row. An empty row has one, the empty one."""

    def __init__(
        self,
        emissions: ArrayLike,
        transitions: ArrayLike,
        start: ArrayLike | None = None,
        end: ArrayLike | None = None,
        *,
        mask: ArrayLike | None = None,
        n_jobs: int | None = None,
    ) -> None:
        emissions = aligned(emissions)
        if emissions.ndim != 3:
            raise ValueError(f"emissions must be (batch, length, labels), not {emissions.shape}")
        self.dtype = np.dtype(np.float64 if emissions.dtype == np.float64 else np.float32)
        self._emissions: Reals = emissions.astype(self.dtype, "C", "same_kind", copy=False)
        *self._shape, n = emissions.shape
        self._chain = np.zeros((n + 3, n))  # Its last rows are for every, the first and last token.
        self._chain[:n] = _shaped("transitions", transitions, n, n)
        if start is not None:
            self._chain[-2] = _shaped("start", start, n)
        if end is not None:
            self._chain[-1] = _shaped("end", end, n)
        self._mask = None if mask is None else _switches("mask", mask, *self._shape)
        self._n_jobs = n_jobs

    def log_partition(self) -> Doubles:
        """log Z of each row."""
        totals: Doubles = self._sums(None, None)[0]
        return totals

    def marginals(self) -> Reals:
        """Each label's probability at each position; zeros where it is left out."""
        marginals: Reals = self._sums(None, np.ones(len(self._emissions)), of_chain=False)[1]
        return marginals

    def viterbi(self) -> Int64s:
        """The (batch, length) tags of the best paths, with LEFT_OUT where the mask says so."""
        tags = np.full(self._shape, LEFT_OUT, np.int64)
        self._ask(lambda posterior: tags.put(posterior.places, posterior.decode()))
        return tags

    def nbest(self, n: int) -> tuple[Int64s, Doubles]:
        """The (n, batch, length) tags of the n best paths, and their (n, batch) log probabilities.

        Where a row has fewer, the rest have LEFT_OUT and -inf.
        """
        check_count(n)
        tags = np.full((n, *self._shape), LEFT_OUT, np.int64)
        shares = np.full((n, len(self._emissions)), -np.inf)
        shares[0] = 0

        def rank(posterior: ScoresPosterior) -> None:
            labels, rows, log_probabilities = posterior.best_paths(n)
            firsts = np.flatnonzero(np.diff(rows, prepend=-1))  # of each row's paths
            n_paths = np.diff(firsts, append=len(rows))
            ranks = runs(0 * firsts, n_paths)
            shares[ranks, rows] = log_probabilities
            lengths = np.bincount(posterior.places // max(tags.shape[2], 1))[rows[firsts]]
            origins, lengths = offsets(lengths)[:-1].repeat(n_paths), lengths.repeat(n_paths)
            places = posterior.places[runs(origins, lengths)]
            tags.put(ranks.repeat(lengths) * tags[0].size + places, labels)

        self._ask(rank)
        return tags, shares

    def loss(self, tags: ArrayLike) -> Doubles:
        """-log p(tags) of each row.

        `tags` is (batch, length) integers, in which LEFT_OUT acts as the mask does. For partial
        labels it is (batch, length, labels), and true for each label that a position may have.
        """
        losses: Doubles = self._loss(tags, None)[0]
        return losses

    def loss_and_gradients(
        self, tags: ArrayLike, weights: ArrayLike | None = None
    ) -> tuple[Doubles, Gradients]:
        """`loss`, and the gradients of its sum over the rows, each times its weight."""
        n_rows = len(self._emissions)
        weights = np.ones(n_rows) if weights is None else _shaped("weights", weights, n_rows)
        losses, d_emissions, d_chain = self._loss(tags, np.ascontiguousarray(weights, np.float64))
        d_chain = d_chain.astype(self.dtype)
        return losses, Gradients(d_emissions, d_chain[:-3], d_chain[-2], d_chain[-1])

    def _loss(self, tags: ArrayLike, weights: Doubles | None) -> list[Any]:
        tags, known = aligned(tags), copy(self)
        if tags.ndim == 3:
            allowed = _switches("tags", tags, *self._emissions.shape)
            known._emissions = np.where(allowed, self._emissions, -np.inf)
            pairs = zip(self._sums(None, weights), known._sums(None, weights), strict=True)
            results = [free - agreeing for free, agreeing in pairs]
        else:
            if _shaped("tags", tags, *self._shape).dtype.kind not in "iu" and tags.size:
                raise TypeError(f"tags must be integers, not {tags.dtype}")
            tags = np.ascontiguousarray(tags, np.int64)
            known._mask = (tags != LEFT_OUT) & (True if self._mask is None else self._mask)
            results = known._sums(tags, weights)
        np.maximum(results[0], 0, out=results[0])
        return results

    def _sums(
        self, tags: Int64s | None, weights: Doubles | None, *, of_chain: bool = True
    ) -> list[Any]:
        """Each row's log Z less its tags' score and, given weights, their sum's derivatives."""
        if weights is None:
            first, *others = self._ask(lambda each: each.log_partitions(tags is not None), tags)
            return [sum(others, first)]
        d_emissions = np.zeros(self._emissions.shape, self.dtype)
        shares = self._ask(lambda each: each.derive(weights, d_emissions, of_chain), tags)
        totals, d_chain = (sum(parts[1:], parts[0]) for parts in zip(*shares, strict=True))
        return [totals, d_emissions, d_chain]

    def _ask(
        self, question: Callable[[ScoresPosterior], Result], tags: Int64s | None = None
    ) -> list[Result]:
        """The answers for each thread's share of the rows."""
        n_rows, _, n_labels = self._emissions.shape
        mask = None if self._mask is None else self._mask.view(np.uint8)
        rows = np.arange(n_rows, dtype=np.int64)
        if mask is not None and n_rows > BUNDLE_SIZE:  # rows that step together should end together
            rows = rows[np.argsort(mask.sum(axis=1), kind="stable")]

        def ask(share: Int64s) -> Result:
            return question(ScoresPosterior(self._emissions, self._chain, mask, share, tags))

        work = self._emissions.size * (n_labels + SCORING_COST)
        if (n_shares := min(work // THREAD_WORK, n_rows // BUNDLE_SIZE)) < 2:
            return [ask(rows)]
        with Workers(self._n_jobs) as workers:
            n_shares = min(n_shares, workers.count)
            return workers.run(ask, [rows[k::n_shares].copy() for k in range(n_shares)])


def _shaped(name: str, values: ArrayLike, *shape: int) -> NDArray[Any]:
    array = aligned(values)
    if array.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, not {array.shape}")
    return array


def _switches(name: str, values: ArrayLike, *shape: int) -> Bools:
    array = _shaped(name, values, *shape)
    switches = np.ascontiguousarray(array, np.bool_)
    if array.dtype != np.bool_ and not np.array_equal(array, switches):
        raise ValueError(f"{name} of the shape {shape} must hold only True and False, or 1 and 0")
    return switches
