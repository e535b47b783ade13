"""Rounding and quantization."""

import numpy as np

f32 = np.float32


def pair(value):
    """Return (height, width) from a pair or from one number for both."""
    return (value, value) if np.isscalar(value) else tuple(value)


def round_away(values):
    """Round float32 to the nearest integer with ties away from zero, as C's `roundf` does."""
    wide = values.astype(np.float64)
    return np.trunc(wide + np.copysign(0.5, wide)).astype(np.int64)


def dequantize(x, quant=None):
    """Return the float32 values that `x` stands for."""
    if quant is None:
        return x.astype(f32)
    scale, zero_point = quant
    return (x.astype(f32) - f32(zero_point)) * f32(scale)


def quantize(values, dtype, quant=None):
    """Store real values as `dtype`; for integers, as Arm Compute Library's validation does."""
    if np.dtype(dtype).kind == "f":
        with np.errstate(over="ignore"):
            return values.astype(dtype)
    scale, zero_point = quant or (1, 0)
    limits = np.iinfo(dtype)
    steps = round_away(values.astype(f32) / f32(scale))
    return np.clip(steps + zero_point, limits.min, limits.max).astype(dtype)
