"""The public names, their signatures, and the choice of backend."""

import inspect
import os
import platform
import pydoc
from pathlib import Path

import pytest
from support.checks import refused

import roipool_native as rp

UNSTATED = inspect.signature(rp.detect).parameters["background"].default
POOLING = "x, rois, output_size, spatial_scale=1.0"
STORAGE = "layout='NCHW', out_layout=None, input_quant=None, output_quant=None"
RUNNING = "out=None, threads=None"
NMS = "iou_threshold, *, score_threshold=None, max_output=None"
COLOURS = (
    "frame_format='RGB', out_format=None, mean=0, std=1, out_dtype=None, out_layout='NHWC', "
    f"output_quant=None, yuv_matrix='bt601', yuv_range='limited', {RUNNING}"
)
SAMPLING = "sampling_ratio=-1, aligned=False"
SIGNATURES = {
    rp.roi_pool: f"{POOLING}, *, mode='caffe', {STORAGE}, return_argmax=False, {RUNNING}",
    rp.roi_pool_backward: f"grad_output, rois, argmax, input_shape, *, layout='NCHW', {RUNNING}",
    rp.roi_align: f"{POOLING}, {SAMPLING}, *, reduce='mean', {STORAGE}, out_dtype=None, {RUNNING}",
    rp.roi_align_backward: "grad_output, rois, input_shape, spatial_scale=1.0, "
    f"{SAMPLING}, *, layout='NCHW', {RUNNING}",
    rp.roi_align_rotated: f"{POOLING}, sampling_ratio=-1, aligned=True, *, {STORAGE}, "
    f"out_dtype=None, {RUNNING}",
    rp.crop_and_resize: "x, rois, output_size, *, method='bilinear', extrapolation_value=0, "
    f"{STORAGE}, out_dtype=None, {RUNNING}",
    rp.multiscale_roi_align: f"features, rois, output_size, spatial_scales, {SAMPLING}, *, "
    f"canonical_scale=224, canonical_level=4, {STORAGE}, out_dtype=None, {RUNNING}",
    rp.ps_roi_pool: f"{POOLING}, *, layout='NCHW', {RUNNING}",
    rp.ps_roi_align: f"{POOLING}, sampling_ratio=-1, *, layout='NCHW', {RUNNING}",
    rp.schedule: "kernel, threads=None, *, window=None, x=None, rois=None, out=None",
    rp.ascend.roi_pooling: "x, rois, roi_actual_num, pooled_h, pooled_w, spatial_scale=0.0625, *, "
    f"roi_max_num=None, check_device_limits=False, {RUNNING}",
    rp.ascend.pack_rois: "rois, batch_size, roi_max_num=3008",
    rp.to_nc1hwc0: "x, c0=16",
    rp.from_nc1hwc0: "x, channels",
    rp.prior_box: "feature_size, image_size, min_sizes, max_sizes=(), aspect_ratios=(), *, "
    "flip=True, clip=False, variances=0.1, step=0, offset=0.5, truncate_sizes=True, "
    "max_size_last=False",
    rp.anchor_boxes: "feature_size, input_size, sizes, aspect_ratios=(0.5, 1, 2), *, step=None",
    rp.decode_boxes: "deltas, priors, variances=None, *, size_coding='exp', delta_order='xy', "
    "prior_format=None, deltas_quant=None",
    rp.nms: f"boxes, scores, {NMS}, box_format=None",
    rp.batched_nms: f"boxes, scores, classes, {NMS}, box_format=None",
    rp.nms_rotated: f"boxes, scores, {NMS}, classes=None",
    rp.soft_nms: "boxes, scores, *, method='gaussian', sigma=0.5, iou_threshold=0.3, "
    "score_threshold=0.001, classes=None, max_output=None, box_format=None",
    rp.box_iou: f"boxes1, boxes2, *, box_format=None, {RUNNING}",
    rp.box_iou_rotated: f"boxes1, boxes2, *, {RUNNING}",
    rp.detect: "deltas, scores, priors=None, *, score_threshold, iou_threshold, "
    "activation=UNSTATED, background=UNSTATED, classes=None, multi_label=True, "
    "class_agnostic=False, max_detections=None, pre_nms_top_k=None, merge='hard', "
    "box_format=None, image_size=None, clip=False, min_size=0, deltas_quant=None, "
    "scores_quant=None, prior_format=None, variances=None, size_coding=None, delta_order='xy'",
    rp.proposals: "objectness, deltas, anchors, image_size, *, top_k_per_level=1000, "
    "iou_threshold=0.7, max_output=1000, score_threshold=None, min_size=1e-3, variances=1, "
    "layout='NCHW', scores_quant=None, deltas_quant=None",
    rp.paste_masks: "masks, boxes, image_size, *, activation, padding=1, classes=None, "
    "threshold=0.5, layout='NCHW', input_quant=None, threads=None",
    rp.letterbox: f"frame, size, *, align='center', fill=114, {COLOURS}",
    rp.crop: f"frame, boxes, size, *, fill=0, {COLOURS}",
    rp.warp: f"frame, transforms, size, *, fill=0, {COLOURS}",
    rp.transforms_from_boxes: "rotated_boxes, size",
    rp.transforms_from_landmarks: "landmarks, template",
    rp.transforms_from_quads: "quads, size",
    rp.backend: "",
    rp.available_backends: "",
    rp.use_backend: "name",
}
CLASSES = [
    rp.Decoder,
    rp.Detections,
    rp.Family,
    rp.Form,
    rp.Masks,
    rp.Objects,
    rp.Placement,
    rp.Proposals,
    rp.ROIAlignInfo,
    rp.ROIAlignKernel,
    rp.ROIPoolingInfo,
    rp.ROIPoolingKernel,
    rp.ThreadInfo,
    rp.Window,
]
PUBLIC = [*SIGNATURES, *CLASSES]


def parameters(function):
    """Return the positional parameters in order and the others by name, with their defaults."""
    listed = inspect.signature(function).parameters.values()
    positional = [(p.name, p.default) for p in listed if p.kind != p.KEYWORD_ONLY]
    return positional, {p.name: p.default for p in listed if p.kind == p.KEYWORD_ONLY}


@pytest.mark.parametrize("function", SIGNATURES)
def test_signature(function):
    assert parameters(function) == parameters(eval(f"lambda {SIGNATURES[function]}: None"))


def test_nothing_is_public_by_accident():
    ascend = {"roi_pooling", "pack_rois"}
    expected = {item.__name__ for item in PUBLIC} - ascend | {"ascend"}
    assert set(rp.__all__) - {"__version__"} == expected
    assert {name for name in dir(rp) if not name.startswith("_")} == expected
    assert set(rp.ascend.__all__) == ascend


@pytest.mark.parametrize("item", PUBLIC)
def test_public_names_are_documented_with_an_example(item):
    assert "Examples\n--------\n" in inspect.getdoc(item)
    assert ">>>" in inspect.getdoc(item)


@pytest.mark.parametrize("public", CLASSES)
def test_classes_name_the_public_module(public):
    assert public.__module__ == "roipool_native"


def test_type_information_ships():
    package = Path(rp.__file__).parent
    assert (package / "py.typed").is_file()
    assert (package / "_core" / "_buffers.pyi").is_file()


def test_detections_unpack_in_order():
    assert rp.Detections._fields == ("boxes", "scores", "classes", "anchors")


def test_the_backends_are_those_of_this_cpu():
    """Without this, a build that lost its vector backend would pass on the scalar one alone."""
    expected = ["scalar"]
    if platform.machine() == "aarch64":
        expected.insert(0, "neon")
    elif {"avx2", "f16c", "fma"} <= set(Path("/proc/cpuinfo").read_text().split()):
        expected.insert(0, "avx2")
    assert list(rp.available_backends()) == expected


def test_the_default_backend():
    configured = os.environ.get("ROIPOOL_BACKEND") or rp.available_backends()[0]
    assert rp.backend() == (os.environ.get("ROIPOOL_EXPECT_BACKEND") or configured)


def test_use_backend_nests_and_restores(backend):
    with pytest.raises(ZeroDivisionError), rp.use_backend("scalar"):
        raise ZeroDivisionError(rp.backend())
    assert rp.backend() == backend
    with rp.use_backend("scalar"):
        assert rp.backend() == "scalar"
    assert rp.backend() == backend


@pytest.mark.parametrize("name", sorted({"neon", "avx2", "sve"} - set(rp.available_backends())))
def test_backend_that_this_cpu_lacks(name):
    with refused(ValueError, name), rp.use_backend(name):
        pass


def test_help_renders():
    assert "configure" in pydoc.render_doc(rp)
