"""The kernel window API, after Arm Compute Library's."""

from __future__ import annotations

import os
from typing import Any, NoReturn, cast

from .._core._buffers import Matrix
from .._core.arguments import brief
from .._core.types import ArrayLike
from . import _operands, cutting, jobs
from ._jobs import Job
from ._operands import Tensor
from .binding import Binding
from .info import Info, ROIAlignInfo, ROIPoolingInfo
from .window import ThreadInfo, Window, window_ranges


class _Unconfigured:
    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):  # help() and debuggers probe for such names
            raise AttributeError(name)
        raise RuntimeError("the kernel is not configured: call configure() first")


class Kernel:
    """Runs windows of a job. A binding never changes, so a run is safe from reconfiguration."""

    _binding = cast(Binding, _Unconfigured())

    def __init__(self) -> None:
        # The process of each schedule() under way: a forked child has none of its parent's.
        # Unlike a counter, a list needs no lock.
        self._schedules: list[int] = []

    def __reduce__(self) -> NoReturn:
        raise TypeError("a kernel cannot be copied or pickled: configure a new one")

    def _bind(self, binding: Binding) -> None:
        if os.getpid() in self._schedules:
            raise RuntimeError("the kernel cannot be reconfigured while schedule() runs it")
        self._binding = binding

    @property
    def name(self) -> str:
        """The class and, once configured, the backend: ``"ROIPoolingKernel/neon"``."""
        if isinstance(self._binding, _Unconfigured):
            return type(self).__name__
        return f"{type(self).__name__}/{self._binding.backend.name}"

    @property
    def window(self) -> Window:
        """The whole output: ``Window(rois=range(K), channels=range(C))``."""
        return self._binding.window

    def run(
        self,
        window: Window | None = None,
        thread_info: ThreadInfo | None = None,
        *,
        x: ArrayLike | None = None,
        rois: ArrayLike | None = None,
        out: ArrayLike | None = None,
    ) -> None:
        """Compute one window of the output, on this thread and without the GIL.

        It checks the window's boxes first, and writes nothing outside the window. Disjoint windows
        may run at once.

        Parameters
        ----------
        window : Window, optional
            By default, the whole output.
        thread_info : ThreadInfo, optional
            By default, this is the only thread.
        x, rois, out : array, optional
            Arrays for this run only, in place of the configured ones and shaped like them. `x` and
            `out` must have their types too.
        """
        if thread_info is None:
            sharers = 1
        elif isinstance(thread_info, ThreadInfo):
            sharers = thread_info.num_threads
        else:
            raise TypeError(f"thread_info must be a ThreadInfo, got {brief(thread_info)}")
        rows, channels = window_ranges(window)
        job, limit = self._binding.job(x, rois, out), 2 * cutting.WORK_PER_WINDOW
        work = job.run(rows, channels, sharers, limit)
        if work >= limit:  # it was only checked: Ctrl-C would have had to wait
            for part in cutting.job_windows(job, window, work, 1):
                job.run(part.rois, part.channels, sharers)


def _inputs(x: Any, rois: Any, out: Any, info: Any, kind: type[Info]) -> tuple[Tensor, Matrix]:
    if not isinstance(info, kind):
        raise TypeError(f"info must be a {kind.__name__}, got {brief(info)}")
    if out is None:
        raise TypeError("out must be an array, got None")
    features = _operands.input_tensor("x", x, info.layout, copy=False)
    return features, _operands.roi_matrix(rois, features.count, copy=False)


def _pooling_job(x: Any, rois: Any, out: Any, info: ROIPoolingInfo, argmax: Any) -> Job:
    features, boxes = _inputs(x, rois, out, info, ROIPoolingInfo)
    output = _operands.output_for(info, features, boxes, out, features.dtype, features.channels)
    places = None if argmax is None else jobs.argmax_for(info, features, output, argmax)
    return jobs.pooling_job(info, features, boxes, output, places)


def _align_job(x: Any, rois: Any, out: Any, info: ROIAlignInfo) -> Job:
    features, boxes = _inputs(x, rois, out, info, ROIAlignInfo)
    return jobs.align_job(info, features, boxes, jobs.align_output(info, features, boxes, out))


class ROIPoolingKernel(Kernel):
    """RoI max pooling that is configured once, then run whole or in windows.

    Attributes
    ----------
    name : str
    window : Window

    See Also
    --------
    roi_pool, schedule

    Examples
    --------
    >>> x = np.zeros((1, 8, 20, 20), np.float32)
    >>> rois, out = np.zeros((4, 5), np.uint16), np.empty((4, 8, 2, 2), np.float32)
    >>> kernel = rp.ROIPoolingKernel()
    >>> kernel.configure(x, rois, out, rp.ROIPoolingInfo(output_size=2, mode="acl"))
    >>> x[...], rois[:] = 5, (0, 2, 2, 10, 10)  # refill in place for each frame
    >>> for window in kernel.window.split(2):
    ...     kernel.run(window)
    >>> float(out.min())
    5.0
    """

    @staticmethod
    def validate(
        x: ArrayLike,
        rois: ArrayLike,
        out: ArrayLike,
        info: ROIPoolingInfo,
        argmax: ArrayLike | None = None,
    ) -> None:
        """Raise the TypeError or ValueError that `configure` would."""
        _pooling_job(x, rois, out, info, argmax)

    def configure(
        self,
        x: ArrayLike,
        rois: ArrayLike,
        out: ArrayLike,
        info: ROIPoolingInfo,
        argmax: ArrayLike | None = None,
    ) -> None:
        """Bind the kernel to arrays and to this thread's backend.

        It keeps the arrays, copies none and reads no box. After an error the kernel is as it was.
        Of an object that is no NumPy array, such as a torch tensor, each run takes a new view.

        Parameters
        ----------
        x : array, shape (N, C, H, W) or as ``info.layout`` says
            float32, float16, uint8 or int8. Its rows and channels may be padded.
        rois : array, shape (K, 5), or (K, 4) if N is 1
            Any real type.
        out : array, shape (K, C, Ph, Pw) or as ``info.out_layout`` says
            Dense, and of the type of `x`.
        info : ROIPoolingInfo
        argmax : array of int32, optional
            Dense, and shaped like `out`.
        """
        self._bind(Binding(_pooling_job(x, rois, out, info, argmax), info, x, rois, out, argmax))


class ROIAlignKernel(Kernel):
    """RoIAlign that is configured once, then run whole or in windows.

    Attributes
    ----------
    name : str
    window : Window

    See Also
    --------
    roi_align, schedule

    Examples
    --------
    >>> frame = np.full((1, 48, 64, 3), 200, np.uint8)
    >>> rois, out = np.array([[8.0, 8, 40, 40]]), np.empty((1, 3, 16, 16), np.float32)
    >>> info = rp.ROIAlignInfo(
    ...     output_size=16, layout="NHWC", out_layout="NCHW", out_dtype=np.float32
    ... )
    >>> kernel = rp.ROIAlignKernel()
    >>> kernel.configure(frame, rois, out, info)
    >>> kernel.run()
    >>> float(out.mean())
    200.0
    """

    @staticmethod
    def validate(x: ArrayLike, rois: ArrayLike, out: ArrayLike, info: ROIAlignInfo) -> None:
        """Raise the TypeError or ValueError that `configure` would."""
        _align_job(x, rois, out, info)

    def configure(self, x: ArrayLike, rois: ArrayLike, out: ArrayLike, info: ROIAlignInfo) -> None:
        """Bind the kernel to arrays and to this thread's backend.

        Parameters
        ----------
        x, rois, out
            As for `ROIPoolingKernel.configure`, but the type of `out` follows ``info.out_dtype``.
        info : ROIAlignInfo
        """
        self._bind(Binding(_align_job(x, rois, out, info), info, x, rois, out, None))
