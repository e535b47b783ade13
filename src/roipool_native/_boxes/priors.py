"""SSD's priors and R-CNN's anchors, in the float32 steps of GraphEngine and of torchvision."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import arguments
from .._core.arguments import FLOAT32_MAX, brief
from .._core.types import Floats, Size
from . import _detect

SAME_RATIO = 1e-6
SMALLEST_STEP = 2.0**-23
MAX_LENGTH = 2**31 - 1


def prior_box(
    feature_size: Size,
    image_size: Size,
    min_sizes: float | Sequence[float],
    max_sizes: float | Sequence[float] = (),
    aspect_ratios: float | Sequence[float] = (),
    *,
    flip: bool = True,
    clip: bool = False,
    variances: float | Sequence[float] = 0.1,
    step: float | Sequence[float] = 0,
    offset: float = 0.5,
    truncate_sizes: bool = True,
    max_size_last: bool = False,
) -> Floats:
    """Return the SSD prior boxes of one feature map, with their variances.

    Cells go row by row. For each min size a cell has a square of that size, a square of side
    ``sqrt(min * max)`` if there are max sizes, and a box for each aspect ratio other than 1.

    Parameters
    ----------
    feature_size : int or (int, int)
        The map's (height, width), in cells.
    image_size : int or (int, int)
        The network input's (height, width), in pixels.
    min_sizes : float or sequence of float
        In pixels.
    max_sizes : float or sequence of float
        None, or one for each min size and not below it.
    aspect_ratios : float or sequence of float
        Width over height. One within 1e-6 of an earlier one is dropped.
    flip : bool
        Follow each ratio with its inverse.
    clip : bool
        Clamp the corners to [0, 1].
    variances : float or sequence of float
        One or four.
    step : float or (float, float)
        Pixels between cells, as (height, width). If either is 0, both are
        ``image_size / feature_size``.
    offset : float
        Where in its cell a box is centred.
    truncate_sizes : bool
        Drop the fraction of each size, as GraphEngine and Caffe do.
    max_size_last : bool
        Put the larger square after the aspect ratios.

    Returns
    -------
    ndarray of float32, shape (2, n, 4)
        The corners (x1, y1, x2, y2) as fractions of the image, then the variances.
        ``.reshape(1, 2, -1)`` gives GraphEngine's tensor.

    Examples
    --------
    >>> boxes, variances = rp.prior_box(2, 128, min_sizes=32, aspect_ratios=[4])
    >>> boxes.shape, boxes[1].tolist()
    ((12, 4), [0.0, 0.1875, 0.5, 0.3125])
    """
    cells = arguments.pair("feature_size", feature_size, _side)
    image = arguments.pair("image_size", image_size, _side)
    steps = arguments.pair("step", step, lambda name, v: arguments.real(name, v, 0, FLOAT32_MAX))
    if min(steps) < SMALLEST_STEP:
        derived = np.array(image, np.float32) / np.array(cells, np.float32)
        steps = float(derived[0]), float(derived[1])
    offset = arguments.real("offset", offset, -FLOAT32_MAX, FLOAT32_MAX)
    spread = _positives("variances", variances)
    if len(spread) not in (1, 4):
        raise ValueError(f"variances must be one number or four, got {brief(variances)}")

    flip, clip = arguments.flag("flip", flip), arguments.flag("clip", clip)
    truncate_sizes = arguments.flag("truncate_sizes", truncate_sizes)
    max_size_last = arguments.flag("max_size_last", max_size_last)
    smalls = _sizes("min_sizes", min_sizes, truncate_sizes)
    larges = _sizes("max_sizes", max_sizes, truncate_sizes)
    if not smalls:
        raise ValueError("min_sizes must not be empty")
    if max(image) < min(smalls) <= min(cells) and not np.any(step):
        raise ValueError(
            f"feature_size {cells} and min_sizes exceed image_size {image}: the map's size comes "
            "first. State step if they are meant"
        )
    if len(larges) not in (0, len(smalls)):
        raise ValueError(
            f"max_sizes must be empty or as long as min_sizes ({len(smalls)}), got {len(larges)}"
        )
    if any(large < small for small, large in zip(smalls, larges)):
        raise ValueError(
            f"max_sizes must not be below min_sizes {brief(min_sizes)}, got {brief(max_sizes)}; "
            "give aspect_ratios by keyword"
        )
    with np.errstate(over="ignore"):
        shapes = _shapes(smalls, larges, _ratios(aspect_ratios, flip), max_size_last)
    if not np.isfinite(shapes).all():
        raise ValueError("min_sizes and aspect_ratios give a side that overflows float32")

    count = _checked_count(cells, len(shapes))
    result = np.empty((2, count, 4), np.float32)
    _detect.prior_boxes(cells, shapes, image, steps, offset, clip, result[0])
    result[1] = spread
    return result


def anchor_boxes(
    feature_size: Size,
    input_size: Size,
    sizes: float | Sequence[float],
    aspect_ratios: float | Sequence[float] = (0.5, 1.0, 2.0),
    *,
    step: float | Sequence[float] | None = None,
) -> Floats:
    """Return the anchors of one level of a region proposal network or a RetinaNet.

    They equal those of torchvision's ``AnchorGenerator``. They go by row, column, ratio and size,
    have sides of an even number of pixels, are centred on each cell's top left corner, and are not
    clipped.

    Parameters
    ----------
    feature_size : int or (int, int)
        The map's (height, width), in cells.
    input_size : int or (int, int)
        The (height, width) of the network's input, with its padding.
    sizes : float or sequence of float
        The square root of an anchor's area, in pixels.
    aspect_ratios : float or sequence of float
        Height over width, unlike those of `prior_box`.
    step : float or (float, float), optional
        Pixels between cells, as (height, width). The default is ``input_size // feature_size``.

    Returns
    -------
    ndarray of float32, shape (H * W * A, 4)
        Corners (x1, y1, x2, y2) in pixels, for A anchors a cell.

    Examples
    --------
    >>> rp.anchor_boxes((1, 2), (16, 32), sizes=8, aspect_ratios=[4]).tolist()
    [[-2.0, -8.0, 2.0, 8.0], [14.0, -8.0, 18.0, 8.0]]
    """
    cells = arguments.pair("feature_size", feature_size, _side)
    image = arguments.pair("input_size", input_size, _side)
    steps: tuple[float, float] = (image[0] // cells[0], image[1] // cells[1])
    if step is not None:
        steps = arguments.pair("step", step, arguments.positive)
    elif min(steps) == 0:
        raise ValueError(f"feature_size {cells} must not exceed input_size {image}")
    sides = np.array(_positives("sizes", sizes), np.float32)
    roots = np.sqrt(np.array(_positives("aspect_ratios", aspect_ratios), np.float32))
    for name, values in ("sizes", sides), ("aspect_ratios", roots):
        if not len(values):
            raise ValueError(f"{name} must not be empty")
    _checked_count(cells, len(sides) * len(roots))

    with np.errstate(over="ignore", invalid="ignore"):
        half = np.rint(np.stack([np.outer(1 / roots, sides), np.outer(roots, sides)], -1) / 2)
        cell = np.concatenate([-half, half], -1).reshape(-1, 4)
        ys, xs = ((np.arange(n) * float(gap)).astype(np.float32) for n, gap in zip(cells, steps))
        if not np.isfinite(cell + max(xs[-1], ys[-1])).all():
            raise ValueError("sizes, aspect_ratios and step give a corner that overflows float32")
    is_x = np.array([1, 0, 1, 0], np.float32)
    first_row = cell + xs[:, None, None] * is_x
    boxes = np.empty((cells[0] * cells[1] * len(cell), 4), np.float32)
    by_row = boxes.reshape(cells[0], -1)
    np.multiply(ys[:, None], np.tile(1 - is_x, first_row.size // 4), out=by_row)
    by_row += first_row.ravel()
    return boxes


def _checked_count(cells: tuple[int, int], per_cell: int) -> int:
    count = math.prod(cells) * per_cell
    if 4 * count > MAX_LENGTH:
        raise ValueError(f"feature_size {cells} gives {count} priors, whose length overflows int32")
    return count


def _side(name: str, value: Any) -> int:
    return arguments.integer(name, value, 1, MAX_LENGTH)


def _positives(name: str, values: Any) -> list[np.float32]:
    listed = [] if values is None else arguments.items(values)
    return [np.float32(arguments.positive(name, value)) for value in listed]


def _sizes(name: str, values: Any, truncate: bool) -> list[np.float32]:
    sizes = _positives(name, values)
    if truncate and any(size < 1 for size in sizes):
        raise ValueError(
            f"{name} must be at least 1 pixel unless truncate_sizes=False, got {brief(values)}"
        )
    return [np.trunc(size) if truncate else size for size in sizes]


def _ratios(aspect_ratios: Any, flip: bool) -> list[np.float32]:
    """Return the distinct ratios other than 1."""
    one = np.float32(1)
    ratios = [one]
    for ratio in _positives("aspect_ratios", aspect_ratios):
        if all(abs(float(ratio - known)) >= SAME_RATIO for known in ratios):
            ratios += [ratio, one / ratio] if flip else [ratio]
    return ratios[1:]


def _shapes(
    smalls: list[np.float32], larges: list[np.float32], ratios: list[np.float32], large_last: bool
) -> Floats:
    """Return the (width, height) of each prior of a cell."""
    shapes: list[tuple[Any, Any]] = []
    for index, small in enumerate(smalls):
        sides = [math.sqrt(float(small) * float(large)) for large in larges[index : index + 1]]
        square = [(side, side) for side in sides]
        oblong = [(small * np.sqrt(ratio), small / np.sqrt(ratio)) for ratio in ratios]
        shapes += [(small, small), *(oblong + square if large_last else square + oblong)]
    return np.array(shapes, np.float32)
