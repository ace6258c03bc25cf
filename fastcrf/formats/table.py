"""The model formats that `load`, `save` and the command know."""

from typing import Protocol

from ..model.trained import TrainedModel
from . import crfsuite, native


class Format(Protocol):
    """A format is a module with these three functions."""

    def recognises(self, data: bytes) -> bool:
        """Tell the format's files by their first kilobyte."""

    def read(self, data: bytes, name: str) -> TrainedModel:
        """Raise a ValueError with the file's `name` if it is damaged."""

    def write(self, trained: TrainedModel) -> bytes:
        """Raise a ValueError that names whatever the format cannot hold."""


NATIVE = "fastcrf"
FORMATS: dict[str, Format] = {NATIVE: native, "crfsuite": crfsuite}


def format_of(data: bytes) -> str | None:
    return next((name for name, format in FORMATS.items() if format.recognises(data)), None)
