"""python-crfsuite's API over fastcrf's engine."""

from ._items import ItemSequence
from ._tagger import Tagger
from ._trainer import BaseTrainer, Trainer

__all__ = ["CRFSUITE_VERSION", "BaseTrainer", "CRFSuiteError", "ItemSequence", "Tagger", "Trainer"]

CRFSUITE_VERSION = "0.12.2"  # whose models and parameters these are


class CRFSuiteError(Exception):
    """For `except` clauses. Errors here are ValueError, TypeError and OSError."""

    def __init__(self, code: int) -> None:
        super().__init__(code)
        self.code = code
