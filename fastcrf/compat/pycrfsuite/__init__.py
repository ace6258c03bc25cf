"""python-crfsuite's API over fastcrf's engine."""

from ._items import ItemSequence
from ._tagger import Tagger
from ._trainer import BaseTrainer, Trainer

__all__ = ["CRFSUITE_VERSION", "BaseTrainer", "CRFSuiteError", "ItemSequence", "Tagger", "Trainer"]

CRFSUITE_VERSION = "0.12.2"  # the version whose model format and parameters are mirrored


class CRFSuiteError(Exception):
    """This is never raised, and exists so that `except` clauses that name it still work.

    The stand-in reports errors with built-in exceptions, such as ValueError and OSError.
    """

    def __init__(self, code: int) -> None:
        super().__init__(code)
        self.code = code
