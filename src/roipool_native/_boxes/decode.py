"""From a detector's box encodings to corners."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._core import _buffers, arguments, arrays
from .._core.quant import NO_QUANT
from .._core.types import Array, ArrayLike, Floats, Indices, Quant
from . import _detect

SSD_VARIANCES = (0.1, 0.1, 0.2, 0.2)
_SSD_VARIANCE_ROW = np.array([SSD_VARIANCES], np.float32)


class Coding(NamedTuple):
    """How the first four columns of a row stand for a box."""

    form: str  # a box format, or with priors a size coding
    y_first: bool
    priors: Floats | None = None
    variances: Floats | None = None  # one row, or one for each prior

    def decode(self, values: Array, rows: Indices | None = None, quant: Quant = NO_QUANT) -> Floats:
        """Return the corners of some rows, or of all."""
        return _detect.decode_boxes(_buffers.Matrix(values, "boxes"), rows, quant, *self)


def _y_first(order: str) -> bool:
    return arguments.choice("delta_order", order, ("xy", "yx")) == "yx"


def plain_coding(box_format: str, order: str = "xy") -> Coding:
    form = arguments.choice("box_format", box_format, ("xyxy", "xywh", "cxcywh"))
    return Coding(form, _y_first(order))


def prior_coding(count: int, priors: Any, variances: Any, size_coding: str, order: str) -> Coding:
    priors = arrays.dense_floats("priors", priors)
    if priors.ndim == 3 and len(priors) == 2:
        raise ValueError(
            f"priors must have shape (n, 4), got {priors.shape}; unpack the result of prior_box "
            "first: priors, variances = prior_box(...)"
        )
    priors = arrays.four_columns("priors", priors)
    if len(priors) != count:
        raise ValueError(f"priors must have a row for each of {count} deltas, got {len(priors)}")
    spread = _SSD_VARIANCE_ROW if variances is SSD_VARIANCES else _variance_rows(count, variances)
    form = arguments.choice("size_coding", size_coding, ("exp", "linear"))
    return Coding(form, _y_first(order), priors, spread)


def _variance_rows(count: int, variances: Any) -> Floats:
    spread = arrays.dense_floats("variances", variances)
    if spread.shape in ((), (1,), (4,)):
        spread = np.full((1, 4), spread)
    elif spread.shape != (count, 4):
        raise ValueError(
            f"variances must be one number, four, or of shape ({count}, 4), got {spread.shape}"
        )
    if not np.isfinite(spread).all():
        raise ValueError(f"variances must be finite, got {spread[~np.isfinite(spread)][0]}")
    return spread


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
    return prior_coding(len(values), priors, variances, size_coding, delta_order).decode(values)


__all__ = ["decode_boxes"]
