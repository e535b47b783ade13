"""Cutting a job into disjoint windows, and deciding how many threads it is worth.

Work is counted in values read and written.
"""

from __future__ import annotations

import math
import os
from bisect import bisect_left
from collections.abc import Callable

from .._core.threads import thread_count
from .._core.types import CACHE_LINE, Array
from ._jobs import Job
from ._operands import Tensor
from .window import Window, split_range, window_ranges

# Less than this does not pay for a second thread.
WORK_FOR_TWO = 6e6
# Ctrl-C is seen between windows, so they are kept to about this.
WORK_PER_WINDOW = 2e8
# With more windows than threads, a big core takes over what a little one has not reached. But each
# window repeats some work, and a board with up to four cores has only one kind.
WINDOWS_PER_THREAD = 2 if (os.cpu_count() or 1) > 4 else 1
# Channels are cut only where the largest part is at most this many times the mean.
MOST_UNEVEN = 1.15


def threads_for(work: float, threads: int | None) -> int:
    return max(1, min(thread_count(threads), int(2 * work / WORK_FOR_TWO)))


def channel_unit(source: Tensor, target: Tensor) -> int:
    """Return how many channels belong in one window: a full tile, or a run of whole lines."""
    line = CACHE_LINE // min(source.dtype.itemsize, target.dtype.itemsize)
    return 4 * line if max(source.block, target.block) > line else line


def job_windows(job: Job, window: Window | None, work: float, threads: int) -> list[Window]:
    """Cut a window of a job, or all of it, for so many threads and for Ctrl-C."""
    rows, channels = window_ranges(window)
    rows = range(job.out.count) if rows is None else rows
    channels = range(job.out.channels) if channels is None else channels
    threads, unit = threads_for(work, threads), channel_unit(job.x, job.out)
    # A channels-last map is read fastest in whole cells, and only cutting rows divides planning.
    whole_cells = job.x.block == job.x.channels and len(rows) >= 4 * threads
    if whole_cells or job.planning_work * len(rows) > WORK_PER_WINDOW:
        unit = max(unit, len(channels))
    return cut(rows, channels, unit, 0 if job.sees_ctrl_c else work, job.row_work, threads)


def cut(
    rows: range,
    channels: range,
    unit: int,
    work: float,
    row_work: Callable[[range], Array],
    threads: int,
) -> list[Window]:
    """Return windows of about equal work, as many for each thread.

    `work` is what no Ctrl-C would stop: 0 for a loop that watches for it. Cutting channels repeats
    the planning of the boxes, and cutting rows repeats the reading of the map, which costs more. So
    channels are cut first, into runs of `unit`, and rows only if that gives too few windows.
    """
    if not (rows and channels):
        return []
    least = WINDOWS_PER_THREAD if threads > 1 else 1
    wanted = threads * max(least, math.ceil(work / WORK_PER_WINDOW / threads))
    units = math.ceil(len(channels) / unit)
    across = next(
        parts
        for parts in range(min(wanted, units), 0, -1)
        if parts == 1
        or (
            (wanted % parts == 0 or wanted > 4 * threads)
            and math.ceil(units / parts) * unit * parts <= MOST_UNEVEN * len(channels)
        )
    )
    bands = [(rows, 1.0)]
    if across < wanted:
        bands = _cut_rows(rows, row_work(rows), math.ceil(wanted / across))
    windows = []
    for band, share in bands:
        # A box cannot be cut, so the channels make up for a band that is heavier than was meant.
        parts, step = max(across, int(share * wanted)), unit
        while step > 1 and share * work * step > 2 * WORK_PER_WINDOW * len(channels):
            step //= 2
        windows += [Window(band, part) for part in split_range(channels, parts, step)]
    return windows


def _cut_rows(rows: range, works: Array, parts: int) -> list[tuple[range, float]]:
    """Return at most `parts` ranges of about equal work, each with its share of the whole."""
    before = [0.0, *(works + 1).cumsum().tolist()]
    marks = (before[-1] * part / parts for part in range(1, parts))
    cuts = sorted({0, *(bisect_left(before, mark) for mark in marks), len(rows)})
    return [
        (rows[start:stop], (before[stop] - before[start]) / before[-1])
        for start, stop in zip(cuts, cuts[1:])
    ]
