"""RoI max pooling."""

from __future__ import annotations

from typing import Any, Literal, overload

from .._core import arguments
from .._core.types import Array, ArrayLike, Places, Quant, Rois, Scale, Size
from . import _operands, jobs
from .info import DEFAULT_LAYOUT, DEFAULT_SCALE, ROIPoolingInfo
from .scheduler import run_job


@overload
def roi_pool(
    x: ArrayLike,
    rois: Rois,
    output_size: Size,
    spatial_scale: Scale = ...,
    *,
    mode: str = ...,
    layout: str = ...,
    out_layout: str | None = ...,
    input_quant: Quant | None = ...,
    output_quant: Quant | None = ...,
    return_argmax: Literal[False] = ...,
    out: ArrayLike | None = ...,
    threads: int | None = ...,
) -> Array: ...
@overload
def roi_pool(
    x: ArrayLike,
    rois: Rois,
    output_size: Size,
    spatial_scale: Scale = ...,
    *,
    return_argmax: Literal[True],
    **keywords: Any,
) -> tuple[Array, Places]: ...
@overload
def roi_pool(*positional: Any, return_argmax: bool, **keywords: Any) -> Any: ...
def roi_pool(  # type: ignore[misc]  # the short overloads leave their keywords to this one
    x: ArrayLike,
    rois: Rois,
    output_size: Size,
    spatial_scale: Scale = DEFAULT_SCALE,
    *,
    mode: str = "caffe",
    layout: str = DEFAULT_LAYOUT,
    out_layout: str | None = None,
    input_quant: Quant | None = None,
    output_quant: Quant | None = None,
    return_argmax: bool = False,
    out: ArrayLike | None = None,
    threads: int | None = None,
) -> Array | tuple[Array, Places]:
    """Cut each box into a grid of bins and take the maximum of each bin.

    NaN is skipped. An empty bin gives 0, or the output's zero point.

    Parameters
    ----------
    x : array_like, shape (N, C, H, W) or as `layout` says
        float32, float16, uint8 or int8.
    rois : array_like
        (K, 5) rows of (image, x1, y1, x2, y2); (K, 4) if N is 1; or a list with one (Ki, 4) array
        for each image. Boxes may be inverted, empty or off the map.
    output_size : int or (int, int)
        Bins as (Ph, Pw), each from 1 to 4096.
    spatial_scale : float or (float, float)
        Multiplies the coordinates: 1 / 16 for a map of stride 16, or (y, x). It must be stated if
        every box is off the map and one reaches over four maps away.
    mode : {"caffe", "acl"}
        The binning rule of Caffe, Caffe2, torchvision and ONNX, or that of Arm Compute Library.
    layout : {"NCHW", "NHWC", "NC1HWC0"}
        It must be stated if `x` is shaped like pictures with their channels last.
    out_layout : {"NCHW", "NHWC", "NC1HWC0"}, optional
        By default `layout`. A blocked output takes C0 from `out`, else from `x`, else 16.
    input_quant, output_quant : (float, int), optional
        (scale, zero_point) of 8-bit data. Only uint8 may go without, as grey levels. The output's
        is by default the input's, and cannot be given without it.
    return_argmax : bool
        Also return where each maximum is, for `roi_pool_backward`.
    out : array, optional
        A dense array to write to. It is untouched after bad input.
    threads : int, optional
        The most threads to use; see `schedule`.

    Returns
    -------
    pooled : ndarray, shape (K, C, Ph, Pw) or as `out_layout` says
        Of the type of `x`.
    argmax : ndarray of int32, shaped like `pooled`
        Only with `return_argmax`: ``row * W + column`` of the first maximum, or -1 for none.

    Examples
    --------
    >>> x = np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4)
    >>> rp.roi_pool(x, [[0, 0, 0, 3, 3]], output_size=2)[0, 0].tolist()
    [[5.0, 7.0], [13.0, 15.0]]
    """
    info = ROIPoolingInfo(
        output_size=output_size,
        spatial_scale=spatial_scale,
        layout=layout,
        out_layout=out_layout,
        input_quant=input_quant,
        output_quant=output_quant,
        mode=mode,
    )
    features = _operands.input_tensor("x", x, info.layout)
    boxes = _operands.roi_matrix(rois, features.count)
    output = _operands.output_for(info, features, boxes, out, features.dtype, features.channels)
    argmax = None
    if return_argmax is not False and arguments.flag("return_argmax", return_argmax):
        argmax = jobs.argmax_for(info, features, output, None)
    pooled = run_job(jobs.pooling_job(info, features, boxes, output, argmax), info.layout, threads)
    return pooled if argmax is None else (pooled, argmax.array)
