"""The gradient of RoI max pooling."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._core import _buffers, arguments
from .._core.backends import selected
from .._core.types import FLOAT_TYPES, INT32, Array, ArrayLike, Rois
from . import _jobs, _operands
from .layouts import LAYOUTS
from .scheduler import channel_unit, run_divided
from .window import ThreadInfo, Window

# A value that the gradient scatters costs about as much as this many that pooling reads.
SCATTER_WORK = 16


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
    layout = arguments.choice("layout", layout, LAYOUTS)
    grad = _operands.input_tensor("grad_output", grad_output, layout, FLOAT_TYPES)
    shape = tuple(
        arguments.integer("a side of input_shape", n) for n in arguments.items(input_shape)
    )
    if len(shape) != grad.array.ndim:
        raise ValueError(f"input_shape must have {grad.array.ndim} sides in {layout}, got {shape}")
    output = _operands.output_tensor("out", out, layout, shape, grad.dtype)
    cells = output.height * output.width
    if output.channels != grad.channels or not cells:
        raise ValueError(
            f"input_shape must be of a non-empty map with the {grad.channels} channels of "
            f"grad_output, got {shape} in {layout}"
        )
    boxes = _operands.roi_matrix(rois, output.count)
    if boxes.rows != grad.count:
        raise ValueError(f"rois must have the {grad.count} rows of grad_output, got {boxes.rows}")
    _jobs.check_rois(boxes, output.count)
    places = _operands.input_tensor(
        "argmax", _checked_argmax(argmax, grad, cells), layout, (INT32,)
    )
    _buffers.check_writable(output, grad, boxes, places)

    images = np.zeros(boxes.rows, np.int64)
    if boxes.columns == 5:
        images[:] = boxes.array[:, 0]
    rows = np.argsort(images, kind="stable").astype(np.int64)
    starts = np.searchsorted(images[rows], np.arange(output.count + 1)).astype(np.int64)
    backend = selected.backend

    def scatter(window: Window, _: ThreadInfo) -> None:
        _jobs.gradient(backend, grad, rows, starts, places, output, window.rois, window.channels)

    whole = Window(range(output.count), range(grad.channels))
    work = SCATTER_WORK * grad.array.size + output.array.size
    run_divided(scatter, whole, work, threads, channel_unit(output, output))
    return output.source


def _checked_argmax(value: ArrayLike, grad: _operands.Tensor, cells: int) -> Array:
    argmax = _buffers.as_array("argmax", value)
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
