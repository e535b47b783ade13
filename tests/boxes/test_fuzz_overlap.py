"""Hypothesis draws calls of the NMS family, with any float in any place."""

import numpy as np
from hypothesis import strategies as st
from reference import overlap as reference
from support.cases import on_every_backend
from support.checks import assert_close
from support.fuzz import any_float, choice, ends, explore, generators, views
from support.inputs import clustered_boxes
from support.memory import guarded, run_with_guarded_scratch
from support.scenes import eager_trees

import roipool_native as rp


def suppression(draw):
    rng, count, end = draw(generators), draw(st.integers(1, 150)), draw(ends)
    boxes, scores = (a.astype(draw(choice(["f4", "f8"]))) for a in clustered_boxes(rng, count))
    if draw(st.booleans()):
        boxes, scores = (boxes / 20).round(), scores.round(1)
    for array in (boxes, scores):
        for value in draw(st.lists(any_float if array.itemsize == 4 else st.floats(), max_size=5)):
            array.flat[rng.integers(array.size)] = value
    inputs = draw(views)(boxes), guarded(scores, end)
    options = {
        "classes": rng.integers(0, draw(st.integers(1, 5)), count),
        "iou_threshold": draw(st.floats(0, 1)),
        "score_threshold": draw(st.floats(0, 1)),
        "max_output": draw(st.none() | st.integers(0, 200)),
        "box_format": draw(choice(["xyxy", "xywh", "cxcywh", "corners"])),
    }
    hard = reference.batched_nms(*inputs, **options)
    soft = reference.soft_nms(*inputs, method="linear", **options)[0]

    def run():
        assert_close(rp.batched_nms(*inputs, **options), hard)
        assert_close(rp.soft_nms(*inputs, method="linear", **options)[0], soft)

    on_every_backend(lambda: run_with_guarded_scratch(run, end))
    with eager_trees():
        on_every_backend(run)


def test_suppression():
    with np.errstate(all="ignore"):
        explore(suppression)
