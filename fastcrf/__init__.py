"""A fast linear-chain conditional random field sequence tagger."""

try:
    from ._core import BUILD as _BUILD
except ModuleNotFoundError as error:
    if error.name != "fastcrf._core":
        raise
    raise ImportError(
        f"{__path__[0]} is a checkout that has not been built. Run Python from another folder to "
        "use the installed fastcrf, or build this one with `pip install -e .`"
    ) from None

from ._core import NoPathError
from .corpora.conll import read_conll
from .corpora.corpus import Corpus, Sentence
from .corpora.sparse import read_features
from .demo_data import DEMO_DATA
from .estimator import CRF, NotFittedError, load
from .evaluation import Report, evaluate
from .features.template import Template
from .prediction import Span
from .training.control import Progress

__version__ = "0.1.0"
__all__ = [
    "CRF",
    "DEMO_DATA",
    "Corpus",
    "NoPathError",
    "NotFittedError",
    "Progress",
    "Report",
    "Sentence",
    "Span",
    "Template",
    "evaluate",
    "kernel_build",
    "load",
    "read_conll",
    "read_features",
]


def kernel_build() -> str:
    """The kernels in use: "avx512", "avx2" or "baseline". FASTCRF_KERNELS overrides the choice."""
    return _BUILD
