"""The pool's workers: where they run, and what happens when they lack memory."""

import os
import threading

import pytest

from roipool_native._core.threads import run_windows

pytestmark = pytest.mark.concurrency
PATIENCE = 120


def test_workers_follow_the_affinity_of_each_caller(request):
    allowed = os.sched_getaffinity(0)
    request.addfinalizer(lambda: os.sched_setaffinity(0, allowed))
    together, seen = threading.Barrier(3, timeout=PATIENCE), []

    def task(*_):
        seen.append(os.sched_getaffinity(0))
        together.wait()

    for cpus in {min(allowed)}, {max(allowed)}, allowed:
        os.sched_setaffinity(0, cpus)
        run_windows(task, range(3), 3)
        assert seen[-3:] == [cpus] * 3


def test_a_worker_without_memory_leaves_its_window_to_the_others():
    together, done = threading.Barrier(3, timeout=PATIENCE), []

    def task(window, thread_id):
        if not done:
            together.wait()
        if thread_id:
            raise MemoryError
        done.append(window)

    run_windows(task, range(3), 3)
    assert sorted(done) == [0, 1, 2]


def test_a_caller_without_memory_is_told():
    def task(*_):
        raise MemoryError

    with pytest.raises(MemoryError):
        run_windows(task, range(5), 3)
