"""The gradient of RoI max pooling."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._core import _buffers, arguments
from .._core.backends import selected
from .._core.threads import stated_threads
from .._core.types import FLOAT_TYPES, INT32, Array, ArrayLike, Rois
from . import _jobs, _operands, cutting
from .layouts import LAYOUTS
from .scheduler import run_each

# A value that the gradient scatters costs about as much as this many that pooling reads.
SCATTER_WORK = 16
# NumPy is given about this many values at a time, since it does not stop for Ctrl-C.
VALUES_AT_ONCE = 1 << 22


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
    threads = stated_threads(threads)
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
    _buffers.check_writable(output, grad, boxes)
    places = _operands.input_tensor(
        "argmax", _checked_argmax(argmax, grad, cells), layout, (INT32,)
    )
    _buffers.check_writable(output, places)
    for tensor in grad, places:
        if tensor.original is not None:
            for part in _row_parts(tensor.array):
                tensor.array[part] = tensor.original[part]

    images = np.zeros(boxes.rows, np.int64)
    if boxes.columns == 5:
        images[:] = boxes.array[:, 0]
    rows = np.argsort(images, kind="stable").astype(np.int64)
    starts = np.searchsorted(images[rows], np.arange(output.count + 1)).astype(np.int64)
    job = _jobs.Gradient(selected.backend, grad, rows, starts, places, output)

    works = (
        np.diff(starts) * float(SCATTER_WORK * grad.height * grad.width) + cells
    ) * grad.channels
    work = float(works.sum())
    threads = cutting.threads_for(work, threads)
    unit = cutting.channel_unit(output, output)
    windows = cutting.cut(
        range(output.count), range(grad.channels), unit, work, lambda _: works, threads
    )
    run_each(lambda part, _: job.run(part.rois, part.channels), windows, threads, job.scratch_bytes)
    return output.source


def _row_parts(array: Array) -> list[slice]:
    step = max(1, VALUES_AT_ONCE * len(array) // max(array.size, 1))
    return [slice(start, start + step) for start in range(0, len(array) if array.size else 0, step)]


def _checked_argmax(value: ArrayLike, grad: _operands.Tensor, cells: int) -> Array:
    argmax = _buffers.as_array("argmax", value)
    if argmax.dtype.kind not in "iu":
        raise TypeError(f"argmax must hold integers, got {argmax.dtype}")
    if argmax.shape != grad.array.shape:
        raise ValueError(
            f"argmax must have the shape of grad_output, {grad.array.shape}, got {argmax.shape}"
        )
    limit = min(cells, 2**31)
    for part in _row_parts(argmax):
        values = argmax[part]
        if int(values.min()) < -1 or int(values.max()) >= limit:
            find = np.argmin if int(values.min()) < -1 else np.argmax
            where = np.unravel_index(find(values), values.shape)
            raise ValueError(
                f"argmax row {part.start + where[0]}: {values[where]} is outside a map of "
                f"{cells} cells"
            )
    if argmax.dtype == INT32:
        return argmax
    narrow = np.empty(argmax.shape, INT32)
    for part in _row_parts(argmax):
        narrow[part] = argmax[part]
    return narrow
