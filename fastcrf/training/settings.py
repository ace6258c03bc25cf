"""The parameters of a CRF, checked before any work is done."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real

import numpy as np

from ..constraints import Constraints, LabelBias, are_constraints, is_label_bias
from ..corpora import tokenizers
from ..corpora.tokenizers import Tokenizer
from ..features.template import Template
from ..schemes import SCHEMES

ALGORITHMS = ("lbfgs", "sgd")
MAX_PENALTY = 1e15


@dataclass(frozen=True)
class Settings:
    """`CRF` documents each field. Those that a model file may lack have defaults."""

    algorithm: str
    c1: float
    c2: float
    max_iterations: int | None
    tol: float
    min_freq: float
    all_possible_states: bool
    all_possible_transitions: bool
    template: Template | None
    constraints: Constraints
    log_space: bool
    random_state: int | None
    edge_prefix: str | None = None
    label_bias: LabelBias = None
    patience: int | None = None
    tokenizer: Tokenizer | None = None
    max_memory: float | None = None
    n_jobs: int | None = None
    verbose: bool | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check(name, value)

    def with_features_of(self, trained: Settings) -> Settings:
        """With a trained model's template, edge prefix and tokenizer, unless others are given."""
        return replace(
            self,
            template=self.template or trained.template,
            edge_prefix=self.edge_prefix or trained.edge_prefix,
            tokenizer=self.tokenizer or trained.tokenizer,
        )


def check(name: str, value: object) -> None:
    is_valid, expected = _RULES[name]
    if not is_valid(value):
        raise ValueError(f"{name} must be {expected}, not {value!r}")


def _is_amount(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value) and 0 <= float(value) <= MAX_PENALTY


def _is_integer_from(lowest: float, value: object) -> bool:
    return value is None or (isinstance(value, Integral) and int(value) >= lowest)


def _is_switch(value: object) -> bool:
    return isinstance(value, int | np.bool_)


_AMOUNT = _is_amount, "a number from 0 to 1e15"
_COUNT = partial(_is_integer_from, 1), "None or an integer from 1"
_SWITCH = _is_switch, "True or False"
_RULES: dict[str, tuple[Callable[[object], bool], str]] = {
    "algorithm": (lambda value: value in ALGORITHMS, " or ".join(map(repr, ALGORITHMS))),
    "c1": _AMOUNT,
    "c2": _AMOUNT,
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
