"""Arrays of the types and shapes that the kernels want."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._buffers import real_array
from .types import CACHE_LINE, FLOAT32, INT32, Array, Floats


def int32_like(array: Array) -> Array:
    """Return a new array whose cache lines start at the same indices, so that both stream whole."""
    spare = np.empty(array.size + CACHE_LINE // INT32.itemsize, INT32)
    offset = array.ctypes.data if array.itemsize == INT32.itemsize else 0
    start = (offset - spare.ctypes.data) % CACHE_LINE // INT32.itemsize
    return spare[start : start + array.size].reshape(array.shape)


def dense_floats(name: str, value: Any) -> Floats:
    """Return C-ordered float32. What is too large for that becomes infinite."""
    array = real_array(name, value)
    if array.dtype == FLOAT32 and array.flags.c_contiguous and array.flags.aligned:
        return array
    with np.errstate(all="ignore"):
        return np.array(array, np.float32, order="C")


def four_columns(name: str, value: Any) -> Floats:
    array = dense_floats(name, value)
    if array.shape == (0,):
        return array.reshape(0, 4)
    if array.ndim != 2 or array.shape[1] != 4:
        raise ValueError(f"{name} must have shape (n, 4), got {array.shape}")
    return array
