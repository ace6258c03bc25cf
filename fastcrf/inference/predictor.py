"""Prediction with a trained model: best labels, marginals, n-best paths, samples and spans.

The input is read in blocks. A thread encodes each block as a batch, compiles that to a plan, and
puts a question to the plan's posterior. The results come back in order, one for each sequence.
"""

import sys
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from .._base.arrays import Floats, check_count, offsets, row_of
from .._base.attribute_block import AttributeBlock
from .._base.threads import Workers
from .._core import Decoder, Plan, PlanPosterior, Posterior, name_columns, name_labels
from ..corpora.text import between_pauses
from ..features.batch import Batch, Encoded, as_batch
from ..features.blocks import Block, LabelSequences, Sequences
from ..features.gold import Gold, Pair
from ..features.inputs import BLOCK_TOKENS
from ..labels.constraints import Constraints, LabelBias, decode_bias
from ..labels.ids import Label, LabelIds, Labelling, PartialLabel
from ..labels.schemes import find_chunks
from ..model.model import Model

Result = TypeVar("Result")

FEW_PATHS = 10  # With more paths than this for each sequence, blocks shrink to bound the memory.


class Span(NamedTuple):
    """A chunk of tokens, as `predict_spans` returns it.

    Attributes:
        start: The index of its first token.
        end: The index after its last token.
        type: Its type, such as "PER" for the labels B-PER and I-PER.
        probability: The summed probability of all the labellings that have a chunk with exactly
            this start, end and type.

    Example:
        >>> from fastcrf import CRF
        >>> crf = CRF().fit([["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2)
        >>> tokens = ["Eve", "left"]
        >>> (span,) = crf.predict_spans([tokens])[0]
        >>> tokens[span.start : span.end], span.type, round(span.probability, 1)
        (['Eve'], 'PER', 0.8)
    """

    start: int
    end: int
    type: Label
    probability: float


class Path(NamedTuple):
    """One labelling of a sequence and its probability, as `predict_nbest` returns them."""

    labels: list[Label]
    probability: float


class Predictor:
    """A model together with the constraints and the label bias under which it predicts.

    The estimators' methods of prediction call this, and document the results. Each method that
    takes `X` returns an iterator with a result for each sequence. `allowed` further limits the
    labels of single tokens.
    """

    def __init__(
        self,
        model: Model,
        constraints: Constraints = None,
        label_bias: LabelBias = None,
        log_space: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.model = model
        self._log_space = log_space
        self._n_jobs = n_jobs
        self._bias = decode_bias(model.labels, model.scheme, constraints, label_bias)

    def decode(self, X: Sequences, allowed: LabelSequences | None) -> Iterator[list[Label]]:
        return self._ask(self._best_labels, X, allowed)

    def decode_with_gold(self, X: Sequences, y: LabelSequences | None) -> Iterator[Pair]:
        def work(block: Block) -> list[Pair]:
            gold = Gold.take_from(block, is_own=y is None)
            return gold.beside(self._best_labels(*self._posterior(block, clamped=False)))

        return self._run(work, self.model.inputs.labelled_blocks(X, y))

    def marginals(self, X: Sequences, allowed: LabelSequences | None) -> Iterator[Floats]:
        def question(posterior: Posterior, batch: Batch) -> list[Floats]:
            flat = posterior.marginals()
            return [flat[start:stop] for start, stop in pairwise(batch.starts.tolist())]

        return self._ask(question, X, allowed)

    def marginal_dicts(
        self, X: Sequences, allowed: LabelSequences | None
    ) -> Iterator[list[dict[Label, float]]]:
        return (name_columns(rows, self.model.labels) for rows in self.marginals(X, allowed))

    def pair_marginals(self, X: Sequences, allowed: LabelSequences | None) -> Iterator[Floats]:
        def question(posterior: Posterior, batch: Batch) -> list[Floats]:
            flat = posterior.pair_marginals()
            return [flat[start:stop][:-1] for start, stop in pairwise(batch.starts.tolist())]

        return self._ask(question, X, allowed)

    def best_paths(
        self, X: Sequences, n: int, allowed: LabelSequences | None
    ) -> Iterator[list[Path]]:
        check_count(n)

        def question(posterior: Posterior, batch: Batch) -> list[list[Path]]:
            ids, owners, log_probabilities = posterior.best_paths(min(n, sys.maxsize))
            lengths = np.diff(batch.starts)
            paths = name_labels(ids, offsets(lengths[owners]), self.model.labels)
            ranked: list[list[Path]] = [[] if length else [Path([], 1.0)] for length in lengths]
            found = map(Path, paths, np.exp(log_probabilities).tolist())
            for owner, path in zip(owners.tolist(), found, strict=True):
                ranked[owner].append(path)
            return ranked

        return self._ask(question, X, allowed, n_paths=n)

    def samples(
        self, X: Sequences, n: int, random_state: int | None, allowed: LabelSequences | None
    ) -> Iterator[list[list[Label]]]:
        check_count(n)
        seed = int(np.random.SeedSequence(random_state).generate_state(1, np.uint64)[0])

        def question(posterior: Posterior, batch: Batch) -> list[list[list[Label]]]:
            rounds = (
                name_labels(ids, batch.starts, self.model.labels)
                for ids in posterior.samples(min(n, sys.maxsize), seed)
            )
            return list(map(list, zip(*rounds, strict=True)))

        return self._ask(question, X, allowed, n_paths=n)

    def spans(self, X: Sequences, allowed: LabelSequences | None) -> Iterator[list[Span]]:
        tags = self.model.tags
        joined = tags.joined_pairs().view(np.uint8)

        def question(posterior: Posterior, batch: Batch) -> list[list[Span]]:
            starts, ends, types = find_chunks(tags, posterior.decode(), batch.starts)
            origins = batch.starts[row_of(batch.starts, starts)]
            table = np.stack([starts - origins, ends - origins, types], axis=1).astype(np.int64)
            firsts = np.searchsorted(starts, batch.starts).astype(np.int64)
            probabilities = posterior.span_probabilities(firsts, table, tags.types, joined)
            names = map(tags.type_names.__getitem__, types.tolist())
            flat = list(map(Span, *table.T[:2].tolist(), names, probabilities.tolist()))
            return [flat[first:last] for first, last in pairwise(firsts.tolist())]

        return self._ask(question, X, allowed)

    def log_likelihoods(
        self, X: Sequences, y: LabelSequences | None, *, normalised: bool = True
    ) -> Iterator[float]:
        """Yield each log p(y | x), without constraints or label bias.

        The value is -inf where `y` has a label that the model lacks. If not `normalised`, log Z is
        added to it, which for an HMM gives log p(x, y).
        """
        inputs = self.model.inputs

        def work(block: Block) -> list[float]:
            batch = inputs.encode(block)
            values = self.batch_log_likelihoods(batch, block.labels or [], block.first)
            if normalised:
                return values
            plan = Plan(self.model.layout, batch)
            posterior = PlanPosterior(plan, self.model.table, None, self._log_space)
            return list(values + posterior.log_partitions())

        return self._run(work, inputs.labelled_blocks(X, y))

    def batch_log_likelihoods(
        self, batch: Batch, y: list[list[PartialLabel]], first: int = 0
    ) -> list[float]:
        """Compute log p(y | x) for one batch. Errors number its sequences from `first`."""
        model = self.model
        labelling = LabelIds(model.labels).labelling(y, "y", first)
        labelling, impossible = labelling.below(len(model.labels))
        arguments = Plan(model.layout, batch, labelling), model.table, None, self._log_space
        values = -PlanPosterior(*arguments).log_partitions(less_gold=not labelling.is_partial)
        if labelling.is_partial:
            values += PlanPosterior(*arguments, clamped=True).log_partitions()
        values[row_of(batch.starts, np.flatnonzero(impossible))] = -np.inf
        return list(np.minimum(values, 0) + 0)  # Adding 0 turns -0.0 into 0.0.

    def decode_one(self, sequence: Encoded) -> list[Label]:
        """Find the best labels of one encoded sequence, by the fast `Decoder` if possible."""
        if type(sequence) is AttributeBlock and not self._log_space:
            labels = self._decoder.decode(sequence)
            if labels is not None:
                return labels
        batch = as_batch(sequence)
        return self._best_labels(self.posterior(batch), batch)[0]

    def posterior(
        self, batch: Batch, allowed: Labelling | None = None, first: int = 0
    ) -> Posterior:
        """Make the distribution over a batch's labellings. Errors number sequences from `first`."""
        plan, clamped = Plan(self.model.layout, batch, allowed), allowed is not None
        return PlanPosterior(plan, self.model.table, self._bias, self._log_space, clamped, first)

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self.model.layout, self.model.table, self._bias, self.model.labels)

    def _best_labels(self, posterior: Posterior, batch: Batch) -> list[list[Label]]:
        return name_labels(posterior.decode(), batch.starts, self.model.labels)

    def _ask(
        self,
        question: Callable[[Posterior, Batch], list[Result]],
        X: Sequences,
        allowed: LabelSequences | None,
        n_paths: int = 1,
    ) -> Iterator[Result]:
        """Answer a question block by block. The more paths it asks for, the smaller the blocks."""
        inputs, clamped = self.model.inputs, allowed is not None
        n_tokens = None if n_paths <= FEW_PATHS else max(BLOCK_TOKENS * FEW_PATHS // n_paths, 1)
        if clamped:
            blocks = inputs.labelled_blocks(X, allowed, "allowed", n_tokens)
        else:
            blocks = inputs.blocks(X, n_tokens)
        return self._run(lambda block: question(*self._posterior(block, clamped=clamped)), blocks)

    def _run(
        self, work: Callable[[Block], list[Result]], blocks: Iterator[Block]
    ) -> Iterator[Result]:
        """Work on the blocks in threads, and yield the results in order.

        Where the input pauses, as a pipe may, all results so far are yielded before more is read.
        """
        marked = chain.from_iterable([b, None] if b.precedes_pause else [b] for b in blocks)
        with Workers(self._n_jobs) as workers:
            for burst in between_pauses(marked):
                for results in workers.stream(work, burst):
                    yield from results

    def _posterior(self, block: Block, *, clamped: bool) -> tuple[Posterior, Batch]:
        batch = self.model.inputs.encode(block)
        allowed = self._allowed(block, batch) if clamped else None
        return self.posterior(batch, allowed, block.first), batch

    def _allowed(self, block: Block, batch: Batch) -> Labelling:
        """Turn a block's allowed labels into ids, and refuse any label that the model lacks."""
        ids, n_labels = LabelIds(self.model.labels), len(self.model.labels)
        labelling = ids.labelling(block.labels or [], "allowed", block.first)
        if len(ids.labels) > n_labels:
            tokens, labels = labelling.spread(labelling.ids)
            token = int(tokens[labels == n_labels].min())
            sequence = row_of(batch.starts, token)
            raise ValueError(
                f"sequence {block.first + sequence}, token {token - batch.starts[sequence]}: "
                f"the allowed label {ids.labels[n_labels]!r} is one that the model lacks; "
                "a free token has None, or in a file the marker that `unknown` names"
            )
        return labelling
