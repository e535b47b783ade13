"""Arrays of the types and shapes that the kernels want."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._buffers import real_array
from .types import FLOAT32, Floats


def dense_floats(name: str, value: Any) -> Floats:
    """Return C-ordered float32. What is too large for that becomes infinite."""
    array = real_array(name, value)
    if array.dtype == FLOAT32 and array.flags.c_contiguous and array.flags.aligned:
        return array
    with np.errstate(all="ignore"):
        return np.array(array, np.float32, order="C")
