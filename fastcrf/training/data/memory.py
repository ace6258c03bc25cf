"""Estimate the memory that training needs, and refuse early if there is not that much."""

from collections.abc import Iterable
from heapq import nlargest
from typing import NamedTuple

from ..._base.machine import memory_limit, resident_bytes
from ..._core import BUNDLE_SIZE
from ...model.parameters import FeatureParameters

WORTH_CHECKING = 1 << 26  # A need of fewer bytes than this is assumed to fit.

# These costs are in bytes, and come from the peaks that docs/large-data.md gives.
PER_TRAINED_WEIGHT = 56
PER_TRAINED_WEIGHT_AND_THREAD = 8
PER_WEIGHT = 36  # while the model is built, by when the optimiser's memory is free
PER_LABEL_PAIR_AND_THREAD = 40
PER_CELL = 20  # for each token and label of the lattices that the threads hold at once


class Footprint(NamedTuple):
    """The memory that an algorithm needs beyond what every algorithm does."""

    extra_bytes: int = 0  # for each trained weight
    n_threads: int = 1  # the number of threads that have tables of their own


def check_room(
    features: FeatureParameters,
    footprint: Footprint,
    n_labels: int,
    n_weights: int = 0,
    n_trained: int = 0,
    lengths: Iterable[int] = (),
) -> None:
    """Raise a MemoryError, with advice, if training would need more memory than is free.

    `lengths` are the lengths of the sequences, of which only the longest few matter.
    """
    threads = footprint.n_threads
    by_weight = PER_TRAINED_WEIGHT + footprint.extra_bytes + threads * PER_TRAINED_WEIGHT_AND_THREAD
    needs = {
        "weights": max(n_trained * by_weight, n_weights * PER_WEIGHT),
        "labels": n_labels**2 * threads * PER_LABEL_PAIR_AND_THREAD,
        "sequences": sum(nlargest(BUNDLE_SIZE * threads, lengths)) * n_labels * PER_CELL,
    }
    total = sum(needs.values())
    if total < WORTH_CHECKING or total <= (free := memory_limit() - resident_bytes()):
        return
    fewer_threads = ["lower `n_jobs`"] * (threads > 1)
    fewer_weights = _ways_to_less(features, footprint, n_labels, n_weights)
    cause, remedies = {
        "weights": (f"{n_weights:,} weights", fewer_weights),
        "labels": (f"{n_labels:,} labels", [*fewer_threads, "use fewer labels"]),
        "sequences": ("its longest sequences", ["split them", *fewer_threads]),
    }[max(needs, key=needs.__getitem__)]
    raise MemoryError(
        f"training needs about {total / 1e9:,.1f} GB, mostly for {cause}, and only "
        f"{max(free, 0) / 1e9:,.1f} GB are to be had; {', or '.join(remedies)}"
    )


def _ways_to_less(
    features: FeatureParameters, footprint: Footprint, n_labels: int, n_weights: int
) -> list[str]:
    ways = {
        "turn off `all_possible_states`": features.all_possible_states,
        "turn off `all_possible_transitions`": (
            features.all_possible_transitions and 4 * n_labels**2 > n_weights
        ),
        "raise `min_freq`": True,
        "use `algorithm='sgd'`": footprint.extra_bytes > 0,
    }
    return [way for way, helps in ways.items() if helps]
