"""Threads that share a window, each taking the next piece of it."""

import ctypes
import functools
import platform
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.cases import KERNELS, POSITION_SENSITIVE, Case, small_case
from support.checks import poisoned, untouched
from support.inputs import random_map, random_rois
from support.layouts import PLAIN, to_nchw
from support.memory import shifted

import roipool_native as rp
from roipool_native import _core, _scheduler, _threads

pytestmark = pytest.mark.usefixtures("eager_threads")
FE_TOWARDZERO = {"x86_64": 0xC00, "aarch64": 0xC00000}

# A map, its boxes' number and sides, and the bins.
SHAPES = {
    "crowded": ((1, 150, 12, 13), 60, (1, 12), 7),
    "lone_boxes": ((5, 70, 40, 41), 30, (3, 12), (7, 6)),
    "large_boxes": ((1, 35, 70, 130), 3, (65, 130), 4),
    "two_batches": ((2, 33, 5, 6), 4200, (1, 3), (1, 2)),
}


def job_of(rng, op, shape, dtype, layout):
    """Return the kernel and output of a shape, and what one thread writes there."""
    size, count, sides, bins = SHAPES[shape]
    params = {"mode": "caffe"} if op == "roi_pool" else {"sampling_ratio": 2}
    x, rois = random_map(rng, size, dtype), random_rois(rng, size, count, sides)
    case = Case(op, x, rois, output_size=bins, spatial_scale=1, **params)
    kernel, out, _ = case.configured(layout)
    kernel.run()
    return kernel, out, out.copy()


@pytest.fixture
def in_step(monkeypatch):
    """Hold each thread until all have come, so that a short job is really shared."""

    def run_windows(task, seats, threads):
        together, started = threading.Barrier(threads, timeout=120), set()

        def start_together(crew, thread_id):
            if thread_id not in started:
                started.add(thread_id)
                together.wait()
            task(crew, thread_id)

        assert len(set(seats)) < len(seats), "no window is shared"
        _threads.run_windows(start_together, seats, threads)

    monkeypatch.setattr(_scheduler, "run_windows", run_windows)


@pytest.mark.parametrize("op", KERNELS)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("dtype", "layout"), [("float32", "NCHW"), ("float16", "NHWC")])
def test_a_thread_leaves_out_the_pieces_that_others_have_taken(
    rng, backend, op, shape, dtype, layout
):
    kernel, out, expected = job_of(rng, op, shape, dtype, layout)
    poison = poisoned(out.shape, dtype)

    def come_after(taken):
        out[...] = poison
        crew = _core.Crew(kernel._job, kernel._job.copy_boxes(), None, None, 2, 32)
        crew.taken = taken
        crew.take_part()
        written = out != poison
        np.testing.assert_array_equal(out[written], expected[written])
        return crew.taken, written

    pieces, written = come_after(0)
    assert pieces > 1
    assert written.all()
    for taken in sorted({1, pieces // 2, pieces - 1, pieces}):
        before, (_, written) = written, come_after(taken)
        assert (written <= before).all()
        assert written.sum() < before.sum()
    assert not written.any()


@pytest.mark.concurrency
@pytest.mark.usefixtures("in_step")
@pytest.mark.parametrize("op", KERNELS)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("dtype", "layout"), [("float32", "NCHW"), ("float16", 8)])
def test_a_crew_writes_what_one_thread_does(rng, backend, op, shape, dtype, layout):
    kernel, out, expected = job_of(rng, op, shape, dtype, layout)
    out[...] = poisoned(1, dtype)
    rp.schedule(kernel, 3)
    np.testing.assert_array_equal(out, expected)


@pytest.mark.concurrency
@pytest.mark.usefixtures("in_step")
@pytest.mark.parametrize(("layout", "argmax"), [("NCHW", False), ("NHWC", False), ("NHWC", True)])
def test_a_crew_streams_an_output_that_starts_within_a_line(rng, layout, argmax):
    few = small_case(rng, "roi_pool", channels=208, size=(5, 6), count=8, output_size=5)
    case = few.repeated(4 << 20)
    case.check(layout, place=functools.partial(shifted, offset=20), threads=2, return_argmax=argmax)


@pytest.mark.concurrency
@pytest.mark.usefixtures("in_step")
@pytest.mark.parametrize("op", ["roi_pool", "multiscale_roi_align"])
def test_a_crew_fills_the_padding_of_a_blocked_output(rng, backend, op):
    case = small_case(rng, op, channels=131, count=40)
    x, out = case.x, case.empty_output("NCHW", 32)
    getattr(rp, op)(x, case.rois, out=out, threads=2, **case.keywords("NCHW", 32))
    case.verify(out, 32)
    assert not to_nchw(out, 32)[:, 131:].any()


@pytest.mark.concurrency
@pytest.mark.usefixtures("in_step")
@pytest.mark.parametrize("op", POSITION_SENSITIVE)
@pytest.mark.parametrize("layout", PLAIN)
def test_a_crew_pools_position_sensitive_channels(rng, op, layout):
    small_case(rng, op, channels=70, count=20).check(layout, threads=2)


@pytest.mark.parametrize("op", KERNELS)
def test_a_crew_writes_only_its_window(rng, op):
    kernel, out, expected = job_of(rng, op, "crowded", "float32", "NCHW")
    out[...] = poisoned(1)
    rp.schedule(kernel, 3, window=rp.Window(range(7, 50), range(5, 139)))
    np.testing.assert_array_equal(out[7:50, 5:139], expected[7:50, 5:139])
    out[7:50, 5:139] = poisoned(1)
    assert untouched(out)


def test_one_thread_finishes_the_job_when_the_others_never_come(rng, monkeypatch):
    def run_windows(task, seats, threads):
        assert len(seats) == threads == 3
        task(seats[0], 0)

    monkeypatch.setattr(_scheduler, "run_windows", run_windows)
    small_case(rng, "roi_pool", channels=100, count=40).check(threads=3)


@pytest.mark.parametrize(
    ("channels", "threads", "each", "crews"),
    [
        (512, 8, 2, [8]),
        (128, 8, 2, [8, 8]),
        (128, 4, 1, [4]),
        (48, 2, 1, [2, 2]),
        (32, 4, 1, [2, 2]),
        (3, 4, 1, [1, 1, 1, 1]),
    ],
)
def test_boxes_are_cut_only_when_channels_do_not_go_round(
    rng, monkeypatch, channels, threads, each, crews
):
    seen = Counter()
    monkeypatch.setattr(_scheduler, "SHARES_PER_THREAD", each)
    monkeypatch.setattr(_scheduler, "run_windows", lambda _, seats, __: seen.update(seats))
    rp.schedule(small_case(rng, "roi_pool", channels=channels, count=40).configured()[0], threads)
    assert list(seen.values()) == crews


def test_a_crew_keeps_the_boxes_that_it_started_with(rng, monkeypatch):
    """Threads that planned different boxes would disagree on what the pieces are."""
    case = small_case(rng, "roi_pool", channels=70, count=40)
    rois = case.rois.copy()

    def run_windows(*arguments):
        rois[...] = 0
        _threads.run_windows(*arguments)

    monkeypatch.setattr(_scheduler, "run_windows", run_windows)
    case.verify(rp.roi_pool(case.x, rois, threads=2, **case.params))
    assert not rois.any()


@pytest.mark.filterwarnings("ignore:Setting the shape:DeprecationWarning")
@pytest.mark.parametrize("step", [1, -1])
def test_a_crew_reads_the_boxes_in_the_shape_that_was_configured(rng, step):
    case = small_case(rng, "roi_pool", channels=70, count=40)
    case.rois = case.rois.astype(np.float64)[::step]
    kernel, out, _ = case.configured()
    assert case.answer
    case.rois.shape = (1, -1, 5)
    rp.schedule(kernel, 2)
    case.verify(out)


def test_a_crew_rounds_as_its_caller_does(rng, monkeypatch):
    """Otherwise the edges of bins, and with them the pieces, could differ among its threads."""
    case, libm = small_case(rng, "roi_align", channels=70, count=40), ctypes.CDLL("libm.so.6")
    pooled = functools.partial(rp.roi_align, case.x, case.rois, **case.params)
    nearest = pooled(threads=1)
    with ThreadPoolExecutor(1) as other:
        usual = other.submit(libm.fegetround).result()
        assert libm.fesetround(FE_TOWARDZERO[platform.machine()]) == 0
        try:
            alone = pooled(threads=1)
            monkeypatch.setattr(
                _scheduler,
                "run_windows",
                lambda task, seats, _: list(other.map(task, seats, [1] * len(seats))),
            )
            helped = pooled(threads=2)
        finally:
            libm.fesetround(usual)
        assert other.submit(libm.fegetround).result() == usual
    assert not np.array_equal(alone, nearest)
    np.testing.assert_array_equal(helped, alone)
