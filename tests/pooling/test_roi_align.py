"""RoIAlign and its relatives: sampling, output types, pyramids, and boxes that break peers."""

import ctypes
import itertools
from functools import partial

import numpy as np
import pytest
import reference
from support.cases import Case, small_case
from support.checks import assert_close, peak_allocation, poisoned, refused
from support.inputs import BYTES, DTYPES, random_map, random_quant, random_rois
from support.layouts import PLAIN
from support.memory import drop_scratch

import roipool_native as rp
from roipool_native._core import _scratch

SCALES = [1 / 4, 1 / 8, 1 / 16, 1 / 32]


@pytest.mark.parametrize("channels", [1, 3, 4, 11])
@pytest.mark.parametrize("aligned", [False, True])
def test_sampling_ratios(rng, channels, aligned):
    for ratio, layout in zip([-1, 0, 1, 2, 3, 7], itertools.cycle(PLAIN)):
        params = {"sampling_ratio": ratio, "aligned": aligned, "spatial_scale": 0.3}
        small_case(rng, "roi_align", channels=channels, **params).check(layout)


@pytest.mark.parametrize("size", [(1, 1), (1, 7), (7, 1), (2, 2)])
@pytest.mark.parametrize("channels", [1, 3, 9])
def test_tiny_maps(rng, size, channels):
    for dtype, layout in zip(("float32", "uint8"), PLAIN):
        small_case(rng, "roi_align", dtype, channels, size, sampling_ratio=2).check(layout)


@pytest.mark.parametrize("channels", [1, 9])
def test_samples_at_the_edge_of_the_map(backend, channels):
    """A sample counts from -1 to the size of the map, both included."""
    positions = np.array([-1 - 2**-10, -1, -0.5, 0, 0.25, 3, 3.5, 4, 4 + 2**-10]) + 0.5
    rois = np.array([(0, at, 0.5, at, 0.5) for at in positions])
    x = np.tile(np.array([1, 2, 3, 4], np.float32), (1, channels, 1, 1))
    out = rp.roi_align(x, rois, 1, sampling_ratio=1, aligned=True)
    assert_close(out[:, -1, 0, 0], np.array([0, 1, 1, 1, 1.25, 4, 4, 4, 0]), 4e-5)


@pytest.mark.parametrize("channels", [1, 9])
@pytest.mark.parametrize("op", ["roi_align", "ps_roi_align"])
def test_box_far_larger_than_the_map(backend, op, channels):
    x = np.ones((1, channels * (49 if op == "ps_roi_align" else 1), 64, 64), np.float32)
    rois, results = np.array([[0, 0, 0, 100_000, 100_000]], np.float32), []
    drop_scratch()
    assert peak_allocation(lambda: results.append(getattr(rp, op)(x, rois, 7))) < 4 << 20
    inside = 65 if op == "ps_roi_align" else 64
    expected = np.zeros((1, channels, 7, 7))
    expected[..., 0, 0] = (inside / np.ceil(100_000 / 7)) ** 2
    assert_close(results[0], expected, rtol=1e-5)


@pytest.mark.parametrize("bins", [1, 3])
@pytest.mark.parametrize("channels", [3, 6])
def test_boxes_that_reach_to_the_coordinate_limit(rng, backend, bins, channels):
    """Visiting each of these 10**15 samples would not finish."""
    far = 2**24
    x = 1 + abs(random_map(rng, (1, channels, 9, 11)))
    rois = np.array([[0, -far, -far, far, far], [0, 2, -far, far, 5], [0, -far, 1, 7, 6]], "f4")
    assert_close(rp.roi_align(x, rois, bins), reference.roi_align(x, rois, bins), rtol=1e-4)


@pytest.mark.parametrize("box", [(5, 1, 1, 5), (1, 5, 5, 1), (5, 5, 1, 1), (1, 1, 1, 1)])
def test_bins_without_samples_are_zero(backend, box):
    x, rois = np.ones((1, 8, 8, 8), np.float32), np.array([[0, *box]], np.float32)
    assert not rp.roi_align(x, rois, 2, aligned=True, out=poisoned((1, 8, 2, 2))).any()
    assert not rp.ps_roi_align(x, rois, 2, out=poisoned((1, 2, 2, 2))).any()


def test_samples_outside_do_not_read_the_first_cell(backend):
    x = np.ones((1, 5, 16, 16), np.float32)
    x[:, :, 0, 0] = np.nan
    assert not rp.roi_align(x, np.array([[0, 30, 30, 40, 40]]), 2, sampling_ratio=2).any()


def test_float16_features_keep_float32_boxes(rng):
    """In float16 these corners would be rounded to multiples of 2."""
    x = random_map(rng, (1, 5, 3, 2100), "float16")
    rois = np.array([[0, 2050.7, 0.2, 2061.1, 1.9]], np.float32)
    Case("roi_align", x, rois, output_size=3, sampling_ratio=2).check()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("channels", [3, 19])
def test_float32_output_from_any_type(rng, backend, dtype, channels):
    case = small_case(rng, "roi_align", dtype, channels, out_dtype=np.float32)
    case.verify(rp.roi_align(case.x, case.rois, **case.params))
    params = case.params | {"out_dtype": None}
    case.verify(rp.roi_align(case.x, case.rois, out=case.empty_output("NCHW", "NCHW"), **params))


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("channels", [3, 19])
@pytest.mark.parametrize(
    ("given", "wanted"), [(None, None), ((0.1, 100), None), ((1, 100), (1e-7, 3)), (None, (9, 5))]
)
def test_default_and_saturating_quants(rng, dtype, channels, given, wanted):
    x = np.where(rng.random((2, channels, 1, 1)) < 0.5, 5, 120) * np.ones((9, 11), dtype)
    rois = random_rois(rng, x.shape, 5, (2, 8))
    quants = {"input_quant": given, "output_quant": wanted}
    Case("roi_align", x.astype(dtype), rois, output_size=3, **quants).check("NHWC")


@pytest.mark.parametrize("dtype", BYTES)
def test_bytes_are_rounded_not_truncated(rng, backend, dtype):
    case = small_case(rng, "roi_align", dtype, input_quant=None, output_quant=None)
    out = rp.roi_align(case.x, case.rois, **case.params)
    assert np.mean(out != case.expected[0]) < 0.1


def pyramid(rng, dtype="float32", channels=6):
    maps = [random_map(rng, (2, channels, 64 >> m, 80 >> m), dtype) for m in range(4)]
    return maps, random_rois(rng, (2, channels, 256, 320), 60, (8, 320))


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("layout", [*PLAIN, 4])
def test_pyramid_keeps_the_order_of_the_boxes(rng, aligned, layout):
    maps, rois = pyramid(rng)
    canonical = {"canonical_scale": 56, "canonical_level": 4}
    assert set(reference.pyramid_levels(rois, SCALES, **canonical)) == {0, 1, 2, 3}
    params = {"output_size": (2, 3), "spatial_scales": SCALES, "aligned": aligned, **canonical}
    Case("multiscale_roi_align", maps, rois, **params).check(layout)


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("output", [{"out_dtype": np.float32}, {"output_quant": (0.05, 9)}])
def test_pyramid_with_a_quant_for_each_map(rng, dtype, output):
    maps, rois = pyramid(rng, dtype)
    quants = [random_quant(rng, dtype) for _ in maps]
    params = {"output_size": 2, "spatial_scales": SCALES, "canonical_level": 6, **output}
    Case("multiscale_roi_align", maps, rois, input_quant=quants, **params).check("NHWC")


def test_pyramid_scales_need_not_be_powers_of_two(rng):
    maps, rois = pyramid(rng)
    params = {"output_size": 2, "spatial_scales": [0.26, 0.12, 0.07, 0.03], "canonical_scale": 56}
    Case("multiscale_roi_align", maps, rois, **params).check()


def test_pyramid_gives_the_zero_point_for_a_negative_area(backend):
    maps = [np.full((1, 5, 8 >> m, 8 >> m), 200, np.uint8) for m in range(2)]
    rois = np.array([[0, 20, 4, 4, 20]])
    assert (rp.multiscale_roi_align(maps, rois, 2, SCALES[:2], input_quant=(1, 7)) == 7).all()


def maps_of(*shapes, dtype="float32"):
    return [np.zeros(shape, dtype) for shape in shapes]


@pytest.mark.parametrize(
    ("change", "pattern"),
    [
        ({"spatial_scales": [1 / 4, 1 / 16]}, "spatial_scales"),
        ({"spatial_scales": [1 / 8, 1 / 4]}, "spatial_scales"),
        ({"spatial_scales": [1 / 4]}, "spatial_scales"),
        ({"spatial_scales": [1 / 4, 0]}, "spatial_scales"),
        ({"spatial_scales": [np.nan, 1]}, "spatial_scales"),
        ({"features": [], "spatial_scales": []}, "features"),
        ({"features": maps_of((1, 3, 8, 8), (1, 4, 4, 4))}, "features"),
        ({"features": maps_of((1, 3, 8, 8), (2, 3, 4, 4))}, "features"),
        ({"features": maps_of((1, 3, 8, 8)) + maps_of((1, 3, 4, 4), dtype="float16")}, "features"),
        ({"canonical_scale": 0}, "canonical_scale"),
        ({"canonical_scale": np.nan}, "canonical_scale"),
        ({"canonical_level": np.nan}, "canonical_level"),
    ],
)
def test_pyramid_refusals(change, pattern):
    arguments = {"features": maps_of((1, 3, 8, 8), (1, 3, 4, 4)), "spatial_scales": SCALES[:2]}
    out = poisoned((1, 3, 2, 2))
    with refused((TypeError, ValueError), pattern, out):
        rp.multiscale_roi_align(rois=np.ones((1, 4)), output_size=2, out=out, **arguments | change)


@pytest.mark.parametrize(("count", "pattern"), [(2, "output_quant"), (3, "input_quant")])
def test_pyramid_refuses_unclear_quants(count, pattern):
    maps = maps_of((1, 3, 8, 8), (1, 3, 4, 4), dtype="uint8")
    quants = [(0.1, 1), (0.2, 2), (0.3, 3)][:count]
    with refused(ValueError, pattern):
        rp.multiscale_roi_align(maps, np.ones((1, 4)), 2, SCALES[:2], input_quant=quants)


@pytest.mark.parametrize("op", [rp.ps_roi_pool, rp.ps_roi_align])
def test_position_sensitive_refusals(op):
    rois = np.ones((1, 4))
    with refused(ValueError, "channels"):
        op(np.zeros((1, 7, 4, 4), np.float32), rois, 2)
    with refused(TypeError, r"\bx\b"):
        op(np.zeros((1, 8, 4, 4), np.uint8), rois, 2)
    with refused(ValueError, "layout"):
        op(np.zeros((1, 1, 4, 4, 8), np.float32), rois, 2, layout="NC1HWC0")


def float_flags(call):
    """Return the floating-point exceptions that `call` raises, as the C library's bits."""
    libm = ctypes.CDLL(None)  # Python links it
    libm.feclearexcept(-1)
    call()
    return libm.fetestexcept(-1)


@pytest.mark.parametrize("channels", [1, 3, 5, 19])
@pytest.mark.parametrize("size", [1, 7, 18])
def test_leftovers_in_the_scratch_are_never_multiplied(rng, backend, channels, size):
    """A subnormal in an unused lane changes no result, but makes some CPUs four times slower."""
    tiny = 1e-300
    underflow = float_flags(lambda: tiny * tiny) & ~float_flags(lambda: tiny + 1)
    assert underflow
    x = rng.uniform(1, 2, (1, channels, 60, 60)).astype(np.float32)
    for box in [0, 3, 4, 9, 11], [0, 5, 3, 37, 31], [0, 1, 2, 58, 57]:
        _scratch.set_scratch(np.full(2**19, 7, np.int32).view(np.uint8))
        flags = float_flags(partial(rp.roi_align, x, np.array([box]), size, 1, 2, threads=1))
        scratch = _scratch.scratch_size()
        drop_scratch()
        assert scratch == 2**21
        assert not flags & underflow


def test_a_box_need_only_be_within_reach_on_its_own_level(backend):
    maps = [np.ones((1, 1, 4, 4), np.float32), np.full((1, 1, 2, 2), 2, np.float32)]
    out = rp.multiscale_roi_align(maps, [[0, 0, 0, 2**27, 2**27]], 2, [2**-2, 2**-3], 2)
    assert_close(out, np.zeros((1, 1, 2, 2)))
    with pytest.raises(ValueError, match="beyond 2\\^24"):
        rp.multiscale_roi_align(maps, [[0, 0, 0, 2**28, 2**28]], 2, [2**-2, 2**-3], 2)
