"""Types for _core.pyx and its includes in _bindings/, which hold the documentation."""

from typing import Any, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from ._base.arrays import Doubles, Floats, Int32s, Int64s
from ._base.attribute_block import AttributeBlock
from ._base.threads import Slice

_Label = str | int
_Reals = NDArray[np.floating[Any]]

BUILDS: tuple[str, ...]
BUILD: str
LANES: int
BUNDLE_SIZE: int
LABEL_BITS: int
SCORING_COST: int
MAX_MEMORIES: int
RULES: dict[str, int]

class NoPathError(ValueError): ...
class NotFiniteError(ValueError): ...

def zeros(n_vectors: int, size: int) -> Floats: ...

@final
class Layout:
    n_labels: int
    stride: int
    n_attributes: int
    n_weights: int
    n_slots: int
    def __new__(
        cls,
        transitions: NDArray[np.uint8],
        starts: Int64s,
        outcomes: Int32s,
        dense: NDArray[np.uint8],
        tiers: NDArray[np.uint8],
        is_local: bool,
        fixed: Floats | None,
    ) -> Self: ...
    def new_table(self) -> Floats: ...
    def chain(self, table: Floats) -> Floats: ...
    def fill(self, table: Floats, weights: Floats, first: int, last: int) -> None: ...
    def read(self, table: Floats) -> Floats: ...
    def drain(self, tables: Floats, sums: Floats, first: int, last: int) -> None: ...

@final
class Plan:
    n_sequences: int
    n_columns: int
    n_bytes: int
    def __new__(
        cls,
        layout: Layout,
        batch: tuple[Any, ...],
        labelling: tuple[Any, ...] | None = None,
        weights: Floats | None = None,
    ) -> Self: ...
    @property
    def starts(self) -> Int64s: ...
    def parts(self) -> object: ...
    @staticmethod
    def from_parts(layout: Layout, parts: object) -> Plan: ...

class Posterior:
    def decode(self) -> Int32s: ...
    def log_partitions(self, less_gold: bool = False) -> Doubles: ...
    def marginals(self) -> Floats: ...
    def pair_marginals(self) -> Floats: ...
    def samples(self, n: int, seed: int) -> Int32s: ...
    def span_probabilities(
        self, firsts: Int64s, spans: Int64s, label_types: Int32s, joined: NDArray[np.uint8]
    ) -> Doubles: ...
    def best_paths(self, limit: int) -> tuple[Int32s, Int64s, Doubles]: ...

@final
class PlanPosterior(Posterior):
    def __new__(
        cls,
        plan: Plan,
        table: Floats,
        decode_bias: Floats | None,
        log_space: bool,
        clamped: bool = False,
        first: int = 0,
    ) -> Self: ...

@final
class Decoder:
    def __new__(
        cls, layout: Layout, table: Floats, decode_bias: Floats | None, names: tuple[_Label, ...]
    ) -> Self: ...
    def decode(self, block: AttributeBlock) -> list[_Label] | None: ...

def name_labels(ids: Int32s, starts: Int64s, names: tuple[_Label, ...]) -> list[list[_Label]]: ...
def name_columns(rows: Floats, names: tuple[_Label, ...]) -> list[dict[_Label, float]]: ...
def differentiate(
    plan: Plan,
    first: int,
    last: int,
    table: Floats,
    gradient: Floats,
    curvature: Floats | None,
    log_space: bool,
) -> float: ...
def learn(
    layout: Layout,
    plans: list[Plan],
    visits: Int64s,
    table: Floats,
    gradient: Floats,
    memory: Floats,
    rule: dict[str, float],
    log_space: bool,
) -> float: ...

@final
class ScoresPosterior(Posterior):
    places: Int64s
    def __new__(
        cls,
        emissions: _Reals,
        chain: Doubles,
        mask: NDArray[np.uint8] | None,
        rows: Int64s,
        tags: Int64s | None = None,
    ) -> Self: ...
    def derive(
        self, weights: Doubles, d_emissions: _Reals, of_chain: bool
    ) -> tuple[Doubles, Doubles]: ...

@final
class LbfgsVectors:
    point: Floats
    gradient: Floats
    trial_point: Floats
    trial_gradient: Floats
    preconditioner: Floats
    l2: Floats
    slope: Floats
    spare: Floats
    size: int
    def __new__(cls, size: int, memory: int, c1: float) -> Self: ...
    @property
    def n_pairs(self) -> int: ...
    def state(self, n_pairs: int) -> list[Floats]: ...
    def keep_oldest_pairs(self, count: int) -> None: ...
    def accept_trial(self) -> None: ...
    def update_history(self, part: Slice) -> Doubles: ...
    def first_loop(self, a: Doubles, part: Slice) -> Doubles: ...
    def second_loop(self, b: Doubles, part: Slice) -> None: ...
    def trial_step(self, length: float, part: Slice) -> Doubles: ...
