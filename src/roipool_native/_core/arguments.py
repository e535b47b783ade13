"""Checks of arguments that are not arrays. Each returns its argument in a plain form."""

from __future__ import annotations

import math
import numbers
import operator
import reprlib
import sys
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

MAX_OUTPUT_SIDE = 4096
FLOAT32_MAX = float(np.finfo(np.float32).max)
# Anything less is no longer positive as a float32.
FLOAT32_TINY = 2.0**-149


class DefaultFloat(float):
    """A keyword's default, which the input may contradict. A stated value is believed."""


class DefaultStr(str):
    """The same, for a name."""


def _has_axes(value: Any) -> bool:
    # A class, such as np.float32, has an `ndim` that is no number.
    return not isinstance(value, type) and getattr(value, "ndim", 0) > 0


def brief(value: Any) -> str:
    """A repr that fits in an error message."""
    if _has_axes(value):
        return f"an array of shape {tuple(value.shape)}"
    return reprlib.repr(value)


def integer(name: str, value: Any, low: int = 0, high: int = sys.maxsize) -> int:
    if type(value) is int and low <= value <= high:
        return value
    try:
        if type(value) in (bool, np.bool_):
            raise TypeError
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, got {brief(value)}") from None
    if number < low:
        raise ValueError(f"{name} must be at least {low}, got {number}")
    if number > high:
        raise ValueError(f"{name} must be at most {high}, got {number}")
    return number


def limit(name: str, value: Any) -> int:
    """A count where None means no limit. So does ONNX's 2**63 - 1, even on a 32-bit system."""
    return sys.maxsize if value is None else min(integer(name, value, 0, 2**63 - 1), sys.maxsize)


def real(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    if type(value) is not float:
        if getattr(value, "shape", None) in ((), (1,)):
            value = value.item()
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise TypeError(f"{name} must be a number, got {brief(value)}")
        if isinstance(value, int) and abs(value) > sys.float_info.max:
            raise ValueError(f"{name} is too large for a float")
    number = float(value)
    if math.isnan(number):
        raise ValueError(f"{name} must be a number, got nan")
    if not low <= number <= high:
        raise ValueError(f"{name} must be in [{low:g}, {high:g}], got {number!r}")
    return number


def positive(name: str, value: Any) -> float:
    """A number that is finite and positive as a float32."""
    number = value if type(value) is float else real(name, value)
    if not FLOAT32_TINY <= number <= FLOAT32_MAX:
        raise ValueError(f"{name} must be finite and positive as a float32, got {brief(value)}")
    return number


def flag(name: str, value: Any) -> bool:
    if type(value) is bool:
        return value
    if not isinstance(value, (int, np.bool_, np.integer)) or value not in (0, 1):
        raise TypeError(f"{name} must be True or False, got {brief(value)}")
    return bool(value)


def choice(name: str, value: T, options: Collection[T]) -> T:
    if (type(value) is str or value is None) and value in options:
        return value
    if not isinstance(value, str) or value not in options:
        known = ", ".join(map(repr, options))
        raise ValueError(f"{name} must be one of {known}, got {brief(value)}")
    return next(option for option in options if option == value)  # never a subclass of str


def items(value: Any) -> list[Any]:
    """The items of a sequence or array, or else the one value."""
    if isinstance(value, (tuple, list, range)) or _has_axes(value):
        return list(value)
    return [value]


def pair(name: str, value: Any, check: Callable[[str, Any], T]) -> tuple[T, T]:
    """(height, width), from two values or one for both."""
    if type(value) is int:
        side = check(name, value)
        return side, side
    if type(value) is tuple and len(value) == 2:
        return check(name, value[0]), check(name, value[1])
    values = items(value)
    if len(values) == 1 and values[0] is value:
        values *= 2
    if len(values) != 2:
        raise ValueError(f"{name} must be one number or (height, width), got {brief(value)}")
    return check(name, values[0]), check(name, values[1])


def output_side(name: str, value: Any) -> int:
    if type(value) is int and 1 <= value <= MAX_OUTPUT_SIDE:
        return value
    return integer(name, value, 1, MAX_OUTPUT_SIDE)
