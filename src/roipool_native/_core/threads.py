"""The thread pool, and running a list of windows on it."""

from __future__ import annotations

import os
import sys
import threading
from _queue import SimpleQueue
from _thread import RLock, start_new_thread
from collections import deque
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache, partial
from types import BuiltinFunctionType
from typing import TypeVar

from . import arguments

MAX_THREADS = 256

_Window = TypeVar("_Window")


_REQUESTED = os.environ.get("ROIPOOL_NUM_THREADS", "").strip()
# gevent and eventlet put coroutines in place of threads. Those cannot compute at the same time,
# and one that waited for a task would block them all.
_HAS_THREADS = isinstance(start_new_thread, BuiltinFunctionType)


def stated_threads(threads: int | None) -> int | None:
    """Return a checked `threads` argument, or else ROIPOOL_NUM_THREADS, or else None."""
    if threads is not None:
        return arguments.integer("threads", threads, 1)
    if _REQUESTED and not (_REQUESTED.isdecimal() and int(_REQUESTED) > 0):
        raise ValueError(f"ROIPOOL_NUM_THREADS must be a positive integer, got {_REQUESTED!r}")
    return int(_REQUESTED) if _REQUESTED else None


def _affinity() -> set[int]:
    """Return the CPUs that this thread may use, or none where the system does not tell."""
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()


def thread_count(threads: int | None) -> int:
    """Return how many threads a `threads` argument allows."""
    return min(stated_threads(threads) or len(_affinity()) or os.cpu_count() or 1, MAX_THREADS)


class _Pool:
    """Workers that take tasks from a queue.

    The standard executor and `Thread.start` hold locks in Python code, where Ctrl-C can leave them
    held for good, or be lost.
    """

    def __init__(self) -> None:
        self._tasks: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._size = 0

    def offer(self, tasks: list[Callable[[], None]]) -> None:
        """Have a worker for each task, and queue them. Those that get none are dropped."""
        with suppress(RuntimeError, MemoryError):  # no more threads can be started
            while self._size < len(tasks):
                start_new_thread(self._serve, ())
                self._size += 1
        for task in tasks[: self._size]:
            self._tasks.put(task)

    def _serve(self) -> None:
        while True:
            self._tasks.get()()


_pool = cache(_Pool)
# The pool's threads do not exist in a forked child.
os.register_at_fork(after_in_child=_pool.cache_clear)


class _Worker(threading.local):
    errors: Collection[BaseException] = ()  # of the job that this worker is helping with


_worker = _Worker()


def raise_if_abandoned() -> None:
    """Stand in for Ctrl-C on a worker, since signals reach only the main thread."""
    if _worker.errors:
        raise KeyboardInterrupt


def run_windows(
    task: Callable[[_Window, int], None], windows: Iterable[_Window], threads: int
) -> None:
    """Call `task(window, thread_id)` for every window, on this thread and `threads - 1` others.

    The workers run on the CPUs that this thread may use. One that runs out of memory leaves its
    window to the others. After any other exception, Ctrl-C included, no window starts; it is raised
    once none is running.
    """
    # A worker may come long after the end, so it holds the task and its arrays only through this.
    pending = deque(partial(task, window) for window in windows)
    errors: list[BaseException] = []
    # A worker holds its lock while it works. In the end this thread takes them all, for good.
    working = {thread_id: RLock() for thread_id in range(1, threads)}

    def work(thread_id: int) -> None:
        while not errors:
            try:
                run = pending.popleft()
            except IndexError:
                return
            try:
                run(thread_id)
            except MemoryError:
                if thread_id == 0:
                    raise
                pending.appendleft(run)
                return

    def help_out(thread_id: int, cpus: set[int]) -> None:
        if cpus:
            with suppress(OSError):  # a sandbox may forbid it
                os.sched_setaffinity(0, cpus)
        if working[thread_id].acquire(blocking=False):
            try:
                _worker.errors = errors
                work(thread_id)
            except BaseException as error:
                errors.append(error)
            finally:
                working[thread_id].release()

    def stop(error: BaseException) -> None:
        errors.append(error)
        _take(working.values())
        pending.clear()

    try:
        try:
            # Once the interpreter is finalizing, no other thread may run.
            if working and _HAS_THREADS and not sys.is_finalizing():
                cpus = _affinity()
                _pool().offer([partial(help_out, thread_id, cpus) for thread_id in working])
            work(0)
            _take(working.values())  # not in a `finally`, which one Ctrl-C could cut short
            work(0)  # what a worker has left
            if errors:
                raise errors[0]
        except BaseException as error:
            stop(error)
            raise
    except BaseException as error:  # a second signal can come before the handler above has begun
        stop(error)
        raise
    finally:
        errors.clear()  # their tracebacks hold the list, and the arrays


def _take(locks: Collection[RLock]) -> None:
    try:
        for lock in locks:
            lock.acquire()
    except BaseException:  # from a signal handler
        _take(locks)
        raise
