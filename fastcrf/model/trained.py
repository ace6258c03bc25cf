"""A model together with the record of its training."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from ..corpora.tokenization import Tokenization
from ..labels.ids import Label
from .model import Model
from .parameters import Settings


class Iteration(NamedTuple):
    """One entry in the history of training."""

    loss: float  # the objective
    seconds: float  # since optimisation began


class Summary(NamedTuple):
    """How a training run went, and why it ended."""

    loss: float
    n_weights: int  # counted before the weights that ended at zero were dropped
    stop_reason: str
    history: list[Iteration]
    dev_scores: Sequence[float] = ()  # the dev set's F1 after each iteration
    best_iteration: int | None = None  # the one with the best dev F1, counted from 1


class TrainedModel:
    """A model with its summary and settings: what an estimator holds, and a model file stores."""

    def __init__(
        self, model: Model, summary: Summary, settings: Settings, tokenization: Tokenization | None
    ) -> None:
        self.model = model
        self.summary = summary
        self.settings = settings
        self.tokenization = tokenization  # how the training data was cut into tokens

    @cached_property
    def state_features(self) -> dict[tuple[str, Label], float]:
        return self.model.features(of_attributes=True, of_pairs=False)

    @cached_property
    def transition_features(self) -> dict[tuple[Label, Label], float]:
        return self.model.features(of_attributes=False, of_pairs=True)

    @cached_property
    def edge_features(self) -> dict[tuple[str, Label, Label], float]:
        return self.model.features(of_attributes=True, of_pairs=True)

    def describe(self) -> str:
        """Sum up the model's size and its training in one line."""
        summary = self.summary
        text = f"{len(self.model.labels):,} labels, {summary.n_weights:,} weights, "
        if summary.stop_reason == "imported":
            return text + "imported from CRFsuite"
        if summary.stop_reason == "counted":
            return text + f"joint log-likelihood {-summary.loss:,.2f}"
        text += (
            f"objective {summary.loss:,.2f} after {len(summary.history):,} iterations "
            f"({summary.stop_reason})"
        )
        if summary.best_iteration is None:
            return text
        best = f"{max(summary.dev_scores):.2%} at iteration {summary.best_iteration:,}"
        if self.settings.patience:  # Only then does the model have that iteration's weights.
            return f"{text}, dev F1 {best}"
        return f"{text}, dev F1 {summary.dev_scores[-1]:.2%} (the best was {best})"

    def learner_state(self) -> dict[str, Any] | None:
        """The state that `partial_fit` needs beyond the model file, as plain values, if any."""
        return None
