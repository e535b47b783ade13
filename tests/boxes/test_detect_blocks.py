"""Too many candidates to hold at once are suppressed a block at a time, to the same result."""

import numpy as np
import pytest
from support.checks import assert_close, peak_allocation
from support.scenes import scattered

import roipool_native as rp
from roipool_native._boxes import survivors
from roipool_native._core import _scratch

ANCHORS, CLASSES = 60, 11
OPTIONS = [
    {},
    {"max_detections": 150},
    {"merge": "weighted"},
    {"merge": "weighted", "max_detections": 7},
    {"class_agnostic": True},
    {"class_agnostic": True, "max_detections": 150, "clip": 40},
    {"class_agnostic": True, "iou_threshold": None},
    {"background": 3, "classes": [0, 2, 4, 5, 6, 10], "min_size": 2},
    {"background": 10, "score_threshold": np.linspace(0, 0.5, CLASSES), "class_agnostic": True},
]


def scores_of_kind(rng, kind):
    if kind == "ties":
        return rng.integers(0, 9, (CLASSES, ANCHORS), np.uint8).T, {"scores_quant": (0.125, 1)}
    if kind == "large logits":
        return rng.normal(0, 30, (ANCHORS, CLASSES)).astype("f4"), {"activation": "sigmoid"}
    return 0.9 + 1e-9 * rng.random((ANCHORS, CLASSES)), {}


def same_in_blocks(monkeypatch, boxes, scores, **options):
    options = {"score_threshold": 0, "iou_threshold": 0.05, **options}
    expected, blocks = rp.detect(boxes, scores, **options), []
    ranked = survivors.Scoring.ranked
    monkeypatch.setattr(survivors, "BLOCK", 130)
    monkeypatch.setattr(survivors.Scoring, "ranked", lambda *a: blocks.append(a) or ranked(*a))
    for got, wanted in zip(rp.detect(boxes, scores, **options), expected):
        assert_close(got, wanted)
    assert len(blocks) > 1


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("kind", ["ties", "large logits", "float64"])
def test_blocks_change_nothing(rng, monkeypatch, kind, options):
    boxes = scattered(rng, ANCHORS // 2).astype("f4").repeat(2, axis=0)
    boxes[5], boxes[8, 0] = 0, np.nan
    scores, scoring = scores_of_kind(rng, kind)
    same_in_blocks(monkeypatch, boxes, scores, **scoring, **options)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_blocks_of_anchors_under_a_softmax(rng, monkeypatch, dtype):
    logits = rng.normal(0, 12, (ANCHORS, CLASSES)).astype(dtype)
    options = {"activation": "softmax", "background": 2, "class_agnostic": True}
    same_in_blocks(monkeypatch, scattered(rng, ANCHORS).astype("f4"), logits, **options)


def test_blocks_of_classes_with_their_own_boxes(rng, monkeypatch):
    boxes = scattered(rng, ANCHORS * (CLASSES - 1)).reshape(ANCHORS, -1, 4)
    same_in_blocks(monkeypatch, boxes, rng.random((ANCHORS, CLASSES)), background=4)


@pytest.mark.process
@pytest.mark.parametrize(
    "options",
    [{}, {"class_agnostic": True}, {"merge": "weighted"}, {"max_detections": 300, "min_size": 99}],
)
def test_memory_follows_the_survivors(rng, options):
    """A million candidates at once would take 120 MB."""
    boxes = np.float32([[0, 0, 9, 9], [20, 0, 29, 9]] * 1000)
    scores = rng.random((2000, 500), np.float32)
    options = {"score_threshold": 0, "iou_threshold": 0.5, **options}
    assert peak_allocation(lambda: rp.detect(boxes, scores, **options)) < 35_000_000
    assert _scratch.scratch_size() < 16_000_000
