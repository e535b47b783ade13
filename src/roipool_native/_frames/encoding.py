"""The output's array, and how grey levels are stored in it."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .._core import arguments
from .._core._buffers import in_place
from .._core.arguments import brief
from .._core.quant import NO_QUANT, as_quant, quant_for
from .._core.types import FEATURE_TYPES, Array, DType, Quant
from .formats import UINT8

LAYOUTS = ("NHWC", "NCHW")
# The most for a mean or a gain, which C scales within float32.
LARGEST = 1e30


class Encoding(NamedTuple):
    """As in `rp_images` of frames.h. The tuples have a number for each channel."""

    mean: tuple[float, ...]
    gain: tuple[float, ...]
    fill: tuple[float, ...]
    zero_point: int


def _per_channel(
    name: str, value: Any, channels: int, low: float, high: float
) -> tuple[float, ...]:
    if type(value) in (int, float) and low <= value <= high:
        return (value,) * channels
    values = arguments.items(value.ravel().tolist() if isinstance(value, np.ndarray) else value)
    if len(values) not in (1, channels):
        raise ValueError(
            f"{name} must be one number, or one for each of the output's channels ({channels}), "
            f"got {brief(value)}"
        )
    numbers = tuple([arguments.real(name, number, low, high) for number in values])
    return numbers * (channels // len(numbers))


def as_encoding(
    dtype: DType, channels: int, fill: Any, mean: Any, std: Any, output_quant: Any
) -> Encoding:
    fills = _per_channel("fill", fill, channels, 0, 255)
    means = _per_channel("mean", mean, channels, -LARGEST, LARGEST)
    stds = _per_channel("std", std, channels, -LARGEST, LARGEST)
    return _encoding(dtype, fills, means, stds, as_quant("output_quant", output_quant))


@lru_cache(maxsize=64)
def _encoding(
    dtype: DType,
    fills: tuple[float, ...],
    means: tuple[float, ...],
    stds: tuple[float, ...],
    quant: Quant | None,
) -> Encoding:
    scale, zero_point = NO_QUANT if quant is None else quant_for("output_quant", quant, dtype)
    if quant is None and dtype.kind == "i":
        raise ValueError(
            "an int8 output needs output_quant=(scale, zero_point), as the runtime reports it; "
            "(1, -128) only shifts the levels"
        )
    if quant is None and dtype.kind == "u" and (any(means) or set(stds) != {1}):
        raise ValueError(
            "uint8 cannot hold values normalised by mean and std: "
            "give output_quant, or a floating-point out_dtype"
        )
    if min(map(abs, stds)) * scale * LARGEST < 1:
        raise ValueError(f"std must not be 0, or too small to divide by, got {stds}")
    return Encoding(means, tuple([1 / (each * scale) for each in stds]), fills, zero_point)


def output_dtype(out: Array | None, out_dtype: Any) -> DType:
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


def output_array(out: Any) -> Array | None:
    return None if out is None else in_place("out", out)


def in_memory_order(out: Array, shape: tuple[int, ...], layout: str) -> tuple[Array, bool]:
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
