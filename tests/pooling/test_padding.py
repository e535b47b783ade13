"""Padded rows, channels, planes and images, as RKNN and ACL lay them out, are read in place."""

import numpy as np
import pytest
from support.cases import KERNELS, POSITION_SENSITIVE, Case, small_case
from support.checks import assert_close, poisoned
from support.inputs import DTYPES, random_map, random_rois
from support.layouts import PLAIN, layout_name, to_layout

import roipool_native as rp
from roipool_native._pooling._operands import input_tensor


def padded(array, padding, place=np.array):
    """Return the same values among poison, in memory that ends with the last of them."""
    roomy = poisoned(np.add(array.shape, padding[-array.ndim :]), array.dtype)
    inside = tuple(map(slice, array.shape))
    roomy[inside] = array
    size = np.dot(np.subtract(array.shape, 1), roomy.strides) // array.itemsize + 1
    return np.ndarray(array.shape, array.dtype, place(roomy.ravel()[:size]), 0, roomy.strides)


def check(case, layout, padding, guards, **extra):
    maps = [padded(to_layout(x, layout), padding, guards.place) for x in case.maps]
    assert all(input_tensor("x", x, layout_name(layout)).original is None for x in maps)
    x = maps if isinstance(case.x, list) else maps[0]

    def run():
        result = getattr(rp, case.op)(x, case.rois, **case.keywords(layout, layout), **extra)
        out, argmax = result if extra else (result, None)
        case.verify(out, layout, argmax, f"{layout} padded by {padding}")

    guards.check(run)


PADDINGS = [(0, 0, 0, 0, 5), (0, 0, 0, 3, 0), (0, 1, 2, 3, 1)]


@pytest.mark.parametrize("op", [*KERNELS, "multiscale_roi_align"])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("channels", "count"), [(3, 2), (40, 2), (24, 80)])
def test_region_operators(rng, guards, op, dtype, channels, count):
    case = small_case(rng, op, dtype, channels, count=count)
    for layout in (*PLAIN, 8):
        check(case, layout, PADDINGS[rng.integers(3)], guards)
    if op == "roi_pool":
        check(case, PLAIN[rng.integers(2)], PADDINGS[2], guards, return_argmax=True)


@pytest.mark.parametrize("op", POSITION_SENSITIVE)
@pytest.mark.parametrize("layout", PLAIN)
def test_position_sensitive(rng, guards, op, layout):
    check(small_case(rng, op, channels=5), layout, PADDINGS[2], guards)


@pytest.mark.parametrize("padding", [*PADDINGS[1:], (0, 0, 0, 0, 1)])
def test_crops_of_a_frame_without_its_fourth_byte(rng, guards, padding):
    frame = random_map(rng, (1, 3, 40, 90), "uint8")
    rois = random_rois(rng, frame.shape, 6, (8, 90))
    params = {"output_size": (9, 19), "sampling_ratio": 1, "aligned": True, "out_dtype": "float32"}
    check(Case("roi_align", frame, rois, **params), "NHWC", padding, guards)


@pytest.mark.parametrize("layout", [*PLAIN, 8])
def test_gradient(rng, backend, layout):
    case = small_case(rng, "roi_pool", channels=24)
    pooled, argmax = rp.roi_pool(case.x, case.rois, return_argmax=True, **case.params)
    shape, dense = to_layout(case.x, layout).shape, [to_layout(a, layout) for a in (pooled, argmax)]
    results = [
        rp.roi_pool_backward(grad, case.rois, places, shape, layout=layout_name(layout))
        for grad, places in (dense, [padded(array, PADDINGS[2]) for array in dense])
    ]
    assert_close(*results)


@pytest.mark.parametrize("op", KERNELS)
@pytest.mark.parametrize("layout", [*PLAIN, 8])
def test_a_kernel_follows_a_padded_buffer(rng, backend, op, layout):
    case = small_case(rng, op, channels=24)
    values = to_layout(case.x, layout)
    kernel, out = KERNELS[op][0](), case.empty_output(layout, layout)
    x = padded(np.zeros_like(values), PADDINGS[2])
    kernel.configure(x, case.rois, out, KERNELS[op][1](**case.keywords(layout, layout)))
    x[...] = values
    kernel.run()
    case.verify(out, layout)
