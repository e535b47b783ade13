"""Dividing a job into windows, and deciding how many threads it is worth."""

from __future__ import annotations

import math
import os
from collections.abc import Callable

from .._core import arguments
from .._core.arguments import brief
from .._core.threads import run_windows, thread_count
from .._core.types import CACHE_LINE, Array
from ._jobs import Job
from ._operands import Tensor
from .kernels import Kernel, output_ranges, window_ranges
from .window import ThreadInfo, Window, split_range

# Work is counted in values read and written. Less than this does not pay for a second thread.
WORK_FOR_TWO = 6e6
# Ctrl-C is seen between windows, so they are kept to about this.
WORK_PER_WINDOW = 4e8
# With more shares than threads, a big core takes over what a little one has not reached. But making
# shares repeats some work, and a board with up to four cores has only one kind.
SHARES_PER_THREAD = 2 if (os.cpu_count() or 1) > 4 else 1
# On the routes that have no tiles. Each piece has to prepare its boxes again.
PIECES_PER_THREAD = 4

_OWN_RUN = Kernel.run


def channel_unit(source: Tensor, target: Tensor) -> int:
    """Return how many channels belong in one window: a full tile, or a run of whole lines."""
    line = CACHE_LINE // min(source.dtype.itemsize, target.dtype.itemsize)
    return 4 * line if max(source.block, target.block) > line else line


def _threads_for(work: float, threads: int | None) -> int:
    return max(1, min(thread_count(threads), int(2 * work / WORK_FOR_TWO)))


def _shares_for(threads: int) -> int:
    return SHARES_PER_THREAD * threads if threads > 1 else 1


def _direct_limit(threads: int | None) -> float:
    """Check `threads`, and return the work below which a job is not divided."""
    if threads is not None and arguments.integer("threads", threads, 1) == 1:
        return WORK_PER_WINDOW
    return WORK_FOR_TWO


def _divide(rois: range, channel_parts: list[range], windows: int) -> list[tuple[range, range]]:
    """Cut the boxes too, if that is needed to make `windows`. Each cut repacks the map again."""
    roi_parts = split_range(rois, math.ceil(windows / max(len(channel_parts), 1)))
    return [(rows, columns) for columns in channel_parts for rows in roi_parts]


def run_divided(
    task: Callable[[Window, ThreadInfo], None],
    whole: Window,
    work: float,
    threads: int | None,
    unit: int,
    split_rois: bool = True,
) -> None:
    """Run `task` once on each of some windows that tile `whole`."""
    threads = _threads_for(work, threads)
    wanted = max(math.ceil(work / WORK_PER_WINDOW), _shares_for(threads))
    channel_parts = split_range(whole.channels, wanted, unit)
    if split_rois:
        parts = _divide(whole.rois, channel_parts, wanted)
    else:
        parts = [(whole.rois, channels) for channels in channel_parts]
    count = max(1, min(threads, len(parts)))
    run_windows(lambda part, thread: task(Window(*part), ThreadInfo(thread, count)), parts, count)


def _run_jobs(jobs: dict[Job, float], window: Window | None, threads: int | None) -> None:
    for job, work in jobs.items():
        run_divided(
            lambda part, info, job=job: job.run(part.rois, part.channels, info.num_threads),
            window or Window(*output_ranges(job)),
            work,
            threads,
            channel_unit(job.x, job.out),
        )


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
    limit = _direct_limit(threads)
    kernel._schedules.append(None)
    try:
        job = kernel._job
        work = job.check(None, None) if window is None else job.check(*window_ranges(window))
        overridden = getattr(kernel.run, "__func__", None) is not _OWN_RUN
        if work < (WORK_FOR_TWO if overridden else limit):
            kernel.run(window)
        elif not overridden:
            _run_jobs({job: work}, window, threads)
        else:  # a `run` of the user's sees each part of the output once
            unit = channel_unit(job.x, job.out)
            run_divided(kernel.run, window or kernel.window, work, threads, unit)
    finally:
        kernel._schedules.pop()


def run_job(job: Job, threads: int | None) -> Array:
    """Run a function's job as `schedule` runs a kernel's."""
    limit = _direct_limit(threads)
    work = job.run(None, None, 1, limit)
    if work >= limit:
        _run_jobs({job: work}, None, threads)
    return job.out.source


def run_levels(levels: list[Job], threads: int | None) -> Array:
    """Run a job for each level of a pyramid. Each writes the rows of its own boxes."""
    limit = _direct_limit(threads)
    jobs = {level: level.check(None, None) for level in levels}
    if sum(jobs.values()) >= limit:
        _run_jobs(jobs, None, threads)
    else:
        for level in levels:
            level.run(None, None, 1)
    return levels[0].out.source
