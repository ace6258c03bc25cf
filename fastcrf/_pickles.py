"""Open the pickles that name internal classes by the places that they once had.

Today's pickles hold plain values (see `Estimator.__getstate__`), so this list never grows.
"""

from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# These are the modules that have moved, and the classes in them that have been renamed.
MOVED = {
    "fastcrf._strings": "_base.strings",
    "fastcrf.corpora.several": "corpora.concatenation",
    "fastcrf.corpora.tokenizers": "corpora.tokenization",
    "fastcrf.evaluation": "labels.evaluation",
    "fastcrf.explanation": "analysis.explanations",
    "fastcrf.prediction": "inference.predictor",
    "fastcrf.raw_text": "inference.text",
    "fastcrf.training.fit": "model.trained",
    "fastcrf.training.incremental": "training.partial_fit",
    "fastcrf.training.settings": "model.parameters",
}
RENAMED = {"Cutting": "Tokenization", "IncrementalFit": "PartlyTrained", "Ledger": "SgdState"}


class OldModules:
    """An import hook that makes up each old module when a pickle asks for it."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        new = vars(import_module(f"fastcrf.{MOVED[module.__name__]}"))
        names = {name: value for name, value in new.items() if not name.startswith("__")}
        names |= {old: new[name] for old, name in RENAMED.items() if name in new}
        # These two had the attribute `cutting`, which is now `tokenization`.
        for old, name in ("Fit", "TrainedModel"), ("TextSentence", "TextSentence"):
            if name in new:
                names[old] = type(name, (new[name],), _OLD_METHODS)
        vars(module).update(names)


def _read(data: bytes, name: str) -> Any:
    trained = import_module("fastcrf.formats.native").read(data, name)
    trained.__class__ = import_module("fastcrf.training.fit").Fit
    return trained


def _set_state(self: Any, state: Any) -> None:
    """Take the old state, which is a pair for a class with slots, and become today's class."""
    vars(self).update(state[1] if isinstance(state, tuple) else state)
    self.tokenization = vars(self).pop("cutting")
    self.__class__ = type(self).__base__


_OLD_METHODS = {"read": staticmethod(_read), "__setstate__": _set_state}
