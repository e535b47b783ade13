"""The array that a frame is sampled into."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._core import arguments
from .._core._buffers import in_place
from .._core.arguments import brief
from .._core.types import FEATURE_TYPES, Array, DType
from .encoding import Encoding, as_encoding
from .formats import UINT8
from .geometry import image_size

LAYOUTS = ("NHWC", "NCHW")


class Output(NamedTuple):
    result: Array  # what the call returns
    dense: Array  # the same memory, with its axes in the order that they have there
    planar: bool  # whether that order is NCHW
    size: tuple[int, int]
    encoding: Encoding


def as_output(
    count: int,
    size: Any,
    channels: int,
    fill: Any,
    mean: Any,
    std: Any,
    out_dtype: Any,
    out_layout: str,
    output_quant: Any,
    out: Any,
) -> Output:
    """Check the keywords that describe `count` images, and allocate them unless `out` is given."""
    size = image_size(size)
    layout = arguments.choice("out_layout", out_layout, LAYOUTS)
    array = None if out is None else in_place("out", out)
    dtype = _dtype_of(array, out_dtype)
    encoding = as_encoding(dtype, channels, fill, mean, std, output_quant)
    shape = (count, channels, *size) if layout == "NCHW" else (count, *size, channels)
    if array is None:
        out = array = np.empty(shape, dtype)
    dense, planar = _in_memory_order(array, shape, layout)
    return Output(out, dense, planar, size, encoding)


def _dtype_of(out: Array | None, out_dtype: Any) -> DType:
    if out_dtype is None:
        name, dtype = ("out_dtype", UINT8) if out is None else ("out", out.dtype)
    else:
        try:
            name, dtype = "out_dtype", np.dtype(out_dtype)
        except TypeError:
            raise TypeError(f"out_dtype must be a NumPy type, got {brief(out_dtype)}") from None
    if dtype not in FEATURE_TYPES:
        raise TypeError(f"{name} must be uint8, int8, float16 or float32, got {dtype}")
    if out is not None and out.dtype != dtype:
        raise TypeError(f"out must be {dtype}, as out_dtype says, got {out.dtype}")
    return dtype


def _in_memory_order(out: Array, shape: tuple[int, ...], layout: str) -> tuple[Array, bool]:
    """Return `out` with its axes as they lie in memory, and whether that is NCHW."""
    if out.shape != shape:
        raise ValueError(f"out must have shape {shape} for out_layout={layout!r}, got {out.shape}")
    planar = layout == "NCHW"
    dense = out
    if not out.flags.c_contiguous:
        dense, planar = out.transpose((0, 2, 3, 1) if planar else (0, 3, 1, 2)), not planar
    if not (dense.flags.c_contiguous and dense.flags.aligned):
        raise ValueError(
            f"out must be dense (contiguous) and aligned to its elements, got shape {out.shape} "
            f"with strides {out.strides}"
        )
    return dense, planar
