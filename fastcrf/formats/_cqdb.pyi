import numpy as np
from numpy.typing import NDArray

from .._base.strings import Strings

def read_strings(data: memoryview) -> Strings: ...
def write_strings(strings: Strings) -> NDArray[np.uint8]: ...
