"""The gradients of RoI max pooling and of RoIAlign."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._core import _buffers, arguments
from .._core.backends import selected
from .._core.threads import stated_threads
from .._core.types import FLOAT_TYPES, INT32, Array, ArrayLike, Indices, Rois, Scale
from . import _jobs, _operands, cutting
from ._operands import Tensor
from .info import DEFAULT_LAYOUT, DEFAULT_SCALE, ROIAlignInfo
from .layouts import LAYOUTS
from .scheduler import run_each

# A value that the gradient scatters costs about as much as this many that pooling reads.
SCATTER_WORK = 16
# The gradient of RoIAlign costs about this many times as much as RoIAlign.
SPREAD_WORK = 2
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
    output, boxes = _output_and_boxes(grad, rois, input_shape, layout, out)
    cells = output.height * output.width
    _jobs.check_rois(boxes, output.count)
    _buffers.check_writable(output, grad, boxes)
    places = _operands.input_tensor(
        "argmax", _checked_argmax(argmax, grad, cells), layout, (INT32,)
    )
    _buffers.check_writable(output, places)
    _fill_copy(grad)
    _fill_copy(places)

    rows, starts = _rows_by_image(boxes, output.count)
    job = _jobs.Gradient(selected.backend, grad, places, output)

    works = (
        np.diff(starts) * float(SCATTER_WORK * grad.height * grad.width) + cells
    ) * grad.channels
    _run_by_image(job, rows, starts, output, works, float(works.sum()), threads)
    return output.source


def roi_align_backward(
    grad_output: ArrayLike,
    rois: Rois,
    input_shape: Sequence[int],
    spatial_scale: Scale = DEFAULT_SCALE,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    layout: str = DEFAULT_LAYOUT,
    out: ArrayLike | None = None,
    threads: int | None = None,
) -> Array:
    """Return the gradient of `roi_align`, with ``reduce="mean"``, with respect to its features.

    Sums are in float32 and in the order of the boxes, whatever the number of threads.

    Parameters
    ----------
    grad_output : array_like, shape (K, C, Ph, Pw) or as `layout` says
        float32 or float16.
    rois : array_like
        Those of the forward call.
    input_shape : sequence of int
        The shape of the forward call's `x`, in the order of `layout`.
    spatial_scale, sampling_ratio, aligned
        Those of the forward call.
    layout, out, threads
        As for `roi_pool_backward`.

    Returns
    -------
    ndarray, shape `input_shape`
        Of the type of `grad_output`.

    Examples
    --------
    >>> grad = np.ones((1, 1, 1, 1), np.float32)
    >>> rp.roi_align_backward(grad, [[0, 0, 0, 2, 2]], (1, 1, 2, 3), aligned=True)[0, 0].tolist()
    [[0.25, 0.25, 0.0], [0.25, 0.25, 0.0]]
    """
    info = ROIAlignInfo(
        output_size=1,
        spatial_scale=spatial_scale,
        sampling_ratio=sampling_ratio,
        aligned=aligned,
        layout=layout,
    )
    threads = stated_threads(threads)
    layout = arguments.choice("layout", layout, LAYOUTS)  # a default is judged by the map alone
    grad = _operands.input_tensor("grad_output", grad_output, layout, FLOAT_TYPES)
    for side in grad.height, grad.width:
        arguments.output_side("a side of grad_output's bins", side)
    output, boxes = _output_and_boxes(grad, rois, input_shape, info.layout, out)
    _buffers.check_writable(output, grad, boxes)
    operator = _jobs.Operator(
        "align", info.spatial_scale, sampling_ratio=info.sampling_ratio, aligned=info.aligned
    )
    job = _jobs.AlignGradient(selected.backend, operator, grad, boxes, output)
    box_works = SPREAD_WORK * job.check()
    _fill_copy(grad)

    rows, starts = _rows_by_image(boxes, output.count)
    before = np.append(0, box_works[rows].cumsum())[starts]
    works = np.diff(before) + float(output.height * output.width) * grad.channels
    _run_by_image(job, rows, starts, output, works, 0, threads)
    return output.source


def _run_by_image(
    job: _jobs.Gradient | _jobs.AlignGradient,
    rows: Indices,
    starts: Indices,
    output: Tensor,
    works: Array,
    blind_work: float,
    threads: int | None,
) -> None:
    """Run a gradient in windows, given each image's work and how much of it cannot see Ctrl-C."""
    threads = cutting.threads_for(float(works.sum()), threads)
    images, channels = range(output.count), range(output.channels)
    unit = cutting.channel_unit(output, output)
    windows = cutting.cut(images, channels, unit, blind_work, lambda _: works, threads)
    run_each(
        lambda part, _: job.run(rows, starts, part.rois, part.channels),
        windows,
        threads,
        job.scratch_bytes,
    )


def _output_and_boxes(
    grad: Tensor, rois: Rois, input_shape: Sequence[int], layout: str, out: ArrayLike | None
) -> tuple[Tensor, _buffers.Matrix]:
    shape = tuple(
        arguments.integer("a side of input_shape", n) for n in arguments.items(input_shape)
    )
    if len(shape) != grad.array.ndim:
        raise ValueError(f"input_shape must have {grad.array.ndim} sides in {layout}, got {shape}")
    output = _operands.output_tensor("out", out, layout, shape, grad.dtype)
    _operands.check_maps("the map of input_shape", output, layout)
    if output.channels != grad.channels:
        raise ValueError(
            f"input_shape must have the {grad.channels} channels of grad_output, "
            f"got {shape} in {layout}"
        )
    boxes = _operands.roi_matrix(rois, output.count)
    if boxes.rows != grad.count:
        raise ValueError(f"rois must have the {grad.count} rows of grad_output, got {boxes.rows}")
    return output, boxes


def _fill_copy(tensor: Tensor) -> None:
    if tensor.original is not None:
        for part in _row_parts(tensor.array):
            tensor.array[part] = tensor.original[part]


def _rows_by_image(boxes: _buffers.Matrix, count: int) -> tuple[Indices, Indices]:
    """Return the boxes' rows in the order of their images, and where each image's start."""
    images = np.zeros(boxes.rows, np.int64)
    if boxes.columns == 5:
        images[:] = boxes.array[:, 0]
    rows = np.argsort(images, kind="stable").astype(np.int64)
    starts = np.searchsorted(images[rows], np.arange(count + 1)).astype(np.int64)
    return rows, starts


def _row_parts(array: Array) -> list[slice]:
    step = max(1, VALUES_AT_ONCE * len(array) // max(array.size, 1))
    return [slice(start, start + step) for start in range(0, len(array) if array.size else 0, step)]


def _checked_argmax(value: ArrayLike, grad: Tensor, cells: int) -> Array:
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
