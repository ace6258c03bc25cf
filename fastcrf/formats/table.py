"""The model formats that `load`, `save` and the command know."""

from typing import Protocol

from ..model.trained import TrainedModel
from . import crfsuite, native


class Format(Protocol):
    """A format is a module with these three functions."""

    def recognises(self, data: bytes) -> bool:
        """Say whether a file is in this format, judging by its first kilobyte."""

    def read(self, data: bytes, name: str) -> TrainedModel:
        """Build a model from a file's bytes, or raise a ValueError with the file's `name`."""

    def write(self, trained: TrainedModel) -> bytes:
        """Return a file's bytes, or raise a ValueError that names what the format cannot hold."""


NATIVE = "fastcrf"
FORMATS: dict[str, Format] = {NATIVE: native, "crfsuite": crfsuite}


def format_of(data: bytes) -> str | None:
    """The name of the format that recognises these bytes, or None."""
    return next((name for name, format in FORMATS.items() if format.recognises(data)), None)
