"""GraphEngine's RoiPooling operator."""

import numpy as np
import pytest
import reference
from support.checks import assert_close, poisoned, refused
from support.inputs import FLOATS, random_map, random_rois
from support.layouts import to_layout
from support.slots import ascend_runner, slots_for

import roipool_native as rp

SIZE_TABLE = {2: 50, 3: 60, 4: 70, 5: 70, 6: 80, 8: 80, 9: 70, 16: 70, 17: 50, 18: 40, 20: 40}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("counts", [(5, 0, 16), (0, 0, 0), (16, 16, 16), (0, 1, 0)])
def test_rows_are_packed_and_the_rest_zero(rng, backend, dtype, counts):
    ascend_runner(rng, dtype, counts)()


@pytest.mark.parametrize("dtype", FLOATS)
def test_6000_slots_and_the_default_scale(rng, backend, dtype):
    x = random_map(rng, (1, 16, 5, 6), dtype)
    rois = random_rois(rng, x.shape, 5999, scale=0.0625).astype(dtype)
    inputs = to_layout(x, 16), *slots_for(rois, 1, 6000)
    out = rp.ascend.roi_pooling(*inputs, 1, 1, roi_max_num=6000)
    assert (out.shape, out.dtype) == ((6000, 1, 1, 1, 16), dtype)
    assert_close(out[:-1], to_layout(reference.roi_pool(x, rois, 1, 0.0625)[0], 16))
    assert not out[-1].any()


def test_pack_rois_groups_stably_by_image(rng):
    rois = random_rois(rng, (4, 1, 50, 50), 60)
    rois[rois[:, 0] == 2, 0] = 3
    slots, counts = rp.ascend.pack_rois(rois, 4)
    assert (slots.shape, slots.dtype) == ((4, 5, 3008), np.float32)
    assert (counts.shape, counts.dtype) == ((4, 8), np.int32)
    for image in range(4):
        assert_close(slots[image, :, : counts[image, 0]].T, rois[rois[:, 0] == image])


@pytest.mark.parametrize("count", [0, 16])
def test_packed_boxes_pool_like_plain_ones(rng, count):
    x, rois = random_map(rng, (2, 16, 8, 8)), random_rois(rng, (2, 16, 8, 8), 16)[:count]
    out = rp.ascend.roi_pooling(rp.to_nc1hwc0(x), *rp.ascend.pack_rois(rois, 2, 16), 2, 3, 1.0)
    expected = reference.roi_pool(x, rois[np.argsort(rois[:, 0], kind="stable")], (2, 3))[0]
    assert_close(rp.from_nc1hwc0(out, 16)[:count], expected)


@pytest.mark.parametrize(
    ("rois", "slots", "pattern"),
    [
        (np.zeros((17, 5)), 16, "roi_max_num"),
        (np.zeros((1, 5)), 17, "roi_max_num"),
        (np.zeros((1, 5)), 6016, "roi_max_num"),
        (np.zeros((1, 4)), 16, "rois"),
        (np.full((1, 5), 2), 16, "rois"),
        (np.full((1, 5), -1), 16, "rois"),
        (np.full((1, 5), 0.5), 16, "rois"),
    ],
)
def test_pack_rois_refusals(rois, slots, pattern):
    with refused(ValueError, pattern):
        rp.ascend.pack_rois(rois, 2, slots)


def counts_of(*counts):
    return np.repeat(np.array(counts, np.int32)[:, None], 8, axis=1)


def valid_arguments():
    return {
        "x": np.ones((2, 1, 6, 7, 16), np.float32),
        "rois": np.ones((2, 5, 16), np.float32),
        "roi_actual_num": counts_of(3, 16),
        "pooled_h": 2,
        "pooled_w": 2,
    }


@pytest.mark.parametrize(
    ("change", "error", "pattern"),
    [
        ({"roi_actual_num": counts_of(3, 17)}, ValueError, "roi_actual_num.*17"),
        ({"roi_actual_num": counts_of(-1, 3)}, ValueError, "roi_actual_num.*-1"),
        ({"roi_actual_num": counts_of(3)}, ValueError, "roi_actual_num"),
        ({"roi_actual_num": np.full((2, 8), 1.5)}, (TypeError, ValueError), "roi_actual_num"),
        ({"rois": np.ones((2, 5, 17), np.float32)}, ValueError, "rois|roi_max_num"),
        ({"rois": np.ones((2, 5, 6016), np.float32)}, ValueError, "rois|roi_max_num"),
        ({"rois": np.ones((2, 16, 5), np.float32)}, ValueError, "rois"),
        ({"rois": np.ones((1, 5, 16), np.float32)}, ValueError, "rois"),
        ({"rois": np.full((2, 5, 16), np.nan, np.float32)}, ValueError, "rois"),
        ({"roi_max_num": 32}, ValueError, "roi_max_num"),
        ({"x": np.ones((2, 16, 6, 7), np.float32)}, ValueError, r"\bx\b"),
        ({"x": np.ones((2, 1, 6, 7, 16), np.uint8)}, TypeError, r"\bx\b"),
        ({"pooled_h": 0}, ValueError, "pooled_h"),
        ({"pooled_w": 4097}, ValueError, "pooled_w"),
        ({"spatial_scale": 0}, ValueError, "spatial_scale"),
        ({"threads": 0}, ValueError, "threads"),
        ({"out": poisoned((19, 1, 2, 2, 16))}, ValueError, r"\bout\b"),
        ({"out": poisoned((32, 1, 2, 2, 16), "float16")}, TypeError, r"\bout\b"),
    ],
)
def test_refusals(change, error, pattern):
    arguments = valid_arguments() | {"out": poisoned((32, 1, 2, 2, 16))} | change
    with refused(error, pattern, arguments["out"]):
        rp.ascend.roi_pooling(**arguments)


def pool_a_map_of(height, width, pooled, **keywords):
    change = {"x": np.ones((2, 1, height, width, 16), np.float16), **keywords}
    arguments = valid_arguments() | change | {"pooled_h": pooled, "pooled_w": pooled}
    return rp.ascend.roi_pooling(**arguments)[0].min()


@pytest.mark.parametrize(("pooled", "limit"), SIZE_TABLE.items())
def test_device_size_table(pooled, limit):
    assert pool_a_map_of(limit, 2, pooled, check_device_limits=True) == 1
    assert pool_a_map_of(limit + 1, 2, pooled) == 1
    for size in [(limit + 1, 2), (2, limit + 1)]:
        with refused(ValueError, str(limit)):
            pool_a_map_of(*size, pooled, check_device_limits=True)


@pytest.mark.parametrize("pooled", [1, 21])
def test_pooled_sizes_not_in_the_table_pass(pooled):
    assert pool_a_map_of(200, 2, pooled, check_device_limits=True) == 1
