"""What a configured kernel keeps, and how it makes the job of each run."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core._buffers import Operand
from .._core.types import INT32
from . import _operands
from ._jobs import Job
from .info import Info
from .window import Window


class Binding:
    """A job's settings with the caller's own objects.

    The memory of a NumPy array stays where it is, so its operand is kept. That of any other object
    may move, as a torch tensor's does when it is shared, so no view of it outlives a run.
    """

    def __init__(self, job: Job, info: Info, x: Any, rois: Any, out: Any, argmax: Any) -> None:
        self.backend, self.window = job.backend, whole_window(job)
        self._op, self._layout = job.op, info.layout
        self._out_layout = info.out_layout or info.layout
        self._types = job.x.dtype, job.out.dtype
        self._shapes = job.x.array.shape, job.rois.array.shape, job.out.array.shape
        pairs = (x, job.x), (rois, job.rois), (out, job.out), (argmax, job.argmax)
        self._kept: list[Any] = [
            operand if type(given) is np.ndarray else given for given, operand in pairs
        ]
        stays = all(kept is None or isinstance(kept, Operand) for kept in self._kept)
        self._job = job if stays else None

    def job(self, x: Any, rois: Any, out: Any) -> Job:
        """Return the job on these arrays, where None stands for the configured one."""
        if self._job is not None and x is None and rois is None and out is None:
            return self._job
        x = self._kept[0] if x is None else x
        rois = self._kept[1] if rois is None else rois
        out = self._kept[2] if out is None else out
        argmax = self._kept[3]
        (x_type, out_type), (x_shape, rois_shape, out_shape) = self._types, self._shapes
        if not isinstance(x, Operand):
            x = _operands.input_tensor("x", x, self._layout, (x_type,), False)
            _check_shape(x, x_shape)
        if not isinstance(rois, Operand):
            rois = _operands.roi_matrix(rois, x_shape[0], False)
            _check_shape(rois, rois_shape)
        if not isinstance(out, Operand):
            out = _operands.output_tensor("out", out, self._out_layout, out_shape, out_type)
        if argmax is not None and not isinstance(argmax, Operand):
            argmax = _operands.output_tensor("argmax", argmax, self._out_layout, out_shape, INT32)
        return Job(self.backend, self._op, x, rois, out, argmax)


def whole_window(job: Job) -> Window:
    return Window(range(job.out.count), range(job.out.channels))


def _check_shape(operand: Operand, shape: tuple[int, ...]) -> None:
    if operand.array.shape != shape:
        raise ValueError(
            f"{operand.name} must have shape {shape}, as configured, got {operand.array.shape}"
        )
