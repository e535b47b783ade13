"""The thread pool, and running a list of windows on it."""

from __future__ import annotations

import os
import sys
from _queue import SimpleQueue
from _thread import RLock, start_new_thread
from collections import deque
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache, partial
from typing import TypeVar

from . import arguments

MAX_THREADS = 256

_Window = TypeVar("_Window")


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


class _Pool:
    """Threads that take errands from a queue.

    The standard executor and `Thread.start` hold locks in Python code, where Ctrl-C can leave them
    held for good, or be lost.
    """

    def __init__(self) -> None:
        self._errands: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._size = 0

    def offer(self, errands: list[Callable[[], None]]) -> None:
        """Have a thread for each errand, and queue them. Those that get none are dropped."""
        with suppress(RuntimeError):  # no more threads can be started
            while self._size < len(errands):
                start_new_thread(self._serve, ())
                self._size += 1
        for errand in errands[: self._size]:
            self._errands.put(errand)

    def _serve(self) -> None:
        while True:
            self._errands.get()()


_pool = cache(_Pool)
# The pool's threads do not exist in a forked child.
os.register_at_fork(after_in_child=_pool.cache_clear)


def run_windows(
    task: Callable[[_Window, int], None], windows: Iterable[_Window], threads: int
) -> None:
    """Call `task(window, thread_id)` for every window, on this thread and `threads - 1` others.

    After an exception, Ctrl-C included, no window starts; it is raised once none is running.
    """
    # An errand may wait long in the queue, so it holds the task and its arrays only through this.
    pending = deque(partial(task, window) for window in windows)
    errors: list[BaseException] = []
    # A helper holds its lock while it works. In the end this thread takes them all, for good.
    working = {thread_id: RLock() for thread_id in range(1, threads)}

    def work(thread_id: int) -> None:
        while True:
            try:
                run = pending.popleft()
            except IndexError:
                return
            run(thread_id)

    def help_out(thread_id: int) -> None:
        if working[thread_id].acquire(blocking=False):
            try:
                work(thread_id)
            except BaseException as error:
                pending.clear()
                errors.append(error)
            finally:
                working[thread_id].release()

    def stop() -> None:
        pending.clear()
        _take(working.values())

    try:
        try:
            if not sys.is_finalizing():  # after that, no other thread may run
                _pool().offer([partial(help_out, thread_id) for thread_id in working])
            work(0)
            _take(working.values())  # not in a `finally`, which one Ctrl-C could cut short
            if errors:
                raise errors[0]
        except BaseException:
            stop()
            raise
    except BaseException:  # a second signal can arrive before the handler above has begun
        stop()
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
