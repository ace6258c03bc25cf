"""Every parameter of the estimators, declared once.

A parameter is a field of a group, with a line in that group's docstring. From those come its
default, its check, its entry in `help(CRF)` and the command's option. An estimator inherits the
groups that it takes, and each part of fastcrf asks only for the group that it needs.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from inspect import cleandoc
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
    expected: str  # a description of them, for an error
    type: Any = None  # the type that the command parses; None if no option is generated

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
_BYTES = _AMOUNT._replace(type=None)  # The command's own option takes units.
_POSITIVE = _number(1e-15, 1e15, "a number from 1e-15 to 1e15")
_SWITCH = Rule(lambda v: isinstance(v, int | np.bool_), "True or False", bool)
_TEXT = Rule(lambda v: isinstance(v, str) and v != "", "some text", str)
_PAIRS = f"None, one of {', '.join(SCHEMES)}, or a list of (previous label, label) pairs"
_BIASES = Rule(rules.is_label_bias, "None or a dict from labels to numbers within ±10,000")
_THREADS = Rule(lambda v: isinstance(v, Integral) and v != 0, "an integer other than 0")
_TEMPLATE = Rule(lambda v: isinstance(v, Template), "Template(text) or Template.from_file(path)")


def _declare(default: Any, rule: Rule, *, of_machine: bool = False) -> Any:
    """Make the dataclass field for a parameter.

    One that is `of_machine` concerns only how a run uses the machine, so model files and
    checkpoints leave it out.
    """
    return field(default=default, metadata={"rule": rule, "of_machine": of_machine})


@dataclass(eq=False, repr=False, init=False, kw_only=True)
class PredictionParameters:
    """These also apply to a model that is already trained, and are saved with it.

    constraints: What may be predicted. "auto" allows only well-formed chunks, if the labels
        follow a scheme. It may also be a scheme such as "IOB2", a list of the allowed
        (previous label, label) pairs, or None for anything.
    label_bias: A dict of what prediction adds to some labels' scores at each token.
        {"O": -1} finds more chunks.
    tokenizer: How to cut raw text: "words", "hyphenated", "characters", a compiled pattern
        or a function. None cuts it as the training data was cut.
    log_space: Use the slow float64 lattice for every sequence, not only where it is needed.
    """

    constraints: Constraints = _declare("auto", Rule(rules.are_constraints, f"'auto', {_PAIRS}"))
    label_bias: LabelBias = _declare(None, _BIASES)
    tokenizer: Tokenizer | None = _declare(None, Rule(is_tokenizer, EXPECTED).or_none())
    log_space: bool = _declare(False, _SWITCH)


@dataclass(eq=False, repr=False, init=False, kw_only=True)
class ResourceParameters:
    """These say how much of the machine to use.

    max_memory: The bytes of training data to hold in memory. The rest goes to a temporary
        file. None is a quarter of what the process may use.
    n_jobs: The number of threads. None is every usable core, up to OMP_NUM_THREADS. -1 is
        every core, and -2 all but one.
    """

    max_memory: float | None = _declare(None, _BYTES.or_none(), of_machine=True)
    n_jobs: int | None = _declare(None, _THREADS.or_none(), of_machine=True)


@dataclass(eq=False, repr=False, init=False, kw_only=True)
class FeatureParameters:
    """These choose which weights a model has.

    template: A `Template`, whose rules turn words or columns into attributes. None is the
        built-in template.
    edge_prefix: Attributes whose names start with this get weights for pairs of adjacent
        labels, and not for single labels.
    topology: Constraints that are part of the model, and so hold in training too.
    min_freq: Drop attribute-label pairs that occur less often than this. With
        all_possible_states, drop attributes that occur less often than this.
    all_possible_states: Give an attribute a weight for every label, and not only for those
        that were seen with it.
    all_possible_transitions: Give every pair of labels a weight, and not only the pairs that
        were seen.
    """

    template: Template | None = _declare(None, _TEMPLATE.or_none())
    edge_prefix: str | None = _declare(None, _TEXT.or_none())
    topology: Constraints = _declare(None, Rule(rules.are_explicit_constraints, _PAIRS))
    min_freq: float = _declare(0, _AMOUNT)
    all_possible_states: bool = _declare(False, _SWITCH)
    all_possible_transitions: bool = _declare(True, _SWITCH)


@dataclass(eq=False, repr=False, init=False)
class OptimiserParameters:
    """These choose the objective, and the method that lowers it.

    algorithm: "lbfgs" finds the optimum on all threads, "sgd" gets near it in a few epochs,
        and "iterative-scaling" is for study. A CRF can also learn from its mistakes, without
        penalties: by "ap" (the averaged perceptron), "pa" (passive-aggressive) or "arow".
    c1: The weight of the L1 penalty, which sets weights to zero and so shrinks the model.
    c2: The weight of the L2 penalty, which keeps weights small.
    num_memories: The number of past steps that L-BFGS remembers.
    random_state: The seed of the order in which an online algorithm visits the data.
    """

    algorithm: str = _declare("lbfgs", _TEXT)
    _: KW_ONLY
    c1: float = _declare(0.0, _AMOUNT)
    c2: float = _declare(1.0, _AMOUNT)
    num_memories: int = _declare(6, _integer(1, MAX_MEMORIES))
    random_state: int | None = _declare(0, _integer(0).or_none())


@dataclass(eq=False, repr=False, init=False, kw_only=True)
class LoopParameters:
    """These say when training stops, and what it shows meanwhile.

    max_iterations: The most iterations or epochs to run. None runs an online algorithm for
        at most 30 epochs, and the others until they converge.
    tol: Stop when ten iterations lower the objective by less than this share of it.
    patience: Stop after this many iterations without a better F1 on the dev set, and keep
        the best weights.
    verbose: Show a progress bar. None shows it on a terminal or in a notebook.
    """

    max_iterations: int | None = _declare(None, _integer(1).or_none())
    tol: float = _declare(1e-5, _AMOUNT)
    patience: int | None = _declare(None, _integer(1).or_none())
    verbose: bool | None = _declare(None, _SWITCH.or_none(), of_machine=True)


@dataclass(eq=False, repr=False, init=False, kw_only=True)
class MistakeParameters:
    """These belong to the algorithms that learn from their mistakes.

    averaging: "ap" and "pa" keep the mean of the weights over all steps, and not the last.
    pa_type: A step of "pa" is not limited (0), is capped at c (1), or is damped by
        1 / (2 c) (2).
    c: The larger this is, the longer a step of "pa" may be.
    error_sensitive: "pa" seeks a margin of the square root of the number of wrong labels,
        and not of 1.
    variance: The variance that each weight starts with in "arow".
    gamma: The larger this is, the shorter the steps of "arow".
    """

    averaging: bool = _declare(True, _SWITCH)
    pa_type: int = _declare(1, _integer(0, 2))
    c: float = _declare(1.0, _POSITIVE)
    error_sensitive: bool = _declare(True, _SWITCH)
    variance: float = _declare(1.0, _POSITIVE)
    gamma: float = _declare(1.0, _POSITIVE)


@dataclass(eq=False, repr=False, init=False, kw_only=True)
class HmmParameters:
    """These belong to the hidden Markov model.

    smoothing: The pseudo-count that an HMM adds for each word, and for each label's
        successors.
    spelling: An HMM shares a word's pseudo-count among the labels by the word's shape and
        ending, which is also how it tags unknown words. False shares it equally.
    """

    smoothing: float = _declare(0.2, _POSITIVE)
    spelling: bool = _declare(True, _SWITCH)


@dataclass(eq=False, repr=False, init=False)
class LogLinearParameters(LoopParameters, FeatureParameters, OptimiserParameters):
    """These are the parameters of training that the CRF and the MEMM share."""


@dataclass(eq=False, kw_only=True)
class Settings(
    HmmParameters, MistakeParameters, ResourceParameters, PredictionParameters, LogLinearParameters
):
    """A copy of an estimator's parameters for one training run, which then becomes its record."""

    kind: str = _declare("crf", Rule(KINDS.__contains__, f"one of {KINDS}"))

    def checked(self) -> Settings:
        """Check every value, and return a copy with any pairs of its topology as a list."""
        check(**vars(self))
        return replace(self, topology=rules.as_listed(self.topology))

    def with_features_of(self, trained: Settings) -> Settings:
        """Take a trained model's template, edge prefix, topology and tokenizer, unless given."""
        names = "template", "edge_prefix", "topology", "tokenizer"
        return replace(self, **{n: getattr(self, n) or getattr(trained, n) for n in names})


# DECLARED maps each parameter's name to its field, and DOCS maps it to its text in the docstrings.
DECLARED = {each.name: each for each in fields(Settings)}
_GROUPS_TEXT = "\n".join(cleandoc(group.__doc__ or "") for group in Settings.__mro__)
DOCS = dict(re.findall(r"(?m)^(\w+): (.*(?:\n .*)*)", _GROUPS_TEXT))
# A model file holds these parameters. The template is not one, as it is saved with the encoder.
STORED = [k for k, each in DECLARED.items() if not each.metadata["of_machine"] and k != "template"]


def check(**values: object) -> None:
    """Raise a ValueError for the first value that its parameter's rule does not accept."""
    for name, value in values.items():
        rule = DECLARED[name].metadata["rule"]
        if not rule.accepts(value):
            raise ValueError(f"{name} must be {rule.expected}, not {value!r}")


def documented(cls: Documented) -> Documented:
    """Put an entry for each of the class's parameters in place of {parameters} in its docstring."""
    text = "\n".join(f"{f.name} (default {f.default!r}): {DOCS.get(f.name)}" for f in fields(cls))
    before, _, after = (cls.__doc__ or "").partition("{parameters}")
    cls.__doc__ = before + text.replace("\n", "\n" + before.rpartition("\n")[2]) + after
    return cls
