"""How much memory a call takes, and offsets that do not fit 32 bits."""

import gc
import itertools
import mmap
import sys
from pathlib import Path

import numpy as np
import pytest
from support.cases import KERNELS, POSITION_SENSITIVE, Case, on_every_backend, small_case
from support.checks import assert_close, peak_allocation
from support.inputs import DTYPES, FLOATS, random_map
from support.layouts import PLAIN, layout_name, shape_in, to_layout, to_nchw
from support.memory import drop_scratch, lazy_zeros, scratch_needed

import roipool_native as rp
from roipool_native._core import _scratch
from roipool_native._tools.bench import workloads

MEGABYTE = 10**6
MODE = {"roi_pool": {"mode": "caffe"}, "roi_align": {"sampling_ratio": 2, "aligned": True}}


def kernel_for(op, x, rois, out, **params):
    kernel_type, info_type = KERNELS[op]
    kernel = kernel_type()
    kernel.configure(x, rois, out, info_type(**params, **MODE[op]))
    return kernel


@pytest.mark.parametrize("op", KERNELS)
@pytest.mark.parametrize("name", workloads.SHAPES)
def test_scratch_on_the_standard_workloads(backend, op, name):
    """All the boxes, on which the route depends, but only the channels of a tile or so."""
    shape = workloads.SHAPES[name]
    _, rois = workloads.pooling(shape._replace(channels=1))
    x = lazy_zeros((1, shape.channels, shape.height, shape.width), np.float32)
    out = lazy_zeros((len(rois), shape.channels, shape.output_size, shape.output_size), np.float32)
    kernel = kernel_for(op, x, rois, out, output_size=out.shape[2:], spatial_scale=1 / shape.stride)
    window = rp.Window(rois=kernel.window.rois, channels=range(32))
    assert 0 < scratch_needed(lambda: kernel.run(window)) < 8 * MEGABYTE


@pytest.mark.parametrize(
    ("op", "dtype"),
    [
        *itertools.product([*KERNELS, "multiscale_roi_align"], DTYPES),
        *itertools.product(POSITION_SENSITIVE, FLOATS),
    ],
)
def test_dense_maps_are_never_copied(op, dtype):
    shape, rois = (1, 64, 1024, 1024), np.array([[0, 3, 3, 20, 20], [0, 990, 999, 1020, 1020]])
    maps = [(lazy_zeros(shape_in(layout, shape), dtype), layout) for layout in (*PLAIN, 16)]
    maps[2:] = [(to_nchw(maps[1][0], "NHWC"), "NCHW"), *maps[2:] * (op not in POSITION_SENSITIVE)]
    quant = {"input_quant": (1, 0)} if dtype == "int8" else {}
    for x, layout in maps:
        inputs = ([x], rois, 2, [1]) if op == "multiscale_roi_align" else (x, rois, 2)

        def call(inputs=inputs, layout=layout):
            getattr(rp, op)(*inputs, layout=layout_name(layout), threads=1, **quant)

        drop_scratch()
        assert peak_allocation(call) < 8 * MEGABYTE


@pytest.mark.parametrize("op", KERNELS)
def test_a_warm_run_allocates_no_scratch(rng, backend, op):
    kernel, _, _ = small_case(rng, op, channels=33, size=(30, 30), count=50).configured()
    size = scratch_needed(kernel.run)
    assert peak_allocation(kernel.run) < min(size, 2000)
    assert _scratch.scratch_size() == size


@pytest.fixture(scope="module")
def vast():
    """One mapping for all: QEMU never reuses addresses, and ASan on Arm has only 2^39 of them."""
    return lazy_zeros(4 * 8 * 18000**2, np.uint8)


@pytest.mark.parametrize(
    ("op", "dtype", "layout"),
    [
        *itertools.product(KERNELS, ["float32", "uint8"], [*PLAIN, 8]),
        *itertools.product(POSITION_SENSITIVE, ["float16"], PLAIN),
    ],
)
@pytest.mark.parametrize(
    "shape", [(1, 8, 18000, 18000), (9, 8, 6000, 6000)], ids=["one-image", "last-image"]
)
def test_patch_beyond_2_to_the_31(rng, vast, op, dtype, layout, shape):
    patch = random_map(rng, (1, 8, 12, 12), dtype)
    x = np.ndarray(shape_in(layout, shape), dtype, vast)
    corner = np.s_[-1:, -12:, -12:] if layout == "NHWC" else np.s_[-1:, :, -12:, -12:]
    x[corner] = to_layout(patch, layout)
    assert x.size > 2**31
    near = np.array([[0, 2, 3, 10, 11], [0, 4, 4, 12, 12]], np.float32)
    far = near + np.array([shape[0] - 1, *[shape[2] - 12] * 4], np.float32)
    case = Case(op, patch, near, output_size=2)
    pool = getattr(rp, op)
    on_every_backend(lambda: case.verify(pool(x, far, 2, layout=layout_name(layout)), layout))


@pytest.mark.parametrize("op", KERNELS)
@pytest.mark.parametrize("layout", PLAIN)
def test_output_row_beyond_2_to_the_31(backend, op, layout):
    count = 2**31 // (8 * 32 * 32) + 2
    x, rois = np.full(shape_in(layout, (1, 8, 4, 4)), 9, np.uint8), np.zeros((count, 5), np.uint8)
    out = lazy_zeros(shape_in(layout, (count, 8, 32, 32)), np.uint8)
    kernel = kernel_for(op, x, rois, out, output_size=(32, 32), spatial_scale=1, layout=layout)
    kernel.run(rp.Window(rois=range(count - 1, count), channels=range(8)))
    assert (out[-1] == 9).all()
    assert not out[[0, 1, -2]].any()


def test_argmax_of_a_plane_too_large_for_int32_is_refused():
    x = lazy_zeros((1, 1, 46400, 46400), np.uint8)
    with pytest.raises(ValueError, match=r"argmax|\bx\b"):
        rp.roi_pool(x, np.array([[0, 46390, 46390, 46399, 46399]]), 1, return_argmax=True)


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


@pytest.mark.process
def test_100_000_calls_leave_memory_flat(rng):
    x, rois = random_map(rng, (1, 4, 4, 4)), np.array([[0, 0, 0, 3, 3]], np.float32)
    out, argmax = rp.roi_pool(x, rois, 2, return_argmax=True)
    slots = rp.to_nc1hwc0(x), *rp.ascend.pack_rois(rois, 1, 16)
    kernels = [kernel_for(op, x, rois, out, output_size=2, spatial_scale=1) for op in KERNELS]

    def refused_call():
        with pytest.raises(ValueError, match="rois"):
            rp.roi_pool(x, rois - 1, 2)

    calls = [kernel.run for kernel in kernels] * 45 + [
        lambda: rp.roi_pool(x, rois, 2),
        lambda: rp.roi_pool(x, rois, 2, return_argmax=True),
        lambda: rp.roi_pool_backward(out, rois, argmax, x.shape),
        lambda: rp.roi_align(x, rois, 2, out=out),
        lambda: rp.multiscale_roi_align([x, x], rois, 2, [1, 0.5]),
        lambda: rp.ps_roi_pool(x, rois, 2),
        lambda: rp.ps_roi_align(x, rois, 2),
        lambda: rp.ascend.roi_pooling(*slots, 2, 2),
        lambda: rp.schedule(kernels[0], 2),
        refused_call,
    ]

    def usage_after(count):
        for call in itertools.islice(itertools.cycle(calls), count):
            call()
        gc.collect()
        references = [sys.getrefcount(array) for array in (x, rois, out, argmax)]
        return sys.getallocatedblocks(), resident_bytes(), np.array(references)

    before, after = usage_after(5_000), usage_after(100_000)
    # Each kind of call is made at least 1,000 times, so one object lost in any of them shows.
    assert after[0] - before[0] < 500
    assert after[1] - before[1] < 2 * MEGABYTE
    assert_close(after[2], before[2])
