"""Type aliases, and the dtypes that the kernels know."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Union

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike as ArrayLike
    from numpy.typing import DTypeLike as DTypeLike

    Array = np.ndarray[Any, np.dtype[Any]]
    DType = np.dtype[Any]
    Bytes = np.ndarray[Any, np.dtype[np.uint8]]
    Floats = np.ndarray[Any, np.dtype[np.float32]]
    Indices = np.ndarray[Any, np.dtype[np.int64]]
    Places = np.ndarray[Any, np.dtype[np.int32]]
else:  # NumPy 1.19 has no generic arrays
    ArrayLike = DTypeLike = Any
    Array = Bytes = Floats = Indices = Places = np.ndarray
    DType = np.dtype

Size = Union[int, Sequence[int]]
Scale = Union[float, Sequence[float]]
Quant = tuple[float, int]
Rois = Union[ArrayLike, Sequence[ArrayLike]]

FLOAT32: DType = np.dtype(np.float32)
INT32: DType = np.dtype(np.int32)
FLOAT_TYPES: tuple[DType, ...] = (FLOAT32, np.dtype(np.float16))
FEATURE_TYPES: tuple[DType, ...] = (*FLOAT_TYPES, np.dtype(np.uint8), np.dtype(np.int8))

CACHE_LINE = 64  # bytes
DEFAULT_C0 = 16  # channels to a block of NC1HWC0
