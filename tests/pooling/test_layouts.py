"""Every type, layout pair and channel tail of the region operators, against the references."""

import itertools

import numpy as np
import pytest
from support.cases import POSITION_SENSITIVE, small_case
from support.checks import assert_close
from support.inputs import DTYPES, FLOATS, random_map
from support.layouts import BLOCKED, PLAIN, shape_in, to_layout, to_nchw

import roipool_native as rp

VARIANTS = {
    "caffe": ("roi_pool", {"mode": "caffe"}, {}),
    "acl": ("roi_pool", {"mode": "acl"}, {}),
    "argmax": ("roi_pool", {}, {"return_argmax": True}),
    "align": ("roi_align", {"sampling_ratio": 2, "aligned": True}, {}),
    "align_to_float32": ("roi_align", {"out_dtype": np.float32}, {}),
    "multiscale": ("multiscale_roi_align", {}, {}),
}
every_variant = pytest.mark.parametrize(("op", "params", "extra"), VARIANTS.values(), ids=VARIANTS)
every_dtype = pytest.mark.parametrize("dtype", DTYPES)


@every_variant
@every_dtype
def test_common_layouts(rng, op, params, extra, dtype):
    case = small_case(rng, op, dtype, channels=37, **params)
    for layouts in [*itertools.product(PLAIN, PLAIN), (16, 16)]:
        case.check(*layouts, **extra)


@pytest.mark.exhaustive
@every_variant
@every_dtype
def test_every_pair_of_layouts(rng, op, params, extra, dtype):
    case = small_case(rng, op, dtype, channels=96, size=(5, 6), count=2, output_size=2, **params)
    for layouts in itertools.product(PLAIN + BLOCKED, repeat=2):
        case.check(*layouts, **extra)


@pytest.mark.exhaustive
@every_variant
@every_dtype
def test_channel_and_bin_tails(rng, op, params, extra, dtype):
    pairs = itertools.cycle(rng.permutation(list(itertools.product([0, 1], repeat=2))))
    for channels in (1, 2, 3, 4, 5, 7, 9, 15, 17, 31, 33, 63, 65, 131):
        size, bins = rng.integers(1, 19, 2).tolist(), rng.integers(1, 7, 2).tolist()
        case = small_case(rng, op, dtype, channels, size, 3, output_size=bins, **params)
        case.check(*(PLAIN[index] for index in next(pairs)), **extra)


@pytest.mark.parametrize("op", POSITION_SENSITIVE)
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("groups", "size", "bins"),
    [(1, (9, 11), 1), (2, (13, 15), 7), (5, (1, 17), (2, 3)), (21, (12, 9), 3), (3, (70, 90), 2)],
)
def test_position_sensitive(rng, op, dtype, groups, size, bins):
    ratios = [{"sampling_ratio": 2}, {"sampling_ratio": 0}] if op == "ps_roi_align" else [{}]
    for params in ratios:
        case = small_case(rng, op, dtype, groups, size, 3, output_size=bins, **params)
        for layout in PLAIN:
            case.check(layout)


@pytest.mark.parametrize("op", ["roi_pool", "roi_align"])
@pytest.mark.parametrize(
    ("layout", "out_layout", "expected_layout"),
    [
        ("NHWC", None, "NHWC"),
        ("NHWC", "NCHW", "NCHW"),
        ("NCHW", "NC1HWC0", 16),
        (8, None, 8),
        (8, "NC1HWC0", 8),
        (8, "NHWC", "NHWC"),
    ],
)
def test_layout_of_an_allocated_output(rng, op, layout, out_layout, expected_layout):
    case = small_case(rng, op, channels=32)
    keywords = case.keywords(layout, layout) | {"out_layout": out_layout}
    out = getattr(rp, op)(to_layout(case.x, layout), case.rois, **keywords)
    assert out.shape == shape_in(expected_layout, case.answer[0].shape)
    assert out.flags.c_contiguous
    case.verify(out, expected_layout)


@pytest.mark.parametrize("op", ["roi_pool", "roi_align"])
def test_blocked_output_of_a_ragged_channel_count_is_padded_with_zeros(rng, backend, op):
    case = small_case(rng, op, channels=19)
    out = getattr(rp, op)(case.x, case.rois, **case.keywords("NCHW", 16))
    case.verify(out, 16)
    assert out.shape[1] == 2
    assert not to_nchw(out, 16)[:, 19:].any()


def test_padding_of_a_blocked_argmax_points_nowhere(rng, backend):
    case = small_case(rng, "roi_pool", channels=5)
    kernel, out, argmax = case.configured("NHWC", 8, argmax=True)
    kernel.run()
    case.verify(out, 8, argmax)
    assert not out[..., 5:].any()
    assert (argmax[..., 5:] == -1).all()


@every_dtype
@pytest.mark.parametrize(("channels", "c0"), [(1, 16), (16, 16), (19, 8), (7, 3), (5, 1)])
def test_to_and_from_nc1hwc0(rng, dtype, channels, c0):
    x = random_map(rng, (2, channels, 3, 5), dtype)
    blocked = rp.to_nc1hwc0(x, c0)
    restored = rp.from_nc1hwc0(blocked, channels)
    assert blocked.dtype == restored.dtype == x.dtype
    assert blocked.flags.c_contiguous
    assert_close(blocked, to_layout(x, c0))
    assert_close(restored, x)


def test_blocks_hold_16_channels_by_default():
    assert rp.to_nc1hwc0(np.ones((1, 17, 2, 3), np.int8)).shape == (1, 2, 2, 3, 16)
