"""The CRF's algorithms on NumPy arrays of scores that come from elsewhere, such as a network.

`Lattice` takes a padded batch of scores. It gives log partitions, marginals, best paths, and the
loss with its gradients. `fastcrf.torch` wraps it as a PyTorch layer.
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
THREAD_WORK = 1 << 24  # the least work, in rough operations, that is worth a thread


class Gradients(NamedTuple):
    """The gradients of a loss, each in the shape of the `Lattice` argument of the same name."""

    emissions: Reals
    transitions: Reals
    start: Reals
    end: Reals


class Lattice:
    """The distribution over the labellings of each row of a batch of scores.

    A score of -inf forbids a label or a transition. A row with no positions has one labelling, the
    empty one. The methods raise ValueError for a score that is NaN or over 1e30, and `NoPathError`
    for a row that has no legal path.

    Args:
        emissions: The (batch, length, labels) scores of each label at each position. Float64
            emissions are summed in float64, which is far slower, and all others in float32.
        transitions: The (labels, labels) scores, where [i, j] is that of label j after label i.
        start: The (labels,) scores that are added at a row's first position that is kept.
        end: The (labels,) scores that are added at a row's last position that is kept.
        mask: A (batch, length) array that is false for the positions to leave out. They may lie
            anywhere in a row, and count as deleted.
        n_jobs: The most threads to use, as in `fastcrf.CRF`. None is every usable core.

    Attributes:
        dtype: The type of the marginals and the gradients, which is float64 or float32.

    Example:
        >>> from fastcrf.lattice import Lattice
        >>> emissions = [[[3.0, 0.0], [0.0, 1.0]]]
        >>> Lattice(emissions, [[0, 0], [0, 0]]).viterbi()
        array([[0, 1]])
        >>> Lattice(emissions, [[0, -5], [-5, 0]]).viterbi()  # A change of label costs 5.
        array([[0, 0]])
    """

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
        # A chain has the transitions, then rows for every token, the first token and the last.
        self._chain = np.zeros((n + 3, n))
        self._chain[:n] = _shaped("transitions", transitions, n, n)
        if start is not None:
            self._chain[-2] = _shaped("start", start, n)
        if end is not None:
            self._chain[-1] = _shaped("end", end, n)
        self._mask = None if mask is None else _switches("mask", mask, *self._shape)
        self._n_jobs = n_jobs

    def log_partition(self) -> Doubles:
        """Compute log Z, the logarithm of the sum of exp(score) over all labellings.

        Returns:
            A float64 array of the shape (batch,).

        Example:
            >>> import numpy as np
            >>> from fastcrf.lattice import Lattice
            >>> lattice = Lattice(np.zeros((1, 3, 2)), np.zeros((2, 2)))
            >>> np.exp(lattice.log_partition()).round(3)  # Each of 8 labellings scores 0.
            array([8.])
        """
        totals: Doubles = self._sums(None, None)[0]
        return totals

    def marginals(self) -> Reals:
        """Compute the probability of each label at each position.

        Returns:
            A (batch, length, labels) array, with zeros at the positions that are left out.

        Example:
            >>> import numpy as np
            >>> from fastcrf.lattice import Lattice
            >>> lattice = Lattice(np.zeros((1, 2, 2)), np.zeros((2, 2)), mask=[[True, False]])
            >>> lattice.marginals().round(2).tolist()
            [[[0.5, 0.5], [0.0, 0.0]]]
        """
        marginals: Reals = self._sums(None, np.ones(len(self._emissions)), of_chain=False)[1]
        return marginals

    def viterbi(self) -> Int64s:
        """Find the best path of each row.

        Returns:
            The (batch, length) int64 tags, with LEFT_OUT (-100) where the mask is false.

        Example:
            >>> import numpy as np
            >>> from fastcrf.lattice import Lattice
            >>> emissions = [[[2, 0], [0, 1], [0, 1]]]
            >>> Lattice(emissions, np.zeros((2, 2)), mask=[[1, 0, 1]]).viterbi().tolist()
            [[0, -100, 1]]
        """
        tags = np.full(self._shape, LEFT_OUT, np.int64)
        self._ask(lambda posterior: tags.put(posterior.places, posterior.decode()))
        return tags

    def nbest(self, n: int) -> tuple[Int64s, Doubles]:
        """Find the n best paths of each row, the best first.

        Args:
            n: The number of paths.

        Returns:
            The (n, batch, length) int64 tags, and their (n, batch) log probabilities. Where a row
            has fewer than n paths, the remaining ones have the tags LEFT_OUT and the value -inf.

        Example:
            >>> import numpy as np
            >>> from fastcrf.lattice import Lattice
            >>> tags, log_p = Lattice(np.log([[[0.2, 0.8]]]), np.zeros((2, 2))).nbest(3)
            >>> tags[:, 0].tolist(), np.exp(log_p[:, 0]).round(2).tolist()
            ([[1], [0], [-100]], [0.8, 0.2, 0.0])
        """
        check_count(n)
        tags = np.full((n, *self._shape), LEFT_OUT, np.int64)
        shares = np.full((n, len(self._emissions)), -np.inf)
        shares[0] = 0

        def rank(posterior: ScoresPosterior) -> None:
            labels, rows, log_probabilities = posterior.best_paths(n)
            firsts = np.flatnonzero(np.diff(rows, prepend=-1))  # each row's first path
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
        """Compute -log p(tags) for each row.

        Args:
            tags: A (batch, length) array of integers, where LEFT_OUT leaves a position out as the
                mask does. For partial labels, pass a (batch, length, labels) array that is true for
                each label that a position may have.

        Returns:
            A float64 array of the shape (batch,).

        Example:
            >>> import numpy as np
            >>> from fastcrf.lattice import Lattice
            >>> lattice = Lattice(np.zeros((1, 2, 2)), np.zeros((2, 2)))
            >>> np.exp(-lattice.loss([[0, 1]])).round(2)
            array([0.25])
            >>> np.exp(-lattice.loss([[[True, False], [True, True]]])).round(2)
            array([0.5])
        """
        losses: Doubles = self._loss(tags, None)[0]
        return losses

    def loss_and_gradients(
        self, tags: ArrayLike, weights: ArrayLike | None = None
    ) -> tuple[Doubles, Gradients]:
        """Compute each row's `loss`, and the gradients of the weighted sum of those losses.

        Args:
            tags: The gold labels, as in `loss`.
            weights: The (batch,) factors of the rows' losses in the sum. By default they are 1.

        Returns:
            The (batch,) losses, which are not weighted, and the `Gradients` with respect to
            `emissions`, `transitions`, `start` and `end`.

        Example:
            >>> import numpy as np
            >>> from fastcrf.lattice import Lattice
            >>> lattice = Lattice(np.zeros((1, 2, 2)), np.zeros((2, 2)))
            >>> losses, gradients = lattice.loss_and_gradients([[0, 1]])
            >>> gradients.transitions.round(2).tolist()
            [[0.25, -0.75], [0.25, 0.25]]
        """
        n_rows = len(self._emissions)
        weights = np.ones(n_rows) if weights is None else _shaped("weights", weights, n_rows)
        losses, d_emissions, d_chain = self._loss(tags, np.ascontiguousarray(weights, np.float64))
        d_chain = d_chain.astype(self.dtype)
        return losses, Gradients(d_emissions, d_chain[:-3], d_chain[-2], d_chain[-1])

    def _loss(self, tags: ArrayLike, weights: Doubles | None) -> list[Any]:
        """Return what `_sums` does, for the loss of whole or partial tags.

        The loss of partial tags is log Z less the log Z of the paths that agree with them.
        """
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
        """Return each row's log Z, less the score of its `tags` if there are any.

        Given `weights`, the list also has the gradients of the weighted sum of those values: first
        for the emissions, and then for the chain, which is complete only if `of_chain`.
        """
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
        """Divide the rows among the threads, and return each thread's answer to the question."""
        n_rows, _, n_labels = self._emissions.shape
        mask = None if self._mask is None else self._mask.view(np.uint8)
        rows = np.arange(n_rows, dtype=np.int64)
        # The rows of a bundle step together, so sorting them by length wastes the fewest steps.
        if mask is not None and n_rows > BUNDLE_SIZE:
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
