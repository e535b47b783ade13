"""The checks that an output must pass before it is measured."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import roipool_native as rp

from .harness import Array, Call, Check, Options

CHUNK_BYTES = 16 << 20  # the reference is made piece by piece: a second whole output may not fit
QUICK_BOXES = 16


def on_scalar(call: Call) -> Any:
    """Make a call on the scalar backend."""
    with rp.use_backend("scalar"):
        return call()


def by_box(
    reference: Callable[[Array], Array],
    rois: Array,
    options: Options,
    tolerance: float = 0,
    otherwise: Callable[[Array], Array] | None = None,
) -> Check:
    """Hold an output, box by box, to `reference(rois)` on the scalar backend.

    A box that differs may instead match `otherwise(roi)`. A quick run checks a sample.
    """

    def close(got: Array, expected: Array) -> Any:
        return np.abs(np.subtract(got, expected, dtype=np.float32)) <= tolerance

    def right(got: Array, boxes: Array) -> bool:
        expected = on_scalar(lambda: reference(boxes))
        if got.shape != expected.shape:
            return False
        differing = np.flatnonzero(~close(got, expected).reshape(len(boxes), -1).all(axis=1))
        return all(
            otherwise is not None and close(got[k], otherwise(boxes[k])).all() for k in differing
        )

    def check(result: Any) -> bool:
        got = np.asarray(result)
        if len(got) != len(rois):
            return False
        count = min(len(rois), QUICK_BOXES) if options.quick else len(rois)
        rows = np.linspace(0, len(rois) - 1, count).round().astype(np.intp)
        step = max(1, CHUNK_BYTES // got[0].nbytes)
        return all(
            right(got[part], rois[part]) for part in np.split(rows, range(step, count, step))
        )

    return check


def _edges(peer: str, length: int, size: int) -> list[tuple[int, int]]:
    """Return where each of a peer's bins starts and stops, along a box of `length` cells."""
    if peer == "openvino":  # in integers
        return [(i * length // size, -(-(i + 1) * length // size)) for i in range(size)]
    # MNN adds up the bins' lengths, in float32.
    ends = np.cumsum(np.full(size, np.float32(length) / np.float32(size)), dtype=np.float32)
    return [(math.floor(start), math.ceil(stop)) for start, stop in zip([0, *ends], ends)]


def peer_box(peer: str, x: Array, size: int, scale: float, roi: Array) -> Array:
    """Max-pool one box as OpenVINO or MNN does.

    Caffe multiplies in float32, which moves a bin's edge by one cell for a few box lengths.
    """
    scaled = roi[1:].astype(np.float64) * float(np.float32(scale))
    x1, y1, x2, y2 = (int(corner) for corner in np.trunc(scaled + np.copysign(0.5, scaled)))

    def bins(first: int, last: int) -> list[slice]:
        edges = _edges(peer, max(last - first + 1, 1), size)
        return [slice(max(first + start, 0), max(first + stop, 0)) for start, stop in edges]

    out = np.zeros((x.shape[1], size, size), x.dtype)
    for i, rows in enumerate(bins(y1, y2)):
        for j, columns in enumerate(bins(x1, x2)):
            cells = x[int(roi[0]), :, rows, columns]
            if cells.size:
                out[:, i, j] = cells.max(axis=(1, 2))
    return out
