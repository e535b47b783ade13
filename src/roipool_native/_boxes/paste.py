"""Mask R-CNN's last step: enlarging each small mask to its box on the image."""

from __future__ import annotations

import math
from typing import Any, overload

import numpy as np

from .._core import arguments
from .._core._buffers import real_array
from .._core.masks import Masks
from .._core.quant import as_quant, quant_for
from .._core.threads import run_windows, thread_count
from .._core.types import FLOAT32, Array, ArrayLike, Floats, Quant, Size
from . import _overlap, box_arrays

# Beyond this, float32 no longer holds every whole number.
LARGEST_CORNER = 2**24
MAX_MASK_SIDE = 4096
# Waking a thread costs about as much as pasting a tenth of these.
PIXELS_PER_THREAD = 1 << 20


@overload
def paste_masks(
    masks: ArrayLike,
    boxes: ArrayLike,
    image_size: Size,
    *,
    activation: str | None,
    padding: int = 1,
    classes: ArrayLike | None = None,
    threshold: float = 0.5,
    layout: str = "NCHW",
    input_quant: Quant | None = None,
    threads: int | None = None,
) -> Masks: ...
@overload
def paste_masks(
    masks: ArrayLike,
    boxes: ArrayLike,
    image_size: Size,
    *,
    activation: str | None,
    padding: int = 1,
    classes: ArrayLike | None = None,
    threshold: None,
    layout: str = "NCHW",
    input_quant: Quant | None = None,
    threads: int | None = None,
) -> Floats: ...
def paste_masks(
    masks: ArrayLike,
    boxes: ArrayLike,
    image_size: Size,
    *,
    activation: str | None,
    padding: int = 1,
    classes: ArrayLike | None = None,
    threshold: float | None = 0.5,
    layout: str = "NCHW",
    input_quant: Quant | None = None,
    threads: int | None = None,
) -> Masks | Floats:
    """Enlarge each mask to its box, as torchvision's ``paste_masks_in_image`` does.

    Only the pixels that are on the image are computed. An inverted box gives an empty mask.

    Parameters
    ----------
    masks : array_like, shape (K, M, M), or (K, C, M, M) in `layout`
        The mask head's output, which is read where it lies. 8- and 16-bit ones need `input_quant`.
    boxes : array_like, shape (K, 4)
        Corners in the image's pixels, at most 2**24 in size.
    image_size : int or (height, width)
    activation : {"sigmoid", None}
        ``"sigmoid"`` for logits, None for probabilities.
    padding : int
        Cells of zeros to put around each mask. Its box grows to match.
    classes : array_like, shape (K,), optional
        The channel of each mask. It is needed if C > 1.
    threshold : float or None
        A pixel is set if its value exceeds this, which is at least 0. None gives the values.
    layout : {"NCHW", "NHWC"}
    input_quant : (scale, zero_point), optional
    threads : int, optional
        The most threads to use. The result does not depend on it.

    Returns
    -------
    Masks
        Or, with ``threshold=None``, an ndarray of float32 with shape (K, height, width).

    Examples
    --------
    >>> masks = rp.paste_masks(np.ones((1, 28, 28)), [[2, 1, 5, 3]], (4, 8), activation=None)
    >>> np.asarray(masks).astype(int)[0].tolist()[1]
    [0, 1, 1, 1, 1, 1, 0, 0]
    """
    size = arguments.pair("image_size", image_size, _image_side)
    sigmoid = arguments.choice("activation", activation, ("sigmoid", None)) is not None
    padding = arguments.integer("padding", padding, 0, MAX_MASK_SIDE)
    level = math.nan if threshold is None else arguments.real("threshold", threshold, 0)
    threads = thread_count(threads)
    planes = _channels_first(masks, arguments.choice("layout", layout, ("NCHW", "NHWC")))
    quant = quant_for("input_quant", as_quant("input_quant", input_quant), planes.dtype)
    count, channels, side = planes.shape[:3]
    corners = box_arrays.box_rows("boxes", boxes, 4)
    if len(corners) != count:
        raise ValueError(f"boxes must have shape ({count}, 4) like masks, got {corners.shape}")
    chosen = _channel_of_each(classes, count, channels)
    box_arrays.refuse_beyond(
        "boxes",
        box_arrays.dense(corners, box_arrays.FLOAT64),
        LARGEST_CORNER,
        "finite, and at most 2**24 in size",
    )

    corners = box_arrays.dense(corners, FLOAT32)
    paster = _overlap.Paster(corners, side, padding, size, quant, sigmoid, level)
    windows = paster.windows()
    result: Masks | Floats
    if threshold is None:
        result = np.zeros((count, *size), FLOAT32)
        targets = [
            result[k, y : y + h, x : x + w] for k, (x, y, w, h) in enumerate(windows.tolist())
        ]
    else:
        patches = [np.empty((h, w), np.bool_) for _, _, w, h in windows.tolist()]
        result = Masks(patches, windows[:, :2].copy(), size)
        targets = [patch.view(np.uint8) for patch in patches]
    native = planes.dtype.newbyteorder("=")

    def paste(k: int, _thread: int) -> None:
        paster.paste(k, planes[k, chosen[k]].astype(native, copy=False), targets[k])

    rows = [k for k, target in enumerate(targets) if target.size]
    pixels = sum(target.size for target in targets)
    run_windows(paste, rows, max(1, min(threads, len(rows), pixels // PIXELS_PER_THREAD)))
    return result


def _image_side(name: str, value: Any) -> int:
    return arguments.integer(name, value, 1, LARGEST_CORNER)


def _channels_first(masks: Any, layout: str) -> Array:
    """Return a view of shape (K, C, M, M)."""
    given: Array = real_array("masks", masks)
    if given.shape == (0,):
        return given.reshape(0, 1, 1, 1)
    planes = given
    if given.ndim == 3:
        planes = given[:, None]
    elif given.ndim == 4 and layout == "NHWC":
        planes = given.transpose(0, 3, 1, 2)
    if planes.ndim != 4 or planes.shape[2] != planes.shape[3] or 0 in planes.shape[1:]:
        wanted = "(K, M, M, C)" if layout == "NHWC" else "(K, C, M, M)"
        raise ValueError(
            f"masks must have shape (K, M, M), or {wanted} in layout {layout}, got {given.shape}; "
            "channels last is layout='NHWC'"
        )
    arguments.integer("the side of masks", planes.shape[2], 1, MAX_MASK_SIDE)
    return planes


def _channel_of_each(classes: Any, count: int, channels: int) -> list[int]:
    if classes is None:
        if channels > 1:
            raise ValueError(f"masks has {channels} channels, so classes must choose one for each")
        return [0] * count
    labels = box_arrays.class_labels(classes, count)
    if channels == 1:  # one mask serves every class
        return [0] * count
    for row in np.flatnonzero((labels < 0) | (labels >= channels)):
        raise ValueError(
            f"classes row {row}: {labels[row]} is not one of the {channels} channels of masks"
        )
    return [int(label) for label in labels.tolist()]
