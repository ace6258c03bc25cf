"""`load`."""

import io
import os
from typing import IO

from .crf import CRF
from .formats.table import FORMATS, NATIVE, format_of
from .hmm import HMM
from .memm import MEMM

ESTIMATORS: dict[str, type[CRF | MEMM | HMM]] = {CRF.KIND: CRF, MEMM.KIND: MEMM, HMM.KIND: HMM}


def load(
    source: str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes],
) -> CRF | MEMM | HMM:
    """The CRF, MEMM or HMM in a fastcrf or CRFsuite file, bytes or stream. It runs no code."""
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as stream:
            return load(stream)
    if isinstance(source, bytes | bytearray | memoryview):
        return load(io.BytesIO(source))
    if not hasattr(source, "read"):
        raise TypeError(f"expected a path, bytes or a binary stream, not {type(source).__name__}")
    data, name = source.read(), str(getattr(source, "name", "the data"))
    trained = FORMATS[format_of(data) or NATIVE].read(data, name)
    return ESTIMATORS[trained.settings.kind].from_trained(trained)
