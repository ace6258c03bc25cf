"""Stand-ins for python-crfsuite and sklearn-crfsuite. docs/migration.md has the differences."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

__all__ = ["install", "pycrfsuite", "sklearn_crfsuite"]

_PACKAGES = ("pycrfsuite", "sklearn_crfsuite")


class _Aliases(MetaPathFinder, Loader):
    """An import hook that gives the stand-ins the names of the original packages.

    It imports them on demand, so scikit-learn is needed only if sklearn_crfsuite is imported.
    """

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        is_ours = name.partition(".")[0] in _PACKAGES and find_spec(f"{__name__}.{name}")
        return ModuleSpec(name, self) if is_ours else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(f"{__name__}.{module.__name__}")


_ALIASES = _Aliases()


def install() -> None:
    """Make later imports of `pycrfsuite` and `sklearn_crfsuite` give the stand-ins.

    Raises:
        RuntimeError: If one of the original packages has already been imported.
    """
    for name in _PACKAGES:
        if (module := sys.modules.get(name)) and module.__name__ == name:
            raise RuntimeError(
                f"it is too late: {name} has been imported, and its users would keep it; "
                "call fastcrf.compat.install() before any import that needs it"
            )
    if _ALIASES not in sys.meta_path:
        sys.meta_path.insert(0, _ALIASES)
