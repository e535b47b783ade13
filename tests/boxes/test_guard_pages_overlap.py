"""Overlap, NMS and masks, with every array and the scratch flush against an unreadable page."""

import numpy as np
import pytest
from support.checks import assert_close
from support.memory import guarded, run_with_guarded_scratch
from support.scenes import eager_trees, scattered, turned

import roipool_native as rp

pytestmark = [pytest.mark.usefixtures("backend"), pytest.mark.parametrize("end", ["first", "last"])]


def check(function, arrays, end):
    expected = function(*arrays)

    def run():
        assert_close(function(*(guarded(array, end) for array in arrays)), expected)

    run_with_guarded_scratch(run, end)
    with eager_trees():
        run_with_guarded_scratch(run, end)


@pytest.mark.parametrize("count", [1, 17, 257])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_suppression(rng, end, count, dtype):
    boxes, scores = scattered(rng, count).astype(dtype), rng.random(count).astype(dtype)
    classes = (rng.random(count) < 0.95).astype(np.int64)
    check(lambda *a: rp.batched_nms(*a, 0.3), (boxes, scores, classes), end)
    check(lambda *a: rp.nms(*a, 0.3, box_format="corners"), (boxes, scores), end)
    check(lambda *a: rp.nms_rotated(*a, 0.3), (turned(rng, boxes).astype(dtype), scores), end)
    check(lambda *a: rp.soft_nms(*a)[0], (boxes, scores), end)


@pytest.mark.parametrize("columns", [1, 5, 8, 13, 1025])
def test_iou(rng, end, columns):
    boxes = scattered(rng, columns + 3).astype("f4")
    for function, rows in (rp.box_iou, boxes), (rp.box_iou_rotated, turned(rng, boxes)):
        out = guarded(np.zeros((3, columns), "f4"), end)
        function(guarded(rows[:3], end), guarded(rows[3:], end), out=out)
        assert_close(out, function(rows[:3], rows[3:]))


@pytest.mark.parametrize("padding", [0, 2])
def test_paste_masks(rng, end, padding):
    def paste(*arrays):
        return np.asarray(rp.paste_masks(*arrays, (9, 11), activation=None, padding=padding))

    boxes = np.array([[-4, -4, 20, 20], [2, 2, 3, 3]], "f4")
    check(paste, (rng.random((2, 2, 2)).astype("f2"), boxes), end)
