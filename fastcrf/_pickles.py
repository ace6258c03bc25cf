"""Load old pickles, which name internal classes by modules and names that have since changed.

A new pickle holds plain values (see `Estimator.__getstate__`), so these lists never need to grow.
"""

from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# These map the modules and classes that old pickles name to the ones that replace them.
MOVED = {
    "fastcrf._strings": "_base.strings",
    "fastcrf.corpora.several": "corpora.corpus",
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
    """An import hook that builds each module of `MOVED` from its replacement, on demand."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        new = vars(import_module(f"fastcrf.{MOVED[module.__name__]}"))
        names = {name: value for name, value in new.items() if not name.startswith("__")}
        names |= {old: new[name] for old, name in RENAMED.items() if name in new}
        # Old pickles of these two call `tokenization` `cutting`, so each loads through a subclass
        # that renames the attribute.
        for old, name in ("Fit", "TrainedModel"), ("TextSentence", "TextSentence"):
            if name in new:
                names[old] = type(name, (new[name],), _OLD_METHODS)
        vars(module).update(names)


def _read(data: bytes, name: str) -> Any:
    """Stand in for `Fit.read`, which old pickles call. `_set_state` then finishes the object."""
    trained = import_module("fastcrf.formats.native").read(data, name)
    trained.__class__ = import_module("fastcrf.training.fit").Fit
    return trained


def _set_state(self: Any, state: Any) -> None:
    """Load an old state, and turn the object from the stand-in subclass into the real class.

    The state is a pair if the old class had `__slots__`.
    """
    vars(self).update(state[1] if isinstance(state, tuple) else state)
    self.tokenization = vars(self).pop("cutting")
    self.__class__ = type(self).__base__


_OLD_METHODS = {"read": staticmethod(_read), "__setstate__": _set_state}
