"""The search behind `tune`: score many pairs of penalties on data that is read only once."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np

from .._base.arrays import Bools, offsets
from .._base.threads import Workers
from .._core import name_labels
from ..corpora.tokenization import TextSentence
from ..features.blocks import Block, LabelSequences, Sequences
from ..features.gold import Gold
from ..model.parameters import Settings
from ..model.trained import TrainedModel
from .algorithms import check_algorithm
from .data.dataset import Dataset, Shard, read_dataset, shard_list
from .data.spill import MemoryBudget
from .loop.control import progress_bar
from .loop.dev import DevSet
from .trainer import Trainer, train

# The search stops each fit early, since held-out scores settle long before the objective does.
SEARCH_TOL = 1e-3

Penalties = tuple[float, float]  # (c1, c2)


def path_through(c1: Sequence[float], c2: Sequence[float]) -> list[Penalties]:
    """Order all (c1, c2) pairs from the strongest, so that each is next to the one before."""
    c2 = sorted(set(c2), reverse=True)
    rows = enumerate(sorted(set(c1), reverse=True))
    return [(first, second) for row, first in rows for second in c2[:: -1 if row % 2 else 1]]


def tuned(
    data: tuple[Sequences, LabelSequences | None],
    sample_weight: Iterable[float] | None,
    dev: tuple[Sequences, LabelSequences | None] | None,
    n_folds: int,
    path: list[Penalties],
    settings: Settings,
) -> tuple[TrainedModel, list[tuple[Penalties, list[float]]]]:
    """Score each pair of penalties on `dev` or by cross-validation, and train with the best.

    Return that model, and every pair with its F1 on each fold, best first.
    """
    for c1, c2 in path:
        check_algorithm(replace(settings, c1=c1, c2=c2))
    scores: dict[Penalties, list[float]] = {penalties: [] for penalties in path}
    with MemoryBudget(settings.max_memory) as budget:
        cut: dict[int, TextSentence] = {}
        watch = iter if dev else partial(_noting_cut, cut)
        dataset = read_dataset(*data, settings.template, budget, sample_weight, watch=watch)
        splits = [(dataset, DevSet.read(*dev, dataset))] if dev else folds_of(dataset, n_folds, cut)
        with progress_bar(settings.verbose, "fits", len(path) * (1 if dev else n_folds)) as show:
            for split in splits:
                for penalties, f1 in zip(path, scores_along(path, *split, settings), strict=True):
                    scores[penalties].append(f1)
                    show(f"F1 {f1:.2%}")
        ranked = sorted(scores.items(), key=lambda row: (sum(row[1]), row[0]), reverse=True)
        c1, c2 = ranked[0][0]
        return train(dataset, replace(settings, c1=c1, c2=c2)), ranked


def scores_along(
    path: Sequence[Penalties], dataset: Dataset, dev: DevSet, settings: Settings
) -> Iterator[float]:
    """Train with each pair of penalties in turn, and yield its F1 on `dev`.

    Each fit starts from the weights of the one before, except with an online algorithm, which would
    gain nothing.
    """
    settings = replace(settings, c1=min(path)[0], tol=max(settings.tol, SEARCH_TOL), verbose=False)
    with Workers(settings.n_jobs) as workers:
        trainer, weights = Trainer(dataset, settings, workers), None
        score = trainer.dev_scorer(dev)
        for c1, c2 in path:
            start = None if trainer.algorithm.is_online else weights
            weights, _ = trainer.optimise(replace(settings, c1=c1, c2=c2), start)
            yield score(weights).f1
        trainer.problem.plans.clear()


def _noting_cut(cut: dict[int, TextSentence], blocks: Iterator[Block]) -> Iterator[Block]:
    """Pass the blocks on, and note in `cut` each sentence whose gold spans split a token.

    `cut` maps a sentence's index in the dataset to a copy of it.
    """
    first = 0
    for block in blocks:
        for index, sentence in enumerate(block.objects):
            if isinstance(sentence, TextSentence) and sentence.uncut and block.labels:
                kept = cut[first + index] = copy(sentence)
                kept.labels, kept.predicted_at = block.labels[index], None
        first += len(block.lengths)
        yield block


def folds_of(
    dataset: Dataset, n_folds: int, cut: dict[int, TextSentence]
) -> Iterator[tuple[Dataset, DevSet]]:
    """Yield the training data and the held-out data of each fold.

    A fold is a run of consecutive sequences, since shuffling would put parts of one document on
    both sides.
    """
    firsts = offsets([len(shard.batch.starts) - 1 for shard in dataset.shards])
    filled = np.flatnonzero(np.concatenate([np.diff(s.batch.starts) for s in dataset.shards]))
    if len(filled) < n_folds:
        raise ValueError(f"{n_folds} folds need as many sequences, and there are {len(filled)}")
    if any(shard.labelling.is_partial for shard in dataset.shards):
        raise ValueError("partial labels cannot be scored, so pass a dev set with whole ones")
    fold_of = np.full(firsts[-1], -1)
    for fold, sequences in enumerate(np.array_split(filled, n_folds)):
        fold_of[sequences] = fold

    def shards(wanted: Bools) -> Iterator[Shard]:
        parts = zip(dataset.shards, np.split(wanted, firsts[1:-1]), strict=True)
        return (shard.take(np.flatnonzero(kept)) for shard, kept in parts if kept.any())

    labels, is_whole = tuple(dataset.labels), ~np.isin(np.arange(firsts[-1]), list(cut))
    for fold in range(n_folds):
        # Sentences that were `cut` for training are scored on the tokens of their raw text.
        apart = [sentence for index, sentence in cut.items() if fold_of[index] == fold]
        dev = DevSet.read(apart, None, dataset) if apart else DevSet(Gold([], {}), [])
        for batch, labelling, _ in shards((fold_of == fold) & is_whole):
            dev.gold.labels.extend(map(list, name_labels(labelling.ids, batch.starts, labels)))
            dev.batches.append((0, batch))
        rest = shard_list(dataset.shards.budget, shards((fold_of != fold) & (fold_of >= 0)))
        yield replace(dataset, shards=rest), dev
        rest.clear()
