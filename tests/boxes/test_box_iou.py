"""The IoU of every pair of boxes, upright and rotated, and NMS by the rotated one."""

import numpy as np
import pytest
from reference import overlap as reference
from support.cases import on_every_backend
from support.checks import assert_close, poisoned, refused
from support.inputs import clustered_boxes
from support.scenes import padded, scattered, turned
from support.views import VIEWS

import roipool_native as rp
from roipool_native._boxes import overlap

A, HALF = (0, 0, 10, 10), (0, 0, 10, 5)
OPERATORS = [(rp.box_iou, 4), (rp.box_iou_rotated, 5)]


def check(*boxes, **options):
    expected = reference.box_iou(*boxes, **options)
    on_every_backend(lambda: assert_close(rp.box_iou(*boxes, **options), expected))


@pytest.mark.parametrize("columns", [0, 1, 3, 4, 7, 8, 9, 33, 1024, 1027, 1040])
def test_against_the_reference(rng, columns):
    boxes = clustered_boxes(rng, columns + 5)[0]
    check(boxes[:5], boxes[5:])
    check(boxes[:0], boxes)


@pytest.mark.parametrize("box_format", ["xyxy", "xywh", "cxcywh", "corners"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int16", "int64"])
def test_formats_and_types(rng, box_format, dtype):
    boxes = rng.uniform(-3, 9, (40, 4)).astype(dtype)
    check(boxes[:20], boxes[20:], box_format=box_format)


def test_any_view(rng):
    boxes = clustered_boxes(rng, 20)[0]
    for view in VIEWS.values():
        check(view(boxes), view(boxes[:9]))


def test_boxes_without_area_give_zero(rng):
    boxes = np.nan_to_num(padded(rng, 50), posinf=0).astype("f4")
    check(boxes, boxes)
    assert not rp.box_iou(np.zeros((9, 4), "f4"), np.zeros((9, 4), "f4")).any()


@pytest.mark.parametrize(
    "boxes",
    [
        np.array([A, HALF]) / 128 + 5e6,
        np.array([A, HALF]) + 2**40,
        np.array([A, HALF], "f4") * np.float32(2.0**100),
    ],
)
def test_boxes_that_float32_arithmetic_would_spoil(boxes):
    assert rp.box_iou(boxes, boxes).tolist() == [[1, 0.5], [0.5, 1]]


def test_one_float64_set_makes_both_so():
    narrow, wide = np.array([[2**24, 0, 2**24 + 2, 1]], "f4"), [[2**24 + 1, 0, 2**24 + 2, 1.0]]
    assert rp.box_iou(narrow, wide).item() == rp.box_iou(wide, narrow).item() == 0.5


def test_either_set_can_be_mostly_inverted():
    with refused(ValueError, "boxes2.*box_format"):
        rp.box_iou([A] * 3, [[8, 1, 2, 5]] * 2)
    assert not rp.box_iou([A] * 3, [[8, 1, 2, 5]] * 2, box_format="xyxy").any()


@pytest.mark.parametrize("columns", [1, 255, 257])
def test_rotated_against_the_reference(rng, columns):
    boxes = turned(rng, scattered(rng, columns + 12) * [0.2, 0.2, 0.25, 0.25])
    boxes[::11, 2] *= -1
    expected = reference.box_iou_rotated(boxes[:12], boxes[12:])
    actual = rp.box_iou_rotated(boxes[:12], boxes[12:])
    assert_close(actual, expected, 1e-6)
    assert_close(actual == 0, expected == 0)


def test_rotated_on_a_grid_of_right_and_half_right_angles(rng):
    boxes = np.column_stack([rng.integers(1, 5, (40, 4)), rng.integers(-8, 8, 40) * np.pi / 4])
    for rows in boxes, boxes.astype("f4"):
        assert_close(rp.box_iou_rotated(rows, rows), reference.box_iou_rotated(rows, rows), 1e-6)


def test_rotated_collinear_edges(rng):
    boxes = turned(rng, scattered(rng, 300))
    boxes[::3, 3] *= 1e-9
    boxes[::7, 4] *= 1e30
    halves = boxes * np.array([1, 1, 0.5, 1, 1], "f4")
    assert (rp.box_iou_rotated(boxes, boxes).diagonal() == 1).all()
    assert (rp.box_iou_rotated(boxes, halves).diagonal() == 0.5).all()
    assert (rp.box_iou_rotated(halves, boxes).diagonal() == 0.5).all()


def test_a_positive_angle_turns_x_towards_y():
    on_the_diagonal = [[3, 3, 1, 1, 0]]
    assert rp.box_iou_rotated([[0, 0, 20, 2, np.pi / 4]], on_the_diagonal) == np.float32(1 / 40)
    assert rp.box_iou_rotated([[0, 0, 20, 2, -np.pi / 4]], on_the_diagonal) == 0


def test_two_negative_sides_are_no_box():
    assert rp.box_iou_rotated([[0, 0, -2, -2, 0]], [[0, 0, -2, -2, 0], [0, 0, 2, 2, 0]]).sum() == 0


@pytest.mark.parametrize("threshold", [0, 0.3, 0.7, 1])
def test_nms_rotated_against_the_reference(rng, threshold):
    boxes, scores = clustered_boxes(rng, 70)
    inputs = turned(rng, boxes), scores.round(1), threshold
    limits = {"classes": rng.integers(0, 3, 70), "score_threshold": 0.2, "max_output": 20}
    for options in {}, limits:
        expected = reference.nms_rotated(*inputs, **options)
        on_every_backend(
            lambda e=expected, o=options: assert_close(rp.nms_rotated(*inputs, **o), e)
        )


def test_nms_rotated_in_map_metres():
    boxes = [[5e6, 5e6, 0.1, 0.1, 1], [5e6 + 0.01, 5e6, 0.1, 0.1, 1], [5e6 + 0.2, 5e6, 0.1, 0.1, 1]]
    assert rp.nms_rotated(boxes, [3, 2, 1], 0.5).tolist() == [0, 2]


def test_nms_rotated_wants_five_columns():
    with refused(ValueError, r"boxes must have shape \(n, 5\)"):
        rp.nms_rotated([A], [1], 0.5)


@pytest.mark.concurrency
@pytest.mark.parametrize(("function", "columns"), OPERATORS)
def test_windows_threads_and_out(rng, monkeypatch, function, columns):
    boxes = clustered_boxes(rng, 50)[0]
    boxes = turned(rng, boxes) if columns == 5 else boxes
    expected = function(boxes[:23], boxes)
    monkeypatch.setitem(overlap.WINDOW_PAIRS, columns, 60)
    monkeypatch.setattr(overlap, "WINDOW_COLUMNS", 12)
    for threads in 1, 3:
        out = poisoned((23, 50))
        assert function(boxes[:23], boxes, out=out, threads=threads) is out
        assert_close(out, expected)


@pytest.mark.parametrize(("function", "columns"), OPERATORS)
def test_refusals(function, columns):
    good, out = np.ones((3, columns), "f4"), poisoned((3, 3))
    for value in np.nan, np.inf, 1e200:
        bad = good.astype("f8")
        bad[2, 1] = value
        with refused(ValueError, "boxes2 row 2", out):
            function(good, bad, out=out)
    with refused(ValueError, "boxes1 must have shape", out):
        function(good[:, 1:], good, out=out)
    with refused(ValueError, "threads", out):
        function(good, good, out=out, threads=0)
    frozen = poisoned((3, 3))
    frozen.flags.writeable = False
    for wrong in poisoned((3, 4)), poisoned((3, 3), "f8"), poisoned((3, 6))[:, ::2], frozen:
        with refused((TypeError, ValueError), "out", wrong):
            function(good, good, out=wrong)
    with refused(ValueError, "out overlaps boxes1"):
        function(good, good.copy(), out=good.ravel()[:9].reshape(3, 3))
