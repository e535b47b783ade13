"""Max pooling: the two binning rules, special values, quantization and argmax."""

import numpy as np
import pytest
from support.cases import Case, small_case
from support.checks import assert_close
from support.inputs import BYTES, DTYPES, FLOATS, awkward_rois, random_quant, random_rois
from support.layouts import PLAIN

import roipool_native as rp

RAMP = np.arange(1, 121, dtype=np.float32).reshape(1, 1, 1, -1)
both_modes = pytest.mark.parametrize("mode", ["caffe", "acl"])


@pytest.mark.parametrize(
    ("mode", "x1", "x2", "scale", "bins", "expected"),
    [
        pytest.param("caffe", 0, 56, 1, 7, [9, 17, 25, 33, 41, 49, 58], id="one-cell-beyond"),
        pytest.param("caffe", 5, 5, 0.7, 1, [5], id="float32-product"),
        pytest.param("caffe", 0.49999997, 0.49999997, 1, 1, [1], id="just-under-a-half"),
        pytest.param("caffe", 2.5, 2.5, 1, 1, [4], id="tie-away-from-zero"),
        pytest.param("caffe", -0.5, -0.5, 1, 1, [0], id="negative-tie"),
        pytest.param("caffe", 9, 2, 1, 2, [10, 10], id="inverted"),
        pytest.param("caffe", 0.9, 2.9, 2, 1, [7], id="fractional-corners"),
        pytest.param("acl", 0.9, 2.9, 2, 1, [6], id="acl-fractional-corners"),
        pytest.param("acl", 0, 3, 1, 7, [0, 0, 1, 0, 2, 0, 3], id="acl-empty-bins"),
        pytest.param("acl", 9, 2, 1, 1, [10], id="acl-inverted"),
    ],
)
def test_worked_examples(backend, mode, x1, x2, scale, bins, expected):
    out = rp.roi_pool(RAMP, np.array([[0, x1, 0, x2, 0]]), (1, bins), scale, mode=mode)
    assert out.ravel().tolist() == expected


@both_modes
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("channels", "count"), [(3, 4), (21, 4), (21, 100)])
def test_special_values(rng, mode, dtype, channels, count):
    limits = np.finfo(dtype)
    tiny = np.nextafter(np.zeros((), dtype), np.ones((), dtype))
    values = [np.nan, -np.nan, -np.inf, limits.min, -1, -tiny, 0, tiny, limits.max, np.inf]
    odds = np.array([40, 40, 40, 8, 4, 4, 2, 2, 1, 1])
    shape = (2, channels, 10, 12)
    x = rng.choice(np.array(values, dtype), shape, p=odds / odds.sum())
    case = Case("roi_pool", x, awkward_rois(rng, shape, count), output_size=(3, 4), mode=mode)
    for layout in PLAIN:
        case.check(layout)
        case.check(layout, return_argmax=True)


@both_modes
@pytest.mark.parametrize("fill", [np.nan, -np.inf])
@pytest.mark.parametrize(("dtype", "lowest"), [("float32", -3.4028235e38), ("float16", -np.inf)])
def test_bin_without_a_number(backend, mode, fill, dtype, lowest):
    x, rois = np.full((1, 9, 4, 4), fill, dtype), np.array([[0, 0, 0, 3, 3]])
    out, argmax = rp.roi_pool(x, rois, 1, mode=mode, return_argmax=True)
    assert (out == np.array(lowest, dtype)).all()
    assert (argmax == -1).all()
    assert_close(rp.roi_pool(x, rois, 1, mode=mode), out)


def test_every_float16_is_ordered(rng):
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    x = np.sort(np.where(np.isnan(x), np.float16("nan"), x).astype(np.float32)).astype(np.float16)
    x = x.reshape(1, 32, 1024, 2)
    x = np.where(rng.random((1, 32, 1024, 1)) < 0.5, x, x[..., ::-1])
    case = Case("roi_pool", x, np.array([[0, 0, 0, 1, 1023]]), output_size=(1024, 1))
    case.check("NHWC")
    case.check("NCHW", return_argmax=True)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("channels", "count"), [(2, 4), (18, 4), (18, 100)])
def test_argmax_is_the_first_maximum(rng, dtype, channels, count):
    shape = (2, channels, 12, 13)
    x = rng.integers(0, 3, shape).astype(dtype)
    case = Case("roi_pool", x, awkward_rois(rng, shape, count), output_size=(2, 3))
    for layout in PLAIN:
        case.check(layout, return_argmax=True)


@pytest.mark.parametrize("dtype", BYTES)
def test_argmax_of_the_smallest_byte_is_a_cell(backend, dtype):
    x = np.full((1, 17, 4, 5), np.iinfo(dtype).min, dtype)
    rois = np.array([[0, 2, 1, 4, 3], [0, 7, 7, 9, 9]])
    _, argmax = rp.roi_pool(x, rois, 1, input_quant=(1, 0), return_argmax=True)
    assert (argmax[0] == 7).all()
    assert (argmax[1] == -1).all()


@pytest.mark.parametrize("dtype", BYTES)
def test_requantization_of_every_byte(rng, dtype):
    x = np.arange(256, dtype=np.uint8).view(dtype).reshape(1, 32, 1, 8)
    rois = np.array([[0, 0, 0, 7, 0], [0, 20, 20, 30, 30]])
    ties_and_extremes = [
        ((0.5, 5), (1, 10)),
        ((1, 0), (4, 3)),
        ((3, 9), (1e-3, 9)),
        ((1, 1), (1, 2)),
    ]
    random = [(random_quant(rng, dtype), random_quant(rng, dtype)) for _ in range(12)]
    for index, (given, wanted) in enumerate(ties_and_extremes + random):
        case = Case("roi_pool", x, rois, output_size=(1, 8), input_quant=given, output_quant=wanted)
        case.check(PLAIN[index % 2])


@both_modes
@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize(
    ("given", "wanted", "empty"),
    [(None, None, 0), ((0.1, 7), None, 7), (None, (2, 11), 11), ((0.1, 7), (0.1, 7), 7)],
)
def test_default_quants_and_empty_bins(rng, mode, dtype, given, wanted, empty):
    case = small_case(rng, "roi_pool", dtype, mode=mode, input_quant=given, output_quant=wanted)
    assert set(case.expected[0][case.answer[1] < 0]) == {empty}
    case.check()


@pytest.mark.parametrize("dtype", DTYPES)
def test_padding_of_a_blocked_map_is_pooled_like_any_channel(rng, backend, dtype):
    x = np.full((1, 2, 6, 6, 8), 5, dtype)
    rois = random_rois(rng, (1, 16, 5, 5), 3, (2, 4))
    quant = (1, 0) if dtype in BYTES else None
    assert (rp.roi_pool(x, rois, 2, layout="NC1HWC0", input_quant=quant) == 5).all()
