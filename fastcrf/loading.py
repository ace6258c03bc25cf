"""`load`."""

from __future__ import annotations

import io
import os
from typing import IO, Any

from .crf import CRF
from .estimators.base import Estimator
from .hmm import HMM
from .memm import MEMM
from .model.trained import TrainedModel

ESTIMATORS: dict[str, type[Estimator]] = {each.KIND: each for each in (CRF, MEMM, HMM)}


def load(source: str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]) -> Any:
    """The CRF, MEMM or HMM in a fastcrf or CRFsuite file, bytes or stream. It runs no code."""
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as stream:
            return load(stream)
    if isinstance(source, bytes | bytearray | memoryview):
        return load(io.BytesIO(source))
    if not hasattr(source, "read"):
        raise TypeError(f"expected a path, bytes or a binary stream, not {type(source).__name__}")
    fit = TrainedModel.read(source.read(), str(getattr(source, "name", "the data")))
    return ESTIMATORS[fit.settings.kind].from_trained(fit)
