"""The record of a training run. Old pickles name this module and its classes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from ...labels.evaluation import Report, scores_of
from ...labels.ids import Label
from ...training.loop.control import Progress
from ...training.optimisers.diagnostics import Diagnostics

Info = dict[str, Any]


class LabelScore(NamedTuple):
    """One label's held-out scores. The counts are of right, predicted and gold tokens."""

    match: int
    model: int
    ref: int
    precision: float | None  # None for a label that the held-out data lacks
    recall: float | None
    f1: float | None


class TrainLogParser:
    """The record of a training run, with the fields of python-crfsuite's parser.

    Despite its name it parses nothing, because the trainer gives it the values directly.
    """

    def __init__(self) -> None:
        self.featgen_percent = 0
        self.featgen_num_features: int | None = None
        self.featgen_seconds: float | None = None
        self.training_seconds: float | None = None
        self.storing_seconds: float | None = None
        self.iterations: list[Info] = []
        self.last_iteration: Info | None = None
        self.log: list[str] = []
        self.events: list[tuple[str, int, int]] = []  # (name, start, end) in `log`

    def to_plain(self) -> dict[str, Any]:
        """Return the fields for a pickle, with each `LabelScore` as a plain tuple."""
        return _with_scores_as(tuple, vars(self))

    @staticmethod
    def from_plain(plain: dict[str, Any]) -> TrainLogParser:
        vars(parser := TrainLogParser()).update(_with_scores_as(LabelScore._make, plain))
        return parser

    @property
    def last_log(self) -> str:
        _, start, end = self.events[-1]
        return "".join(self.log[start:end])

    def add_event(self, event: str, text: str) -> None:
        self.events.append((event, len(self.log), len(self.log) + 1))
        self.log.append(text)

    def add_iteration(
        self, progress: Progress, state: Diagnostics, seconds: float, gold: Mapping[Label, int]
    ) -> str:
        """Record an iteration, and return its line for the log.

        `gold` has each label's count in the held-out data.
        """
        info: Info = {"num": progress.iteration, "scores": {}, "loss": progress.loss}
        info |= {"feature_norm": state.weight_norm, "time": seconds}
        if state.gradient_norm is not None:
            info |= {"error_norm": state.gradient_norm, "active_features": state.n_active}
            info |= {"linesearch_trials": state.n_trials, "linesearch_step": state.step_length}
        line = f"Iteration {progress.iteration}: loss {progress.loss:,.2f} in {seconds:.3f} s"
        if progress.dev:
            info |= _held_out(progress.dev, gold)
            line += f"; held out: accuracy {progress.dev.accuracy:.2%}, F1 {info['avg_f1']:.2%}"
        self.iterations.append(info)
        self.last_iteration = info
        return line


def _with_scores_as(convert: Callable[[Any], Any], fields: dict[str, Any]) -> dict[str, Any]:
    iterations = [
        info | {"scores": {label: convert(row) for label, row in info["scores"].items()}}
        for info in fields["iterations"]
    ]
    return fields | {"iterations": iterations, "last_iteration": [None, *iterations][-1]}


def _held_out(report: Report, gold: Mapping[Label, int]) -> Info:
    """Restate a report as CRFsuite would: by tokens, averaged over all of the model's labels."""
    missed: Counter[Label] = Counter()
    spurious: Counter[Label] = Counter()
    for (wanted, predicted), count in report.confusions.items():
        missed[wanted] += count
        spurious[predicted] += count
    scores = {}
    for label, count in gold.items():
        right = count - missed[label]
        found = scores_of(count, right + spurious[label], right)
        rates = (found.precision, found.recall, found.f1) if count else (None, None, None)
        scores[label] = LabelScore(right, found.predicted, count, *rates)
    info: Info = {"scores": scores}
    for name in ("precision", "recall", "f1"):
        info[f"avg_{name}"] = sum(getattr(row, name) or 0 for row in scores.values()) / len(scores)
    for name, share, total in (
        ("item_accuracy", report.accuracy, report.n_tokens),
        ("instance_accuracy", report.sequence_accuracy, report.n_sequences),
    ):
        info |= {name: Fraction(round(share * total), total), f"{name}_float": share}
    return info
