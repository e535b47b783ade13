"""GraphEngine's RoiPooling, as a change of format around `roi_pool`."""

from __future__ import annotations

import numpy as np

from .._core import _buffers, arguments
from .._core.types import FLOAT_TYPES, Array, ArrayLike, Places, Scale
from . import _jobs, _operands
from .info import as_scale
from .layouts import BLOCKED
from .pool import roi_pool

DEFAULT_SCALE = arguments.DefaultFloat(0.0625)
MAX_SLOTS = 6000
SLOT_MULTIPLE = 16
COUNT_COLUMNS = 8
# The largest map side that a device takes, by the side of a square output.
DEVICE_LIMITS = {
    range(2, 3): 50,
    range(3, 4): 60,
    range(4, 6): 70,
    range(6, 9): 80,
    range(9, 17): 70,
    range(17, 18): 50,
    range(18, 21): 40,
}


def roi_pooling(
    x: ArrayLike,
    rois: ArrayLike,
    roi_actual_num: ArrayLike,
    pooled_h: int,
    pooled_w: int,
    spatial_scale: Scale = DEFAULT_SCALE,
    *,
    roi_max_num: int | None = None,
    check_device_limits: bool = False,
    out: ArrayLike | None = None,
    threads: int | None = None,
) -> Array:
    """Max-pool boxes that are given in slots, image by image.

    Parameters
    ----------
    x : array_like, shape (N, C1, H, W, C0)
        float16 or float32.
    rois : array_like, shape (N, 5, M)
        Rows 1 to 4 are x1, y1, x2, y2. The slots of ``rois[b]`` pool image b, whatever row 0 says.
        M is a multiple of 16, at most 6000. Slots past the count are never read.
    roi_actual_num : array_like of int, shape (N, 8)
        ``roi_actual_num[b, 0]`` is the count of image b, from 0 to M.
    pooled_h, pooled_w : int
    spatial_scale : float or (float, float)
        As for `roipool_native.roi_pool`.
    roi_max_num : int, optional
        Must be M, if given.
    check_device_limits : bool
        Refuse a map that is larger than a device takes for this output size.
    out, threads
        As for `roipool_native.roi_pool`.

    Returns
    -------
    ndarray, shape (N * M, C1, pooled_h, pooled_w, C0)
        The boxes of image 0, then at once those of image 1, and so on. The rest is zero.

    Examples
    --------
    >>> x = rp.to_nc1hwc0(np.ones((2, 32, 20, 20), np.float16))
    >>> rois, counts = rp.ascend.pack_rois([[1, 0, 0, 160, 160]], 2, roi_max_num=16)
    >>> y = rp.ascend.roi_pooling(x, rois, counts, 7, 7)
    >>> y.shape, float(y[0].min()), float(y[1:].max())
    ((32, 2, 7, 7, 16), 1.0, 0.0)
    """
    features = _operands.input_tensor("x", x, BLOCKED, FLOAT_TYPES)
    size = arguments.output_side("pooled_h", pooled_h), arguments.output_side("pooled_w", pooled_w)
    scale = as_scale("spatial_scale", spatial_scale)
    if arguments.flag("check_device_limits", check_device_limits):
        _check_device_limits(size, max(features.height, features.width))
    slots = _buffers.real_array("rois", rois)
    if slots.ndim != 3 or slots.shape[:2] != (features.count, 5):
        raise ValueError(f"rois must have shape ({features.count}, 5, M), got {slots.shape}")
    room = _slot_count("roi_max_num, the last side of rois,", slots.shape[2])
    if roi_max_num is not None and _slot_count("roi_max_num", roi_max_num) != room:
        raise ValueError(f"roi_max_num is {roi_max_num}, but rois has {room} slots")
    counts = _buffers.as_array("roi_actual_num", roi_actual_num)
    images, used = _slots_in_use(_checked_counts(counts, features.count, room))
    boxes = np.column_stack([images.astype(np.float64), slots[images, 1:, used]])
    _jobs.check_rois(
        _operands.roi_matrix(boxes, features.count),
        features.count,
        scale,
        lambda row: f"rois[{images[row]}], slot {used[row]} (output row {row})",
    )

    _, blocks, _, _, c0 = features.array.shape
    shape = (features.count * room, blocks, *size, c0)
    # New zeros cost nothing until they are touched, and most slots are unused.
    given = np.zeros(shape, features.dtype) if out is None else out
    output = _operands.output_tensor("out", given, BLOCKED, shape, features.dtype)
    _buffers.check_writable(output, features)
    for name, array in ("rois", slots), ("roi_actual_num", counts):
        if np.may_share_memory(output.array, array):
            raise ValueError(f"out overlaps {name} in memory")
    filled, rest = output.array[: len(boxes)], output.array[len(boxes) :]
    maps = features.array if features.original is None else features.original
    roi_pool(maps, boxes, size, scale, layout=BLOCKED, out=filled, threads=threads)
    if out is not None:
        rest.fill(0)
    return output.source


def pack_rois(rois: ArrayLike, batch_size: int, roi_max_num: int = 3008) -> tuple[Array, Places]:
    """Deal boxes into the slots of their images, keeping their order within each image.

    Parameters
    ----------
    rois : array_like, shape (K, 5)
        Rows of (image, x1, y1, x2, y2), or any other form that `roipool_native.roi_pool` takes.
    batch_size : int
    roi_max_num : int
        Slots for each image: a multiple of 16, at most 6000.

    Returns
    -------
    rois : ndarray, shape (batch_size, 5, roi_max_num)
        float16 if the boxes were, else float32. Unused slots are zero.
    roi_actual_num : ndarray of int32, shape (batch_size, 8)
        The counts are in column 0.

    Examples
    --------
    >>> slots, counts = rp.ascend.pack_rois([[1, 0, 0, 8, 8], [1, 4, 4, 9, 9]], 2, 16)
    >>> slots.shape, counts[:, 0].tolist()
    ((2, 5, 16), [0, 2])
    """
    batch_size = arguments.integer("batch_size", batch_size, 1)
    room = _slot_count("roi_max_num", roi_max_num)
    matrix = _operands.roi_matrix(rois, batch_size)
    _jobs.check_rois(matrix, batch_size)
    boxes = np.pad(matrix.array, ((0, 0), (5 - matrix.columns, 0)))
    images = boxes[:, 0].astype(np.intp)
    totals = np.bincount(images, minlength=batch_size)
    if totals.max() > room:
        image = np.argmax(totals > room)
        raise ValueError(f"rois has {totals[image]} boxes of image {image}; roi_max_num is {room}")
    slots = np.zeros((batch_size, 5, room), np.float16 if boxes.dtype == np.float16 else np.float32)
    counts = np.zeros((batch_size, COUNT_COLUMNS), np.int32)
    owners, used = _slots_in_use(totals)
    slots[owners, :, used], counts[:, 0] = boxes[np.argsort(images, kind="stable")], totals
    return slots, counts


def _slots_in_use(counts: Array) -> tuple[Array, Array]:
    """Return the image and the slot of each box, in the order of the output's rows."""
    images = np.repeat(np.arange(len(counts)), counts)
    return images, np.arange(len(images)) - (counts.cumsum() - counts)[images]


def _slot_count(name: str, value: int) -> int:
    count = arguments.integer(name, value, SLOT_MULTIPLE, MAX_SLOTS)
    if count % SLOT_MULTIPLE:
        raise ValueError(f"{name} must be a multiple of {SLOT_MULTIPLE}, got {count}")
    return count


def _checked_counts(table: Array, images: int, room: int) -> Array:
    if table.dtype.kind not in "iu":
        raise TypeError(f"roi_actual_num must hold integers, got {table.dtype}")
    if table.ndim != 2 or len(table) != images or not table.shape[1]:
        raise ValueError(
            f"roi_actual_num must have shape ({images}, {COUNT_COLUMNS}), got {table.shape}"
        )
    counts = table[:, 0].astype(np.float64)
    for image in np.flatnonzero((counts < 0) | (counts > room)):
        arguments.integer(f"roi_actual_num[{image}, 0]", table[image, 0], 0, room)
    return counts.astype(np.intp)


def _check_device_limits(size: tuple[int, int], map_side: int) -> None:
    for sides, limit in DEVICE_LIMITS.items():
        if size[0] == size[1] and size[0] in sides and map_side > limit:
            raise ValueError(
                f"x has a side of {map_side}, but the device limit for a {size[0]}x{size[1]} "
                f"output is {limit}"
            )
