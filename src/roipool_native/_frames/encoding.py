"""How grey levels are normalised and quantized."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .._core import arguments
from .._core.arguments import DefaultFloat, brief
from .._core.quant import NO_QUANT, as_quant, quant_for
from .._core.types import DType, Quant

DEFAULT_STD = DefaultFloat(1)
# With a smaller scale, a byte spans under 8 grey levels: the network takes normalised values.
LEAST_SCALE_FOR_LEVELS = 1 / 32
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
    if type(value) in (int, float, DefaultFloat) and low <= value <= high:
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
    quant = as_quant("output_quant", output_quant)
    encoding = _encoding(dtype, fills, means, stds, quant)
    if quant and std is DEFAULT_STD and quant[0] < LEAST_SCALE_FOR_LEVELS:
        raise ValueError(
            f"output_quant={quant} spans only {255 * quant[0]:.3g} of the 255 grey levels: give "
            "the network's mean and std (std=255 for [0, 1]), or std=1 if the rest should saturate"
        )
    return encoding


@lru_cache(maxsize=64)
def _encoding(
    dtype: DType,
    fills: tuple[float, ...],
    means: tuple[float, ...],
    stds: tuple[float, ...],
    quant: Quant | None,
) -> Encoding:
    if quant and (dtype.kind == "f" or (dtype.kind == "u" and quant[1] < 0)):
        wanted = "int8" if quant[1] < 0 else "uint8 or int8"
        raise ValueError(f"output_quant={quant} is for an out_dtype of {wanted}, got {dtype}")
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
