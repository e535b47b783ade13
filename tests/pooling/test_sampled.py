"""RoIAlign's maxima, rotated RoIAlign and crop_and_resize."""

import contextlib
import functools
import signal
import time

import numpy as np
import pytest
from reference import sampled
from support.cases import on_every_backend
from support.checks import assert_close, poisoned, refused
from support.inputs import BYTES, DTYPES, random_map, random_rois
from support.layouts import to_layout, to_nchw
from support.sampled import CROPS, KINDS, SAMPLED, as_kind, rois_for, runner
from support.views import VIEWS

import roipool_native as rp

LAYOUTS = [("NCHW", "NCHW"), ("NHWC", "NHWC"), ("NHWC", "NCHW"), (3, 3), (16, 16), ("NCHW", 8)]


def function_of(kind):
    name, keywords = KINDS[kind]
    return functools.partial(getattr(rp, name), **keywords)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kind", KINDS)
def test_types_and_layouts_between_guard_pages(rng, guards, kind, dtype):
    shape = (2, 21 if guards.end == "last" else 3, 9, 14)
    quants = {"input_quant": (0.03, 9), "output_quant": (0.04, 60)} if dtype in BYTES else {}
    x = random_map(rng, shape, dtype)
    run = runner(kind, x, rois_for(rng, kind, shape), (3, 4), **quants)
    for layouts in LAYOUTS:
        guards.check(functools.partial(run, *layouts, guards.place))


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
@pytest.mark.parametrize("kind", SAMPLED)
def test_sparse_samples_between_guard_pages(rng, guards, kind, dtype):
    shape = (1, 19 if guards.end == "last" else 1, 30, 40)
    corners = [[0, 0, 0, 40, 30], [0, 10, 9, 49, 37], [0, -13, -10, 39, 29]]
    x, rois = random_map(rng, shape, dtype), as_kind(rng, kind, corners, shape)
    run = runner(kind, x, rois, 2, out_dtype="float32", sampling_ratio=1)
    for layout in "NCHW", "NHWC", 4:
        guards.check(functools.partial(run, layout, None, guards.place))


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize(("size", "ratio"), [(1, -1), ((2, 1), 9), ((40, 30), 1), ((70, 64), 3)])
@pytest.mark.parametrize("kind", SAMPLED)
def test_many_samples_or_bins(rng, kind, size, ratio, aligned):
    shape = (1, 17, 20, 26)
    rois = rois_for(rng, kind, shape)[: 1 if ratio == 3 else 3 if ratio == 1 else None]
    x = random_map(rng, shape) - 3  # so that a sample off the map is the largest
    on_every_backend(runner(kind, x, rois, size, sampling_ratio=ratio, aligned=aligned))


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("kind", KINDS)
def test_a_box_does_not_depend_on_the_others_or_on_threads(rng, backend, kind):
    shape = (2, 33, 50, 60)
    x, call = random_map(rng, shape), function_of(kind)
    rois = as_kind(rng, kind, random_rois(rng, shape, 150), shape)
    params = {} if kind in CROPS else {"sampling_ratio": 4}
    together = call(x, rois, 4, threads=1, **params)
    assert_close(call(x, rois, 4, threads=3, **params), together)
    for row in range(0, 150, 10):
        assert_close(call(x, rois[[row]], 4, **params), together[[row]])


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("kind", KINDS)
def test_any_strides(rng, kind, view):
    shape = (2, 5, 60, 70)
    x, rois = random_map(rng, shape), as_kind(rng, kind, random_rois(rng, shape, 3, (3, 30)), shape)
    call = function_of(kind)
    assert_close(call(VIEWS[view](x), VIEWS[view](rois), 5), call(x, rois, 5))


@pytest.mark.parametrize("reduce", ["max", "onnx_max"])
def test_the_kernel_takes_maxima_in_windows(rng, backend, reduce):
    x = random_map(rng, (2, 40, 9, 14))
    rois = rois_for(rng, reduce, x.shape)
    out, kernel = poisoned((len(rois), 40, 2, 2)), rp.ROIAlignKernel()
    kernel.configure(x, rois, out, rp.ROIAlignInfo(output_size=2, reduce=reduce))
    for rows in range(5), range(5, len(rois)):
        for channels in range(7), range(7, 40):
            kernel.run(rp.Window(rows, channels))
    assert_close(out, rp.roi_align(x, rois, 2, reduce=reduce))


def test_onnx_max_is_of_single_products(backend):
    call = functools.partial(rp.roi_align, rois=[[0, 0, 1, 1]], output_size=1, sampling_ratio=1)
    ones = np.ones((1, 1, 3, 3), np.float32)
    assert call(ones, reduce="onnx_max").item() == 0.25
    assert call(ones, reduce="max").item() == 1


@pytest.mark.parametrize("kind", SAMPLED)
def test_a_sample_off_the_map_reads_no_cell(rng, backend, kind):
    x = np.full((1, 20, 4, 4), np.nan, np.float32)
    rois = [[2, 2, 40, 40, 1]] if kind == "rotated" else [[-18, -18, 22, 22]]
    out = function_of(kind)(x, rois, 3, 1, 1)
    out[..., 1, 1] = 0
    assert not out.any()


@pytest.mark.parametrize("angle", [0, 0.3, np.pi / 4, np.pi / 2, -2, 1e9])
@pytest.mark.parametrize("sides", [(2**24, 2**24), (2**24, 3), (2, 2**23)])
def test_a_huge_rotated_box_costs_only_its_part_on_the_map(backend, angle, sides):
    """Were each sample visited, this would take days."""
    x = np.ones((1, 1, 40, 40), np.float32)
    mean = rp.roi_align_rotated(x, [[20, 20, *sides, angle]], 1).item()
    chord = 41 / max(abs(np.cos(np.float32(angle))), abs(np.sin(np.float32(angle))))
    area = 41 * 41 if min(sides) > 40 else chord * min(sides)
    assert mean * sides[0] * sides[1] == pytest.approx(area, rel=0.1)


@pytest.mark.parametrize("kind", SAMPLED)
def test_skipping_samples_off_the_map_loses_none_on_it(rng, kind):
    shape = (1, 1, 3, 50)
    corners = np.column_stack(
        [np.zeros(6), rng.uniform(-90, 0, (6, 2)), rng.uniform(9, 90, (6, 2))]
    )
    x = abs(random_map(rng, shape)) * 1e3
    rois = as_kind(rng, kind, corners, shape)
    name, keywords = KINDS[kind]
    expected = getattr(sampled, name)(x, rois, (2, 3), **keywords)
    assert_close(function_of(kind)(x, rois, (2, 3)), expected, 1e-9, 1e-5)


@pytest.mark.parametrize("reduce", ["max", "onnx_max"])
def test_the_maximum_of_a_huge_box(backend, reduce):
    x = np.float32([-1, 1]).reshape(1, 2, 1, 1) * np.ones((9, 9), np.float32)
    out = rp.roi_align(x, [[-(2**22), -(2**22), 2**22, 2**22]], 1, reduce=reduce)
    assert out.ravel().tolist() == [0, 1]


def test_a_long_mean_does_not_drift(backend):
    x = np.full((1, 1, 8, 8), 0.1, np.float32)
    assert_close(rp.roi_align_rotated(x, [[4, 4, 3, 3, 1]], 1, 1, 300), x[..., :1, :1], 1e-6)


def test_rotated_boxes_in_every_form(rng):
    x, boxes = random_map(rng, (2, 3, 9, 9)), np.float32([[4, 4, 5, 3, 1], [3, 5, 2, 6, -2]])
    expected = rp.roi_align_rotated(x, np.column_stack([[0, 1], boxes]), 2)
    assert_close(rp.roi_align_rotated(x, [boxes[:1], boxes[1:]], 2), expected)
    assert_close(rp.roi_align_rotated(x[1:], boxes[1:], 2), expected[1:])
    assert rp.roi_align_rotated(x, [], 2).shape == (0, 3, 2, 2)
    with refused(ValueError, r"name no image.*\(K, 6\)"):
        rp.roi_align_rotated(x, boxes, 2)
    with refused(ValueError, r"\(K, 6\) or \(K, 5\)"):
        rp.roi_align_rotated(x, boxes[:, :4], 2)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_nearest_crops_and_extrapolation_are_exact(rng, backend, dtype, layout):
    x = random_map(rng, (1, 70, 8, 8), dtype)
    quant = (0.5, 3) if dtype in BYTES else None
    keywords = {"method": "nearest", "extrapolation_value": 4, "input_quant": quant}
    rois = [[0, 0, 1, 1], [2, 2, 3, 3]]
    out = to_nchw(
        rp.crop_and_resize(to_layout(x, layout), rois, 8, layout=layout, **keywords), layout
    )
    assert_close(out[:1], x)
    assert (out[1] == (11 if quant else 4)).all()


def test_the_last_sample_of_a_crop_stays_on_the_map(backend):
    x = np.ones((1, 1, 8, 8), np.float32)
    assert_close(rp.crop_and_resize(x, [[0, 0, 1, 1]], 14), np.ones((1, 1, 14, 14)), 1e-6)


@pytest.mark.parametrize(("value", "expected"), [(3e38, 255), (-3e38, 0)])
def test_extrapolation_saturates(backend, value, expected):
    x = np.ones((1, 1, 2, 2), np.uint8)
    out = rp.crop_and_resize(x, [[2, 2, 3, 3]], 1, extrapolation_value=value, input_quant=(1e-3, 9))
    assert out.item() == expected


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [(0, 2, "image index 2"), (1, np.nan, "coordinate nan"), (4, 1e9, "coordinate .* 2\\^24")],
)
@pytest.mark.parametrize("kind", KINDS)
def test_a_bad_box_is_named(rng, kind, column, value, words):
    x = random_map(rng, (2, 3, 9, 9))
    rois = rois_for(rng, kind, x.shape)
    rois[5, column], out = value, poisoned((len(rois), 3, 2, 2))
    with refused(ValueError, f"rois row 5: {words}", out):
        function_of(kind)(x, rois, 2, out=out)


@pytest.mark.parametrize(
    ("kind", "keywords", "words"),
    [
        ("max", {"reduce": "sum"}, "reduce must be one of"),
        ("max", {"rois": [[100, 100, 200, 200]]}, "pass spatial_scale"),
        ("rotated", {"rois": [[150, 150, 100, 100, 1]]}, "pass spatial_scale"),
        ("rotated", {"rois": [[1, 1, 1, 1, np.inf]]}, "rois row 0: angle inf is not finite"),
        ("rotated", {"spatial_scale": (1, 2)}, "spatial_scale must be one number"),
        ("bilinear", {"method": "cubic"}, "method must be one of"),
        ("bilinear", {"extrapolation_value": np.nan}, "extrapolation_value"),
        ("bilinear", {"extrapolation_value": 1e39}, "extrapolation_value"),
        *((kind, {"x": np.ones((1, 3, 9, 9), np.int8)}, "input_quant") for kind in KINDS),
        *((kind, {"x": np.ones((1, 40, 40, 3), np.uint8)}, "layout='NHWC'") for kind in KINDS),
    ],
)
def test_refusals(kind, keywords, words):
    rois = np.ones((1, 5 if kind == "rotated" else 4))
    with refused(ValueError, words):
        function_of(kind)(
            **{"x": np.ones((1, 3, 9, 9), "f4"), "rois": rois, **keywords}, output_size=2
        )


@contextlib.contextmanager
def interrupted_soon():
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@pytest.mark.process
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("kind", ["max", "rotated"])
def test_ctrl_c_ends_a_single_endless_box(rng, kind, threads):
    x = np.ones((1, 64, 9, 9), np.float32)
    rois = as_kind(rng, kind, [[0, 1, 1, 8, 8]] * 2, x.shape)
    start = time.monotonic()
    with interrupted_soon():
        function_of(kind)(x, rois, 100, 1, 1024, threads=threads)
    assert time.monotonic() - start < 30  # the whole job takes a quarter of an hour


@pytest.mark.process
def test_ctrl_c_ends_a_long_run_of_a_kernel():
    """The whole job reads 125 billion cells."""
    x, rois = np.ones((1, 256, 256, 64), np.uint8), np.tile([0, 0, 0, 255, 255], (30_000, 1))
    kernel, out = rp.ROIPoolingKernel(), np.zeros((len(rois), 1, 1, 64), np.uint8)
    kernel.configure(x, rois, out, rp.ROIPoolingInfo(output_size=1, mode="caffe", layout="NHWC"))
    with interrupted_soon():
        kernel.run()
    assert out.mean() < 0.5


def test_boxes_in_pixels_are_not_taken_for_fractions():
    x, pixels = np.ones((1, 2, 40, 60), np.float32), [[0, 0, 30, 20], [0] * 4, [9, 9, 60, 40]]
    with pytest.raises(ValueError, match=r"divide x by 59 and y by 39.*extrapolation_value"):
        rp.crop_and_resize(x, pixels, 2)
    assert rp.crop_and_resize(x, pixels, 2, extrapolation_value=0)[0, 0].tolist() == [
        [1, 0],
        [0, 0],
    ]
    assert rp.crop_and_resize(x, [*pixels, [0, 0, 1, 1]], 2)[-1].all()


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("channels", [1, 20])
def test_the_largest_sample_skips_nan_wherever_it_comes(backend, dtype, channels):
    for cell in (0, 0), (0, 3), (3, 3):
        x = np.full((1, channels, 4, 4), -2, dtype)
        x[(..., *cell)] = np.nan
        assert (rp.roi_align(x, [[0, 0, 3, 3]], 1, 1, 3, reduce="max") == -2).all()
