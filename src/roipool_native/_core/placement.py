"""Where a frame lies in a network's input."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import arguments
from ._buffers import real_array
from .types import FLOAT32, Array, ArrayLike, Size

ALIGNMENTS = ("center", "top_left", "stretch")
# Boxes are float32, which tells no more pixels apart.
MAX_SIDE = 2**24


def _side(name: str, value: Any) -> int:
    return arguments.integer(name, value, 1, MAX_SIDE)


class Placement:
    """Where a frame lies in a network's input, and the map between the two.

    `letterbox` returns one. Make your own for a frame that something else has letterboxed.
    Pixel ``i`` covers ``[i, i + 1]``, and each axis is mapped by the side that was really used.

    Parameters
    ----------
    frame_size, input_size : int or (int, int)
        (height, width), each at most 2 ** 24.
    align : {"center", "top_left", "stretch"}
        As for `letterbox`.

    Examples
    --------
    >>> placement = rp.Placement((1080, 1920), 640)
    >>> placement.picture_size, placement.padding
    ((360, 640), (140, 0))
    >>> placement.to_frame([0, 140, 320, 500]).tolist()
    [0.0, 0.0, 960.0, 1080.0]
    """

    __slots__ = ("_align", "_frame_size", "_input_size", "_padding", "_picture_size")

    def __init__(self, frame_size: Size, input_size: Size, align: str = "center") -> None:
        self._frame_size = frame_height, frame_width = arguments.pair(
            "frame_size", frame_size, _side
        )
        self._input_size = height, width = arguments.pair("input_size", input_size, _side)
        self._align = arguments.choice("align", align, ALIGNMENTS)
        rows, columns = height, width
        if self._align != "stretch":
            ratio = min(height / frame_height, width / frame_width)
            rows, columns = max(round(frame_height * ratio), 1), max(round(frame_width * ratio), 1)
        self._picture_size = rows, columns
        centred = self._align == "center"
        self._padding = ((height - rows) // 2, (width - columns) // 2) if centred else (0, 0)

    @property
    def frame_size(self) -> tuple[int, int]:
        """The frame's (height, width)."""
        return self._frame_size

    @property
    def input_size(self) -> tuple[int, int]:
        """The (height, width) of the network's input, with its padding."""
        return self._input_size

    @property
    def picture_size(self) -> tuple[int, int]:
        """The (height, width) that the frame has in the input."""
        return self._picture_size

    @property
    def padding(self) -> tuple[int, int]:
        """The rows above the picture, and the columns to its left."""
        return self._padding

    @property
    def align(self) -> str:
        """How the picture was placed."""
        return self._align

    def to_frame(self, points_or_boxes: ArrayLike) -> Array:
        """Map points (..., 2) or corner boxes (..., 4) from the input to the frame, unclipped.

        The result is float32 for float32, and otherwise float64.
        """
        given, points = _as_points(points_or_boxes)
        with np.errstate(all="ignore"):
            points -= self._padding[::-1]
            points *= self._frame_size[::-1]
            points /= self._picture_size[::-1]
            return _shaped_like(given, points)

    def to_input(self, points_or_boxes: ArrayLike) -> Array:
        """Map points (..., 2) or corner boxes (..., 4) from the frame to the input, unclipped.

        The result is float32 for float32, and otherwise float64.
        """
        given, points = _as_points(points_or_boxes)
        with np.errstate(all="ignore"):
            points *= self._picture_size[::-1]
            points /= self._frame_size[::-1]
            points += self._padding[::-1]
            return _shaped_like(given, points)

    def _arguments(self) -> tuple[tuple[int, int], tuple[int, int], str]:
        return self._frame_size, self._input_size, self._align

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Placement):
            return NotImplemented
        return self._arguments() == other._arguments()

    def __hash__(self) -> int:
        return hash(self._arguments())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments()

    def __repr__(self) -> str:
        return "Placement(frame_size={}, input_size={}, align={!r})".format(*self._arguments())


def _as_points(points_or_boxes: ArrayLike) -> tuple[Array, Array]:
    """Return the argument as an array, and a float64 copy of it as (n, 2)."""
    given = real_array("points_or_boxes", points_or_boxes)
    if given.shape[-1:] not in ((2,), (4,)) and given.shape != (0,):
        raise ValueError(f"points_or_boxes must have shape (..., 2) or (..., 4), got {given.shape}")
    return given, np.array(given, np.float64, order="C").reshape(-1, 2)


def _shaped_like(given: Array, points: Array) -> Array:
    return points.reshape(given.shape).astype(FLOAT32 if given.dtype == FLOAT32 else np.float64)
