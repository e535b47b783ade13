"""How jobs are cut into windows, and that cutting them changes no result."""

import numpy as np
import pytest
from support.cases import KERNELS, small_case
from support.checks import assert_close, poisoned, untouched
from support.layouts import to_nchw
from support.memory import drop_scratch

import roipool_native as rp
from roipool_native._core import _scratch
from roipool_native._pooling import cutting


def cut(works, channels, unit, threads):
    """Return the windows and the work of each, having checked that they tile the job."""
    works, visits = np.array(works, float), np.zeros((len(works), channels), int)
    whole = range(len(works)), range(channels)
    windows = cutting.cut(*whole, unit, works.sum(), lambda _: works, threads)
    for window in windows:
        visits[np.ix_(window.rois, window.channels)] += 1
    assert (visits == 1).all()
    return windows, [works[w.rois].sum() * len(w.channels) / channels for w in windows]


@pytest.mark.parametrize(
    ("channels", "unit", "threads", "shape"),
    [
        (512, 16, 4, (100, 128)),
        (512, 256, 2, (100, 256)),
        (512, 256, 4, (50, 256)),
        (96, 64, 2, (50, 96)),
        (48, 16, 2, (50, 48)),
        (3, 64, 4, (25, 3)),
        (512, 16, 1, (100, 512)),
    ],
)
def test_boxes_are_cut_only_when_channels_do_not_go_round(
    monkeypatch, channels, unit, threads, shape
):
    monkeypatch.setattr(cutting, "WINDOWS_PER_THREAD", 1)
    windows, _ = cut([1e5] * 100, channels, unit, threads)
    assert [(len(w.rois), len(w.channels)) for w in windows] == [shape] * threads


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("channels", "unit"), [(16, 16), (256, 256), (1000, 16)])
@pytest.mark.parametrize("works", [[2e9], [1e3] * 900 + [1e8] * 100, [1e3, 2e9, 1e3, 1e9]])
def test_no_window_keeps_ctrl_c_waiting(works, channels, unit, threads):
    assert max(cut(works, channels, unit, threads)[1]) <= 2.5 * cutting.WORK_PER_WINDOW


@pytest.mark.concurrency
@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("op", KERNELS)
@pytest.mark.parametrize(("dtype", "layout"), [("float32", "NCHW"), ("int8", "NHWC"), ("f2", 8)])
def test_threads_write_what_one_does_and_only_the_window(
    rng, monkeypatch, backend, op, dtype, layout
):
    case = small_case(rng, op, np.dtype(dtype).name, channels=144, count=44)
    kernel, out, _ = case.configured(layout)
    kernel.run()
    expected, inside = to_nchw(out, layout).copy(), np.s_[7:50, 5:139]
    for limit in 1e9, 3e3:
        monkeypatch.setattr(cutting, "WORK_PER_WINDOW", limit)
        out[...] = poisoned(1, dtype)
        rp.schedule(kernel, 3, window=rp.Window(range(7, 50), range(5, 139)))
        result = to_nchw(out, layout).copy()
        assert_close(result[inside], expected[inside])
        result[inside] = poisoned(1, dtype)
        assert untouched(result)


@pytest.mark.concurrency
@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("op", ["roi_pool", "multiscale_roi_align"])
def test_threads_fill_the_padding_of_a_blocked_output(rng, backend, op):
    case = small_case(rng, op, channels=131, count=40)
    out = case.empty_output("NCHW", 32)
    getattr(rp, op)(case.x, case.rois, out=out, threads=2, **case.keywords("NCHW", 32))
    case.verify(out, 32)
    assert not to_nchw(out, 32)[:, 131:].any()


def test_a_large_scratch_is_not_kept():
    drop_scratch()
    one = np.ones((1, 1, 1, 1), np.float32)
    gradient = rp.roi_pool_backward(one, [[0, 0, 1, 1]], one.astype(int), (1, 1, 2100, 2100))
    assert gradient[0, 0, 0, 1] == gradient.sum() == 1
    assert _scratch.scratch_size() < 16e6


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize(("layout", "channels"), [("NCHW", 64), ("NHWC", 256)])
def test_only_a_channels_last_map_is_cut_by_boxes(rng, layout, channels):
    kernel, seen = small_case(rng, "roi_align", channels=256, count=40).configured(layout)[0], []
    kernel.run = lambda window, _: seen.append(len(window.channels))
    rp.schedule(kernel, 2)
    assert seen == [channels] * 4
