"""From a detector's raw outputs to final boxes, in one call."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core import arguments
from .._core.arguments import brief
from .._core.types import ArrayLike, Floats, Indices, Quant, Size
from ._detect import AnchorValues, BoxCounts, Coding
from .box_arrays import stated_format
from .decode import checked_priors, is_y_first, narrowed, prior_table
from .outputs import (
    check_columns,
    delta_table,
    is_lone_anchor,
    network_output,
    quant_of_output,
    readable,
    score_table,
)
from .scores import UNSTATED, Unstated, checked_scoring
from .survivors import Suppression

# An image_size from here up is that of an image, and not a gain for boxes that are in pixels.
_SMALLEST_IMAGE = 32


class Detections(NamedTuple):
    """What `detect` found, by falling score.

    It is a tuple of four arrays, so the number of detections is ``len(found.boxes)``.

    Attributes
    ----------
    boxes : ndarray of float32, shape (n, 4)
        Corners (x1, y1, x2, y2). Float64 boxes that float32 cannot hold stay float64.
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
    score_threshold: float | Sequence[float],
    iou_threshold: float | None,
    activation: str | Unstated | None = UNSTATED,
    background: int | Unstated | None = UNSTATED,
    classes: int | Collection[int] | None = None,
    multi_label: bool = True,
    class_agnostic: bool = False,
    max_detections: int | None = None,
    pre_nms_top_k: int | None = None,
    merge: str = "hard",
    box_format: str | None = None,
    image_size: Size | None = None,
    clip: bool | Size = False,
    min_size: float = 0,
    deltas_quant: Quant | None = None,
    scores_quant: Quant | None = None,
    prior_format: str | None = None,
    variances: ArrayLike | None = None,
    size_coding: str | None = None,
    delta_order: str = "xy",
) -> Detections:
    """Threshold, decode and suppress the outputs of a detector for one image.

    The inputs are read where they lie, transposed and sliced views included, and only the anchors
    that pass the threshold are decoded. For the raw head of a known model, see `Decoder`.

    Parameters
    ----------
    deltas : array_like, shape (A, 4 or more) or (A, classes, 4)
        Floats, or 8- or 16-bit integers with a quant. Columns after the fourth are ignored. A box
        for each class may leave out the background's. A leading axis of 1 is fine, here and in
        `scores`, and so is a class axis of 1.
    scores : array_like, shape (A,) or (A, classes)
    priors : array_like, shape (A, 4), optional
        Without them, `deltas` are boxes in `box_format`.
    score_threshold : float or sequence of float
        An activated score must exceed this. A sequence has one for each column of `scores`.
    iou_threshold : float or None
        As for `nms`. None suppresses nothing.
    activation : {None, "sigmoid", "softmax"}, optional
        None takes the scores as they are. If it is not stated, they must be probabilities.
    background : int or None, optional
        A column that is never a detection, though it takes part in a softmax. A softmax needs
        this stated.
    classes : int or collection of int, optional
        Keep only these columns.
    multi_label : bool
        If False, only the best class of each anchor is a candidate, as in YOLO. It is chosen
        before `classes` and the thresholds apply.
    class_agnostic : bool
        Let boxes of different classes suppress each other.
    max_detections : int, optional
    pre_nms_top_k : int, optional
        Take only this many of the best candidates, over all classes.
    merge : {"hard", "weighted"}
        "weighted" replaces a kept box by the score-weighted mean of it and those it suppresses.
    box_format : {"xyxy", "xywh", "cxcywh", "corners"}, optional
        Of `deltas`, when there are no priors. "corners" is any two opposite ones. The default is
        "xyxy", for boxes that are not mostly inverted.
    image_size : int or (int, int), optional
        (height, width). Multiplies the boxes, to turn fractions of the image into pixels.
    clip : bool, int or (int, int)
        Clamp boxes before NMS: to a (height, width) in pixels, or with True to the whole image,
        for boxes that are fractions of it.
    min_size : float
        Before NMS, drop boxes that have a shorter side once scaled and clipped.
    deltas_quant, scores_quant : (float, int), optional
        (scale, zero_point). Floats take none, or TFLite's ``(0.0, 0)``.
    prior_format, variances, size_coding : optional
        As for `decode_boxes`, and only with priors.
    delta_order : {"xy", "yx"}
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
    deltas, scores = network_output("deltas", deltas), network_output("scores", scores)
    table = None if priors is None else prior_table("priors", priors)
    deltas = delta_table(
        deltas, is_lone_anchor(deltas, scores) if table is None else len(table) == 1
    )
    scores = score_table(scores, deltas)
    scoring = checked_scoring(
        scores, scores_quant, activation, background, score_threshold, classes, multi_label
    )
    if len(deltas):
        check_columns(deltas, scores.shape[1], scoring.background, table is not None)
    quant = quant_of_output("deltas_quant", deltas_quant, deltas)
    y_first = is_y_first(delta_order)
    finish = _checked_finish(image_size, clip, min_size)
    iou = 1.0 if iou_threshold is None else arguments.real("iou_threshold", iou_threshold, 0, 1)
    weighted = arguments.choice("merge", merge, ("hard", "weighted")) == "weighted"
    agnostic = arguments.flag("class_agnostic", class_agnostic)
    most_kept = arguments.limit("max_detections", max_detections)
    top_k = arguments.limit("pre_nms_top_k", pre_nms_top_k)

    lacks_background = deltas.ndim == 3 and deltas.shape[1] < scores.shape[1]
    by_class = deltas.ndim == 3, scoring.background if lacks_background else sys.maxsize
    if table is None:
        form = _plain_form(box_format, prior_format, variances, size_coding)
        coding = Coding(AnchorValues(readable(deltas), "deltas", quant), form, y_first, *by_class)
        sample = coding.sample()
        _check_boxes(sample, sample, box_format is None, finish)
    else:
        if box_format is not None and (not isinstance(box_format, str) or box_format != "xyxy"):
            raise ValueError(
                f"box_format is for use without priors, got {brief(box_format)}; "
                "that of the priors is prior_format"
            )
        checked = checked_priors(table, len(deltas), prior_format, variances, size_coding)
        if checked.in_pixels:
            finish.refuse_fractions("priors")
        coding = checked.coding(AnchorValues(readable(deltas), "deltas", quant), y_first, *by_class)
    coding.set_finish(finish.gain, finish.extent, finish.min_size)

    def check(counts: BoxCounts, anchors: Indices, labels: Indices) -> None:
        try:
            _check_boxes(counts, sample, box_format is None, finish)
            return
        except ValueError:
            # An anchor that passes in several classes is still only one odd box.
            distinct, counts = np.unique(anchors, return_index=True)[1], BoxCounts()
        coding.decode(anchors[distinct], labels[distinct], counts)
        _check_boxes(counts, sample, box_format is None, finish)

    job = Suppression(scoring, coding, deltas.ndim == 3, iou, agnostic, weighted, most_kept, top_k)
    boxes, values, labels, anchors = job.run(scores, check if table is None else None)
    return Detections(narrowed(boxes), values, labels, anchors)


class _Finish(NamedTuple):
    """What happens to a box between decoding and NMS. Pairs are (height, width)."""

    gain: tuple[float, float] = (1, 1)
    extent: tuple[float, float] = (0, 0)  # zeros for no clipping
    min_size: float = 0
    clips_fractions: bool = False

    def refuse_fractions(self, name: str) -> None:
        """Raise if a keyword takes the boxes, which are in pixels, for fractions of the image."""
        if self.clips_fractions:
            raise ValueError(
                f"clip=True is for fractions of the image, but {name} are in pixels: "
                "pass clip=(height, width), and no image_size"
            )
        if min(self.gain) >= _SMALLEST_IMAGE:
            raise ValueError(
                f"image_size multiplies fractions of the image, but {name} are in pixels: "
                "leave it out, or pass it as clip to clamp them"
            )


_UNFINISHED = _Finish()


def _checked_finish(image_size: Any, clip: Any, min_size: Any) -> _Finish:
    if image_size is None and clip is False and type(min_size) is int and min_size == 0:
        return _UNFINISHED
    gain = extent = (1.0, 1.0)
    if image_size is not None:
        gain = extent = arguments.pair("image_size", image_size, arguments.positive)
    is_size = isinstance(clip, (tuple, list)) or np.ndim(clip) > 0
    is_size = is_size or (isinstance(clip, numbers.Real) and float(clip) > 1)
    fractions = not is_size and arguments.flag("clip", clip)
    if not fractions:
        extent = arguments.pair("clip", clip, arguments.positive) if is_size else (0, 0)
    least = arguments.real("min_size", min_size, 0, arguments.FLOAT32_MAX)
    return _Finish(gain, extent, least, fractions)


def _plain_form(box_format: Any, prior_format: Any, variances: Any, size_coding: Any) -> str:
    if prior_format is not None or variances is not None or size_coding is not None:
        given = {"prior_format": prior_format, "variances": variances, "size_coding": size_coding}
        name = next(name for name, value in given.items() if value is not None)
        raise ValueError(f"{name} is for use with priors, got {brief(given[name])} and no priors")
    return stated_format(box_format) or "xyxy"


def _check_boxes(counts: BoxCounts, sample: BoxCounts, assumes_xyxy: bool, finish: _Finish) -> None:
    """Refuse boxes that contradict the keywords, unless a `sample` of all rows bears those out.

    So a frame whose few candidates happen to be odd is no error.
    """
    upright, inverted = counts.by_orientation
    if assumes_xyxy and inverted > max(upright, 1) and inverted > sample.by_orientation[0]:
        raise ValueError(
            "most boxes in deltas are inverted as (x1, y1, x2, y2): state box_format as 'cxcywh', "
            "'xywh', 'corners' for any two opposite corners, or 'xyxy' to take them as they are"
        )
    near, far = counts.by_distance
    if far > near and far > sample.by_distance[0]:
        finish.refuse_fractions("the boxes")
