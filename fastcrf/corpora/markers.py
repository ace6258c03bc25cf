"""Parse the notation for labels that are unknown, or known only to be one of a set."""

from dataclasses import dataclass
from typing import Any

from ..labels.ids import PartialLabel


@dataclass(frozen=True)
class Markers:
    """The text that stands for an unknown label, and the text that joins alternative labels.

    Both are off by default, because any text could be a real label.
    """

    unknown: str | None = None
    alternatives: str | None = None

    def __post_init__(self) -> None:
        for name, marker in vars(self).items():
            if marker is not None and not (isinstance(marker, str) and marker):
                raise ValueError(f"{name} must be None or a marker's text, not {marker!r}")

    def read(self, texts: list[Any]) -> list[PartialLabel]:
        if self.unknown is None and self.alternatives is None:
            return texts
        return list(map(self._label, texts))

    def _label(self, text: str) -> PartialLabel:
        if text == self.unknown:
            return None
        choices = text.split(self.alternatives) if self.alternatives else [text]
        return frozenset(choices) if len(choices) > 1 and all(choices) else text
