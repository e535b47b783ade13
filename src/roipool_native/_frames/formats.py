"""A camera's buffer as planes of (rows, columns, channels). These are views: nothing is copied."""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .._core import arguments
from .._core._buffers import as_array
from .._core.types import Array
from ._sampler import MAX_FRAME_SIDE

# The shapes that each format takes, as errors describe them.
FRAME_SHAPES = {
    "RGB": "(H, W, 3)",
    "BGR": "(H, W, 3)",
    "RGBX": "(H, W, 4)",
    "BGRX": "(H, W, 4)",
    "GRAY": "(H, W) or (H, W, 1)",
    "NV12": "(H * 3 / 2, W), or be planes (H, W) and (H / 2, W / 2, 2), with H and W even",
    "NV21": "(H * 3 / 2, W), or be planes (H, W) and (H / 2, W / 2, 2), with H and W even",
    "I420": "(H * 3 / 2, W), or be planes (H, W) and twice (H / 2, W / 2), with H and W even",
    "YUYV": "(H, W, 2), with W even",
}
PLANAR_FORMATS = ("NV12", "NV21", "I420")
OUT_FORMATS = (None, "RGB", "BGR", "GRAY")
# The shares of red and of blue in luma.
YUV_MATRICES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}
# The level of black, and the spans of luma and of chroma.
YUV_RANGES = {"limited": (16, 219, 224), "full": (0, 255, 255)}
UINT8 = np.dtype(np.uint8)


class Frame(NamedTuple):
    """As `rp_frame` in frames.h, with the count of the output's channels.

    In one array, I420 has two rows of chroma to a row. Both planes of chroma are then all those
    rows, and `folded_rows` says with which half row each starts.
    """

    planes: tuple[Array, ...]
    out_channels: int
    matrix: tuple[float, ...] | None = None
    folded_rows: tuple[int, ...] = ()


def as_frame(
    frame: Any, frame_format: str, out_format: str | None, yuv_matrix: str, yuv_range: str
) -> Frame:
    frame_format = arguments.choice("frame_format", frame_format, FRAME_SHAPES)
    out_format = arguments.choice("out_format", out_format, OUT_FORMATS)
    yuv_matrix = arguments.choice("yuv_matrix", yuv_matrix, YUV_MATRICES)
    yuv_range = arguments.choice("yuv_range", yuv_range, YUV_RANGES)
    arrays = _arrays_of(frame)
    if frame_format in PLANAR_FORMATS or frame_format == "YUYV":
        matrix = _yuv_to_color(yuv_matrix, yuv_range, out_format == "BGR")
        result = _yuv_frame(arrays, frame_format, out_format, matrix)
    else:
        result = _packed_frame(arrays, frame_format, out_format)
    if result is None:
        raise _misfit(arrays, frame_format)
    height, width, _ = result.planes[0].shape
    if not (0 < height <= MAX_FRAME_SIDE and 0 < width <= MAX_FRAME_SIDE):
        raise ValueError(
            f"frame must have sides from 1 to {MAX_FRAME_SIDE}, got {height} by {width}"
        )
    return result


def _arrays_of(frame: Any) -> list[Array]:
    """Return the frame's planes if it is given as such, or else its one array."""
    in_planes = isinstance(frame, (tuple, list)) and len(frame) in (2, 3)
    arrays = (
        [as_array("frame", part) for part in frame] if in_planes else [as_array("frame", frame)]
    )
    for array in arrays:
        if array.dtype != UINT8:
            raise TypeError(f"frame must be uint8, got {array.dtype}")
    return arrays


def _misfit(arrays: list[Array], frame_format: str) -> ValueError:
    shapes = " and ".join(str(array.shape) for array in arrays)
    return ValueError(
        f"frame must have shape {FRAME_SHAPES[frame_format]} for frame_format={frame_format!r}, "
        f"got {'planes ' * (len(arrays) > 1)}{shapes}"
    )


def _packed_frame(arrays: list[Array], frame_format: str, out_format: str | None) -> Frame | None:
    pixels = arrays[0]
    if frame_format == "GRAY" and pixels.ndim == 2:
        pixels = pixels[:, :, None]
    channels = 1 if frame_format == "GRAY" else len(frame_format)
    if len(arrays) > 1 or pixels.shape[2:] != (channels,):
        return None
    if frame_format == "GRAY":
        if out_format in (None, "GRAY"):
            return Frame((pixels,), 1)
        return Frame((np.broadcast_to(pixels, (*pixels.shape[:2], 3)),), 3)
    order = "RGB" if out_format == "GRAY" else out_format
    colors = pixels[:, :, :3] if order in (None, frame_format[:3]) else pixels[:, :, 2::-1]
    return Frame((colors,), 1 if out_format == "GRAY" else 3)


def _yuv_frame(
    arrays: list[Array], frame_format: str, out_format: str | None, matrix: tuple[float, ...]
) -> Frame | None:
    # C wants first the chroma that makes the first channel: V for red, or U for blue.
    order = 1 if (frame_format == "NV21") != (out_format == "BGR") else -1
    out_channels = 1 if out_format == "GRAY" else 3
    first = arrays[0]
    if first.ndim != (3 if frame_format == "YUYV" else 2) or first.shape[1] % 2:
        return None
    height, half_width = first.shape[0], first.shape[1] // 2
    if frame_format == "YUYV":
        if len(arrays) > 1 or first.shape[2] != 2:
            return None
        luma, chroma = first[:, :, 0], [first[:, :, 1].reshape(height, half_width, 2)]
    elif len(arrays) > 1:
        luma, chroma, quarter = first, arrays[1:], (height // 2, half_width)
        shapes = [quarter, quarter] if frame_format == "I420" else [(*quarter, 2)]
        if height % 2 or [plane.shape for plane in chroma] != shapes:
            return None
    elif height % 3:
        return None
    else:
        luma, rows = first[: height // 3 * 2], first[height // 3 * 2 :, :, None]
        if frame_format == "I420":
            planes = (luma[:, :, None], rows, rows)
            return Frame(planes, out_channels, matrix, (0, len(rows))[::order])
        chroma = [rows.reshape(len(rows), half_width, 2)]
    if len(chroma) == 1:
        return Frame((luma[:, :, None], chroma[0][:, :, ::order]), out_channels, matrix)
    return Frame(
        tuple(plane[:, :, None] for plane in (luma, *chroma[::order])), out_channels, matrix
    )


@cache
def _yuv_to_color(yuv_matrix: str, yuv_range: str, blue_first: bool) -> tuple[float, ...]:
    """Return the members of an `rp_yuv_matrix`."""
    first, third = YUV_MATRICES[yuv_matrix][:: -1 if blue_first else 1]
    black, luma_span, chroma_span = YUV_RANGES[yuv_range]
    first_a, third_b = (2 * (1 - share) * 255 / chroma_span for share in (first, third))
    green = 1 - first - third
    return (
        black,
        255 / luma_span,
        first_a,
        -first_a * first / green,
        -third_b * third / green,
        third_b,
    )
