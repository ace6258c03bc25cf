from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._base.attribute_block import AttributeBlock
from ._base.threads import Slice

_Label = str | int
_Floats = NDArray[np.float32]
_Doubles = NDArray[np.float64]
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

def zeros(n_vectors: int, size: int) -> _Floats: ...

class Layout:
    n_labels: int
    stride: int
    n_attributes: int
    n_weights: int
    n_slots: int
    def __init__(
        self,
        transitions: NDArray[np.uint8],
        starts: NDArray[np.int64],
        outcomes: NDArray[np.int32],
        dense: NDArray[np.uint8],
        tiers: NDArray[np.uint8],
        is_local: bool,
        fixed: _Floats | None,
    ) -> None: ...
    def new_table(self) -> _Floats: ...
    def chain(self, table: _Floats) -> _Floats: ...
    def fill(self, table: _Floats, weights: _Floats, first: int, last: int) -> None: ...
    def read(self, table: _Floats) -> _Floats: ...
    def drain(self, tables: _Floats, sums: _Floats, first: int, last: int) -> None: ...

class Plan:
    n_sequences: int
    n_columns: int
    n_bytes: int
    def __init__(
        self,
        layout: Layout,
        batch: tuple[Any, ...],
        labelling: tuple[Any, ...] | None = None,
        weights: _Floats | None = None,
    ) -> None: ...
    @property
    def starts(self) -> NDArray[np.int64]: ...
    def parts(self) -> object: ...
    @staticmethod
    def from_parts(layout: Layout, parts: object) -> Plan: ...

class Posterior:
    def decode(self) -> NDArray[np.int32]: ...
    def log_partitions(self, less_gold: bool = False) -> _Doubles: ...
    def marginals(self) -> _Floats: ...
    def pair_marginals(self) -> _Floats: ...
    def samples(self, n: int, seed: int) -> NDArray[np.int32]: ...
    def span_probabilities(
        self,
        firsts: NDArray[np.int64],
        spans: NDArray[np.int64],
        label_types: NDArray[np.int32],
        joined: NDArray[np.uint8],
    ) -> _Doubles: ...
    def best_paths(self, limit: int) -> tuple[NDArray[np.int32], NDArray[np.int64], _Doubles]: ...

class PlanPosterior(Posterior):
    def __init__(
        self,
        plan: Plan,
        table: _Floats,
        decode_bias: _Floats | None,
        log_space: bool,
        clamped: bool = False,
        first: int = 0,
    ) -> None: ...

class Decoder:
    def __init__(
        self, layout: Layout, table: _Floats, decode_bias: _Floats | None, names: tuple[_Label, ...]
    ) -> None: ...
    def decode(self, block: AttributeBlock) -> list[_Label] | None: ...

def name_labels(
    ids: NDArray[np.int32], starts: NDArray[np.int64], names: tuple[_Label, ...]
) -> list[list[_Label]]: ...
def name_columns(rows: _Floats, names: tuple[_Label, ...]) -> list[dict[_Label, float]]: ...
def differentiate(
    plan: Plan,
    first: int,
    last: int,
    table: _Floats,
    gradient: _Floats,
    curvature: _Floats | None,
    log_space: bool,
) -> float: ...
def learn(
    layout: Layout,
    plans: list[Plan],
    visits: NDArray[np.int64],
    table: _Floats,
    gradient: _Floats,
    memory: _Floats,
    rule: dict[str, float],
    log_space: bool,
) -> float: ...

class ScoresPosterior(Posterior):
    places: NDArray[np.int64]
    def __init__(
        self,
        emissions: _Reals,
        chain: _Doubles,
        mask: NDArray[np.uint8] | None,
        rows: NDArray[np.int64],
        tags: NDArray[np.int64] | None = None,
    ) -> None: ...
    def derive(
        self, weights: _Doubles, d_emissions: _Reals, of_chain: bool
    ) -> tuple[_Doubles, _Doubles]: ...

class LbfgsVectors:
    point: _Floats
    gradient: _Floats
    trial_point: _Floats
    trial_gradient: _Floats
    preconditioner: _Floats
    l2: _Floats
    slope: _Floats
    spare: _Floats
    size: int
    def __init__(self, size: int, memory: int, c1: float) -> None: ...
    @property
    def n_pairs(self) -> int: ...
    def state(self, n_pairs: int) -> list[_Floats]: ...
    def keep_oldest_pairs(self, count: int) -> None: ...
    def accept_trial(self) -> None: ...
    def update_history(self, part: Slice) -> _Doubles: ...
    def first_loop(self, a: _Doubles, part: Slice) -> _Doubles: ...
    def second_loop(self, b: _Doubles, part: Slice) -> None: ...
    def trial_step(self, length: float, part: Slice) -> _Doubles: ...
