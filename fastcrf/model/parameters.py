"""The parameters of a model, checked before any work is done."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from numbers import Integral, Real

import numpy as np

from .._core import MAX_MEMORIES
from ..corpora import tokenization as tokenizers
from ..corpora.tokenization import Tokenizer
from ..features.template import Template
from ..labels.constraints import (
    Constraints,
    LabelBias,
    are_constraints,
    are_explicit_constraints,
    as_listed,
    is_label_bias,
)
from ..labels.schemes import SCHEMES

MAX_PENALTY = 1e15
KINDS = ("crf", "memm", "hmm")

# The parameters that only some algorithms have.
ALGORITHMS = {
    "lbfgs": ("c1", "c2", "num_memories"),
    "sgd": ("c1", "c2"),
    "ap": ("averaging",),
    "pa": ("pa_type", "c", "error_sensitive", "averaging"),
    "arow": ("variance", "gamma"),
    "iterative-scaling": ("c2",),
}
OWN_PARAMETERS = tuple(dict.fromkeys(chain.from_iterable(ALGORITHMS.values())))


@dataclass(frozen=True)
class Settings:
    """The estimators document each field but `kind`, which says whose they are."""

    algorithm: str = "lbfgs"
    c1: float = 0.0
    c2: float = 1.0
    max_iterations: int | None = None
    tol: float = 1e-5
    min_freq: float = 0
    all_possible_states: bool = False
    all_possible_transitions: bool = True
    template: Template | None = None
    constraints: Constraints = "auto"
    log_space: bool = False
    random_state: int | None = 0
    edge_prefix: str | None = None
    label_bias: LabelBias = None
    patience: int | None = None
    tokenizer: Tokenizer | None = None
    max_memory: float | None = None
    n_jobs: int | None = None
    verbose: bool | None = None
    num_memories: int = 6
    pa_type: int = 1
    c: float = 1.0
    error_sensitive: bool = True
    averaging: bool = True
    variance: float = 1.0
    gamma: float = 1.0
    topology: Constraints = None
    kind: str = "crf"
    smoothing: float = 0.2
    spelling: bool = True

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check(name, value)
        for name in OWN_PARAMETERS:
            is_set = getattr(self, name) != getattr(Settings, name)
            if is_set and name not in ALGORITHMS[self.algorithm]:
                raise ValueError(f"{name} is not a parameter of algorithm={self.algorithm!r}")
        object.__setattr__(self, "topology", as_listed(self.topology))  # a copy
        if self.kind == "memm" and "c2" not in ALGORITHMS[self.algorithm]:
            raise ValueError(f"an MEMM needs a likelihood, which {self.algorithm!r} does not train")

    @property
    def uses_threads(self) -> bool:
        """Whether each thread has tables of its own. Counting and online algorithms use one."""
        return self.kind != "hmm" and self.algorithm in ("lbfgs", "iterative-scaling")

    def with_features_of(self, trained: Settings) -> Settings:
        """With a trained model's template, edge prefix, topology and tokenizer, unless given."""
        return replace(
            self,
            template=self.template or trained.template,
            edge_prefix=self.edge_prefix or trained.edge_prefix,
            topology=self.topology or trained.topology,
            tokenizer=self.tokenizer or trained.tokenizer,
        )


def check(name: str, value: object) -> None:
    is_valid, expected = _RULES[name]
    if not is_valid(value):
        raise ValueError(f"{name} must be {expected}, not {value!r}")


def _is_amount(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value) and 0 <= float(value) <= MAX_PENALTY


def _is_positive(value: object) -> bool:
    return isinstance(value, Real) and 1 / MAX_PENALTY <= float(value) <= MAX_PENALTY


def _is_integer_from(lowest: float, value: object) -> bool:
    return value is None or (isinstance(value, Integral) and int(value) >= lowest)


def _is_switch(value: object) -> bool:
    return isinstance(value, int | np.bool_)


_AMOUNT = _is_amount, "a number from 0 to 1e15"
_POSITIVE = _is_positive, "a number from 1e-15 to 1e15"
_COUNT = partial(_is_integer_from, 1), "None or an integer from 1"
_SWITCH = _is_switch, "True or False"
_RULES: dict[str, tuple[Callable[[object], bool], str]] = {
    "algorithm": (
        lambda value: isinstance(value, str) and value in ALGORITHMS,
        f"one of {', '.join(map(repr, ALGORITHMS))}",
    ),
    "c1": _AMOUNT,
    "c2": _AMOUNT,
    "num_memories": (
        lambda value: isinstance(value, Integral) and 1 <= int(value) <= MAX_MEMORIES,
        f"an integer from 1 to {MAX_MEMORIES}",
    ),
    "pa_type": (lambda value: isinstance(value, Integral) and 0 <= int(value) <= 2, "0, 1 or 2"),
    "c": _POSITIVE,
    "error_sensitive": _SWITCH,
    "averaging": _SWITCH,
    "variance": _POSITIVE,
    "gamma": _POSITIVE,
    "max_iterations": _COUNT,
    "tol": _AMOUNT,
    "min_freq": _AMOUNT,
    "all_possible_states": _SWITCH,
    "all_possible_transitions": _SWITCH,
    "template": (
        lambda value: value is None or isinstance(value, Template),
        "None, Template(text) or Template.from_file(path)",
    ),
    "edge_prefix": (
        lambda value: value is None or (isinstance(value, str) and value != ""),
        "None or the start of the edge attributes' names",
    ),
    "constraints": (
        are_constraints,
        f"'auto', None, one of {', '.join(SCHEMES)}, or a list of (previous label, label) pairs",
    ),
    "topology": (
        are_explicit_constraints,
        f"None, one of {', '.join(SCHEMES)}, or a list of (previous label, label) pairs",
    ),
    "kind": (lambda value: value in KINDS, f"one of {', '.join(KINDS)}"),
    "smoothing": _POSITIVE,
    "spelling": _SWITCH,
    "label_bias": (is_label_bias, "None or a dict from labels to numbers within ±10,000"),
    "tokenizer": (
        lambda value: value is None or tokenizers.is_tokenizer(value),
        f"None, {tokenizers.EXPECTED}",
    ),
    "patience": _COUNT,
    "log_space": _SWITCH,
    "max_memory": (lambda value: value is None or _is_amount(value), "None or a number of bytes"),
    "n_jobs": (
        lambda value: _is_integer_from(-math.inf, value) and value != 0,
        "None or an integer other than 0",
    ),
    "random_state": (lambda value: _is_integer_from(0, value), "None or an integer from 0"),
    "verbose": (lambda value: value is None or _is_switch(value), "None, True or False"),
}
