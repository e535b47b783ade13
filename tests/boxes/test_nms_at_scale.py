"""Suppression of enough boxes that the kept ones go into a tree, and what long calls must do."""

import math
import signal
import sys

import numpy as np
import pytest
from reference import overlap as reference
from support.cases import on_every_backend
from support.checks import assert_close
from support.scenes import SCENES, eager_trees, scattered, turned

import roipool_native as rp
from roipool_native._boxes import _overlap
from roipool_native._core.backends import selected

COUNT = 400  # enough for two levels of nodes


def agree(expected, run):
    on_every_backend(lambda: assert_close(run(), expected))
    with eager_trees():
        on_every_backend(lambda: assert_close(run(), expected, note="with eager trees"))


def suppress_in_order(boxes, threshold, max_output=sys.maxsize, **options):
    return _overlap.suppress(
        selected.backend, boxes, None, None, 1, threshold, math.nan, max_output, **options
    )


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize(("dtype", "threshold"), [("f4", 0), ("f4", 0.25), ("f8", 0.1)])
def test_scenes(rng, scene, dtype, threshold):
    boxes, scores = SCENES[scene](rng, COUNT).astype(dtype), rng.random(COUNT).round(2)
    agree(reference.nms(boxes, scores, threshold), lambda: rp.nms(boxes, scores, threshold))


def test_each_class_has_a_tree_of_its_own(rng):
    boxes, scores = scattered(rng, 800).astype("f4"), rng.random(800)
    inputs = boxes, scores, rng.choice(3, 800, p=[0.49, 0.02, 0.49]), 0
    expected = reference.batched_nms(*inputs)
    agree(expected, lambda: rp.batched_nms(*inputs))
    agree(expected[:500], lambda: rp.batched_nms(*inputs, max_output=500))


@pytest.mark.parametrize(
    "count", [256, 257, 4097, pytest.param(70_000, marks=pytest.mark.exhaustive)]
)
def test_deep_trees(rng, count):
    """Half of the boxes, in any order, are copies of the other half, which are all apart."""
    cells = rng.permutation(count) // 2
    origins = np.column_stack(np.divmod(cells, 97)).astype("f4")
    expected = np.sort(np.unique(cells, return_index=True)[1]).astype(np.int64)
    agree(expected, lambda: suppress_in_order(np.hstack([origins, origins + 1]), 0))


@pytest.mark.parametrize(("offset", "scale"), [(5e6, 0.01), (0, 1e-40), (1e61, 1e50)])
def test_float64_boxes_that_float32_cannot_tell_apart(rng, offset, scale):
    boxes, scores = scattered(rng, COUNT) * scale + offset, rng.random(COUNT)
    boxes[::9] -= 2 * offset
    agree(reference.nms(boxes, scores, 0.2), lambda: rp.nms(boxes, scores, 0.2))


@pytest.mark.parametrize("max_output", [3, 200])
def test_the_best_suppressor_leads_each_cluster(rng, max_output):
    boxes = scattered(rng, COUNT).astype("f4")
    expected = np.full(COUNT, -1, np.int64)
    for cluster in reference.clusters(boxes, -np.arange(COUNT), 0.05, max_output=max_output):
        expected[cluster] = cluster[0]

    def run():
        leaders = np.empty(COUNT, np.int64)
        assert len(suppress_in_order(boxes, 0.05, max_output, leaders=leaders)) == max_output
        return leaders

    agree(expected, run)


@pytest.mark.parametrize(("scene", "threshold"), [("scattered", 0), ("padded", 0.2)])
def test_rotated_scenes(rng, scene, threshold):
    inputs = turned(rng, SCENES[scene](rng, COUNT)), rng.random(COUNT), threshold
    agree(reference.nms_rotated(*inputs), lambda: rp.nms_rotated(*inputs))


def test_long_slanted_rows(rng):
    rows = rng.permutation(COUNT) // 2 * 2.0
    boxes = np.column_stack([-rows * math.sin(0.7), rows * math.cos(0.7), [[1e5, 1, 0.7]] * COUNT])
    expected = np.sort(np.unique(rows, return_index=True)[1]).astype(np.int64)
    agree(expected, lambda: suppress_in_order(boxes, 0, rule="rotated"))


@pytest.mark.parametrize(("count", "threshold"), [(60, 0), (60, 1), (COUNT, 0.02), (COUNT, 0.45)])
def test_probiou(rng, count, threshold):
    boxes = turned(rng, scattered(rng, count))
    boxes[::70, 2:4], boxes[5::70, 2:4] = 0, 1e-3  # these meet from any distance
    boxes[9::70, 2] *= -1
    expected = reference.nms_probiou(boxes, threshold).astype(np.int64)
    agree(expected, lambda: suppress_in_order(boxes, threshold, rule="probiou"))


@pytest.mark.parametrize(
    ("scene", "method"), [("mixed_sizes", "gaussian"), ("padded", "gaussian"), ("grid", "linear")]
)
def test_soft_scenes(rng, scene, method):
    inputs = SCENES[scene](rng, COUNT).astype("f4"), rng.random(COUNT, np.float32)
    options = {"method": method, "score_threshold": 0.1, "iou_threshold": 0.1, "sigma": 0.1}
    indices, scores = reference.soft_nms(*inputs, **options)
    agree(indices, lambda: rp.soft_nms(*inputs, **options)[0])
    assert_close(rp.soft_nms(*inputs, **options)[1], scores, 1e-6)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    "count", [24, 25, 300, 1024, 1025, pytest.param(2**19 + 1, marks=pytest.mark.exhaustive)]
)
def test_every_way_of_sorting_is_stable(rng, count, dtype):
    even = 1 + rng.random(count)
    crowded = np.append(1 + 1e-6 * rng.random(count - 2), [np.inf, -1e30])
    for scores in even, even.round(1), crowded, 1 + rng.integers(0, 99, count) * 2.0**-23:
        scores = scores.astype(dtype)
        expected = np.argsort(-scores, kind="stable").astype(np.int64)
        assert_close(rp.nms(np.zeros((count, 4), "f4"), scores, 1), expected)


def _pile(rng, count):
    """Boxes that all nearly coincide, so that every pair has to be looked at."""
    return np.array([0, 0, 1000, 1000], "f4") + rng.random((count, 4), np.float32) / 2


def _spokes(rng, count):
    return np.column_stack([np.full((count, 4), [0, 0, 1000, 999]), rng.random(count)])


LONG_CALLS = {
    "nms": lambda rng: (rp.nms, _pile(rng, 300_000), np.ones(300_000), 0.999999),
    "nms_rotated": lambda rng: (rp.nms_rotated, _spokes(rng, 300_000), np.ones(300_000), 1 - 1e-7),
    "soft_nms": lambda rng: (
        lambda *inputs: rp.soft_nms(*inputs, sigma=1e9),
        _pile(rng, 300_000),
        np.ones(300_000),
    ),
}


@pytest.mark.process
@pytest.mark.parametrize("name", LONG_CALLS)
def test_a_signal_ends_a_call_that_would_take_minutes(rng, name):
    def interrupt(*_):
        raise KeyboardInterrupt

    function, *inputs = LONG_CALLS[name](rng)
    previous = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            function(*inputs)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert rp.nms([[0, 0, 1, 1]] * 2, [1, 2], 0.5).tolist() == [1]
