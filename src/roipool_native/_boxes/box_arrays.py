"""Boxes and classes as callers give them, and as the overlap kernels read them."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core import arguments
from .._core._buffers import real_array
from .._core.types import FLOAT32, Array, DType
from . import _overlap

FLOAT64: DType = np.dtype(np.float64)
BOX_FORMATS = ("xyxy", "xywh", "cxcywh", "corners")
# Up to here, float32 holds the corners of a whole-number box exactly, in any format.
EXACT_IN_FLOAT32 = 2**22
EXACT_IN_FLOAT64 = 2**53


def stated_format(box_format: Any) -> str | None:
    return None if box_format is None else arguments.choice("box_format", box_format, BOX_FORMATS)


def box_rows(name: str, value: Any, columns: int) -> Array:
    """Check the type and shape, and copy nothing."""
    array: Array = real_array(name, value)
    if array.shape == (0,):
        return array.reshape(0, columns)
    if array.ndim != 2 or array.shape[1] != columns:
        raise ValueError(f"{name} must have shape (n, {columns}), got {array.shape}")
    return array


def largest_integer(array: Array) -> int:
    """Return the largest size of any element."""
    return max(int(array.max()), -int(array.min())) if array.size else 0


def working_type(name: str, boxes: Array) -> DType:
    """Return float32, or float64 if that would lose some of the boxes' digits."""
    if boxes.dtype.kind == "f":
        return FLOAT32 if boxes.itemsize <= 4 else FLOAT64
    largest = largest_integer(boxes) if boxes.itemsize > 2 else 0
    if largest > EXACT_IN_FLOAT64:
        row = np.abs(boxes.astype(FLOAT64)).max(axis=1).argmax()
        raise ValueError(
            f"{name} row {row}: {boxes[row].tolist()} is beyond 2**53, where float64 cannot tell "
            "integers apart; subtract an origin first"
        )
    return FLOAT32 if largest <= EXACT_IN_FLOAT32 else FLOAT64


def dense(array: Array, dtype: DType) -> Array:
    """Return the array in C order and `dtype`. What is too large for that becomes infinite."""
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    with np.errstate(all="ignore"):
        return np.array(array, dtype, order="C")


def refuse_inverted(name: str, corners: Array) -> None:
    """Raise if dense float rows, which were taken for corners by default, plainly are not."""
    if _overlap.mostly_inverted(corners):
        row = (corners[:, 2:] < corners[:, :2]).any(axis=1).argmax()
        raise ValueError(
            f"most rows of {name} have x2 < x1 or y2 < y1, as row {row} has: "
            f"{corners[row].tolist()}. State box_format: 'xywh' or 'cxcywh' if they hold sizes, "
            "'corners' for any two opposite corners, or 'xyxy' to treat such boxes as empty"
        )


def as_xyxy(name: str, boxes: Array, box_format: str | None) -> Array:
    """Return the corners of dense float rows."""
    if box_format is None:
        refuse_inverted(name, boxes)
    elif box_format != "xyxy":
        return _overlap.to_xyxy(boxes, box_format)
    return boxes


def refuse_beyond(name: str, boxes: Array, limit: float, wanted: str) -> None:
    """Raise for the first dense float row with a value that is NaN or over `limit` in size."""
    place = _overlap.first_beyond(boxes, limit)
    if place >= 0:
        row = place // boxes.shape[1]
        raise ValueError(f"{name} row {row}: {boxes[row].tolist()} must be {wanted}")


def one_for_each_box(name: str, value: Any, count: int) -> Array:
    array: Array = real_array(name, value)
    if array.shape != (count,):
        raise ValueError(f"{name} must have shape ({count},) like boxes, got {array.shape}")
    return array


def class_labels(classes: Any, count: int) -> Array:
    """Check that there is one whole number for each box."""
    labels = one_for_each_box("classes", classes, count)
    if labels.dtype.kind == "f":
        for row in np.flatnonzero(~np.isfinite(labels) | (labels != np.trunc(labels))):
            raise ValueError(f"classes row {row}: {labels[row]} is not a whole number")
    return labels
