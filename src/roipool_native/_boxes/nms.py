"""Non-maximum suppression."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._core import _buffers, arguments, arrays
from .._core.backends import selected
from .._core.types import ArrayLike, Indices
from . import _overlap
from .decode import plain_coding

# The kernels sort 32-bit indices.
MAX_COUNT = 2**32 - 1


def nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    iou_threshold: float,
    *,
    score_threshold: float | None = None,
    max_output: int | None = None,
    box_format: str = "xyxy",
) -> Indices:
    """Keep boxes by falling score, dropping each that overlaps a kept one too much.

    Arithmetic is float32, and ties go to the lower index. A row with a NaN score or a non-finite
    corner is dropped and suppresses nothing.

    Parameters
    ----------
    boxes : array_like, shape (n, 4)
    scores : array_like, shape (n,)
    iou_threshold : float
        From 0 to 1. A box is dropped when its intersection over union exceeds this.
    score_threshold : float, optional
        A score must exceed this.
    max_output : int, optional
        Stop once this many are kept.
    box_format : {"xyxy", "xywh", "cxcywh"}

    Returns
    -------
    ndarray of int64, shape (kept,)
        Indices into `boxes`, by falling score.

    Examples
    --------
    >>> boxes = [[0, 0, 10, 10], [1, 1, 11, 11], [20, 20, 30, 30]]
    >>> rp.nms(boxes, [0.8, 0.9, 0.7], iou_threshold=0.5).tolist()
    [1, 2]
    """
    return _suppress(boxes, scores, None, iou_threshold, score_threshold, max_output, box_format)


def batched_nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    classes: ArrayLike,
    iou_threshold: float,
    *,
    score_threshold: float | None = None,
    max_output: int | None = None,
    box_format: str = "xyxy",
) -> Indices:
    """Apply `nms` within each class. Boxes of different classes never interact.

    Parameters
    ----------
    boxes : array_like, shape (n, 4)
    scores : array_like, shape (n,)
    classes : array_like, shape (n,)
        Any whole numbers.
    iou_threshold, score_threshold, max_output, box_format
        As for `nms`. `max_output` counts all classes together.

    Returns
    -------
    ndarray of int64, shape (kept,)
        Indices into `boxes`, by falling score.

    Examples
    --------
    >>> rp.batched_nms([[0, 0, 10, 10]] * 3, [0.7, 0.8, 0.9], [5, 2, 2], 0.5).tolist()
    [2, 0]
    """
    labels = _buffers.real_array("classes", classes)
    if labels.dtype.kind == "f":
        for row in np.flatnonzero(~np.isfinite(labels) | (labels != np.trunc(labels))):
            raise ValueError(f"classes row {row}: {labels.flat[row]} is not a whole number")
    return _suppress(boxes, scores, labels, iou_threshold, score_threshold, max_output, box_format)


def _suppress(
    boxes: Any,
    scores: Any,
    classes: Any,
    iou_threshold: Any,
    score_threshold: Any,
    max_output: Any,
    box_format: str,
) -> Indices:
    corners = arrays.four_columns("boxes", boxes)
    if not isinstance(box_format, str) or box_format != "xyxy":
        corners = plain_coding(box_format).decode(corners)
    count = arguments.integer("the number of boxes", len(corners), 0, MAX_COUNT)
    scores = arrays.dense_floats("scores", scores)
    for name, array in ("scores", scores), ("classes", classes):
        if array is not None and array.shape != (count,):
            raise ValueError(f"{name} must have shape ({count},) like boxes, got {array.shape}")
    groups, group_count = None, 1
    if classes is not None:
        # On a copy, so that no other thread can push a group out of range.
        labels, groups = np.unique(classes.copy(), return_inverse=True)
        group_count = len(labels)
    return _overlap.nms(
        selected.backend,
        corners,
        scores,
        groups,
        group_count,
        arguments.real("iou_threshold", iou_threshold, 0, 1),
        math.nan if score_threshold is None else arguments.real("score_threshold", score_threshold),
        arguments.limit("max_output", max_output),
    )


__all__ = ["batched_nms", "nms"]
