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
from .corpora.segmented import read_segmented
from .corpora.spans import read_spans
from .corpora.sparse import read_features
from .corpora.tokenizers import tokenize
from .crf import CRF
from .demo_data import DEMO_DATA
from .estimator import NotFittedError
from .evaluation import Report, evaluate
from .features.template import Template
from .hmm import HMM
from .loading import load
from .memm import MEMM
from .prediction import Span
from .raw_text import Entity
from .scorer import f1_scorer
from .training.control import Progress
from .tuning import tune

__version__ = "0.1.0"
__all__ = [
    "CRF",
    "DEMO_DATA",
    "HMM",
    "MEMM",
    "Corpus",
    "Entity",
    "NoPathError",
    "NotFittedError",
    "Progress",
    "Report",
    "Sentence",
    "Span",
    "Template",
    "evaluate",
    "f1_scorer",
    "kernel_build",
    "load",
    "read_conll",
    "read_features",
    "read_segmented",
    "read_spans",
    "tokenize",
    "tune",
]


def kernel_build() -> str:
    """The kernels in use: "avx512", "avx2" or "baseline". FASTCRF_KERNELS overrides the choice."""
    return _BUILD
