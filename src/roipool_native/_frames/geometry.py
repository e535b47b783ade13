"""Checks of sizes and coordinates, which the samplers and the transform helpers share."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core import arguments
from .._core._buffers import real_array
from .._core.types import Array
from ._sampler import MAX_IMAGE_SIDE


def _image_side(name: str, value: Any) -> int:
    return arguments.integer(name, value, 1, MAX_IMAGE_SIDE)


def image_size(size: Any) -> tuple[int, int]:
    return arguments.pair("size", size, _image_side)


def shaped_items(name: str, value: Any, *shapes: tuple[int, ...]) -> Array:
    """Return an array of K items, whose shape is one of `shapes`."""
    array: Array = real_array(name, value)
    if array.shape == (0,):
        array = array.reshape(0, *shapes[0])
    if array.shape[1:] not in shapes:
        wanted = " or ".join(f"(K, {', '.join(map(str, shape))})" for shape in shapes)
        hint = "; for one item, put it in a list" if array.shape in shapes else ""
        raise ValueError(f"{name} must have shape {wanted}, got {array.shape}{hint}")
    return array


def finite_copy(name: str, array: Array) -> Array:
    """Return K items as dense float64, which no other thread can change once they are checked."""
    with np.errstate(over="ignore"):
        items = np.array(array, np.float64, order="C")
    refuse_unless(np.isfinite(items), name, "is not finite")
    return items


def refuse_unless(passed: Array, name: str, fault: str) -> None:
    """Raise for the first of K items that has a false value in `passed`."""
    if not passed.all():
        raise ValueError(f"{name}[{np.argwhere(~passed)[0, 0]}] {fault}")
