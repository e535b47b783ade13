"""Padded rows, channels, planes and images, as RKNN and ACL lay them out, are read in place."""

from functools import partial
from itertools import product

import numpy as np
import pytest
from support.cases import KERNELS, POSITION_SENSITIVE, Case, small_case
from support.checks import assert_close, poisoned
from support.inputs import BYTES, DTYPES, random_map, random_rois
from support.layouts import PLAIN, layout_name, to_layout
from support.routes import ROUTES, forced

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
LAYOUTS_AND_CHANNELS = [("NCHW", 24), ("NHWC", 24), (8, 24), ("NHWC", 1)]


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


@pytest.mark.parametrize("padding", [(0, 0, 0, 0, 1), (0, 1, 2, 3, 3), (0, 0, 0, 0, 79)])
def test_a_single_channel_among_padding(rng, guards, padding):
    for op, dtype, layout in product(KERNELS, DTYPES, ["NHWC", 1]):
        check(small_case(rng, op, dtype, 1, output_size=(3, 5)), layout, padding, guards)
    for op in POSITION_SENSITIVE:
        check(small_case(rng, op, channels=1, output_size=1), "NHWC", padding, guards)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("spare", [1, 3, 79])
def test_padding_a_single_channel_changes_no_result_on_any_route(rng, backend, dtype, spare):
    x = random_map(rng, (1, 70, 90, 1), dtype)
    rois = np.vstack([random_rois(rng, (1, 1, 70, 90), 5, (2, 60)), [[0, -4, -3, 95, 72]]])
    settings = {"layout": "NHWC", "input_quant": (0.5, 3) if dtype in BYTES else None}
    calls = [
        partial(rp.roi_pool, rois=rois, output_size=3),
        partial(rp.roi_align, rois=rois, output_size=3, sampling_ratio=2),
        partial(rp.roi_align, rois=rois, output_size=1),
        partial(rp.roi_align, rois=rois, output_size=3, reduce="max"),
    ]
    for call, route in product(calls, ROUTES):
        with forced(route):
            got = call(padded(x, (0, 0, 0, spare)), **settings)
        np.testing.assert_array_equal(got, call(x, **settings), route)


@pytest.mark.parametrize(("layout", "channels"), LAYOUTS_AND_CHANNELS)
def test_gradient(rng, backend, layout, channels):
    case = small_case(rng, "roi_pool", channels=channels)
    pooled, argmax = rp.roi_pool(case.x, case.rois, return_argmax=True, **case.params)
    shape, dense = to_layout(case.x, layout).shape, [to_layout(a, layout) for a in (pooled, argmax)]
    results = [
        rp.roi_pool_backward(grad, case.rois, places, shape, layout=layout_name(layout))
        for grad, places in (dense, [padded(array, PADDINGS[2]) for array in dense])
    ]
    assert_close(*results)
    results = [
        rp.roi_align_backward(grad, case.rois, shape, 0.5, layout=layout_name(layout))
        for grad in (dense[0], padded(dense[0], PADDINGS[2]))
    ]
    assert_close(*results)


@pytest.mark.parametrize("op", KERNELS)
@pytest.mark.parametrize(("layout", "channels"), LAYOUTS_AND_CHANNELS)
def test_a_kernel_follows_a_padded_buffer(rng, backend, op, layout, channels):
    case = small_case(rng, op, channels=channels)
    values = to_layout(case.x, layout)
    kernel, out = KERNELS[op][0](), case.empty_output(layout, layout)
    x = padded(np.zeros_like(values), PADDINGS[2])
    kernel.configure(x, case.rois, out, KERNELS[op][1](**case.keywords(layout, layout)))
    x[...] = values
    kernel.run()
    case.verify(out, layout)
