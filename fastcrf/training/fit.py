"""What training leaves behind, and how its record goes into the model file."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import IO, Any, NamedTuple

from ..constraints import as_listed
from ..labels import Label
from ..model import Model
from ..model_file import damage_reported, read_model, write_model
from .settings import Settings

# The template is stored with the model, and the others belong to the machine that runs it.
_UNSAVED = ("template", "n_jobs", "verbose")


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


class Fit:
    """A model, and the record of its training. It pickles as its file."""

    def __init__(self, model: Model, summary: Summary, settings: Settings) -> None:
        self.model = model
        self.summary = summary
        self.settings = settings

    @cached_property
    def state_features(self) -> dict[tuple[str, Label], float]:
        return self.model.features(of_attributes=True, of_pairs=False)

    @cached_property
    def transition_features(self) -> dict[tuple[Label, Label], float]:
        return self.model.features(of_attributes=False, of_pairs=True)

    @cached_property
    def edge_features(self) -> dict[tuple[str, Label, Label], float]:
        return self.model.features(of_attributes=True, of_pairs=True)

    def write(self, stream: IO[bytes], **changed: Any) -> None:
        settings = replace(self.settings, **changed)
        parameters = {name: value for name, value in vars(settings).items() if name not in _UNSAVED}
        parameters["constraints"] = as_listed(settings.constraints)
        if settings.label_bias is not None:  # JSON would turn int keys into text
            parameters["label_bias"] = list(settings.label_bias.items())
        notes = {
            "parameters": parameters,
            "builtin_template": self.settings.template is None,
            "summary": self.summary._asdict(),
        }
        write_model(stream, self.model, notes)

    @staticmethod
    def read(data: bytes, name: str) -> Fit:
        model, notes = read_model(data, name)
        with damage_reported(name):
            template = (
                None if notes["builtin_template"] else getattr(model.encoder, "template", None)
            )
            parameters = notes["parameters"]
            parameters["constraints"] = as_listed(parameters["constraints"])
            if parameters.get("label_bias") is not None:
                parameters["label_bias"] = dict(parameters["label_bias"])
            settings = Settings(**parameters, template=template)
            summary = Summary(**notes["summary"])
            history = [Iteration(*iteration) for iteration in summary.history]
            return Fit(model, summary._replace(history=history), settings)

    def __reduce__(self) -> tuple[object, ...]:
        self.write(stream := io.BytesIO())
        return Fit.read, (stream.getvalue(), "the pickled model")
