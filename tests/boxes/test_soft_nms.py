"""Soft NMS."""

import math

import numpy as np
import pytest
from reference import overlap as reference
from support.cases import on_every_backend
from support.checks import assert_close, refused
from support.inputs import clustered_boxes

import roipool_native as rp

A, HALF, B = (0, 0, 10, 10), (0, 0, 10, 5), (20, 20, 30, 30)


def check(*inputs, **options):
    expected = reference.soft_nms(*inputs, **options)

    def run():
        indices, scores = rp.soft_nms(*inputs, **options)
        assert (indices.dtype, scores.dtype) == (np.int64, np.float32)
        assert indices.base is None
        assert scores.base is None
        assert_close(indices, expected[0], note=str(options))
        assert_close(scores, expected[1], 1e-6)

    on_every_backend(run)
    return expected[0].tolist(), expected[1].tolist()


@pytest.mark.parametrize("count", [0, 1, 2, 15, 17, 100])
@pytest.mark.parametrize("method", ["gaussian", "linear"])
def test_against_the_reference(rng, count, method):
    boxes, scores = clustered_boxes(rng, count)
    check(boxes, scores, method=method)
    classes = rng.integers(-1, 2, count)
    check(boxes, scores.round(1), method=method, sigma=0.1, score_threshold=0.2, classes=classes)
    check(boxes.astype("f8"), scores.astype("f8"), method=method, max_output=9, box_format="xywh")


def test_known_weights():
    assert check([A, HALF], [1, 0.5])[1] == pytest.approx([1, 0.5 * math.exp(-0.5)])
    assert check([A, HALF], [1, 0.5], method="linear", iou_threshold=0.49)[1] == [1, 0.25]
    assert check([A, HALF], [1, 0.5], method="linear", iou_threshold=0.5)[1] == [1, 0.5]


def test_a_score_must_stay_above_the_threshold():
    assert check([A, HALF, B], [1, 0.5, 0.25], method="linear", score_threshold=0.25)[0] == [0]
    assert check([A, A], [1, 0.5], method="linear", score_threshold=0)[0] == [0]


def test_a_lowered_score_ties_by_index():
    assert check([B, HALF, A], [0.25, 0.5, 1], method="linear")[0] == [2, 0, 1]
    assert check([HALF, B, A], [0.5, 0.25, 1], method="linear")[0] == [2, 0, 1]


def test_rows_that_are_not_finite_or_have_no_area():
    boxes = [(0, 0, np.inf, 10), A, A, (0,) * 4, (0,) * 4]
    assert check(boxes, [1, np.nan, 0.5, 0.25, 0.25]) == ([2, 3, 4], [0.5, 0.25, 0.25])


def test_float64_gets_its_own_answer():
    assert check([A, B], [0.99999998, 0.99999999])[0] == [1, 0]
    boxes = np.array([A, HALF]) / 128 + 5e6
    assert check(boxes, [1, 0.5], method="linear")[1] == [1, 0.25]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("method", ["hard", None]),
        ("sigma", [0, -1, np.nan, np.inf]),
        ("iou_threshold", [-0.1, 1.1]),
        ("score_threshold", [-0.1, np.nan]),
        ("max_output", [-1]),
        ("box_format", ["yxyx"]),
        ("boxes", [np.ones((2, 5)), [[8, 1, 2, 5]] * 2]),
        ("scores", [[1]]),
        ("classes", [[1], [0, 0.5]]),
    ],
)
def test_refusals(name, values):
    for value in values:
        with refused(ValueError, name):
            rp.soft_nms(**{"boxes": [A, B], "scores": [1, 1], name: value})
