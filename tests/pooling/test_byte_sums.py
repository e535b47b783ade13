"""8-bit RoIAlign in integer lanes: its error bound on the worst inputs, and its windows."""

import numpy as np
import pytest
import reference
from support.cases import on_every_backend, small_case
from support.checks import poisoned
from support.inputs import BYTES, random_rois
from support.layouts import to_layout, to_nchw
from support.routes import forced

import roipool_native as rp


def extremes(dtype, shape, period=6):
    """Between them, the channels have every pattern of the two extreme bytes on `period` rows.

    For any row of bins, one of them puts each weight's error on the side where it hurts most.
    """
    rows = np.arange(2**period)[:, None] >> np.arange(shape[0]) % period & 1
    low = np.iinfo(dtype).min
    return (low + 255 * rows[None, :, :, None] * np.ones(shape[1], int)).astype(dtype)


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("ratio", [-1, 1, 2, 3])
@pytest.mark.parametrize(("gain", "shift"), [(1, 0), (1, 9), (0.37, -20), (1.83, 0)])
@pytest.mark.parametrize("channels", [slice(None), slice(5, None, 8), slice(10, 60, 21)])
def test_within_one_on_the_worst_inputs(rng, dtype, ratio, gain, shift, channels):
    """Few channels have a way of their own, which takes several rows of bins at once."""
    x = extremes(dtype, (60, 70))[:, channels]
    rois = np.vstack([random_rois(rng, x.shape, 40), [[0, -9, -7, 50, 80], [0, 40, 30, 90, 70]]])
    zero = np.iinfo(dtype).min + 128
    limits = np.iinfo(dtype)
    for size in (5, 1), (2, 9):
        exact = reference.roi_align(x - np.float64(zero), rois, size, 1, ratio, True) * gain
        expected = np.rint(exact + zero + shift).clip(limits.min, limits.max)
        quants = {"input_quant": (gain, zero), "output_quant": (1, zero + shift)}

        def check(size=size, expected=expected, quants=quants):
            with forced("bytes") as ran:
                out = rp.roi_align(
                    to_layout(x, "NHWC"), rois, size, 1, ratio, True, layout="NHWC", **quants
                )
            assert "bytes" in ran
            errors = to_nchw(out, "NHWC") - expected
            assert abs(errors).max() <= 1
            assert abs(errors.mean()) < 0.1  # ties go up

        on_every_backend(check)


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("gain", [1, 1.83, 1.89])
@pytest.mark.parametrize("channels", [8, 64])
def test_the_coarsest_weights_do_not_overflow(rng, backend, dtype, gain, channels):
    """Four rows of like weight get the smallest 8-bit weights, and so the largest scale. The boxes
    have no width, which gives one column all the weight."""
    x = extremes(dtype, (30, 4))[:, -channels:]
    top, height = rng.uniform(1, 8, 2000), rng.uniform(10, 14, 2000)
    rois = np.column_stack([0 * top, 0 * top + 1.5, top, 0 * top + 1.5, top + height])
    zero = np.iinfo(dtype).min + 128
    quants = {"input_quant": (gain, zero), "output_quant": (1, zero)}
    out = rp.roi_align(to_layout(x, "NHWC"), rois, (3, 1), 1, 2, True, layout="NHWC", **quants)
    exact = reference.roi_align(x - np.float64(zero), rois, (3, 1), 1, 2, True) * gain
    assert abs(to_nchw(out, "NHWC") - (np.rint(exact).clip(-128, 127) + zero)).max() <= 1


@pytest.mark.parametrize("dtype", BYTES)
def test_a_constant_map_stays_constant(rng, backend, dtype):
    values = np.arange(256, dtype=np.uint8).view(dtype)
    x = np.ascontiguousarray(np.broadcast_to(values, (1, 30, 40, 256)))
    rois = random_rois(rng, (1, 256, 29, 39), 50)
    for ratio in -1, 2:
        out = rp.roi_align(x, rois, (3, 7), 1, ratio, layout="NHWC", input_quant=(0.1, 5))
        assert (out == values).all()


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("layout", ["NHWC", 16])
@pytest.mark.parametrize("ratio", [-1, 2])
def test_windows_do_not_change_a_byte(rng, backend, dtype, layout, ratio):
    case = small_case(
        rng, "roi_align", dtype, 160, (20, 45), sampling_ratio=ratio, output_quant=None
    )
    kernel, out, _ = case.configured(layout)
    kernel.run()
    case.verify(out, layout)
    whole = out.copy()
    for by_rois, by_channels in (3, 2), (1, 7), (1, 160):
        out[...] = poisoned(1, dtype)
        for band in kernel.window.split(by_rois):
            for window in band.split(by_channels, dim="channels"):
                kernel.run(window)
        np.testing.assert_array_equal(out, whole)
