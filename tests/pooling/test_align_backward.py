"""The gradient of RoIAlign."""

import functools

import numpy as np
import pytest
from support.cases import on_every_backend
from support.checks import assert_close, poisoned, refused
from support.inputs import FLOATS, awkward_rois, random_map, random_rois
from support.sampled import backward_runner
from support.views import VIEWS

import roipool_native as rp


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("channels", "ratio", "aligned"), [(3, -1, True), (21, 2, False)])
def test_types_and_layouts_between_guard_pages(rng, guards, dtype, channels, ratio, aligned):
    shape = (3, channels, 9, 14)
    rois = awkward_rois(rng, shape, scale=0.5)
    grad = random_map(rng, (len(rois), channels, 3, 4), dtype)
    run = backward_runner(grad, rois, shape, 0.5, ratio, aligned)
    for layout in "NCHW", "NHWC", 3, 16:
        guards.check(functools.partial(run, layout, guards.place))


@pytest.mark.parametrize(
    ("shape", "count", "size"),
    [((1, 2, 300, 280), 4, (5, 2)), ((1, 17, 5, 6), 4200, (1, 1)), ((1, 1, 9, 300), 2, (40, 50))],
    ids=["map in bands", "boxes in batches", "bins in bands"],
)
def test_jobs_larger_than_the_scratch(rng, shape, count, size):
    rois = awkward_rois(rng, shape, count)
    grad = random_map(rng, (len(rois), shape[1], *size))
    on_every_backend(backward_runner(grad, rois, shape, 1.0, 2 if count > 9 else -1, count > 9))


def test_it_is_the_transpose_of_roi_align(rng, backend):
    x = random_map(rng, (2, 4, 11, 13))
    rois = awkward_rois(rng, x.shape)
    y = rp.roi_align(x, rois, (2, 5), (0.5, 1.25))
    grad = random_map(rng, y.shape)
    back = rp.roi_align_backward(grad, rois, x.shape, (0.5, 1.25))
    assert np.vdot(back, x) == pytest.approx(np.vdot(grad, y), abs=1e-3)


@pytest.mark.usefixtures("eager_threads")
def test_threads_change_nothing(rng, backend):
    shape = (3, 70, 9, 14)
    grad, rois = random_map(rng, (40, 70, 3, 3)), random_rois(rng, shape, 40)
    run = backward_runner(grad, rois, shape)
    assert_close(run(threads=3), run(threads=1))


@pytest.mark.parametrize("view", VIEWS)
def test_any_strides(rng, view):
    shape = (2, 5, 9, 14)
    grad, rois = random_map(rng, (6, 5, 3, 4)), random_rois(rng, shape, 6)
    result = rp.roi_align_backward(VIEWS[view](grad), VIEWS[view](rois), shape)
    assert_close(result, rp.roi_align_backward(grad, rois, shape))


def test_a_huge_box_costs_only_its_part_on_the_map(backend):
    grad, rois = np.full((1, 1, 1, 1), 2.0**44, np.float32), [[-(2**21), -(2**21), 2**21, 2**21]]
    out = rp.roi_align_backward(grad, rois, (1, 1, 9, 9))
    assert_close(out[0, 0, 1:-1, 1:-1], np.ones((7, 7)), 1e-5)


def test_no_boxes_give_zeros():
    out = poisoned((2, 3, 4, 5))
    rp.roi_align_backward(np.empty((0, 3, 2, 2), np.float32), [], out.shape, out=out)
    assert not out.any()


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"rois": [[0, 0, 1, 1], [0, np.nan, 1, 1]]}, ValueError, "rois row 1: coordinate nan"),
        ({"rois": [[0, 0, 0, 1, 1], [1, 0, 0, 1, 1]]}, ValueError, "rois row 1: image index 1"),
        ({"rois": [[0, 0, 1, 1]]}, ValueError, "rois must have the 2 rows"),
        ({"rois": [[100, 100, 200, 200]] * 2}, ValueError, "pass spatial_scale"),
        ({"spatial_scale": 1e9}, ValueError, "rois row 0: .* beyond 2\\^24"),
        ({"sampling_ratio": 1025}, ValueError, "sampling_ratio"),
        ({"grad_output": np.ones((2, 3, 2, 2), np.uint8)}, TypeError, "grad_output must be float"),
        ({"grad_output": np.ones((2, 4, 2, 2), "f4")}, ValueError, "input_shape .* 4 channels"),
        ({"grad_output": np.ones((2, 3, 1, 4097), "f4")}, ValueError, "grad_output"),
    ],
)
def test_refusals(keywords, error, words):
    out = poisoned((1, 3, 9, 9))
    usual = {"grad_output": np.ones((2, 3, 2, 2), np.float32), "rois": np.ones((2, 4))}
    with refused(error, words, out):
        rp.roi_align_backward(**{**usual, **keywords}, input_shape=out.shape, out=out)


def test_pictures_need_their_layout():
    with refused(ValueError, "input_shape.*layout='NHWC'"):
        rp.roi_align_backward(np.ones((1, 7, 7, 3), "f4"), [[0, 0, 9, 9]], (1, 40, 40, 3))
