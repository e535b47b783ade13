"""The thread pool, and running a list of windows on it."""

import functools
import os
from _thread import LockType, allocate_lock  # as `threading` has them, without its import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from . import _arguments as arguments
from ._window import ThreadInfo, Window

if TYPE_CHECKING:
    from concurrent.futures import Executor

MAX_THREADS = 256

Task = Callable[[Window, ThreadInfo], None]


def _threads_from_environment() -> int | None:
    text = os.environ.get("ROIPOOL_NUM_THREADS", "").strip()
    if text and not (text.isdecimal() and int(text) > 0):
        raise ValueError(f"ROIPOOL_NUM_THREADS must be a positive integer, got {text!r}")
    return int(text) if text else None


_DEFAULT_THREADS = _threads_from_environment()


def thread_count(threads: int | None) -> int:
    """Return how many threads a `threads` argument allows."""
    if threads is None:
        threads = _DEFAULT_THREADS or len(os.sched_getaffinity(0))
    return min(arguments.integer("threads", threads, 1), MAX_THREADS)


@functools.cache
def _pool() -> "Executor":
    # Imported late: it takes longer than the whole of this package.
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(MAX_THREADS, "roipool")


# The pool's threads do not exist in a forked child.
os.register_at_fork(after_in_child=_pool.cache_clear)


def run_windows(task: Task, windows: Iterable[Window], threads: int) -> None:
    """Run every window, on this thread and `threads - 1` others.

    After an exception, Ctrl-C included, no window starts; it is raised once none is running.
    """
    pending = deque(windows)
    errors: list[BaseException] = []
    working = [allocate_lock() for _ in range(threads)]

    def work(thread_id: int) -> None:
        info = ThreadInfo(thread_id, threads)
        with working[thread_id]:
            while True:
                try:
                    window = pending.popleft()
                except IndexError:
                    return
                try:
                    task(window, info)
                except BaseException as error:
                    pending.clear()
                    errors.append(error)

    try:
        # At interpreter shutdown no pool can be used or imported, and this thread does everything.
        with suppress(RuntimeError, ImportError):
            for thread_id in range(1, threads):
                _pool().submit(work, thread_id)
        work(0)
    finally:
        pending.clear()
        _wait_for(working)
    if errors:
        raise errors[0]


def _wait_for(locks: list[LockType]) -> None:
    try:
        for lock in locks:
            with lock:
                pass
    except KeyboardInterrupt:
        _wait_for(locks)
        raise
