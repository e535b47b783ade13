"""Quantization: a real value is `scale * (q - zero_point)`."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import arguments
from .arguments import FLOAT32_MAX, FLOAT32_TINY, brief
from .types import Bytes, DType, Quant

NO_QUANT: Quant = (1.0, 0)


def as_quant(name: str, value: Any) -> Quant | None:
    """Return a checked pair, or None for none. TFLite's (0.0, 0), for float data, is none."""
    if value is None:
        return None
    if type(value) is tuple and len(value) == 2:
        scale, zero = value
        plain = type(scale) is float and type(zero) is int
        if plain and FLOAT32_TINY <= scale <= FLOAT32_MAX and -(2**15) <= zero < 2**16:
            return value
    parts = arguments.items(value)
    if len(parts) != 2:
        raise ValueError(f"{name} must be (scale, zero_point), got {brief(value)}")
    if len(arguments.items(parts[0])) > 1:
        raise ValueError(
            f"{name} must have one scale for the whole tensor, got {brief(parts[0])}; "
            "dequantize an array that has a scale for each channel"
        )
    # Some runtimes report the zero point as a float.
    zero = arguments.real(f"{name}'s zero point", parts[1])
    if not (zero.is_integer() and -(2**15) <= zero < 2**16):
        raise ValueError(
            f"{name}'s zero point must be a whole number that the data's type can hold, "
            f"got {brief(parts[1])}"
        )
    scale = arguments.real(f"{name}'s scale", parts[0])
    if scale == zero == 0:
        return None
    return arguments.positive(f"{name}'s scale", scale), int(zero)


def is_quantized(dtype: DType) -> bool:
    """Tell whether networks store quantized values in this type: 8- and 16-bit integers."""
    return dtype.kind in "iu" and dtype.itemsize <= 2


def quant_for(name: str, quant: Quant | None, dtype: DType) -> Quant:
    """Return the quant to use on data of `dtype`. Quantized data needs one; the rest takes none."""
    if not is_quantized(dtype):
        if quant is not None:
            raise ValueError(f"{name} is for 8- and 16-bit integers, got {quant} with {dtype}")
        return NO_QUANT
    if quant is None:
        raise ValueError(
            f"{dtype} data needs {name}=(scale, zero_point), as the runtime reports it; "
            "give (1, 0) if the numbers stand for themselves"
        )
    limits = np.iinfo(dtype)
    arguments.integer(f"{name}'s zero point, for {dtype},", quant[1], limits.min, limits.max)
    return quant


def requantization_table(dtype: DType, source: Quant, target: Quant) -> Bytes:
    """Return what each byte becomes, as in Arm Compute Library's validation reference."""
    values = np.arange(256, dtype=np.uint8).view(dtype).astype(np.float32)
    with np.errstate(over="ignore", under="ignore"):
        steps = (values - np.float32(source[1])) * np.float32(source[0]) / np.float32(target[0])
    # Ties go away from zero. In float64, adding the half is exact.
    rounded = np.trunc(steps.astype(np.float64) + np.copysign(0.5, steps))
    limits = np.iinfo(dtype)
    table: Bytes = np.clip(rounded + target[1], limits.min, limits.max).astype(dtype).view(np.uint8)
    return table
