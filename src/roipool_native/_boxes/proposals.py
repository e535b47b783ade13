"""From the outputs of a region proposal network to boxes for the second stage."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core import arguments
from .._core._buffers import real_array
from .._core.arguments import brief
from .._core.backends import selected
from .._core.quant import NO_QUANT
from .._core.types import Array, ArrayLike, Floats, Quant, Size
from ._detect import AnchorValues, Coding, select
from ._overlap import suppress
from .decode import narrowed, prior_table, variance_rows
from .outputs import MAX_SCORES, quant_of_output, readable


class Proposals(NamedTuple):
    """What `proposals` found, by falling score. Their number is ``len(found.boxes)``.

    Attributes
    ----------
    boxes : ndarray of float32, shape (n, 4)
        Corners (x1, y1, x2, y2), in pixels.
    scores : ndarray of float32, shape (n,)
        The sigmoid of each box's objectness.

    Examples
    --------
    >>> anchors = rp.anchor_boxes(1, 32, 16, [1])
    >>> boxes, scores = rp.proposals([np.zeros((1, 1, 1))], [np.zeros((4, 1, 1))], [anchors], 32)
    >>> boxes.tolist(), scores.tolist()
    ([[0.0, 0.0, 8.0, 8.0]], [0.5])
    """

    boxes: Floats
    scores: Floats


class _Level(NamedTuple):
    """One level's checked inputs. The maps are views with axes (row, column, anchor, value)."""

    logits: Array
    deltas: Array
    anchors: Array
    logits_quant: Quant
    deltas_quant: Quant


def proposals(
    objectness: Sequence[ArrayLike],
    deltas: Sequence[ArrayLike],
    anchors: Sequence[ArrayLike],
    image_size: Size,
    *,
    top_k_per_level: int | None = 1000,
    iou_threshold: float | None = 0.7,
    max_output: int | None = 1000,
    score_threshold: float | None = None,
    min_size: float = 1e-3,
    variances: ArrayLike = 1,
    layout: str = "NCHW",
    scores_quant: Quant | Sequence[Quant | None] | None = None,
    deltas_quant: Quant | Sequence[Quant | None] | None = None,
) -> Proposals:
    """Turn the outputs of a region proposal network, for one image, into boxes for the next stage.

    This is torchvision's ``RegionProposalNetwork`` after its convolutions, with its defaults for
    inference. On each level the best anchors are decoded, clipped, filtered and suppressed; then
    the best of all levels are returned. Ties go to the earlier level and anchor. The maps are read
    where they lie.

    Parameters
    ----------
    objectness : sequence of array_like, each of shape (1, A, H, W)
        The logits of each level, for A anchors a cell. The leading 1 may be missing.
    deltas : sequence of array_like, each of shape (1, 4 * A, H, W)
        Channels ``4 * a`` to ``4 * a + 3`` belong to anchor ``a``.
    anchors : sequence of array_like, each of shape (H * W * A, 4)
        From `anchor_boxes`: by row, column and anchor, whatever the layout.
    image_size : int or (int, int)
        The (height, width) to clip to: the image's without its padding.
    top_k_per_level : int or None
        How many anchors of each level to decode. Those that are then dropped are not replaced.
    iou_threshold : float or None
        For `nms` within each level. None suppresses nothing.
    max_output : int or None
    score_threshold : float, optional
        The sigmoid of a logit must exceed this.
    min_size : float
        Drop boxes that have a shorter side once clipped.
    variances : float or sequence of four floats
        As for `decode_boxes`: the reciprocals of torchvision's ``weights``.
    layout : {"NCHW", "NHWC"}
    scores_quant, deltas_quant : (float, int) or sequence of them, optional
        The (scale, zero_point) that 8- and 16-bit integers need: one for all levels, or one each.

    Returns
    -------
    Proposals

    Examples
    --------
    >>> anchors = rp.anchor_boxes(2, 64, sizes=32, aspect_ratios=[1])
    >>> logits, deltas = np.float32([[[-3, 0], [-1, 2]]]), np.zeros((4, 2, 2), np.float32)
    >>> rp.proposals([logits], [deltas], [anchors], 64, max_output=2).boxes.tolist()
    [[16.0, 16.0, 48.0, 48.0], [16.0, 0.0, 48.0, 16.0]]
    """
    levels = _checked_levels(objectness, deltas, anchors, layout, scores_quant, deltas_quant)
    extent = arguments.pair("image_size", image_size, arguments.positive)
    top_k = arguments.limit("top_k_per_level", top_k_per_level)
    iou = 1.0 if iou_threshold is None else arguments.real("iou_threshold", iou_threshold, 0, 1)
    most_kept = arguments.limit("max_output", max_output)
    threshold = -math.inf
    if score_threshold is not None:
        threshold = arguments.real("score_threshold", score_threshold)
    least = arguments.real("min_size", min_size, 0, arguments.FLOAT32_MAX)
    spread = variance_rows(variances)

    parts = []
    for index, level in enumerate(levels):
        values = AnchorValues(readable(level.logits), "objectness", level.logits_quant)
        rows, classes, scores, logits = select(
            selected.backend, values, "sigmoid", threshold, None, -1, True, top_k, True
        )
        coding = Coding(AnchorValues(readable(level.deltas), "deltas", level.deltas_quant), "exp")
        coding.set_priors(level.anchors, "xyxy", spread)
        coding.set_finish((1, 1), extent, least)
        parts.append((coding.decode(rows, classes), scores, logits, classes + index))
    boxes, scores, logits, groups = map(np.concatenate, zip(*parts))
    if all(level.logits.itemsize < 4 or level.logits.dtype == np.float32 for level in levels):
        logits = logits.astype(np.float32)
    kept = suppress(selected.backend, boxes, logits, groups, len(levels), iou, math.nan, most_kept)
    return Proposals(narrowed(boxes.take(kept.astype(np.intp, copy=False), 0)), scores[kept])


def _checked_levels(
    objectness: Any, deltas: Any, anchors: Any, layout: Any, scores_quant: Any, deltas_quant: Any
) -> list[_Level]:
    lists = {"objectness": objectness, "deltas": deltas, "anchors": anchors}
    for name, value in lists.items():
        if not isinstance(value, (list, tuple)):
            raise TypeError(f"{name} must be a list with an array a level, got {brief(value)}")
        if len(value) != len(objectness) or not value:
            wanted = len(objectness) or "one or more"
            raise ValueError(f"{name} must have {wanted} levels, got {len(value)}")
    arguments.choice("layout", layout, ("NCHW", "NHWC"))
    count = len(objectness)
    of_scores = _each_level("scores_quant", scores_quant, count)
    of_deltas = _each_level("deltas_quant", deltas_quant, count)
    return [
        _checked_level(i, objectness[i], deltas[i], anchors[i], layout, of_scores[i], of_deltas[i])
        for i in range(count)
    ]


def _each_level(name: str, quant: Any, count: int) -> list[tuple[str, Any]]:
    """Return each level's quant with its name, from one for all or one for each."""
    listed = arguments.items(quant)
    if quant is None or not any(part is None or len(arguments.items(part)) > 1 for part in listed):
        return [(name, quant)] * count
    if len(listed) != count:
        raise ValueError(f"{name} must be one pair or {count}, one a level, got {len(listed)}")
    return [(f"{name}[{index}]", part) for index, part in enumerate(listed)]


def _channels_last(name: str, value: Any, layout: str) -> Array:
    array = real_array(name, value)
    if array.ndim != 3 and (array.ndim != 4 or len(array) != 1):
        raise ValueError(f"{name} must be one image's map in layout {layout}, got {array.shape}")
    array = array[0] if array.ndim == 4 else array
    return array.transpose(1, 2, 0) if layout == "NCHW" else array


def _checked_level(
    index: int,
    objectness: Any,
    deltas: Any,
    anchors: Any,
    layout: str,
    scores_quant: tuple[str, Any],
    deltas_quant: tuple[str, Any],
) -> _Level:
    logits = _channels_last(f"objectness[{index}]", objectness, layout)
    moves = _channels_last(f"deltas[{index}]", deltas, layout)
    rows, columns, slots = logits.shape
    if moves.shape != (rows, columns, 4 * slots):
        raise ValueError(
            f"with layout={layout!r}, deltas[{index}] must have {4 * slots} channels of {rows} by "
            f"{columns} cells to match objectness[{index}], got {moves.shape[2]} of "
            f"{moves.shape[0]} by {moves.shape[1]}; channels last is layout='NHWC'"
        )
    arguments.integer(f"the size of objectness[{index}]", logits.size, 0, MAX_SCORES)
    name = f"anchors[{index}]"
    table = prior_table(name, anchors)
    if len(table) != logits.size:
        raise ValueError(
            f"{name} must have {logits.size} rows, for {rows} by {columns} cells of {slots} "
            f"anchors, got {len(table)}"
        )
    quants = (
        quant_of_output(*scores_quant, logits),
        quant_of_output(*deltas_quant, moves),
    )
    table = readable(table)
    upright, inverted = Coding(AnchorValues(table, name, NO_QUANT), "xyxy").sample().by_orientation
    if inverted > upright:
        raise ValueError(f"{name} must be corners (x1, y1, x2, y2), but most are inverted")
    return _Level(logits[..., None], moves.reshape(rows, columns, slots, 4), table, *quants)
