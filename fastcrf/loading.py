"""Open a saved model as the kind of estimator that it came from."""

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
    """Load a model from fastcrf's format or CRFsuite's. Unlike a pickle, a model file runs no code.

    Args:
        source: The file's path, its bytes, or a binary stream. The content tells the format.

    Returns:
        A trained `CRF`, `MEMM` or `HMM`, with the parameters that the file holds.

    Raises:
        ValueError: If the data is damaged or is not a model.
        TypeError: If `source` is not a path, bytes or a stream.

    Example:
        >>> from fastcrf import CRF, load
        >>> CRF(c2=0.5).fit([["Ann", "left"]], [["B-PER", "O"]]).save("people.fcrf")
        >>> crf = load("people.fcrf")
        >>> crf.c2, crf.predict_single(["Ann", "left"])
        (0.5, ['B-PER', 'O'])
    """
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
