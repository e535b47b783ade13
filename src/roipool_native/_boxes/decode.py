"""From a detector's box encodings to corners."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np

from .._core import arguments, arrays
from .._core._buffers import real_array
from .._core.quant import NO_QUANT
from .._core.types import FLOAT32, Array, ArrayLike, Floats, Quant
from ._detect import AnchorValues, Coding
from .outputs import delta_table, network_output, quant_of_output, readable

PRIOR_FORMATS = ("xyxy", "xywh", "cxcywh", "yxyx", "cycxhw")
_SSD_VARIANCES = np.array([(0.1, 0.1, 0.2, 0.2)], np.float32)
# So many priors that all end at one point are no accident.
_MANY_PRIORS = 16


class Priors(NamedTuple):
    """Checked priors, and how deltas apply to them."""

    boxes: Array
    form: str
    variances: Floats  # one row, or one for each prior
    size_coding: str
    in_pixels: bool

    def coding(
        self, deltas: AnchorValues, y_first: bool, by_class: bool, missing_class: int = sys.maxsize
    ) -> Coding:
        """Return the coding of these deltas. The last two arguments are `Coding`'s."""
        coding = Coding(deltas, self.size_coding, y_first, by_class, missing_class)
        coding.set_priors(self.boxes, self.form, self.variances)
        return coding


def is_y_first(delta_order: str) -> bool:
    return arguments.choice("delta_order", delta_order, ("xy", "yx")) == "yx"


def prior_table(name: str, priors: Any) -> Array:
    table = real_array(name, priors)
    if table.ndim != 2 or table.shape[1] != 4:
        if table.shape == (0,) or (table.ndim == 3 and table.shape[::2] == (1, 4)):
            return table.reshape(-1, 4)
        hint = "; unpack the result of prior_box first: priors, variances = prior_box(...)"
        raise ValueError(
            f"{name} must have shape (n, 4), got {table.shape}"
            + (hint if table.ndim == 3 and len(table) == 2 else "")
        )
    return table


def checked_priors(
    table: Array, count: int, prior_format: Any, variances: Any, size_coding: Any
) -> Priors:
    """Check a table of priors for `count` rows of deltas. None stands for a keyword's default."""
    if len(table) != count:
        raise ValueError(
            f"priors must have a row for each of {count} deltas, got {len(table)}; "
            "transpose outputs that have the anchors last"
        )
    form, sizes = "xyxy", "exp"
    if prior_format is not None:
        form = arguments.choice("prior_format", prior_format, PRIOR_FORMATS)
    if size_coding is not None:
        sizes = arguments.choice("size_coding", size_coding, ("exp", "linear"))
    spread = _SSD_VARIANCES if variances is None else variance_rows(variances, count)
    table = readable(table)
    sample = Coding(AnchorValues(table, "priors", NO_QUANT), form).sample()
    upright, inverted = sample.by_orientation
    # Priors are settings, not a frame's data, so far fewer than most are enough to refuse.
    if prior_format is None and (4 * inverted > upright or _all_have_size_one(table)):
        raise ValueError(
            f"priors such as {table[count // 2].tolist()} are not corners (x1, y1, x2, y2): state "
            "prior_format, which is 'cxcywh' for centre and size, or 'cycxhw' for TFLite's anchors"
        )
    near, far = sample.by_distance
    return Priors(table, form, spread, sizes, far > near)


def _all_have_size_one(table: Array) -> bool:
    """MediaPipe's anchors are (cx, cy, 1, 1), which as corners would not be inverted."""
    return bool(
        len(table) >= _MANY_PRIORS
        and table[0, 2] == 1
        and (table[:, 2:] == 1).all()
        and (table[0] != table[-1]).any()
    )


def variance_rows(variances: Any, count: int | None = None) -> Floats:
    """Return one row of four variances, or `count` of them."""
    spread = arrays.dense_floats("variances", variances)
    if spread.shape in ((), (1,), (4,)):
        spread = np.full((1, 4), spread)
    elif spread.shape != (count, 4):
        forms = " or four" if count is None else f", four, or of shape ({count}, 4)"
        raise ValueError(f"variances must be one number{forms}, got {spread.shape}")
    if not np.isfinite(spread).all():
        raise ValueError(f"variances must be finite, got {spread[~np.isfinite(spread)][0]}")
    return spread


def narrowed(boxes: Array) -> Array:
    """Return corners as float32, unless that would move most by over 1% of their box's side."""
    if boxes.dtype == FLOAT32:
        return boxes
    with np.errstate(all="ignore"):
        narrow = boxes.astype(np.float32)
        sides = np.tile(abs(boxes[:, 2:] - boxes[:, :2]), 2)
        spoilt = ((abs(narrow - boxes) > sides / 100) & (sides > 0)).any(axis=1)
    return boxes if 2 * spoilt.sum() > len(boxes) else narrow


def decode_boxes(
    deltas: ArrayLike,
    priors: ArrayLike,
    variances: ArrayLike | None = None,
    *,
    size_coding: str = "exp",
    delta_order: str = "xy",
    prior_format: str | None = None,
    deltas_quant: Quant | None = None,
) -> Floats:
    """Apply a detector's regression outputs to its prior boxes.

    With ``d = deltas * variances``, a box's centre is the prior's plus ``d[:2]`` times the prior's
    size, and its size is the prior's times ``exp(d[2:])``, or times ``d[2:]``.

    Parameters
    ----------
    deltas : array_like, shape (n, 4) or (n, classes, 4)
        A leading axis of 1 is dropped, and so is a class axis of 1.
    priors : array_like, shape (n, 4)
    variances : float, or array_like of shape (4,) or (n, 4), optional
        In the order of the deltas. The default is SSD's (0.1, 0.1, 0.2, 0.2).
    size_coding : {"exp", "linear"}
        SSD and RetinaFace, or BlazeFace. The argument of exp is capped at ``log(1000 / 16)``.
    delta_order : {"xy", "yx"}
        Caffe's (x, y, w, h) or TensorFlow's (y, x, h, w). It says nothing about the priors.
    prior_format : {"xyxy", "xywh", "cxcywh", "yxyx", "cycxhw"}, optional
        TFLite's anchors are "cycxhw". The default is "xyxy", for priors that can be that.
    deltas_quant : (float, int), optional
        (scale, zero_point), which 8- and 16-bit integers need.

    Returns
    -------
    ndarray of float32, shape (n, 4) or (n, classes, 4)
        Corners (x1, y1, x2, y2), in the units of the priors. Float64 input is decoded in float64,
        and stays so if float32 cannot hold the boxes, as with map coordinates.

    Examples
    --------
    >>> rp.decode_boxes([[0.5, 0, 0, 0]], [[0, 0, 10, 20]], variances=1).tolist()
    [[5.0, 0.0, 15.0, 20.0]]
    """
    given, boxes = network_output("deltas", deltas), prior_table("priors", priors)
    table = delta_table(given, len(boxes) == 1)
    if table.shape[-1] != 4:
        raise ValueError(f"deltas must have shape (n, 4) or (n, classes, 4), got {given.shape}")
    quant = quant_of_output("deltas_quant", deltas_quant, table)
    y_first, by_class = is_y_first(delta_order), table.ndim == 3
    checked = checked_priors(boxes, len(table), prior_format, variances, size_coding)
    coding = checked.coding(AnchorValues(readable(table), "deltas", quant), y_first, by_class)
    anchors, classes = np.indices((len(table), table.shape[1] if by_class else 1), np.int64)
    return narrowed(coding.decode(anchors.ravel(), classes.ravel())).reshape(table.shape)
