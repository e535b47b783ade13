"""The public names, their signatures, and the choice of backend."""

import inspect
import os
import platform
import pydoc
from pathlib import Path

import pytest
from support.checks import refused

import roipool_native as rp

POOLING = "x, rois, output_size, spatial_scale=1.0"
STORAGE = "layout='NCHW', out_layout=None, input_quant=None, output_quant=None"
RUNNING = "out=None, threads=None"
NMS = "iou_threshold, *, score_threshold=None, max_output=None, box_format='xyxy'"
CODING = "size_coding='exp', delta_order='xy'"
VARIANCES = "variances=(0.1, 0.1, 0.2, 0.2)"
SAMPLING = "sampling_ratio=-1, aligned=False"
SIGNATURES = {
    rp.roi_pool: f"{POOLING}, *, mode='caffe', {STORAGE}, return_argmax=False, {RUNNING}",
    rp.roi_pool_backward: f"grad_output, rois, argmax, input_shape, *, layout='NCHW', {RUNNING}",
    rp.roi_align: f"{POOLING}, {SAMPLING}, *, {STORAGE}, out_dtype=None, {RUNNING}",
    rp.multiscale_roi_align: f"features, rois, output_size, spatial_scales, {SAMPLING}, *, "
    f"canonical_scale=224, canonical_level=4, {STORAGE}, out_dtype=None, {RUNNING}",
    rp.ps_roi_pool: f"{POOLING}, *, layout='NCHW', {RUNNING}",
    rp.ps_roi_align: f"{POOLING}, sampling_ratio=-1, *, layout='NCHW', {RUNNING}",
    rp.schedule: "kernel, threads=None, *, window=None",
    rp.ascend.roi_pooling: "x, rois, roi_actual_num, pooled_h, pooled_w, spatial_scale=0.0625, *, "
    f"roi_max_num=None, check_device_limits=False, {RUNNING}",
    rp.ascend.pack_rois: "rois, batch_size, roi_max_num=3008",
    rp.to_nc1hwc0: "x, c0=16",
    rp.from_nc1hwc0: "x, channels",
    rp.prior_box: "feature_size, image_size, min_sizes, max_sizes=(), aspect_ratios=(), *, "
    "flip=True, clip=False, variances=0.1, step=0, offset=0.5, truncate_sizes=True, "
    "max_size_last=False",
    rp.decode_boxes: f"deltas, priors, {VARIANCES}, *, {CODING}",
    rp.nms: f"boxes, scores, {NMS}",
    rp.batched_nms: f"boxes, scores, classes, {NMS}",
    rp.detect: "deltas, scores, priors=None, *, score_threshold, iou_threshold, activation=None, "
    "background=None, multi_label=True, class_agnostic=False, max_detections=100, "
    "pre_nms_top_k=None, merge='hard', box_format='xyxy', image_size=None, clip=False, "
    f"deltas_quant=None, scores_quant=None, {VARIANCES}, {CODING}",
    rp.backend: "",
    rp.available_backends: "",
    rp.use_backend: "name",
}
CLASSES = [
    rp.Detections,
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
