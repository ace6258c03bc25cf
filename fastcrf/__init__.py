"""A fast linear-chain conditional random field sequence tagger."""

from . import _core
from .corpora.conll import read_conll
from .corpora.corpus import Corpus, Sentence
from .corpora.sparse import read_features
from .estimator import CRF, NotFittedError, load
from .evaluation import Report, evaluate
from .features.template import Template

__version__ = "0.1.0"
__all__ = [
    "CRF",
    "Corpus",
    "NotFittedError",
    "Report",
    "Sentence",
    "Template",
    "evaluate",
    "kernel_build",
    "load",
    "read_conll",
    "read_features",
]


def kernel_build() -> str:
    """The kernels in use: "avx512", "avx2" or "baseline". FASTCRF_KERNELS overrides the choice."""
    return _core.BUILD
