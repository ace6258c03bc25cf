"""CRFsuite's algorithms and parameters, and the settings that they stand for."""

import math
from contextlib import suppress
from typing import Any, NamedTuple

from ..._core import MAX_MEMORIES
from ...model.parameters import Settings
from ...training.algorithms import ALGORITHMS

Value = float | str
Parameters = dict[str, Any]


class Algorithm(NamedTuple):
    """One of CRFsuite's training algorithms."""

    name: str  # its name in fastcrf
    defaults: Parameters  # A parameter's values are converted to the type of its default.


_FEATURES = {
    "feature.minfreq": 0.0,
    "feature.possible_states": False,
    "feature.possible_transitions": False,
}
_MISTAKES = _FEATURES | {"max_iterations": 100, "epsilon": 0.0}
_LINE_SEARCH = {"linesearch": "MoreThuente", "max_linesearch": 20}
_CALIBRATION = {
    "calibration.eta": 0.1,
    "calibration.rate": 2.0,
    "calibration.samples": 1000.0,
    "calibration.candidates": 10,
    "calibration.max_trials": 20,
}
_LBFGS = {"c1": 0.0, "c2": 1.0, "max_iterations": 2**31 - 1, "num_memories": 6, "epsilon": 1e-5}
_SGD = {"c2": 1.0, "max_iterations": 1000, "period": 10, "delta": 1e-6}
_PA = {"type": 1, "c": 1.0, "error_sensitive": True, "averaging": True}

_ALGORITHMS = {
    "lbfgs": Algorithm("lbfgs", _FEATURES | _LBFGS | {"period": 10, "delta": 1e-5} | _LINE_SEARCH),
    "l2sgd": Algorithm("sgd", _FEATURES | _SGD | _CALIBRATION),
    "ap": Algorithm("ap", _MISTAKES),
    "pa": Algorithm("pa", _MISTAKES | _PA),
    "arow": Algorithm("arow", _MISTAKES | {"variance": 1.0, "gamma": 1.0}),
}
_LONG_NAMES = {"averaged-perceptron": "ap", "passive-aggressive": "pa"}

HELP = {
    "feature.minfreq": "Drop attribute-label pairs that occur less often than this.",
    "feature.possible_states": "Give each attribute a weight for every label.",
    "feature.possible_transitions": "Give every pair of labels a weight.",
    "c1": "The weight of the L1 penalty.",
    "c2": "The weight of the L2 penalty.",
    "max_iterations": "The most iterations or epochs to run.",
    "num_memories": f"The steps that L-BFGS remembers, of which it uses {MAX_MEMORIES} at most.",
    "epsilon": "Stop once the relative gradient (lbfgs) or the mean loss falls to this.",
    "period": "The iterations over which `delta` is measured.",
    "delta": "Stop when `period` iterations lower the loss by less than this share of it.",
    "type": "How a step is limited: 0 not at all, 1 at c, and 2 smoothly, by 1 / (2 c).",
    "c": "The larger this is, the longer a step may be.",
    "error_sensitive": "Seek a margin of the square root of the number of wrong labels.",
    "averaging": "Return the mean of the weights over all steps.",
    "variance": "Each weight's first variance.",
    "gamma": "The larger this is, the shorter the steps.",
} | dict.fromkeys([*_LINE_SEARCH, *_CALIBRATION], "It has no effect in fastcrf.")


def find_algorithm(name: str) -> Algorithm:
    key = str(name).lower()
    if (found := _ALGORITHMS.get(_LONG_NAMES.get(key, key))) is None:
        raise ValueError(f"unknown algorithm {name!r}; choose one of {', '.join(_ALGORITHMS)}")
    return found


def converted(name: str, value: Any, default: Value) -> Value:
    """Convert a parameter's value to the type of its default. A number may come as text."""
    if isinstance(default, str):
        return str(value)
    with suppress(TypeError, ValueError):
        if math.isfinite(number := float(value)):
            return type(default)(number)
    raise ValueError(f"{name} must be a number, not {value!r}")


def settings_for(algorithm: Algorithm, given: Parameters) -> Settings:
    """Translate CRFsuite's parameters into fastcrf's settings.

    `tol` is 0, because the trainer applies CRFsuite's own stopping rules in a callback.
    """
    limit, given = given["max_iterations"], given | {"pa_type": given.get("type")}
    own = {name: given[name] for name in ALGORITHMS[algorithm.name].parameters if name in given}
    if algorithm.name == "lbfgs":
        own["num_memories"], limit = min(own["num_memories"], MAX_MEMORIES), limit or None
    return Settings(
        algorithm.name,
        max_iterations=limit,
        tol=0,
        min_freq=max(given["feature.minfreq"], 0),
        all_possible_states=given["feature.possible_states"],
        all_possible_transitions=given["feature.possible_transitions"],
        constraints=None,
        verbose=False,
        **own,
    ).checked()
