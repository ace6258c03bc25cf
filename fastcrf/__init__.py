"""A fast linear-chain conditional random field sequence tagger.

Start with `CRF`, which trains and tags in the manner of scikit-learn. `read` opens a data file,
`load` opens a saved model, and `tune` chooses the penalties. `fastcrf.lattice` and `fastcrf.torch`
run the same algorithms on scores from elsewhere, such as a neural network's.

Example:
    >>> from fastcrf import CRF
    >>> crf = CRF().fit([["Ann", "left"], ["Bob", "stayed"]], [["B-PER", "O"]] * 2)
    >>> crf.predict_single(["Eve", "left"])
    ['B-PER', 'O']
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

try:
    from ._core import BUILD as _BUILD
except ModuleNotFoundError as error:
    if error.name != "fastcrf._core":
        raise
    raise ImportError(
        f"{__path__[0]} is a checkout that has not been built. Run Python from another folder to "
        "use the installed fastcrf, or build this one with `pip install -e .`"
    ) from None

from ._pickles import OldModules

sys.meta_path.append(OldModules())

__version__ = "0.1.0"

# Each name is imported on first use, so a program pays only for what it needs.
_MODULES = {
    "CRF": "crf",
    "Corpus": "corpora.corpus",
    "DEMO_DATA": "demo_data",
    "Entity": "inference.text",
    "HMM": "hmm",
    "MEMM": "memm",
    "NoPathError": "_core",
    "NotFittedError": "estimators.base",
    "Predictions": "estimators.scikit",
    "Progress": "training.loop.control",
    "Report": "labels.evaluation",
    "Sentence": "corpora.sentence",
    "Span": "inference.predictor",
    "Template": "features.template",
    "evaluate": "labels.evaluation",
    "f1_scorer": "scorer",
    "load": "loading",
    "read": "corpora.readers",
    "read_conll": "corpora.conll",
    "read_features": "corpora.sparse",
    "read_segmented": "corpora.segmented",
    "read_spans": "corpora.spans",
    "read_table": "corpora.tables.reader",
    "tokenize": "corpora.tokenization",
    "tune": "tuning",
}

if TYPE_CHECKING:
    from ._core import NoPathError as NoPathError
    from .corpora.conll import read_conll as read_conll
    from .corpora.corpus import Corpus as Corpus
    from .corpora.readers import read as read
    from .corpora.segmented import read_segmented as read_segmented
    from .corpora.sentence import Sentence as Sentence
    from .corpora.spans import read_spans as read_spans
    from .corpora.sparse import read_features as read_features
    from .corpora.tables.reader import read_table as read_table
    from .corpora.tokenization import tokenize as tokenize
    from .crf import CRF as CRF
    from .demo_data import DEMO_DATA as DEMO_DATA
    from .estimators.base import NotFittedError as NotFittedError
    from .estimators.scikit import Predictions as Predictions
    from .features.template import Template as Template
    from .hmm import HMM as HMM
    from .inference.predictor import Span as Span
    from .inference.text import Entity as Entity
    from .labels.evaluation import Report as Report, evaluate as evaluate
    from .loading import load as load
    from .memm import MEMM as MEMM
    from .scorer import f1_scorer as f1_scorer
    from .training.loop.control import Progress as Progress
    from .tuning import tune as tune
else:
    __all__ = [*_MODULES, "kernel_build"]

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'fastcrf' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"fastcrf.{_MODULES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


def kernel_build() -> str:
    """Name the build of the kernels that is in use.

    Importing fastcrf picks the best build that the CPU can run, unless the environment variable
    FASTCRF_KERNELS names another.

    Returns:
        "avx512", "avx2" or "baseline".

    Example:
        >>> import fastcrf
        >>> fastcrf.kernel_build() in ("avx512", "avx2", "baseline")
        True
    """
    return _BUILD
