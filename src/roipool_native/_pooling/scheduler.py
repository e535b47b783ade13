"""Running jobs: cut into windows, which workers take from one queue."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from .._core._scratch import reserve_scratch, trim_scratch
from .._core.arguments import brief
from .._core.threads import run_windows, stated_threads
from .._core.types import Array, ArrayLike
from . import cutting
from ._jobs import Job
from .copies import copy_covered
from .kernels import Kernel
from .window import ThreadInfo, Window, window_ranges

T = TypeVar("T")


def run_each(
    run: Callable[[T, ThreadInfo], object], windows: Sequence[T], threads: int, scratch_bytes: int
) -> None:
    """Call `run` once for each window, on at most `threads` threads."""
    count = max(1, min(threads, len(windows)))
    infos = [ThreadInfo(thread_id, count) for thread_id in range(count)]

    def task(window: T, thread_id: int) -> None:
        run(window, infos[thread_id])

    try:
        # Workers take memory too. With its own in hand, this thread can finish without them.
        reserve_scratch(scratch_bytes)
        run_windows(task, windows, count)
    finally:
        trim_scratch()


def schedule(
    kernel: Kernel,
    threads: int | None = None,
    *,
    window: Window | None = None,
    x: ArrayLike | None = None,
    rois: ArrayLike | None = None,
    out: ArrayLike | None = None,
) -> None:
    """Run a configured kernel on the thread pool.

    All the boxes are checked before anything is written. The kernel cannot be reconfigured
    meanwhile.

    Parameters
    ----------
    kernel : ROIPoolingKernel or ROIAlignKernel
    threads : int, optional
        The most threads to use, the calling one included. By default ``ROIPOOL_NUM_THREADS``, or
        else the CPUs that this thread may use. Small jobs stay on the calling thread.
    window : Window, optional
        The part of the output to compute. By default, all of it.
    x, rois, out : array, optional
        Arrays for this call only, as for `ROIPoolingKernel.run`.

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
    threads, process = stated_threads(threads), os.getpid()
    # An overriding `run` need take only the keywords that its caller uses.
    given: dict[str, Any] = {"x": x, "rois": rois, "out": out}
    arrays = {name: array for name, array in given.items() if array is not None}
    kernel._schedules.append(process)
    try:
        job = kernel._binding.job(x, rois, out)
        work = job.check(*window_ranges(window))
        if work < cutting.WORK_FOR_TWO:
            kernel.run(window, **arrays)
        else:
            threads = cutting.threads_for(work, threads)
            windows = cutting.job_windows(job, window, work, threads)
            run_each(partial(kernel.run, **arrays), windows, threads, job.scratch_bytes)
    finally:
        kernel._schedules.remove(process)


def run_job(job: Job, layout: str, threads: int | None) -> Array:
    """Run a function's job as `schedule` runs a kernel's, and return its output."""
    limit = cutting.WORK_PER_WINDOW if stated_threads(threads) == 1 else cutting.WORK_FOR_TWO
    if job.x.original is not None:
        copy_covered(job, layout)
    work = job.run(None, None, 1, limit)
    if work >= limit:
        _run_checked({job: work}, threads)
    return job.out.source


def run_levels(levels: list[Job], layout: str, threads: int | None) -> Array:
    """Run a job for each level of a pyramid. Each writes the rows of its own boxes."""
    threads = stated_threads(threads)
    works = {level: level.check(None, None) for level in levels}
    for level in levels:
        copy_covered(level, layout)
    if sum(works.values()) >= cutting.WORK_FOR_TWO:
        _run_checked(works, threads)
    else:
        for level in levels:
            level.run(None, None, 1)
    return levels[0].out.source


def _run_checked(works: dict[Job, float], threads: int | None) -> None:
    threads = cutting.threads_for(sum(works.values()), threads)
    parts = [
        (job, window)
        for job, work in works.items()
        for window in cutting.job_windows(job, None, work, threads)
    ]
    run_each(
        lambda part, info: part[0].run(part[1].rois, part[1].channels, info.num_threads),
        parts,
        threads,
        max(job.scratch_bytes for job in works),
    )
