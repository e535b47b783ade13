"""Threads: the scheduler, concurrent callers, and callers who change things during a run."""

import contextlib
import gc
import sys
import sysconfig
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.cases import KERNELS, POSITION_SENSITIVE, small_case
from support.checks import assert_close
from support.inputs import random_map
from support.layouts import PLAIN
from support.memory import guarded

import roipool_native as rp
from roipool_native._core import threads as _threads
from roipool_native._pooling import cutting

both_kernels = pytest.mark.parametrize("op", KERNELS)
PATIENCE = 120


def guard(array):
    return guarded(array, "last")


@contextlib.contextmanager
def meanwhile(action):
    """Call `action` over and over on another thread."""
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            action()
            time.sleep(0)

    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        repeating.result()


@pytest.mark.concurrency
@pytest.mark.parametrize("op", [*KERNELS, "multiscale_roi_align", *POSITION_SENSITIVE])
@pytest.mark.usefixtures("eager_threads")
def test_any_thread_count(rng, op):
    case = small_case(rng, op, channels=7 if op in POSITION_SENSITIVE else 70, count=80)
    for threads, layout in zip([2, 3, 16, None], PLAIN * 2):
        case.check(layout, threads=threads)


@pytest.mark.concurrency
@both_kernels
@pytest.mark.parametrize(
    ("dtype", "layout"), [("float32", "NCHW"), ("uint8", "NHWC"), ("float16", 8)]
)
def test_disjoint_windows_at_once(rng, backend, op, dtype, layout):
    case = small_case(rng, op, dtype, channels=40, count=40)
    kernel, out, argmax = case.configured(layout, argmax=op == "roi_pool")
    windows = [
        rp.Window(rois=band.rois, channels=range(*ends))
        for band in kernel.window.split(4, dim="rois")
        for ends in [(0, 3), (3, 18), (18, 19), (19, 40)]
    ]
    together = threading.Barrier(4, timeout=PATIENCE)

    def work(thread_id):
        together.wait()
        for window in windows[thread_id::4]:
            kernel.run(window, rp.ThreadInfo(thread_id=thread_id, num_threads=4))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    case.verify(out, layout, argmax)


@pytest.mark.concurrency
@pytest.mark.usefixtures("eager_threads")
def test_calls_from_many_threads(rng):
    runs = [
        small_case(rng, op, count=20).runner(threads=2) for op in [*KERNELS, *POSITION_SENSITIVE]
    ]
    backends = rp.available_backends()

    def work(index):
        with rp.use_backend(backends[index % len(backends)]):
            runs[index % len(runs)]()

    with ThreadPoolExecutor(12) as pool:
        assert len(list(pool.map(work, range(60)))) == 60


@pytest.mark.concurrency
def test_use_backend_is_per_thread():
    default = rp.backend()
    with rp.use_backend("scalar"), ThreadPoolExecutor(1) as pool:
        assert pool.submit(rp.backend).result() == default
        assert rp.backend() == "scalar"


# The next two tests race on purpose, so ThreadSanitizer must not run them.
@pytest.mark.parametrize(
    ("op", "channels", "bins"),
    [
        *((op, 9, (3, 2)) for op in (*KERNELS, "multiscale_roi_align")),
        *((op, 1, (3, 2)) for op in POSITION_SENSITIVE),
        *((op, channels, bins) for op in KERNELS for channels, bins in [(1, 1), (3, (2, 5))]),
    ],
)
@pytest.mark.usefixtures("eager_threads")
def test_rewriting_rois_during_a_run(rng, backend, op, channels, bins):
    case = small_case(rng, op, channels=channels, count=100, output_size=bins)
    maps = [guard(x) for x in case.maps]
    x, out = (
        maps if op == "multiscale_roi_align" else maps[0],
        guard(case.empty_output(*["NCHW"] * 2)),
    )
    rois, spoiled = case.rois.copy(), case.rois.copy()
    spoiled[::3] = rng.choice([np.nan, 1e30, -1e9, 1e6, 7], spoiled[::3].shape)
    moved = case.rois * np.array([1, -40, -40, 900, 900], np.float32)

    def rewrite():
        rois[...] = [spoiled, moved, case.rois][rng.integers(3)]

    finished = 0
    with meanwhile(rewrite):
        while finished < 8:
            time.sleep(0)
            with contextlib.suppress(ValueError):
                getattr(rp, op)(x, rois, out=out, threads=1 + finished % 2, **case.params)
                finished += 1
    assert abs(out).max() <= 1.001 * max(abs(x).max() for x in maps)


@pytest.mark.usefixtures("eager_threads")
def test_rewriting_argmax_during_the_gradient(rng, backend):
    grad, out = random_map(rng, (200, 8, 4, 4)), guard(np.zeros((1, 8, 3, 3), np.float32))
    rois, argmax = np.zeros((200, 5), np.float32), np.zeros(grad.shape, np.int32)
    finished = 0
    with meanwhile(lambda: argmax[-1].fill(rng.choice([0, 8, 9, 2**31 - 1, -(2**31)]))):
        while finished < 20:
            time.sleep(0)
            with contextlib.suppress(ValueError):
                rp.roi_pool_backward(grad, rois, argmax, out.shape, out=out)
                finished += 1
    assert np.isfinite(out).all()


@pytest.mark.concurrency
@both_kernels
@pytest.mark.usefixtures("eager_threads")
def test_reconfiguring_during_a_run(rng, backend, op):
    """Each configuration holds the only reference to its maps, which unmap when dropped."""
    cases = [small_case(rng, op, channels=40, count=200), small_case(rng, op, "uint8", 3, (2, 2))]
    kernel, _, _ = cases[0].configured(place=guard)

    def reconfigure():
        case = cases[rng.integers(2)]
        out = guard(case.empty_output("NCHW", "NCHW"))
        with contextlib.suppress(RuntimeError):
            kernel.configure(guard(case.x), guard(case.rois), out, KERNELS[op][1](**case.params))
        return case, out

    with meanwhile(reconfigure):
        for _ in range(10):
            time.sleep(0)
            kernel.run()
            with contextlib.suppress(ValueError, RuntimeError):
                rp.schedule(kernel, 2)
    case, out = reconfigure()
    kernel.run()
    case.verify(out)


def watched_kernel(kernel_hook, count=50):
    """Return a pooling kernel that calls `kernel_hook(run, window)` to run each window."""

    class Watched(rp.ROIPoolingKernel):
        def run(self, window=None, *thread_info):
            kernel_hook(lambda: super(Watched, self).run(window, *thread_info), window)

    x, rois = np.ones((1, 32, 16, 16), np.float32), np.tile([0, 0, 0, 15, 15], (count, 1))
    out, kernel = np.zeros((count, 32, 2, 2), np.float32), Watched()
    kernel.configure(x, rois, out, rp.ROIPoolingInfo(output_size=2, spatial_scale=1, mode="caffe"))
    return kernel, out


@pytest.mark.concurrency
@pytest.mark.usefixtures("eager_threads")
def test_an_exception_reaches_the_caller_after_the_other_windows_have_stopped():
    first, other_started, failed = threading.Lock(), threading.Event(), threading.Event()
    running = set()

    def hook(run, window):
        if first.acquire(blocking=False):
            assert other_started.wait(PATIENCE)
            failed.set()
            raise ZeroDivisionError("one window")
        running.add(window)
        other_started.set()
        failed.wait(PATIENCE)
        time.sleep(0.02)
        run()
        running.remove(window)

    with pytest.raises(ZeroDivisionError, match="one window"):
        rp.schedule(watched_kernel(hook)[0], 3)
    assert not running

    kernel, out = watched_kernel(lambda run, _: run())
    rp.schedule(kernel, 3)
    assert_close(out, np.ones_like(out))


@pytest.mark.concurrency
def test_ctrl_c_is_not_hidden_by_an_earlier_exception_of_another_thread():
    together = threading.Barrier(2, timeout=PATIENCE)

    def task(_, thread_id):
        together.wait()
        if thread_id:
            raise ZeroDivisionError
        time.sleep(0.02)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        _threads.run_windows(task, range(2), 2)


@pytest.mark.concurrency
@pytest.mark.parametrize("failing", [0, 1])
def test_a_failed_job_lets_go_of_its_arrays_without_a_collection(request, failing):
    together, arrays = threading.Barrier(2, timeout=PATIENCE), []

    def task(_, thread_id):
        array = np.zeros(1)
        arrays.append(weakref.ref(array))
        together.wait()
        return 1 / (thread_id - failing)

    gc.disable()
    request.addfinalizer(gc.enable)
    with contextlib.suppress(ZeroDivisionError):
        _threads.run_windows(task, range(2), 2)
    if sysconfig.get_config_var("Py_GIL_DISABLED"):  # a worker frees its objects when it next runs
        everyone = threading.Barrier(_threads._pool()._size + 1, timeout=PATIENCE)
        _threads.run_windows(lambda *_: everyone.wait(), range(everyone.parties), everyone.parties)
    assert [array() for array in arrays] == [None, None]


@pytest.mark.concurrency
def test_the_threads_there_are_work_on_when_no_more_can_start(monkeypatch):
    def refuse(*_):
        raise RuntimeError("can't start new thread")

    _threads.run_windows(lambda *_: None, range(2), 2)
    monkeypatch.setattr(_threads, "start_new_thread", refuse)
    together, seen = threading.Barrier(2, timeout=PATIENCE), set()

    def task(*_):
        seen.add(threading.get_ident())
        together.wait()

    _threads.run_windows(task, range(2), _threads.MAX_THREADS)
    assert len(seen) == 2


@pytest.mark.parametrize(("count", "threads"), [(1, None), (2000, 1)])
def test_small_and_single_threaded_jobs_stay_on_the_calling_thread(count, threads):
    seen = set()
    rp.schedule(watched_kernel(lambda *_: seen.add(threading.get_ident()), count)[0], threads)
    assert seen == {threading.get_ident()}


def test_an_overriding_run_is_given_its_window_on_one_thread_too():
    windows = []
    kernel, _ = watched_kernel(lambda _, window: windows.append(window), 2000)
    rp.schedule(kernel, 1)
    assert windows == [kernel.window]


@pytest.mark.concurrency
@pytest.mark.parametrize("each", [1, 2])
def test_a_large_job_has_windows_for_each_thread_and_runs_them_at_once(monkeypatch, each):
    monkeypatch.setattr(cutting, "WINDOWS_PER_THREAD", each)
    together, windows, seen = threading.Barrier(2, timeout=PATIENCE), [], set()

    def hook(_, window):
        windows.append(window)
        if threading.get_ident() not in seen:
            seen.add(threading.get_ident())
            together.wait()

    rp.schedule(watched_kernel(hook, 5000)[0], 2)
    assert (len(seen), len(windows)) == (2, 2 * each)
    assert sum(len(window.rois) * len(window.channels) for window in windows) == 5000 * 32


@pytest.mark.concurrency
def test_run_releases_the_gil():
    """With switching all but off, no other thread can run during a call that holds the GIL."""
    x, rois = np.ones((1, 32, 32, 16), np.float32), np.tile([0, 0, 0, 31, 31], (300, 1))
    out, seen = np.zeros((300, 1, 1, 16), np.float32), set()
    info = rp.ROIPoolingInfo(output_size=1, spatial_scale=1, mode="caffe", layout="NHWC")
    kernel, running = rp.ROIPoolingKernel(), False
    kernel.configure(x, rois, out, info)
    interval, deadline = sys.getswitchinterval(), time.monotonic() + PATIENCE
    sys.setswitchinterval(10 * PATIENCE)
    try:
        with meanwhile(lambda: seen.add(running)):
            while True not in seen and time.monotonic() < deadline:
                running = True
                kernel.run()
                running = False
    finally:
        sys.setswitchinterval(interval)
    assert True in seen
