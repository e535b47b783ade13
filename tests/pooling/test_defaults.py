"""A default that the input contradicts is an error. A stated keyword is believed."""

import dataclasses
import pickle

import numpy as np
import pytest
from support.cases import KERNELS, POSITION_SENSITIVE, Case, small_case
from support.checks import assert_close, poisoned, refused
from support.inputs import random_map

import roipool_native as rp

MAP = np.ones((1, 4, 38, 50), np.float32)
PIXELS = np.float32([[0, 32, 48, 320, 400], [0, 100, 60, 220, 180]])


def kernel_call(op, run):
    def call(x, rois, size, out=None, **settings):
        kernel_type, info_type = KERNELS[op]
        mode = {"mode": "caffe"} if op == "roi_pool" else {}
        info = pickle.loads(pickle.dumps(info_type(output_size=9, **mode, **settings)))
        info, kernel = dataclasses.replace(info, output_size=size), kernel_type()
        out = poisoned(info.output_shape(x.shape, rois), x.dtype) if out is None else out
        kernel.configure(x, rois, out, info)
        run(kernel)
        return out

    return call


def pyramid(x, rois, size, **settings):
    return rp.multiscale_roi_align([x, x], rois, size, [1, 0.5], **settings)


QUANTIZED = [
    rp.roi_pool,
    rp.roi_align,
    kernel_call("roi_pool", lambda kernel: kernel.run()),
    kernel_call("roi_align", rp.schedule),
]
SCALED = [*QUANTIZED, rp.ps_roi_pool, rp.ps_roi_align]


@pytest.mark.parametrize("op", SCALED)
def test_boxes_in_pixels_need_their_scale(op):
    out = poisoned((2, 4, 1, 1))
    with refused(ValueError, "rois row 0.*spatial_scale", out):
        op(MAP, PIXELS, 1, out=out)
    with refused(ValueError, "spatial_scale"):
        op(MAP, np.pad(PIXELS, ((0, 3), (0, 0))), 1)
    assert_close(op(MAP, PIXELS, 1, spatial_scale=1 / 16), np.ones(out.shape), 1e-5)
    for stated in 1, 1.0:
        assert not op(MAP, PIXELS, 1, spatial_scale=stated).any()


@pytest.mark.parametrize("op", SCALED)
@pytest.mark.parametrize(
    "rois",
    [
        [*PIXELS, [0, 1, 1, 5, 5]],
        [[0, 60, 0, 199, 9]],
        [[0, -900, 0, -800, 9]],
        [[0, 0, 0, 1e4, 9]],
    ],
    ids=["one-on-the-map", "just-left", "before-the-map", "overhanging"],
)
def test_boxes_that_can_be_right_pass(op, rois):
    assert_close(op(MAP, np.float32(rois), 1), op(MAP, np.float32(rois), 1, spatial_scale=1))


def test_a_window_of_stray_boxes_is_judged_with_the_rest():
    call = kernel_call("roi_pool", lambda kernel: [*map(kernel.run, kernel.window.split(3))])
    assert call(MAP, np.float32([*PIXELS, [0, 1, 1, 5, 5]]), 1)[:, 0].ravel().tolist() == [0, 0, 1]


def test_ascend_boxes_that_its_default_scale_cannot_suit():
    inputs = rp.to_nc1hwc0(MAP), *rp.ascend.pack_rois(PIXELS * 16, 1, 16), 1, 1
    with refused(ValueError, "spatial_scale"):
        rp.ascend.roi_pooling(*inputs)
    assert not rp.ascend.roi_pooling(*inputs, 0.0625).any()


@pytest.mark.parametrize("op", [*SCALED, pyramid])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_frame_needs_its_layout(op, channels):
    frame, rois = np.ones((1, 48, 64, channels), np.float32), np.float32([[0, 0, 9, 9]])
    with refused(ValueError, "layout='NHWC'"):
        op(frame, rois, 1)
    assert op(frame, rois, 1, layout="NHWC").shape == (1, 1, 1, channels)
    assert op(frame, rois, 1, layout="NCHW").shape == (1, 48, 1, 1)


@pytest.mark.parametrize("shape", [(256, 3, 3), (256, 1, 1), (512, 7, 4), (3, 48, 4), (512, 20, 3)])
def test_small_maps_need_no_layout(shape):
    assert rp.roi_pool(np.ones((1, *shape), "f4"), [[0, 0, 1, 1]], 1).shape == (1, shape[0], 1, 1)


@pytest.mark.parametrize("op", [*QUANTIZED, pyramid])
def test_only_uint8_goes_without_a_quant(op):
    rois = np.float32([[0, 0, 9, 9]])
    assert (op(MAP.astype("u1"), rois, 1) == 1).all()
    with refused(ValueError, "input_quant"):
        op(MAP.astype("i1"), rois, 1)
    for dtype in "u1", "i1":
        with refused(ValueError, "input_quant"):
            op(MAP.astype(dtype), rois, 1, output_quant=(0.5, 3))
        assert (
            op(MAP.astype(dtype), rois, 1, input_quant=(1, 0), output_quant=(0.5, 3)) == 5
        ).all()
    assert_close(op(MAP, rois, 1, input_quant=(0.0, 0), output_quant=(0.0, 0)), op(MAP, rois, 1))


@pytest.mark.parametrize("op", [*KERNELS, *POSITION_SENSITIVE])
def test_a_scale_for_each_axis(rng, op):
    case = small_case(rng, op)
    Case(op, case.x, case.rois, **case.params | {"spatial_scale": (0.3, 0.55)}).check()


def test_a_scale_for_each_axis_in_ascend_and_pyramids(rng):
    x, rois = random_map(rng, (1, 16, 9, 11)), np.float32([[0, 4, 8, 16, 30]])
    out = rp.ascend.roi_pooling(
        rp.to_nc1hwc0(x), *rp.ascend.pack_rois(rois, 1, 16), 2, 2, [0.25, 0.5]
    )
    assert_close(rp.from_nc1hwc0(out[:1], 16), rp.roi_pool(x, [[2, 2, 8, 7.5]], 2))
    scales = [(0.25, 0.5), (0.125, 0.25)]
    Case("multiscale_roi_align", [x, x], rois, output_size=2, spatial_scales=scales).check()


def test_pyramid_with_its_maps_in_the_wrong_order():
    with refused(ValueError, "features.*finest first.*spatial_scales"):
        rp.multiscale_roi_align([MAP[:, :, ::2, ::2], MAP], PIXELS, 2, [1 / 16, 1 / 32])


@pytest.mark.parametrize(
    ("strides", "chosen"), [((32, 32), [0, 0]), ((16, 32, 32), [0, 1]), ((16, 16, 32), [0, 1])]
)
def test_equal_scales_take_the_maps_that_torchvision_does(rng, strides, chosen):
    maps = [random_map(rng, (1, 2, 640 // stride, 640 // stride)) for stride in strides]
    rois = np.float32([[0, 9, 9, 99, 99], [0, 0, 0, 600, 600], [0, 90, 9, 9, 90]])
    out = rp.multiscale_roi_align(maps, rois, 2, [1 / stride for stride in strides])
    for row, m in enumerate(chosen):
        assert_close(out[row], rp.roi_align(maps[m], rois, 2, 1 / strides[m])[row], 1e-6)
    assert not out[2].any()


@pytest.mark.parametrize("op", [*SCALED, pyramid])
def test_a_masked_map_is_refused(op):
    with refused(ValueError, "masked"):
        op(np.ma.masked_equal(MAP, 1), PIXELS / 16, 1)
