"""RoI max pooling and its gradient."""

from collections.abc import Sequence
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arguments as arguments
from . import _arrays as arrays
from . import _core
from . import _jobs as jobs
from ._backends import selected
from ._info import ROIPoolingInfo, make_info
from ._layouts import LAYOUTS
from ._scheduler import channel_unit, run_divided, run_job
from ._types import FLOAT_TYPES, INT32, Array, Quant, Rois, Size
from ._window import ThreadInfo, Window

# A value that the gradient scatters costs about as much as this many that pooling reads.
SCATTER_WORK = 16


@overload
def roi_pool(
    x: ArrayLike,
    rois: Rois,
    output_size: Size,
    spatial_scale: float = ...,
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
    spatial_scale: float = ...,
    *,
    return_argmax: Literal[True],
    **keywords: Any,
) -> tuple[Array, NDArray[np.int32]]: ...
@overload
def roi_pool(*positional: Any, return_argmax: bool, **keywords: Any) -> Any: ...
def roi_pool(  # type: ignore[misc]  # the short overloads leave their keywords to this one
    x: ArrayLike,
    rois: Rois,
    output_size: Size,
    spatial_scale: float = 1.0,
    *,
    mode: str = "caffe",
    layout: str = "NCHW",
    out_layout: str | None = None,
    input_quant: Quant | None = None,
    output_quant: Quant | None = None,
    return_argmax: bool = False,
    out: ArrayLike | None = None,
    threads: int | None = None,
) -> Array | tuple[Array, NDArray[np.int32]]:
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
    spatial_scale : float
        Multiplies the coordinates: 1 / 16 for a map of stride 16.
    mode : {"caffe", "acl"}
        The binning rule of Caffe, Caffe2, torchvision and ONNX, or that of Arm Compute Library.
    layout : {"NCHW", "NHWC", "NC1HWC0"}
    out_layout : {"NCHW", "NHWC", "NC1HWC0"}, optional
        By default `layout`. A blocked output takes C0 from `out`, else from `x`, else 16.
    input_quant, output_quant : (float, int), optional
        (scale, zero_point) of 8-bit data. By default (1, 0), and the input's.
    return_argmax : bool
        Also return where each maximum is, for `roi_pool_backward`.
    out : array, optional
        A dense array to write to. It is untouched after an error.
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
    info = make_info(
        ROIPoolingInfo,
        output_size,
        spatial_scale,
        layout,
        out_layout,
        input_quant,
        output_quant,
        mode,
    )
    features = arrays.input_tensor("x", x, layout)
    boxes = arrays.roi_matrix(rois, features.count)
    output = jobs.output_for(info, features, boxes, out, features.dtype, features.channels)
    argmax = jobs.argmax_for(info, features, output, None) if return_argmax else None
    pooled = run_job(jobs.pooling_job(info, features, boxes, output, argmax), threads)
    return pooled if argmax is None else (pooled, argmax.array)


def roi_pool_backward(
    grad_output: ArrayLike,
    rois: Rois,
    argmax: ArrayLike,
    input_shape: Sequence[int],
    *,
    layout: str = "NCHW",
    out: ArrayLike | None = None,
    threads: int | None = None,
) -> Array:
    """Return the gradient of `roi_pool` with respect to its features.

    Sums are in float32 and in the order of the boxes, whatever the number of threads.

    Parameters
    ----------
    grad_output : array_like, shape (K, C, Ph, Pw) or as `layout` says
        float32 or float16.
    rois : array_like
        Those of the forward call.
    argmax : array_like of int, shaped like `grad_output`
        From the forward call.
    input_shape : sequence of int
        The shape of the forward call's `x`, in the order of `layout`.
    layout : {"NCHW", "NHWC", "NC1HWC0"}
        Of all the tensors.
    out : array, optional
        Overwritten, not added to.
    threads : int, optional

    Returns
    -------
    ndarray, shape `input_shape`
        Of the type of `grad_output`.

    Examples
    --------
    >>> x, rois = np.float32([[[[1, 9], [3, 4]]]]), [[0, 0, 0, 1, 1]]
    >>> pooled, argmax = rp.roi_pool(x, rois, 1, return_argmax=True)
    >>> rp.roi_pool_backward(np.ones_like(pooled), rois, argmax, x.shape)[0, 0].tolist()
    [[0.0, 1.0], [0.0, 0.0]]
    """
    arguments.choice("layout", layout, LAYOUTS)
    grad = arrays.input_tensor("grad_output", grad_output, layout, FLOAT_TYPES)
    shape = tuple(
        arguments.integer("a side of input_shape", n) for n in arguments.items(input_shape)
    )
    if len(shape) != grad.array.ndim:
        raise ValueError(f"input_shape must have {grad.array.ndim} sides in {layout}, got {shape}")
    output = arrays.output_tensor("out", out, layout, shape, grad.dtype)
    cells = output.height * output.width
    if output.channels != grad.channels or not cells:
        raise ValueError(
            f"input_shape must be of a non-empty map with the {grad.channels} channels of "
            f"grad_output, got {shape} in {layout}"
        )
    boxes = arrays.roi_matrix(rois, output.count)
    if boxes.rows != grad.count:
        raise ValueError(f"rois must have the {grad.count} rows of grad_output, got {boxes.rows}")
    _core.check_rois(boxes, output.count)
    places = arrays.input_tensor("argmax", _checked_argmax(argmax, grad, cells), layout, (INT32,))
    _core.check_writable(output, grad, boxes, places)

    images = np.zeros(boxes.rows, np.int64)
    if boxes.columns == 5:
        images[:] = boxes.array[:, 0]
    backend = selected.backend

    def scatter(window: Window, _: ThreadInfo) -> None:
        _core.gradient(backend, grad, images, places, output, window.channels)

    whole = Window(range(grad.count), range(grad.channels))
    work = SCATTER_WORK * grad.array.size + output.array.size
    run_divided(scatter, whole, work, threads, channel_unit(output), split_rois=False)
    return output.source


def _checked_argmax(value: ArrayLike, grad: _core.Tensor, cells: int) -> Array:
    argmax = arrays.as_array("argmax", value)
    if argmax.dtype.kind not in "iu":
        raise TypeError(f"argmax must hold integers, got {argmax.dtype}")
    if argmax.shape != grad.array.shape:
        raise ValueError(
            f"argmax must have the shape of grad_output, {grad.array.shape}, got {argmax.shape}"
        )
    for find in (np.argmin, np.argmax) if argmax.size else ():
        where = np.unravel_index(find(argmax), argmax.shape)
        if not -1 <= int(argmax[where]) < min(cells, 2**31):
            raise ValueError(
                f"argmax row {where[0]}: {argmax[where]} is outside a map of {cells} cells"
            )
    return argmax.astype(np.int32, copy=False)
