"""Every parameter of the estimators, declared once.

A declaration gives the default, the check, the line in the class's docstring and the command's
option. The parameters come in groups. An estimator inherits the groups that it takes, and each
part of fastcrf asks only for the group that it needs.
"""

from __future__ import annotations

import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._core import MAX_MEMORIES
from ..corpora.tokenization import EXPECTED, Tokenizer, is_tokenizer
from ..features.template import Template
from ..labels import constraints as rules
from ..labels.constraints import Constraints, LabelBias
from ..labels.schemes import SCHEMES

Documented = TypeVar("Documented", bound=type)

KINDS = ("crf", "memm", "hmm")
CHECKPOINT_SECONDS = 60


class Rule(NamedTuple):
    """The values that a parameter takes."""

    accepts: Callable[[Any], bool]
    expected: str  # describes them in an error
    type: Any = None  # what the command reads them as; None if it has an option of its own

    def or_none(self) -> Rule:
        return Rule(lambda v: v is None or self.accepts(v), f"None or {self.expected}", self.type)


def _number(low: float, high: float, expected: str) -> Rule:
    return Rule(lambda v: isinstance(v, Real) and low <= float(v) <= high, expected, float)


def _integer(low: int, high: int | None = None) -> Rule:
    return Rule(
        lambda v: isinstance(v, Integral) and low <= int(v) <= (high or int(v)),
        f"an integer from {low}" + f" to {high}" * bool(high),
        int,
    )


_AMOUNT = _number(0, 1e15, "a number from 0 to 1e15")
_POSITIVE = _number(1e-15, 1e15, "a number from 1e-15 to 1e15")
_SWITCH = Rule(lambda v: isinstance(v, int | np.bool_), "True or False", bool)
_TEXT = Rule(lambda v: isinstance(v, str) and v != "", "some text", str)
_PAIRS = f"None, one of {', '.join(SCHEMES)}, or a list of (previous label, label) pairs"


def _declare(default: Any, rule: Rule, doc: str, *, of_machine: bool = False) -> Any:
    """A parameter `of_machine` changes no result, so model files and checkpoints leave it out."""
    return field(default=default, metadata={"rule": rule, "doc": doc, "of_machine": of_machine})


@dataclass(eq=False, repr=False, init=False, kw_only=True)
class PredictionParameters:
    """These apply to a model that is already trained, and are saved with it."""

    constraints: Constraints = _declare(
        "auto",
        Rule(rules.are_constraints, f"'auto', {_PAIRS}"),
        'What may be predicted. "auto" allows only well-formed chunks, if the labels follow a '
        'scheme. It may also be a scheme such as "IOB2", the allowed pairs, or None for anything.',
    )
    label_bias: LabelBias = _declare(
        None,
        Rule(rules.is_label_bias, "None or a dict from labels to numbers within ±10,000"),
        'What prediction adds to some labels\' scores at each token. {"O": -1} finds more chunks.',
    )
    tokenizer: Tokenizer | None = _declare(
        None,
        Rule(is_tokenizer, EXPECTED).or_none(),
        f"How to cut raw text: {EXPECTED}. None cuts it as the training data was cut.",
    )
    log_space: bool = _declare(
        False, _SWITCH, "Use the slow float64 lattice everywhere, and not only where it is needed."
    )


@dataclass(eq=False, repr=False, init=False, kw_only=True)
class ResourceParameters:
    max_memory: float | None = _declare(
        None,
        _AMOUNT._replace(type=None).or_none(),
        "The bytes of training data to hold in memory; the rest goes to a temporary file. None is "
        "a quarter of what the process may use.",
        of_machine=True,
    )
    n_jobs: int | None = _declare(
        None,
        Rule(lambda v: isinstance(v, Integral) and v != 0, "an integer other than 0").or_none(),
        "The number of threads. None is every usable core, up to OMP_NUM_THREADS; -1 is all.",
        of_machine=True,
    )


@dataclass(eq=False, repr=False, init=False, kw_only=True)
class FeatureParameters:
    """These choose which weights a model has."""

    template: Template | None = _declare(
        None,
        Rule(
            lambda v: isinstance(v, Template), "Template(text) or Template.from_file(path)"
        ).or_none(),
        "The rules that turn words or columns into attributes. None is the built-in template.",
    )
    edge_prefix: str | None = _declare(
        None, _TEXT.or_none(), "Attributes whose names start so weigh pairs of adjacent labels."
    )
    topology: Constraints = _declare(
        None,
        Rule(rules.are_explicit_constraints, _PAIRS),
        "Constraints that are part of the model, and so hold in training too.",
    )
    min_freq: float = _declare(0, _AMOUNT, "Drop attribute-label pairs that occur less often.")
    all_possible_states: bool = _declare(
        False, _SWITCH, "Give an attribute a weight for every label, not only those seen with it."
    )
    all_possible_transitions: bool = _declare(
        True, _SWITCH, "Give every pair of labels a weight, not only the pairs that were seen."
    )


@dataclass(eq=False, repr=False, init=False)
class AlgorithmParameter:
    algorithm: str = _declare(
        "lbfgs",
        _TEXT,
        'How to train: "lbfgs", "sgd" or "iterative-scaling". A CRF can also learn from its '
        'mistakes, without penalties: "ap" (averaged perceptron), "pa" or "arow".',
    )


@dataclass(eq=False, repr=False, init=False, kw_only=True)
class OptimiserParameters:
    c1: float = _declare(0.0, _AMOUNT, "The L1 penalty, which sets weights to zero.")
    c2: float = _declare(1.0, _AMOUNT, "The L2 penalty, which keeps weights small.")
    num_memories: int = _declare(6, _integer(1, MAX_MEMORIES), "The steps that L-BFGS remembers.")
    random_state: int | None = _declare(
        0, _integer(0).or_none(), "The seed of the order in which online algorithms visit the data."
    )


@dataclass(eq=False, repr=False, init=False, kw_only=True)
class LoopParameters:
    max_iterations: int | None = _declare(
        None, _integer(1).or_none(), "None runs online algorithms for 30 epochs, others to the end."
    )
    tol: float = _declare(
        1e-5, _AMOUNT, "Stop when ten iterations lower the objective by less than this share of it."
    )
    patience: int | None = _declare(
        None, _integer(1).or_none(), "Stop after so many iterations with no better dev F1."
    )
    verbose: bool | None = _declare(
        None, _SWITCH.or_none(), "Show progress. None does on a terminal.", of_machine=True
    )


@dataclass(eq=False, repr=False, init=False, kw_only=True)
class MistakeParameters:
    """These belong to the perceptron, passive-aggressive and AROW."""

    averaging: bool = _declare(True, _SWITCH, '"ap" and "pa" keep the mean of all steps\' weights.')
    pa_type: int = _declare(
        1, _integer(0, 2), 'A step of "pa" is free (0), capped at c (1) or damped by 1 / 2c (2).'
    )
    c: float = _declare(1.0, _POSITIVE, 'The larger this is, the longer a step of "pa" may be.')
    error_sensitive: bool = _declare(
        True, _SWITCH, '"pa" seeks a margin of the square root of the number of errors, and not 1.'
    )
    variance: float = _declare(
        1.0, _POSITIVE, 'The variance that each weight starts with in "arow".'
    )
    gamma: float = _declare(1.0, _POSITIVE, 'The larger this is, the shorter the steps of "arow".')


@dataclass(eq=False, repr=False, init=False, kw_only=True)
class HmmParameters:
    smoothing: float = _declare(
        0.2, _POSITIVE, "The HMM's pseudo-count for each word, and for each label's successors."
    )
    spelling: bool = _declare(
        True, _SWITCH, "The HMM guesses the labels of rare words from their shapes and endings."
    )


@dataclass(eq=False, repr=False, init=False)
class LogLinearParameters(
    LoopParameters, FeatureParameters, OptimiserParameters, AlgorithmParameter
):
    """These are the parameters of training that the CRF and the MEMM share."""


@dataclass(eq=False, kw_only=True)
class Settings(
    HmmParameters, MistakeParameters, ResourceParameters, PredictionParameters, LogLinearParameters
):
    """A copy of an estimator's parameters for one training run, which then becomes its record."""

    kind: str = _declare("crf", Rule(KINDS.__contains__, f"one of {KINDS}"), "The estimator.")

    def checked(self) -> Settings:
        check(**vars(self))
        return replace(self, topology=rules.as_listed(self.topology))

    def with_features_of(self, trained: Settings) -> Settings:
        """Take a trained model's template, edge prefix, topology and tokenizer, unless given."""
        names = "template", "edge_prefix", "topology", "tokenizer"
        return replace(self, **{n: getattr(self, n) or getattr(trained, n) for n in names})


DECLARED = {each.name: each for each in fields(Settings)}
# A model file holds these. Its template is not among them, as it is part of the model itself.
STORED = [k for k, each in DECLARED.items() if not each.metadata["of_machine"] and k != "template"]


def check(**values: object) -> None:
    for name, value in values.items():
        rule = DECLARED[name].metadata["rule"]
        if not rule.accepts(value):
            raise ValueError(f"{name} must be {rule.expected}, not {value!r}")


def documented(cls: Documented) -> Documented:
    """Put an entry for each of the class's parameters in place of {parameters} in its docstring."""
    lines = (f"{f.name} (default {f.default!r}): {f.metadata['doc']}" for f in fields(cls))
    text = "\n".join(textwrap.fill(line, 88, subsequent_indent="    ") for line in lines)
    before, _, after = (cls.__doc__ or "").partition("{parameters}")
    indent = before.rpartition("\n")[2]
    cls.__doc__ = before + textwrap.indent(text, indent).lstrip() + after
    return cls
