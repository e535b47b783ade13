"""From a camera's frame to a network's input, in one pass."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from .._core import arguments
from .._core.backends import selected
from .._core.placement import ALIGNMENTS, Placement
from .._core.threads import run_windows, thread_count
from .._core.types import Array, ArrayLike, DTypeLike, Quant, Size
from ._sampler import FrameJob, invert
from .encoding import DEFAULT_STD
from .formats import Frame, as_frame
from .geometry import finite_copy, shaped_items
from .output import Output, as_output

# Work is counted in resized pixels. A thread that would get less than this does not pay.
WORK_PER_THREAD = 100_000
WORK_PER_WARPED_PIXEL = 3
# Ctrl-C is seen between windows, so they are kept to about this.
WORK_PER_WINDOW = 4_000_000
# With several windows a thread, a big core takes over what a little one has not reached.
WINDOWS_PER_THREAD = 3


def letterbox(
    frame: ArrayLike,
    size: Size,
    *,
    align: str = "center",
    fill: ArrayLike = 114,
    frame_format: str = "RGB",
    out_format: str | None = None,
    mean: ArrayLike = 0,
    std: ArrayLike = DEFAULT_STD,
    out_dtype: DTypeLike | None = None,
    out_layout: str = "NHWC",
    output_quant: Quant | None = None,
    yuv_matrix: str = "bt601",
    yuv_range: str = "limited",
    out: ArrayLike | None = None,
    threads: int | None = None,
) -> tuple[Array, Placement]:
    """Resize a frame to fit a network's input, pad it, and convert it to the input's format.

    Sampling is bilinear between pixel centres, as in ``cv2.resize``: shrinking is not antialiased.

    Parameters
    ----------
    frame : array_like of uint8, or a tuple of planes
        Read in place, whatever its strides.
    size : int or (int, int)
        The input's (height, width).
    align : {"center", "top_left", "stretch"}
        Where the picture goes. "stretch" fills the input, and so does not keep the frame's shape.
    fill : float, or one for each output channel
        The padding, in grey levels from 0 to 255. It is normalised like a pixel.
    frame_format : str
        "RGB" or "BGR": (H, W, 3). "RGBX" or "BGRX": (H, W, 4). "GRAY": (H, W) or (H, W, 1).
        "NV12" or "NV21": (H * 3 / 2, W), or planes (H, W) and (H / 2, W / 2, 2). "I420":
        (H * 3 / 2, W), or planes Y, U and V. "YUYV": (H, W, 2). Names give the order in memory.
    out_format : {"RGB", "BGR", "GRAY"}, optional
        By default the frame's own order without X, and RGB for YUV.
    mean, std : float, or one for each output channel
        In grey levels: a level ``v`` becomes ``(v - mean) / std``.
    out_dtype : {uint8, int8, float16, float32}, optional
        By default that of `out`, or else uint8.
    out_layout : {"NHWC", "NCHW"}
    output_quant : (float, int), optional
        (scale, zero_point) of an 8-bit output, applied after `mean` and `std`. int8 needs it, and
        so does uint8 with either of those. A scale under 1 / 32 needs `std` to be stated.
    yuv_matrix : {"bt601", "bt709"}
    yuv_range : {"limited", "full"}
    out : array, optional
        A dense array to write to. It is untouched after bad input.
    threads : int, optional
        The most threads to use; see `schedule`.

    Returns
    -------
    tensor : ndarray, shape (1, height, width, C) or (1, C, height, width)
    placement : Placement
        Maps the network's boxes and points back to the frame.

    Examples
    --------
    >>> tensor, placement = rp.letterbox(np.zeros((1080, 1920, 3), np.uint8), 640)
    >>> tensor.shape, tensor[0, 139:141, 0, 0].tolist()
    ((1, 640, 640, 3), [114, 0])
    >>> placement.to_frame([320, 320]).tolist()
    [960.0, 540.0]
    """
    source = as_frame(frame, frame_format, out_format, yuv_matrix, yuv_range)
    align = arguments.choice("align", align, ALIGNMENTS)
    threads = thread_count(threads)
    output = as_output(
        1, size, source.out_channels, fill, mean, std, out_dtype, out_layout, output_quant, out
    )
    placement, box, picture = _fit(source.planes[0].shape[:2], output.size, align)
    return _sample(source, box, picture, output, threads), placement


def crop(
    frame: ArrayLike,
    boxes: ArrayLike,
    size: Size,
    *,
    fill: ArrayLike = 0,
    frame_format: str = "RGB",
    out_format: str | None = None,
    mean: ArrayLike = 0,
    std: ArrayLike = DEFAULT_STD,
    out_dtype: DTypeLike | None = None,
    out_layout: str = "NHWC",
    output_quant: Quant | None = None,
    yuv_matrix: str = "bt601",
    yuv_range: str = "limited",
    out: ArrayLike | None = None,
    threads: int | None = None,
) -> Array:
    """Cut boxes from a frame, resize each to `size`, and convert them to a network's format.

    Parameters
    ----------
    frame : array_like of uint8, or a tuple of planes
    boxes : array_like, shape (K, 4)
        Rows of (x1, y1, x2, y2), where pixel ``i`` covers ``[i, i + 1]``. Inverted boxes mirror.
    size : int or (int, int)
        Each crop's (height, width).
    fill : float, or one for each output channel
        What samples outside the frame give, in grey levels. Those inside it clamp at its edge.
    frame_format, out_format, yuv_matrix, yuv_range, mean, std
        As for `letterbox`.
    out_dtype, out_layout, output_quant, out, threads
        As for `letterbox`.

    Returns
    -------
    ndarray, shape (K, height, width, C) or (K, C, height, width)

    Examples
    --------
    >>> frame = np.arange(12, dtype=np.uint8).reshape(3, 4)
    >>> rp.crop(frame, [[2, 1, 5, 3]], (2, 3), frame_format="GRAY", fill=99)[0, :, :, 0].tolist()
    [[6, 7, 99], [10, 11, 99]]
    """
    source = as_frame(frame, frame_format, out_format, yuv_matrix, yuv_range)
    corners = shaped_items("boxes", boxes, (4,))
    threads = thread_count(threads)
    output = as_output(
        len(corners),
        size,
        source.out_channels,
        fill,
        mean,
        std,
        out_dtype,
        out_layout,
        output_quant,
        out,
    )
    return _sample(source, finite_copy("boxes", corners), (0, 0, *output.size), output, threads)


def warp(
    frame: ArrayLike,
    transforms: ArrayLike,
    size: Size,
    *,
    fill: ArrayLike = 0,
    frame_format: str = "RGB",
    out_format: str | None = None,
    mean: ArrayLike = 0,
    std: ArrayLike = DEFAULT_STD,
    out_dtype: DTypeLike | None = None,
    out_layout: str = "NHWC",
    output_quant: Quant | None = None,
    yuv_matrix: str = "bt601",
    yuv_range: str = "limited",
    out: ArrayLike | None = None,
    threads: int | None = None,
) -> Array:
    """Warp a frame by each of some matrices, and convert the results to a network's format.

    Sampling is bilinear, as in ``cv2.warpAffine`` and ``cv2.warpPerspective``.

    Parameters
    ----------
    frame : array_like of uint8, or a tuple of planes
    transforms : array_like, shape (K, 2, 3) or (K, 3, 3)
        OpenCV's matrices: they map the frame to the output, and pixel ``i`` lies at ``i``. See
        `transforms_from_boxes`, `transforms_from_quads` and `transforms_from_landmarks`.
    size : int or (int, int)
        Each result's (height, width).
    fill : float, or one for each output channel
        What pixels outside the frame count as, in grey levels.
    frame_format, out_format, yuv_matrix, yuv_range, mean, std
        As for `letterbox`.
    out_dtype, out_layout, output_quant, out, threads
        As for `letterbox`.

    Returns
    -------
    ndarray, shape (K, height, width, C) or (K, C, height, width)

    Examples
    --------
    >>> frame = np.arange(6, dtype=np.uint8).reshape(2, 3)
    >>> transpose = [[0, 1, 0], [1, 0, 0]]
    >>> rp.warp(frame, [transpose], (3, 2), frame_format="GRAY")[0, :, :, 0].tolist()
    [[0, 3], [1, 4], [2, 5]]
    """
    source = as_frame(frame, frame_format, out_format, yuv_matrix, yuv_range)
    matrices = shaped_items("transforms", transforms, (2, 3), (3, 3))
    threads = thread_count(threads)
    output = as_output(
        len(matrices),
        size,
        source.out_channels,
        fill,
        mean,
        std,
        out_dtype,
        out_layout,
        output_quant,
        out,
    )
    matrices = finite_copy("transforms", matrices)
    inverses = np.empty((len(matrices), 3, 3))
    singular = invert(matrices, inverses)
    if singular >= 0:
        raise ValueError(f"transforms[{singular}] is singular: {matrices[singular].tolist()}")
    return _sample(source, inverses, None, output, threads)


@lru_cache(maxsize=64)
def _fit(
    frame_size: tuple[int, int], size: tuple[int, int], align: str
) -> tuple[Placement, Array, tuple[int, int, int, int]]:
    """Return a placement, with the box and the picture that make a crop of it."""
    placement = Placement(frame_size, size, align)
    box = np.array([[0, 0, frame_size[1], frame_size[0]]], np.float64)
    return placement, box, (*placement.padding, *placement.picture_size)


def _sample(
    frame: Frame,
    regions: Array,
    picture: tuple[int, int, int, int] | None,
    output: Output,
    threads: int,
) -> Array:
    """Resize boxes onto `picture`, as (top, left, height, width), or without one, warp."""
    result, dense, planar, (height, width), encoding = output
    job = FrameJob(selected.backend.code, frame, encoding, dense, planar, regions, picture)
    rows = len(regions) * height
    _run(job, rows, rows * width * (1 if picture else WORK_PER_WARPED_PIXEL), threads)
    return result


def _run(job: FrameJob, rows: int, work: int, threads: int) -> None:
    threads = max(1, min(threads, work // WORK_PER_THREAD))
    if threads == 1 and work <= WORK_PER_WINDOW:
        job.run(0, rows)
        return
    parts = min(max(threads * WINDOWS_PER_THREAD, work // WORK_PER_WINDOW + 1), rows)
    windows = [(rows * part // parts, rows * (part + 1) // parts) for part in range(parts)]
    run_windows(lambda window, _thread: job.run(*window), windows, min(threads, parts))
