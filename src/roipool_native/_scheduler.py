"""Dividing a job into windows, and deciding how many threads it is worth."""

import math
import os

from . import _arguments as arguments
from ._arguments import brief
from ._core import Tensor
from ._jobs import Runnable
from ._kernels import Kernel, window_ranges
from ._threads import Task, run_windows, thread_count
from ._types import CACHE_LINE, Array
from ._window import Window, split_range

# Work is counted in values read and written. Less than this does not pay for a second thread.
WORK_FOR_TWO = 6e6
# Ctrl-C is seen between windows, so none is larger than this.
WORK_PER_WINDOW = 4e8
# With more windows than threads, a big core takes over what a little one has not reached. But each
# window plans the boxes again, and a board with up to four cores has only one kind.
WINDOWS_PER_THREAD = 2 if (os.cpu_count() or 1) > 4 else 1


def channel_unit(*tensors: Tensor) -> int:
    """Return how many channels belong in one window: a full tile, or a run of whole lines."""
    line = CACHE_LINE // min(tensor.dtype.itemsize for tensor in tensors)
    return 4 * line if any(tensor.block > line for tensor in tensors) else line


def run_divided(
    task: Task, whole: Window, work: float, threads: int | None, unit: int, split_rois: bool = True
) -> None:
    """Run `task` on windows that tile `whole`."""
    threads = max(1, min(thread_count(threads), int(2 * work / WORK_FOR_TWO)))
    wanted = max(math.ceil(work / WORK_PER_WINDOW), WINDOWS_PER_THREAD * threads * (threads > 1), 1)
    # Channels come first: windows with different boxes each have to repack the map.
    channel_parts = split_range(whole.channels, wanted, unit)
    roi_parts = [whole.rois]
    if split_rois and channel_parts:
        roi_parts = split_range(whole.rois, math.ceil(wanted / len(channel_parts)))
    windows = [Window(rois, channels) for channels in channel_parts for rois in roi_parts]
    run_windows(task, windows, max(1, min(threads, len(windows))))


def schedule(kernel: Kernel, threads: int | None = None, *, window: Window | None = None) -> None:
    """Run a configured kernel on the thread pool.

    All the boxes are checked before anything is written. The kernel cannot be reconfigured
    meanwhile.

    Parameters
    ----------
    kernel : ROIPoolingKernel or ROIAlignKernel
    threads : int, optional
        The most threads to use, the calling one included. By default ``ROIPOOL_NUM_THREADS``, or
        else the CPUs that the process may use. Small jobs stay on the calling thread.
    window : Window, optional
        The part of the output to compute. By default, all of it.

    Examples
    --------
    >>> x = np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4)
    >>> out = np.empty((1, 1, 1, 2), np.float32)
    >>> kernel = rp.ROIPoolingKernel()
    >>> info = rp.ROIPoolingInfo(output_size=(1, 2), mode="caffe")
    >>> kernel.configure(x, np.array([[0, 0, 0, 3, 3]]), out, info)
    >>> rp.schedule(kernel, threads=2)
    >>> out.ravel().tolist()
    [13.0, 15.0]
    """
    if not isinstance(kernel, Kernel):
        raise TypeError(f"kernel must be a ROIPoolingKernel or ROIAlignKernel, got {brief(kernel)}")
    if threads is not None:
        arguments.integer("threads", threads, 1)
    kernel._schedules.append(None)
    try:
        job = kernel._job
        work = job.check(None, None) if window is None else job.check(*window_ranges(window))
        if work < WORK_FOR_TWO:
            kernel.run(window)
        else:
            unit = channel_unit(job.x, job.out)
            run_divided(kernel.run, window or kernel.window, work, threads, unit)
    finally:
        kernel._schedules.pop()


def run_job(job: Runnable, threads: int | None) -> Array:
    """Run a function's job as `schedule` runs a kernel's. A small one is spared the wrapping."""
    if threads is not None:
        arguments.integer("threads", threads, 1)
    work = job.run(None, None, 1, WORK_FOR_TWO)
    if work >= WORK_FOR_TWO:
        kernel = Kernel()
        kernel._bind(job)
        run_divided(kernel.run, kernel.window, work, threads, channel_unit(job.x, job.out))
    return job.out.source
