"""The gradient of max pooling."""

import numpy as np
import pytest
import reference
from support.cases import small_case
from support.checks import assert_close, poisoned, refused
from support.gradients import gradient_runner
from support.inputs import FLOATS, awkward_rois, random_map
from support.layouts import PLAIN

import roipool_native as rp


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("layout", [*PLAIN, 3, 16])
def test_against_the_reference(rng, backend, dtype, layout):
    for channels in (1, 19, 70):
        gradient_runner(rng, small_case(rng, "roi_pool", dtype, channels), layout)()


@pytest.mark.parametrize("mode", ["caffe", "acl"])
def test_finite_differences(rng, backend, mode):
    """Cells are a whole number apart, so a step of a quarter moves no argmax."""
    shape = (2, 2, 4, 5)
    x = rng.permutation(np.prod(shape)).astype(np.float32).reshape(shape)
    rois = awkward_rois(rng, shape)
    out, argmax = rp.roi_pool(x, rois, 2, mode=mode, return_argmax=True)
    weights = random_map(rng, out.shape)

    def loss(nudge):
        return np.sum(rp.roi_pool(x + nudge, rois, 2, mode=mode) * weights.astype(np.float64))

    nudges = np.eye(x.size, dtype=np.float32).reshape(-1, *shape) / 4
    slopes = np.reshape([(loss(nudge) - loss(-nudge)) * 2 for nudge in nudges], shape)
    assert_close(rp.roi_pool_backward(weights, rois, argmax, shape), slopes, 1e-5)


def test_float16_is_summed_in_float32(backend):
    """A float16 sum of ones would stop at 2048."""
    rois, ones = np.zeros((3000, 5)), np.ones((3000, 1, 1, 1), np.float16)
    gradient = rp.roi_pool_backward(ones, rois, np.zeros(ones.shape, np.int32), (1, 1, 1, 2))
    assert gradient.dtype == np.float16
    assert gradient.ravel().tolist() == [3000, 0]


def test_no_boxes_give_zeros(backend):
    out, nothing = poisoned((2, 3, 4, 5)), np.zeros((0, 3, 2, 2), np.float32)
    rp.roi_pool_backward(nothing, np.zeros((0, 5)), nothing.astype(np.int32), out.shape, out=out)
    assert not out.any()


@pytest.mark.concurrency
@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("layout", PLAIN)
def test_same_bits_for_any_thread_count(rng, backend, layout):
    shape = (2, 40, 6, 7) if layout == "NCHW" else (2, 6, 7, 40)
    pooled = (300, 40, 4, 4) if layout == "NCHW" else (300, 4, 4, 40)
    rois = awkward_rois(rng, (2, 40, 6, 7), 292)
    inputs = random_map(rng, pooled), rois, rng.integers(-1, 42, pooled, np.int32), shape
    alone = rp.roi_pool_backward(*inputs, layout=layout, threads=1)
    for threads in (2, 5, None):
        assert_close(rp.roi_pool_backward(*inputs, layout=layout, threads=threads), alone)


def test_boxes_as_a_list(rng, backend):
    grad, argmax = random_map(rng, (3, 2, 2, 2)), rng.integers(-1, 20, (3, 2, 2, 2), np.int32)
    gradient = rp.roi_pool_backward(grad, [np.ones((1, 4)), np.ones((2, 4))], argmax, (2, 2, 4, 5))
    expected = reference.roi_pool_backward(grad, np.array([[0], [1], [1]]), argmax, (2, 2, 4, 5))
    assert_close(gradient, expected, 1e-6)


def argmax_with(value):
    argmax = np.zeros((3, 2, 2, 2), np.int32)
    argmax[2, 1, 1, 1] = value
    return argmax


@pytest.mark.parametrize(
    ("change", "error", "pattern"),
    [
        ({"argmax": argmax_with(20)}, ValueError, r"argmax.*\b2\b.*20"),
        ({"argmax": argmax_with(-2)}, ValueError, r"argmax.*\b2\b.*-2"),
        ({"argmax": argmax_with(2**31 - 1)}, ValueError, "argmax"),
        ({"argmax": np.full((3, 2, 2, 2), 2**32, np.int64)}, (TypeError, ValueError), "argmax"),
        ({"argmax": np.zeros((3, 2, 2, 2), np.float32)}, TypeError, "argmax"),
        ({"argmax": np.zeros((3, 2, 2, 1), np.int32)}, ValueError, "argmax"),
        ({"grad_output": np.zeros((3, 2, 2, 2), np.uint8)}, TypeError, "grad_output"),
        ({"grad_output": np.zeros((3, 2, 2, 2), np.float64)}, TypeError, "grad_output"),
        ({"rois": np.zeros((2, 5))}, ValueError, "rois"),
        ({"rois": np.full((3, 5), 2)}, ValueError, "rois"),
        ({"rois": np.full((3, 5), 0.5)}, ValueError, "rois"),
        ({"input_shape": (2, 3, 4, 5), "out": poisoned((2, 3, 4, 5))}, ValueError, "input_shape"),
        ({"input_shape": (2, 2, 4)}, ValueError, "input_shape"),
        ({"input_shape": (2, 2, -4, -5)}, ValueError, "input_shape"),
        ({"out": poisoned((2, 2, 5, 4))}, ValueError, "out"),
        ({"out": poisoned((2, 2, 4, 5), "float16")}, TypeError, "out"),
    ],
)
def test_refusals(change, error, pattern):
    arguments = {
        "grad_output": np.ones((3, 2, 2, 2), np.float32),
        "rois": np.zeros((3, 5)),
        "argmax": argmax_with(19),
        "input_shape": (2, 2, 4, 5),
        "out": poisoned((2, 2, 4, 5)),
    } | change
    with refused(error, pattern, arguments["out"]):
        rp.roi_pool_backward(**arguments)


@pytest.mark.parametrize("shared", ["grad_output", "argmax"])
def test_out_may_not_overlap_an_input(shared):
    inputs = {"grad_output": np.ones((1, 1, 2, 2), "f4"), "argmax": np.ones((1, 1, 2, 2), "i4")}
    out = inputs[shared].view(np.float32)
    with refused(ValueError, "out"):
        rp.roi_pool_backward(rois=np.zeros((1, 5)), input_shape=out.shape, out=out, **inputs)
    assert (inputs[shared] == 1).all()
