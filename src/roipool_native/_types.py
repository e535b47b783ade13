"""Type aliases, and the dtypes that the kernels know."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
DType = np.dtype[Any]
Floats = NDArray[np.float32]
Indices = NDArray[np.int64]
Size = int | Sequence[int]
Quant = tuple[float, int]
Rois = ArrayLike | Sequence[ArrayLike]

FLOAT32: DType = np.dtype(np.float32)
INT32: DType = np.dtype(np.int32)
FLOAT_TYPES: tuple[DType, ...] = (FLOAT32, np.dtype(np.float16))
FEATURE_TYPES: tuple[DType, ...] = (*FLOAT_TYPES, np.dtype(np.uint8), np.dtype(np.int8))

CACHE_LINE = 64  # bytes
