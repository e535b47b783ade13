"""Non-maximum suppression: plain, within classes, of rotated boxes, and soft."""

from __future__ import annotations

import bisect
import math
import sys
from typing import Any

import numpy as np

from .._core import arguments
from .._core.backends import selected
from .._core.types import FLOAT32, Array, ArrayLike, DType, Floats, Indices
from . import _overlap, box_arrays
from .box_arrays import FLOAT64, dense

INT64: DType = np.dtype(np.int64)
# The kernels number boxes in 32 bits, and their scratch must have a size on a 32-bit system.
MAX_COUNT = min(2**32 - 1, sys.maxsize // 128)
# Classes below this, or below the number of boxes, serve as group numbers without being sorted.
FEW_CLASSES = 2048


def nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    iou_threshold: float,
    *,
    score_threshold: float | None = None,
    max_output: int | None = None,
    box_format: str | None = None,
) -> Indices:
    """Keep boxes by falling score, dropping each that overlaps a kept one too much.

    Ties go to the lower index. A row with a NaN score or a non-finite corner is dropped and
    suppresses nothing. Overlaps are float32, or float64 for float64 boxes and for integers that
    need it. Scores are compared exactly, and float16 and float32 ones meet their threshold as
    float32.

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
    box_format : {"xyxy", "xywh", "cxcywh", "corners"}, optional
        ``"corners"`` is any two opposite corners, as in ONNX. The default is ``"xyxy"``, but
        refuses boxes that are mostly inverted.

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
    box_format: str | None = None,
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
    if classes is None:
        raise TypeError("classes must be an array, got NoneType")
    return _suppress(boxes, scores, classes, iou_threshold, score_threshold, max_output, box_format)


def nms_rotated(
    boxes: ArrayLike,
    scores: ArrayLike,
    iou_threshold: float,
    *,
    classes: ArrayLike | None = None,
    score_threshold: float | None = None,
    max_output: int | None = None,
) -> Indices:
    """Apply `nms` to rotated boxes, with the exact overlap of `box_iou_rotated`.

    Parameters
    ----------
    boxes : array_like, shape (n, 5)
        Rows of (cx, cy, w, h, angle). The angle is in radians, clockwise on screen.
    scores : array_like, shape (n,)
    iou_threshold, score_threshold, max_output
        As for `nms`.
    classes : array_like, shape (n,), optional
        Any whole numbers. Boxes of different classes never interact.

    Returns
    -------
    ndarray of int64, shape (kept,)
        Indices into `boxes`, by falling score.

    Examples
    --------
    >>> boxes = [[0, 0, 10, 2, 0.7], [0, 0, 10, 2, 0.75], [0, 0, 10, 2, -0.7]]
    >>> rp.nms_rotated(boxes, [0.8, 0.9, 0.7], iou_threshold=0.5).tolist()
    [1, 2]
    """
    return _suppress(
        boxes, scores, classes, iou_threshold, score_threshold, max_output, "xyxy", "rotated"
    )


def soft_nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    *,
    method: str = "gaussian",
    sigma: float = 0.5,
    iou_threshold: float = 0.3,
    score_threshold: float = 0.001,
    classes: ArrayLike | None = None,
    max_output: int | None = None,
    box_format: str | None = None,
) -> tuple[Indices, Floats]:
    """Keep the best box, lower the scores of those that overlap it, and repeat.

    Types, ties and non-finite rows are treated as in `nms`.

    Parameters
    ----------
    boxes : array_like, shape (n, 4)
    scores : array_like, shape (n,)
    method : {"gaussian", "linear"}
        A score is multiplied by ``exp(-iou**2 / sigma)``, or by ``1 - iou``.
    sigma : float
        For ``"gaussian"``. It is twice the ``soft_nms_sigma`` of TensorFlow and OpenVINO.
    iou_threshold : float
        For ``"linear"``: only an overlap that exceeds this lowers a score.
    score_threshold : float
        At least 0. A box is dropped once its score no longer exceeds this.
    classes : array_like, shape (n,), optional
        Any whole numbers. Boxes of different classes never interact.
    max_output, box_format
        As for `nms`.

    Returns
    -------
    indices : ndarray of int64, shape (kept,)
    scores : ndarray of float32, shape (kept,)
        The score that each box had when it was kept. They never rise.

    Examples
    --------
    >>> boxes = [[0, 0, 10, 10], [0, 0, 10, 5], [20, 20, 30, 30]]
    >>> indices, scores = rp.soft_nms(boxes, [1, 0.75, 0.5], method="linear")
    >>> indices.tolist(), scores.tolist()
    ([0, 2, 1], [1.0, 0.5, 0.375])
    """
    gaussian = arguments.choice("method", method, ("gaussian", "linear")) == "gaussian"
    sigma = arguments.positive("sigma", sigma)
    iou_threshold = arguments.real("iou_threshold", iou_threshold, 0, 1)
    score_threshold = arguments.real("score_threshold", score_threshold, 0)
    limit = arguments.limit("max_output", max_output)
    corners, values, labels = _inputs(boxes, scores, classes, box_format, score_threshold, 4)
    return _overlap.suppress_softly(
        selected.backend,
        corners,
        _dense_scores(values),
        *_groups(labels),
        iou_threshold,
        score_threshold,
        limit,
        sigma if gaussian else 0,
    )


def _suppress(
    boxes: Any,
    scores: Any,
    classes: Any,
    iou_threshold: Any,
    score_threshold: Any,
    max_output: Any,
    box_format: Any,
    rule: str = "iou",
) -> Indices:
    iou_threshold = arguments.real("iou_threshold", iou_threshold, 0, 1)
    floor = (
        math.nan if score_threshold is None else arguments.real("score_threshold", score_threshold)
    )
    limit = arguments.limit("max_output", max_output)
    rows, values, labels = _inputs(
        boxes, scores, classes, box_format, floor, 4 if rule == "iou" else 5
    )
    if values.dtype.kind != "f" and (
        box_arrays.largest_integer(values) > box_arrays.EXACT_IN_FLOAT64
    ):
        values, floor = _ranks(values, floor)
    groups, group_count = _groups(labels)
    return _overlap.suppress(
        selected.backend,
        rows,
        _dense_scores(values),
        groups,
        group_count,
        iou_threshold,
        floor,
        limit,
        None,
        rule,
    )


def _inputs(
    boxes: Any, scores: Any, classes: Any, box_format: Any, floor: float, columns: int
) -> tuple[Array, Array, Array | None]:
    """Check all three arrays, and only then make the boxes ready for the kernels."""
    box_format = box_arrays.stated_format(box_format)
    rows = box_arrays.box_rows("boxes", boxes, columns)
    count = arguments.integer("the number of boxes", len(rows), 0, MAX_COUNT)
    values = box_arrays.one_for_each_box("scores", scores, count)
    labels = None if classes is None else box_arrays.class_labels(classes, count)
    rows = dense(rows, box_arrays.working_type("boxes", rows))
    if box_format is None and not _mostly_inverted(rows, values, floor):
        return rows, values, labels
    return box_arrays.as_xyxy("boxes", rows, box_format), values, labels


def _mostly_inverted(rows: Array, scores: Array, floor: float) -> bool:
    """Rows that the threshold drops may be padding, so the others must bear the whole out."""
    if not _overlap.mostly_inverted(rows):
        return False
    with np.errstate(all="ignore"):
        return _overlap.mostly_inverted(rows[~(_dense_scores(scores) <= floor)])


def _dense_scores(scores: Array) -> Array:
    return dense(scores, FLOAT32 if scores.dtype.kind == "f" and scores.itemsize <= 4 else FLOAT64)


def _ranks(scores: Array, threshold: float) -> tuple[Array, float]:
    """Replace integers that no float can hold, and their threshold, by ranks."""
    distinct, ranks = np.unique(scores, return_inverse=True)
    if not math.isnan(threshold):
        threshold = bisect.bisect_right(distinct.tolist(), threshold) - 0.5
    return ranks, threshold


def _groups(labels: Array | None) -> tuple[Indices | None, int]:
    """Return a number from 0 for each box's class, and how many such numbers there are."""
    if labels is None or not labels.size:
        return None, 1
    count = int(labels.max()) + 1
    if labels.min() < 0 or count > max(FEW_CLASSES, len(labels)):
        distinct, labels = np.unique(labels, return_inverse=True)
        count = len(distinct)
    return dense(labels, INT64), count
