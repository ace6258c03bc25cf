"""What training leaves behind, and how its record goes into the model file."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from ..corpora import tokenization as tokenizers
from ..corpora.tokenization import Tokenization
from ..formats import crfsuite
from ..formats.native import damage_reported, model_bytes, read_model
from ..labels.constraints import as_listed
from ..labels.ids import Label
from .model import Model
from .parameters import Settings

# The template is stored with the model, and the others belong to the machine that runs it.
_UNSAVED = ("template", "max_memory", "n_jobs", "verbose")
_PAIRS = ("constraints", "topology")


class Iteration(NamedTuple):
    loss: float  # the objective
    seconds: float  # since optimisation began


class Summary(NamedTuple):
    loss: float
    n_weights: int  # that were trained, before those that ended at zero were dropped
    stop_reason: str
    history: list[Iteration]
    dev_scores: Sequence[float] = ()
    best_iteration: int | None = None  # from 1


class TrainedModel:
    """A model, and the record of its training. It pickles as its file."""

    def __init__(
        self, model: Model, summary: Summary, settings: Settings, tokenization: Tokenization | None
    ) -> None:
        self.model = model
        self.summary = summary
        self.settings = settings
        self.tokenization = tokenization  # of the training data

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

    def to_bytes(self, **changed: Any) -> bytes:
        settings = replace(self.settings, **changed)
        parameters = {name: value for name, value in vars(settings).items() if name not in _UNSAVED}
        parameters |= {name: as_listed(parameters[name]) for name in _PAIRS}
        if settings.label_bias is not None:  # JSON would turn int keys into text
            parameters["label_bias"] = list(settings.label_bias.items())
        parameters["tokenizer"] = tokenizers.to_json(settings.tokenizer)
        notes = {
            "cutting": self.tokenization
            and [tokenizers.to_json(self.tokenization[0]), *self.tokenization[1:]],
            "parameters": parameters,
            "builtin_template": self.settings.template is None,
            "summary": self.summary._asdict(),
        }
        return model_bytes(self.model, notes)

    @staticmethod
    def read(data: bytes, name: str) -> TrainedModel:
        if data.startswith(crfsuite.MAGIC):
            model = crfsuite.read_crfsuite(data, name)
            summary = Summary(math.nan, len(model.weights), "imported", [])
            return TrainedModel(model, summary, Settings(constraints=None), None)
        model, notes = read_model(data, name)
        with damage_reported(name):
            template = (
                None if notes["builtin_template"] else getattr(model.encoder, "template", None)
            )
            parameters = notes["parameters"]
            parameters |= {name: as_listed(parameters.get(name)) for name in _PAIRS}
            if parameters.get("label_bias") is not None:
                parameters["label_bias"] = dict(parameters["label_bias"])
            parameters["tokenizer"] = tokenizers.from_json(parameters.get("tokenizer"))
            settings = Settings(**parameters, template=template)
            summary = Summary(**notes["summary"])
            history = [Iteration(*iteration) for iteration in summary.history]
            tokenizer, *rest = notes.get("cutting") or (None, "")
            tokenizer = tokenizers.from_json(tokenizer)
            tokenization = None if tokenizer is None else Tokenization(tokenizer, *rest)
            fit = TrainedModel(model, summary._replace(history=history), settings, tokenization)
            fit.describe()  # a damaged summary fails here, and not at some later use
            return fit

    def __reduce__(self) -> tuple[object, ...]:
        return (
            TrainedModel.read,
            (self.to_bytes(), "the pickled model"),
            {"cutting": self.tokenization},
        )
