"""Quantization: a real value is `scale * (q - zero_point)`."""

from typing import Any

import numpy as np

from . import _arguments as arguments
from ._arguments import brief
from ._types import Bytes, DType, Quant

NO_QUANT: Quant = (1.0, 0)


def as_quant(name: str, value: Any) -> Quant | None:
    if value is None:
        return None
    parts = arguments.items(value)
    if len(parts) != 2:
        raise ValueError(f"{name} must be (scale, zero_point), got {brief(value)}")
    # Some runtimes report the zero point as a float.
    zero = arguments.real(f"{name}'s zero point", parts[1])
    if not (zero.is_integer() and -128 <= zero <= 255):
        raise ValueError(
            f"{name}'s zero point must be a whole number that the data's type, uint8 or int8, "
            f"can hold, got {brief(parts[1])}"
        )
    scale = arguments.real(f"{name}'s scale", parts[0])
    if scale == 0:
        raise ValueError(
            f"{name}'s scale must be finite and positive, got 0; "
            "TFLite reports that for float data, which takes no quant"
        )
    return arguments.positive(f"{name}'s scale", scale), int(zero)


def quant_for(name: str, quant: Quant | None, dtype: DType) -> Quant:
    """Return the quant to use on data of `dtype`, which it has to suit."""
    if quant is None:
        return NO_QUANT
    if dtype.itemsize != 1:
        raise ValueError(f"{name} is for uint8 or int8 data, got {quant} with {dtype}")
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
