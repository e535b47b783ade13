"""From a detector's box encodings to corners."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _arguments as arguments
from . import _arrays as arrays
from . import _core
from ._types import Floats, Indices

BOX_FORMATS = ("xyxy", "xywh", "cxcywh")
DELTA_ORDERS = ("xy", "yx")
SSD_VARIANCES = (0.1, 0.1, 0.2, 0.2)


def to_corners(boxes: Floats, box_format: str) -> Floats:
    if arguments.choice("box_format", box_format, BOX_FORMATS) == "xyxy":
        return boxes
    point, size = boxes[:, :2], boxes[:, 2:]
    with np.errstate(all="ignore"):
        if box_format == "xywh":
            return np.concatenate([point, point + size], axis=1)
        half = size / np.float32(2)
        return np.concatenate([point - half, point + half], axis=1)


@dataclass(frozen=True)
class Coding:
    """Checked priors and the way that deltas refer to them."""

    priors: Floats
    variances: Floats  # one row, or one for each prior
    linear: bool
    y_first: bool

    def decode(self, deltas: Floats, anchors: Indices | None = None) -> Floats:
        """Decode a delta for each prior, or for each of `anchors`."""
        priors, variances = self.priors, self.variances
        if anchors is not None:
            priors = priors.take(anchors, axis=0)
            variances = variances if len(variances) == 1 else variances.take(anchors, axis=0)
        return _core.decode_boxes(deltas, priors, variances, self.linear, self.y_first)


def coding_for(count: int, priors: Any, variances: Any, size_coding: str, order: str) -> Coding:
    priors = arrays.dense_floats("priors", priors)
    if priors.ndim == 3 and len(priors) == 2:
        raise ValueError(
            f"priors must have shape (n, 4), got {priors.shape}; unpack the result of prior_box "
            "first: priors, variances = prior_box(...)"
        )
    priors = arrays.four_columns("priors", priors)
    if len(priors) != count:
        raise ValueError(f"priors must have a row for each of {count} deltas, got {len(priors)}")
    spread = arrays.dense_floats("variances", variances)
    if spread.shape in ((), (1,), (4,)):
        spread = np.full((1, 4), spread)
    elif spread.shape != (count, 4):
        raise ValueError(
            f"variances must be one number, four, or of shape ({count}, 4), got {spread.shape}"
        )
    if not np.isfinite(spread).all():
        raise ValueError(f"variances must be finite, got {spread[~np.isfinite(spread)][0]}")
    return Coding(
        priors,
        spread,
        linear=arguments.choice("size_coding", size_coding, ("exp", "linear")) == "linear",
        y_first=arguments.choice("delta_order", order, DELTA_ORDERS) == "yx",
    )


def decode_boxes(
    deltas: ArrayLike,
    priors: ArrayLike,
    variances: ArrayLike = SSD_VARIANCES,
    *,
    size_coding: str = "exp",
    delta_order: str = "xy",
) -> Floats:
    """Apply a detector's regression outputs to its prior boxes.

    With ``d = deltas * variances``, a box's centre is the prior's plus ``d[:2]`` times the prior's
    size, and its size is the prior's times ``exp(d[2:])``, or times ``d[2:]``.

    Parameters
    ----------
    deltas : array_like, shape (n, 4)
    priors : array_like, shape (n, 4)
        Corners (x1, y1, x2, y2).
    variances : float, or array_like of shape (4,) or (n, 4)
        In the order of the deltas.
    size_coding : {"exp", "linear"}
        SSD and RetinaFace, or BlazeFace. The argument of exp is capped at ``log(1000 / 16)``.
    delta_order : {"xy", "yx"}
        Caffe's (x, y, w, h) or TensorFlow's (y, x, h, w).

    Returns
    -------
    ndarray of float32, shape (n, 4)
        Corners (x1, y1, x2, y2), in the units of the priors.

    Examples
    --------
    >>> rp.decode_boxes([[0.5, 0, 0, 0]], [[0, 0, 10, 20]], variances=1).tolist()
    [[5.0, 0.0, 15.0, 20.0]]
    """
    values = arrays.four_columns("deltas", deltas)
    return coding_for(len(values), priors, variances, size_coding, delta_order).decode(values)
