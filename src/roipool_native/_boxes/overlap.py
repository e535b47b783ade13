"""Intersection over union of every pair of boxes, upright or rotated."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from .._core._buffers import in_place
from .._core.backends import selected
from .._core.threads import run_windows, thread_count
from .._core.types import FLOAT32, Array, ArrayLike, Floats
from . import _overlap, box_arrays
from .box_arrays import FLOAT64, dense

# Pairs to a window, by the boxes' columns: a few tenths of a millisecond, if few of them overlap.
WINDOW_PAIRS = {4: 1 << 20, 5: 1 << 17}
WINDOW_COLUMNS = 2048
# Beyond these, the sum of two areas could overflow.
LARGEST_FLOAT32_CORNER = 1e18
LARGEST_CORNER = 1e150


def box_iou(
    boxes1: ArrayLike,
    boxes2: ArrayLike,
    *,
    box_format: str | None = None,
    out: Floats | None = None,
    threads: int | None = None,
) -> Floats:
    """Return the intersection over union of each of `boxes1` with each of `boxes2`.

    It is the ratio that `nms` uses, and 0 for boxes that share no area. A box that is not finite
    is an error.

    Parameters
    ----------
    boxes1 : array_like, shape (n, 4)
    boxes2 : array_like, shape (m, 4)
    box_format : {"xyxy", "xywh", "cxcywh", "corners"}, optional
        Of both, as for `nms`.
    out : ndarray of float32, shape (n, m), optional
    threads : int, optional
        The most threads to use. The result does not depend on it.

    Returns
    -------
    ndarray of float32, shape (n, m)

    Examples
    --------
    >>> rp.box_iou([[0, 0, 10, 10]], [[0, 0, 10, 5], [20, 20, 30, 30]]).tolist()
    [[0.5, 0.0]]
    """
    box_format = box_arrays.stated_format(box_format)
    a, b, target, threads = _checked(boxes1, boxes2, 4, out, threads)
    if max(_overlap.first_beyond(boxes, LARGEST_FLOAT32_CORNER) for boxes in (a, b)) >= 0:
        _refuse_unusable(a, b)
        a, b = dense(a, FLOAT64), dense(b, FLOAT64)
    a, b = box_arrays.as_xyxy("boxes1", a, box_format), box_arrays.as_xyxy("boxes2", b, box_format)
    result = _fill(a, b, target, threads)
    return result if out is None else out


def box_iou_rotated(
    boxes1: ArrayLike, boxes2: ArrayLike, *, out: Floats | None = None, threads: int | None = None
) -> Floats:
    """Return the intersection over union of each rotated box of `boxes1` with each of `boxes2`.

    It is within 1e-5 of the exact value, also where edges are collinear. A box with a side of 0 or
    less overlaps nothing, and one that is not finite is an error.

    Parameters
    ----------
    boxes1 : array_like, shape (n, 5)
    boxes2 : array_like, shape (m, 5)
        Rows of (cx, cy, w, h, angle). The angle is in radians, clockwise on screen.
    out : ndarray of float32, shape (n, m), optional
    threads : int, optional
        The most threads to use. The result does not depend on it.

    Returns
    -------
    ndarray of float32, shape (n, m)

    Examples
    --------
    >>> rp.box_iou_rotated([[5, 5, 8, 2, 0.6]], [[5, 5, 4, 2, 0.6]]).tolist()
    [[0.5]]
    """
    a, b, target, threads = _checked(boxes1, boxes2, 5, out, threads)
    _refuse_unusable(a, b)
    result = _fill(a, b, target, threads)
    return result if out is None else out


def _checked(
    boxes1: Any, boxes2: Any, columns: int, out: Any, threads: int | None
) -> tuple[Array, Array, Floats | None, int]:
    """Check every argument, and only then bring both sets of boxes to one dense type."""
    threads = thread_count(threads)
    a = box_arrays.box_rows("boxes1", boxes1, columns)
    b = box_arrays.box_rows("boxes2", boxes2, columns)
    if len(a) * len(b) > sys.maxsize // FLOAT32.itemsize:
        raise ValueError(f"boxes1 and boxes2 make {len(a)} x {len(b)} pairs, too many for an array")
    target = None if out is None else _output(out, a, b)
    types = box_arrays.working_type("boxes1", a), box_arrays.working_type("boxes2", b)
    dtype = FLOAT64 if FLOAT64 in types else FLOAT32
    return dense(a, dtype), dense(b, dtype), target, threads


def _output(out: Any, a: Array, b: Array) -> Floats:
    target: Floats = in_place("out", out)
    if target.dtype != FLOAT32:
        raise TypeError(f"out must be float32, got {target.dtype}")
    if target.shape != (len(a), len(b)):
        raise ValueError(f"out must have shape {len(a), len(b)}, got {target.shape}")
    if not (target.flags.c_contiguous and target.flags.aligned):
        raise ValueError(f"out must be C-contiguous and aligned, got strides {target.strides}")
    if not target.flags.writeable:
        raise ValueError("out is read-only")
    for name, boxes in ("boxes1", a), ("boxes2", b):
        if np.may_share_memory(target, boxes):
            raise ValueError(f"out overlaps {name} in memory")
    return target


def _refuse_unusable(a: Array, b: Array) -> None:
    for name, boxes in ("boxes1", a), ("boxes2", b):
        box_arrays.refuse_beyond(name, boxes, LARGEST_CORNER, "finite, and at most 1e150 in size")


def _fill(a: Array, b: Array, out: Floats | None, threads: int) -> Floats:
    result = np.empty((len(a), len(b)), FLOAT32) if out is None else out
    backend, pairs = selected.backend, WINDOW_PAIRS[a.shape[1]]
    if result.size <= pairs:
        _overlap.fill_iou(backend, a, b, result)
        return result
    width = min(len(b), max(WINDOW_COLUMNS, pairs // len(a)))
    height = pairs // width
    windows = [
        (slice(top, top + height), slice(left, left + width))
        for top in range(0, len(a), height)
        for left in range(0, len(b), width)
    ]

    def fill(window: tuple[slice, slice], _thread: int) -> None:
        _overlap.fill_iou(backend, a[window[0]], b[window[1]], result[window])

    run_windows(fill, windows, min(threads, len(windows)))
    return result
