"""Position-sensitive pooling, in which each bin reads a channel of its own."""

from __future__ import annotations

import math
from typing import Any

from .._core import arguments
from .._core.backends import selected
from .._core.types import FLOAT_TYPES, Array, ArrayLike, Rois, Scale, Size
from . import _operands
from ._jobs import Job, Operator
from .info import DEFAULT_LAYOUT, DEFAULT_SCALE, ROIAlignInfo
from .layouts import PLAIN_LAYOUTS
from .scheduler import run_job


def ps_roi_pool(
    x: ArrayLike,
    rois: Rois,
    output_size: Size,
    spatial_scale: Scale = DEFAULT_SCALE,
    *,
    layout: str = DEFAULT_LAYOUT,
    out: ArrayLike | None = None,
    threads: int | None = None,
) -> Array:
    """Average each bin of each box over its own channel, as R-FCN does.

    Output (c, i, j) reads channel ``(c * Ph + i) * Pw + j``. As in torchvision, the last row and
    column of the map are never read. An empty bin gives 0.

    Parameters
    ----------
    x : array_like, shape (N, C * Ph * Pw, H, W) or as `layout` says
        float32 or float16.
    rois, output_size, spatial_scale, out, threads
        As for `roi_pool`.
    layout : {"NCHW", "NHWC"}

    Returns
    -------
    ndarray, shape (K, C, Ph, Pw) or as `layout` says

    Examples
    --------
    >>> x = np.arange(4, dtype=np.float32).reshape(1, 4, 1, 1) * np.ones((8, 8), np.float32)
    >>> rp.ps_roi_pool(x, [[0, 0, 0, 4, 4]], 2)[0, 0].tolist()
    [[0.0, 1.0], [2.0, 3.0]]
    """
    info = _info(layout, output_size=output_size, spatial_scale=spatial_scale)
    return run_job(_job("average", info, x, rois, out), info.layout, threads)


def ps_roi_align(
    x: ArrayLike,
    rois: Rois,
    output_size: Size,
    spatial_scale: Scale = DEFAULT_SCALE,
    sampling_ratio: int = -1,
    *,
    layout: str = DEFAULT_LAYOUT,
    out: ArrayLike | None = None,
    threads: int | None = None,
) -> Array:
    """Apply aligned `roi_align` to each bin on its own channel, as Light-Head R-CNN does.

    Output (c, i, j) reads channel ``(c * Ph + i) * Pw + j``. A bin without samples gives 0.

    Parameters
    ----------
    x : array_like, shape (N, C * Ph * Pw, H, W) or as `layout` says
        float32 or float16.
    rois, output_size, spatial_scale, sampling_ratio, out, threads
        As for `roi_align`.
    layout : {"NCHW", "NHWC"}

    Returns
    -------
    ndarray, shape (K, C, Ph, Pw) or as `layout` says

    Examples
    --------
    >>> x = np.ones((1, 20, 20, 5 * 7 * 7), np.float32)
    >>> rp.ps_roi_align(x, [[0, 32, 32, 160, 128]], 7, 1 / 16, 2, layout="NHWC").shape
    (1, 7, 7, 5)
    """
    info = _info(
        layout, output_size=output_size, spatial_scale=spatial_scale, sampling_ratio=sampling_ratio
    )
    return run_job(_job("align", info, x, rois, out), info.layout, threads)


def _info(layout: str, **settings: Any) -> ROIAlignInfo:
    arguments.choice("layout", layout, PLAIN_LAYOUTS)
    return ROIAlignInfo(layout=layout, **settings)


def _job(rule: str, info: ROIAlignInfo, x: Any, rois: Any, out: Any) -> Job:
    features = _operands.input_tensor("x", x, info.layout, FLOAT_TYPES)
    bins = math.prod(info.output_size)
    if features.channels % bins:
        raise ValueError(
            f"x must have a multiple of {bins} channels for output_size {info.output_size}, "
            f"got {features.channels}"
        )
    boxes = _operands.roi_matrix(rois, features.count)
    output = _operands.output_for(
        info, features, boxes, out, features.dtype, features.channels // bins
    )
    operator = Operator(
        rule,
        info.spatial_scale,
        sampling_ratio=info.sampling_ratio,
        aligned=True,
        position_sensitive=bins > 1,
    )
    return Job(selected.backend, operator, features, boxes, output)
