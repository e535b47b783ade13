"""From a detector's raw outputs to final boxes, in one call."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from .._core import _buffers, arguments, arrays
from .._core.arguments import brief
from .._core.backends import selected
from .._core.quant import as_quant, quant_for
from .._core.types import FEATURE_TYPES, Array, ArrayLike, Floats, Indices, Quant, Size
from . import _detect, _overlap
from .decode import SSD_VARIANCES, plain_coding, prior_coding
from .nms import MAX_COUNT


class Detections(NamedTuple):
    """What `detect` found, by falling score.

    It is a tuple of four arrays, so the number of detections is ``len(found.boxes)``.

    Attributes
    ----------
    boxes : ndarray of float32, shape (n, 4)
        Corners (x1, y1, x2, y2).
    scores : ndarray of float32, shape (n,)
    classes : ndarray of int64, shape (n,)
        Columns of the scores, not shifted by ``background``.
    anchors : ndarray of int64, shape (n,)
        Rows of the inputs, for gathering landmarks or mask coefficients.

    Examples
    --------
    >>> found = rp.detect([[0.0, 0, 8, 8]], [0.1], score_threshold=0.5, iou_threshold=0.5)
    >>> found.boxes.shape
    (0, 4)
    """

    boxes: Floats
    scores: Floats
    classes: Indices
    anchors: Indices


def detect(
    deltas: ArrayLike,
    scores: ArrayLike,
    priors: ArrayLike | None = None,
    *,
    score_threshold: float,
    iou_threshold: float,
    activation: str | None = None,
    background: int | None = None,
    multi_label: bool = True,
    class_agnostic: bool = False,
    max_detections: int | None = 100,
    pre_nms_top_k: int | None = None,
    merge: str = "hard",
    box_format: str = "xyxy",
    image_size: Size | None = None,
    clip: bool = False,
    deltas_quant: Quant | None = None,
    scores_quant: Quant | None = None,
    variances: ArrayLike = SSD_VARIANCES,
    size_coding: str = "exp",
    delta_order: str = "xy",
) -> Detections:
    """Threshold, decode and suppress the outputs of a detector for one image.

    The inputs are read where they lie, transposed and sliced views included, and only the anchors
    that pass the threshold are decoded.

    Parameters
    ----------
    deltas : array_like, shape (A, 4 or more)
        float32, float16, uint8 or int8; other real types are copied to float32. Columns after the
        fourth are ignored. A leading axis of 1 is fine, here and in `scores`.
    scores : array_like, shape (A,) or (A, classes)
    priors : array_like, shape (A, 4), optional
        Corners. Without them, `deltas` are boxes in `box_format`.
    score_threshold : float
        An activated score must exceed this.
    iou_threshold : float
        As for `nms`.
    activation : {None, "sigmoid", "softmax"}
        The softmax is over a row, so a lone column of logits wants "sigmoid".
    background : int, optional
        A column that is never a detection. It does take part in the softmax.
    multi_label : bool
        If False, only the best class of each anchor is a candidate, as in YOLO.
    class_agnostic : bool
        Let boxes of different classes suppress each other.
    max_detections : int or None
    pre_nms_top_k : int, optional
        Take only this many of the best candidates, over all classes.
    merge : {"hard", "weighted"}
        "weighted" replaces a kept box by the score-weighted mean of it and those it suppresses.
    box_format : {"xyxy", "xywh", "cxcywh"}
        Of `deltas`, when there are no priors.
    image_size : int or (int, int), optional
        (height, width). Multiplies the results, to turn fractions of the image into pixels. Leave
        it out for boxes that are already in pixels.
    clip : bool
        Clamp fractions to [0, 1], before `image_size` scales them. For boxes in pixels, use
        ``found.boxes.clip(0, [width, height] * 2)`` instead.
    deltas_quant, scores_quant : (float, int), optional
        (scale, zero_point) of 8-bit inputs; (1, 0) if not given.
    variances, size_coding, delta_order
        As for `decode_boxes`. Without priors, "yx" means that the boxes give y before x.

    Returns
    -------
    Detections

    Examples
    --------
    >>> boxes = np.float32([[10, 10, 8, 8], [11, 10, 8, 8], [40, 40, 6, 6]])
    >>> scores = np.float32([[0.1, 0.9], [0.1, 0.8], [0.6, 0.2]])
    >>> found = rp.detect(
    ...     boxes, scores, score_threshold=0.25, iou_threshold=0.5, box_format="cxcywh"
    ... )
    >>> found.boxes.tolist(), found.classes.tolist()
    ([[6.0, 6.0, 14.0, 14.0], [37.0, 37.0, 43.0, 43.0]], [1, 0])
    """
    deltas, scores = _buffers.real_array("deltas", deltas), _buffers.real_array("scores", scores)
    raw_deltas, raw_scores = _outputs(deltas, scores)
    if priors is None:
        coding = plain_coding(box_format, delta_order)
    else:
        coding = prior_coding(len(raw_deltas), priors, variances, size_coding, delta_order)
        if not isinstance(box_format, str) or box_format != "xyxy":
            raise ValueError(f"box_format is for use without priors, got {brief(box_format)}")
    weighted = arguments.choice("merge", merge, ("hard", "weighted")) == "weighted"
    if background is not None:
        background = arguments.integer("background", background, 0, raw_scores.columns - 1)

    anchors, classes, values = _detect.select(
        selected.backend,
        raw_scores,
        _quant("scores_quant", scores_quant, scores),
        arguments.choice("activation", activation, (None, "sigmoid", "softmax")),
        arguments.real("score_threshold", score_threshold),
        -1 if background is None else background,
        arguments.flag("multi_label", multi_label),
        arguments.limit("pre_nms_top_k", pre_nms_top_k),
    )
    boxes = coding.decode(raw_deltas, anchors, _quant("deltas_quant", deltas_quant, deltas))

    leaders = np.full(len(boxes), -1, np.int64) if weighted else None
    kept = _overlap.nms(
        selected.backend,
        boxes,
        values,
        None if arguments.flag("class_agnostic", class_agnostic) else classes,
        raw_scores.columns + 1,
        arguments.real("iou_threshold", iou_threshold, 0, 1),
        math.nan,
        arguments.limit("max_detections", max_detections),
        leaders,
    )
    found = boxes.take(kept, axis=0) if leaders is None else _merge(boxes, values, leaders, kept)
    return Detections(
        _to_image(found, image_size, clip), values[kept], classes[kept], anchors[kept]
    )


def _outputs(deltas: Array, scores: Array) -> tuple[Array, _buffers.Matrix]:
    """Return both outputs with a row for each anchor."""
    deltas, scores = _network_output("deltas", deltas), _network_output("scores", scores)
    if deltas.ndim != 2 or deltas.shape[1] < 4:
        raise ValueError(f"deltas must have shape (A, 4 or more), got {deltas.shape}")
    count = len(deltas)
    if scores.shape in ((count,), (1, count)):
        scores = scores.reshape(count, 1)
    if scores.ndim != 2 or len(scores) != count:
        raise ValueError(
            f"scores must have shape ({count},) or ({count}, classes) to match deltas of shape "
            f"{deltas.shape}, got {scores.shape}; transpose outputs that have the anchors last"
        )
    arguments.integer("the number of scores", scores.size, 0, MAX_COUNT)
    return deltas, _buffers.Matrix(scores, "scores")


def _network_output(name: str, array: Array) -> Array:
    if array.dtype not in FEATURE_TYPES or not array.flags.aligned:
        array = arrays.dense_floats(name, array)
    return array[0] if array.ndim == 3 and len(array) == 1 else array


def _quant(name: str, value: Any, data: Array) -> Quant:
    return (1.0, 0) if value is None else quant_for(name, as_quant(name, value), data.dtype)


def _merge(boxes: Floats, scores: Floats, leaders: Indices, kept: Indices) -> Floats:
    """Average each kept box's cluster by score. Negative scores carry no weight."""
    members = leaders >= 0
    weights = np.clip(scores[members], 0, arguments.FLOAT32_MAX).astype(np.float64)
    terms = [*(boxes[members].T * weights), weights]
    sums = np.column_stack([np.bincount(leaders[members], t, len(boxes))[kept] for t in terms])
    merged: Floats = boxes[kept]
    weighty = sums[:, 4] > 0
    merged[weighty] = sums[weighty, :4] / sums[weighty, 4:]
    return merged


def _to_image(boxes: Floats, image_size: Size | None, clip: bool) -> Floats:
    if arguments.flag("clip", clip):
        boxes = boxes.clip(0, 1)
    if image_size is not None:
        height, width = arguments.pair("image_size", image_size, arguments.positive)
        with np.errstate(over="ignore"):
            boxes *= np.array([width, height, width, height], np.float32)
    return boxes


__all__ = ["Detections", "detect"]
