"""What a case of the self-test is, and random inputs for it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._core.types import Array, DType


class Case(NamedTuple):
    """A call that returns an array, something that NumPy can read as one, or a tuple of them."""

    operator: str
    variant: str
    call: Callable[[], Any]
    tolerance: float = 0


def random_values(rng: np.random.Generator, dtype: DType, *shape: int) -> Array:
    if dtype.kind == "f":
        return rng.uniform(-4, 4, shape).astype(dtype)
    return rng.integers(0, 256, shape, np.uint8).view(dtype)


def random_boxes(rng: np.random.Generator, count: int) -> Array:
    corners = rng.uniform(-10, 108, (count, 2))
    return np.hstack([corners, corners + rng.uniform(-4, 90, (count, 2))]).astype(np.float32)
