"""A detector's outputs as runtimes hand them over, made into tables with a row for each anchor."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core._buffers import real_array
from .._core.quant import NO_QUANT, as_quant, quant_for
from .._core.types import Array, Quant

# The selection numbers its candidates in 32 bits.
MAX_SCORES = 2**32 - 1
USE_DECODER = "Decoder takes the raw head of a YOLO, a face detector or a DETR as it is"

_READ_IN_PLACE = frozenset(map(np.dtype, ("f4", "f8", "f2", "u1", "i1", "u2", "i2")))


def network_output(name: str, value: Any) -> Array:
    """Return an array over the output, without copying it."""
    if type(value) is not np.ndarray and _holds_maps(value):
        raise ValueError(f"{name} must be one array, got {len(value)} outputs; {USE_DECODER}")
    return real_array(name, value)


def _holds_maps(value: Any) -> bool:
    if not isinstance(value, (list, tuple)) or not value:
        return isinstance(value, dict)
    first, last = (tuple(getattr(part, "shape", ())) for part in (value[0], value[-1]))
    return len(first) > 2 or (len(first) == 2 and first != last)


def quant_of_output(name: str, value: Any, output: Array) -> Quant:
    quant = as_quant(name, value)
    if output.size == 0 and output.dtype == np.float64:  # an empty list, which has no type
        return NO_QUANT
    return quant_for(name, quant, output.dtype)


def readable(array: Array) -> Array:
    """Return the array if C can read it, or else a copy that loses nothing that float64 holds."""
    if array.dtype in _READ_IN_PLACE:
        return array
    native = array.dtype.newbyteorder("=")
    with np.errstate(over="ignore"):
        return array.astype(native if native in _READ_IN_PLACE else np.float64)


def is_lone_anchor(deltas: Array, scores: Array) -> bool:
    """Tell whether the scores show that deltas of (1, n, 4) are no batch of n anchors."""
    return scores.shape[:-1] == (1, 1) or (
        deltas.ndim == 3 and scores.shape == (1, deltas.shape[1] + 1)
    )


def delta_table(deltas: Array, lone_anchor: bool) -> Array:
    """Return (A, 4 or more), or (A, classes, 4) if each class has deltas of its own.

    `lone_anchor` says that (1, n, 4) is one anchor of n classes, and not a batch of n anchors.
    """
    table = deltas
    if table.ndim != 2:
        if table.shape == (0,):
            return table.reshape(0, 4)
        if table.shape[:1] == (1,) and (table.ndim == 4 or (table.ndim == 3 and not lone_anchor)):
            table = table[0]
        if table.ndim == 3 and table.shape[1] == 1:
            table = table[:, 0]
    if (table.ndim == 2 and table.shape[1] >= 4) or (
        table.ndim == 3 and table.shape[1] > 1 and table.shape[2] == 4
    ):
        return table
    raise ValueError(
        f"deltas must have shape (A, 4 or more) or (A, classes, 4), got {deltas.shape}; "
        + USE_DECODER
    )


def score_table(scores: Array, deltas: Array) -> Array:
    """Return (A, classes), given the table of deltas."""
    count = len(deltas)
    table = scores[0] if scores.ndim == 3 and len(scores) == 1 else scores
    if table.shape in ((count,), (1, count)):
        table = table.reshape(count, 1)
    if table.ndim != 2 or len(table) != count:
        raise ValueError(
            f"scores must have shape ({count},) or ({count}, classes) to match deltas of shape "
            f"{deltas.shape}, got {scores.shape}; transpose outputs that have the anchors last. "
            + USE_DECODER
        )
    if table.size > MAX_SCORES:
        raise ValueError(f"the number of scores must be at most {MAX_SCORES}, got {table.size}")
    return table


def check_columns(deltas: Array, classes: int, background: int, has_priors: bool) -> None:
    """Refuse deltas whose shape beside the scores' shows that they would be misread."""
    count, width = deltas.shape[:2]
    foreground = classes - (background >= 0)
    if deltas.ndim == 3:
        if width not in (classes, foreground):
            raise ValueError(
                f"deltas of shape {deltas.shape} must have a box for each of the {classes} "
                "classes of scores, or for each but the background"
            )
    elif width > 4:
        if width == classes > count >= 4 and not has_priors:
            raise ValueError(
                f"deltas and scores both have shape {deltas.shape}, so their anchors are last: "
                f"transpose them, or pass deltas[:, :4] if there are only {count}. {USE_DECODER}"
            )
        # Either output may hold a background that the other lacks, though none was stated. Eight
        # columns are too common to be taken for that.
        one_off = background < 0 and width > 8 and abs(width - 4 * classes) == 4
        if width in (4 * classes, 4 * foreground) or one_off:
            raise ValueError(
                f"deltas of shape {deltas.shape} have four columns for each class: reshape them to "
                f"({count}, {width // 4}, 4), or pass deltas[:, :4] if the rest are not boxes"
                + (". One output has a class more: cut it, or state background" if one_off else "")
            )
