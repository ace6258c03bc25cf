"""A model's content, as `Tagger.info` and `Tagger.dump` give it."""

from collections.abc import Iterable
from typing import Any

from ...formats.crfsuite import Header
from ...model.model import Model


class ParsedDump:
    """A model's header, labels, attributes and weights.

    As in python-crfsuite, the ids are strings and the weights are rounded to six decimals.
    """

    def __init__(self, header: Header, model: Model) -> None:
        self.header = {name: _field(name, value) for name, value in header._asdict().items()}
        self.labels = _numbered(model.labels)
        self.attributes = _numbered(model.attributes.strings.to_list())
        self.transitions = _rounded(model.features(of_attributes=False, of_pairs=True))
        self.state_features = _rounded(model.features(of_attributes=True, of_pairs=False))

    def text(self) -> str:
        """Lay the model out as CRFsuite's dump does."""
        blocks = {
            "FILEHEADER": (f"{name}: {value}" for name, value in self.header.items()),
            "LABELS": (f"{number:>5}: {name}" for name, number in self.labels.items()),
            "ATTRIBUTES": (f"{number:>5}: {name}" for name, number in self.attributes.items()),
            "TRANSITIONS": (f"(1) {a} --> {b}: {w:f}" for (a, b), w in self.transitions.items()),
            "STATE_FEATURES": (
                f"(0) {a} --> {b}: {w:f}" for (a, b), w in self.state_features.items()
            ),
        }
        return "".join(
            f"{title} = {{\n" + "".join(f"  {line}\n" for line in lines) + "}\n\n"
            for title, lines in blocks.items()
        )


def _field(name: str, value: bytes | int) -> str:
    if isinstance(value, bytes):
        return value.decode()
    return f"0x{value:X}" if name.startswith("off_") else str(value)


def _numbered(names: Iterable[Any]) -> dict[str, str]:
    return {name: str(index) for index, name in enumerate(names)}


def _rounded(weights: dict[Any, float]) -> dict[tuple[str, str], float]:
    return {key: round(weight, 6) for key, weight in weights.items()}
