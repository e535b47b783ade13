"""Non-maximum suppression."""

import numpy as np
import pytest
from reference import overlap as reference
from support.cases import on_every_backend
from support.checks import assert_close, peak_allocation, refused
from support.inputs import clustered_boxes
from support.memory import drop_scratch
from support.views import VIEWS

import roipool_native as rp

A, B = (0, 0, 10, 10), (20, 20, 30, 30)


def check(op, *inputs, **options):
    expected = getattr(reference, op)(*inputs, **options)

    def run():
        kept = getattr(rp, op)(*inputs, **options)
        assert kept.dtype == np.int64
        assert_close(kept, expected, note=str(options))

    on_every_backend(run)
    return expected


@pytest.mark.parametrize("count", [0, 1, 2, 3, 5, 7, 8, 9, 15, 17, 33, 65, 100, 257, 1000])
def test_against_the_reference(rng, count):
    boxes, scores = clustered_boxes(rng, count)
    for threshold in (0, 0.5, 0.8) if count < 1000 else (0.5,):
        check("nms", boxes, scores, threshold)
    check("batched_nms", boxes, scores.round(1), rng.integers(0, 3, count), 0.3)


@pytest.mark.exhaustive
def test_6000_boxes(rng):
    check("nms", *clustered_boxes(rng, 6000), 0.3)


@pytest.mark.parametrize("box_format", ["xyxy", "xywh", "cxcywh", "corners"])
@pytest.mark.parametrize("max_output", [None, 0, 1, 7, 10**12])
def test_options(rng, box_format, max_output):
    boxes, scores = clustered_boxes(rng, 90)
    if box_format != "xyxy":
        boxes[:, 2:] -= boxes[:, :2]
    options = {"box_format": box_format, "max_output": max_output, "score_threshold": 0.3}
    check("nms", boxes, scores, 0.4, **options)
    check("batched_nms", boxes, scores, rng.integers(0, 4, 90), 0.4, **options)


@pytest.mark.parametrize("threshold", [0, 0.1, 0.2, 0.25, 0.3, 1 / 3, 0.5, 0.6, 0.7, 1])
def test_overlaps_that_equal_the_threshold(rng, threshold):
    """Small whole-number boxes, some inverted or empty, meet simple fractions exactly."""
    origin = rng.integers(0, 5, (120, 2))
    boxes = np.hstack([origin, origin + rng.integers(-1, 6, (120, 2))])
    for rows in boxes, boxes.astype(np.float64):
        check("nms", rows, rng.integers(-3, 4, 120), threshold)


def test_thresholds_one_step_either_side_of_the_overlap(rng):
    for width in rng.uniform(1, 9, 20).astype(np.float32):
        boxes, scores = np.array([A, (0, 0, width, 10)], np.float32), np.array([2, 1])
        area = width * np.float32(10)
        iou = float(area / ((np.float32(100) + area) - area))
        assert len(check("nms", boxes, scores, iou)) == 2
        assert len(check("nms", boxes, scores, np.nextafter(iou, 0))) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("boxes", "scores", "kept"),
    [
        pytest.param([(np.nan,) * 4, A, B], [0.9, 0.8, 0.7], [1, 2], id="nan-box"),
        pytest.param([(0, 0, np.inf, 10), A, B], [0.9, 0.7, 0.8], [2, 1], id="infinite-corner"),
        pytest.param([A, A, B], [np.nan, 0.8, 0.7], [1, 2], id="nan-score"),
        pytest.param([A, A, A], [0.5, 0.5, 0.5], [0], id="equal"),
        pytest.param([A, A], [-0.0, 0.0], [0], id="signed-zero-scores"),
        pytest.param([(1, 1, 1, 1), (50, 50, 50, 50)], [0.9, 0.8], [0, 1], id="zero-area-apart"),
        pytest.param([(1, 1, 1, 1)] * 2, [0.9, 0.8], [0, 1], id="zero-area-together"),
        pytest.param([A, B], [-2, -1], [1, 0], id="negative-scores"),
        pytest.param([A, B], [-np.inf, np.inf], [1, 0], id="infinite-scores"),
        pytest.param([(-3e38, 0, 3e38, 1)] * 2, [2, 1], [0, 1], id="area-overflows"),
        pytest.param(np.zeros((0, 4)), [], [], id="no-boxes"),
    ],
)
def test_inputs_that_break_other_libraries(boxes, scores, kept):
    boxes, scores = np.array(boxes, np.float32), np.array(scores, np.float32)
    assert check("nms", boxes, scores, 0.5).tolist() == kept
    assert check("batched_nms", boxes, scores, np.full(len(boxes), 3), 0.5).tolist() == kept


def test_float16_areas_do_not_overflow():
    boxes = np.array([(0, 0, 260, 260), (0, 0, 250, 250)], np.float16)
    assert check("nms", boxes, np.array([0.9, 0.8], np.float16), 0.5).tolist() == [0]


def test_classes_never_interact():
    scores = np.array([0.9, 0.8])
    negative = np.array([A, (-11, -11, -1, -1)])
    assert check("batched_nms", negative, scores, np.array([0, 1]), 0.5).tolist() == [0, 1]
    for classes in ([0, 2**32], [2**24, 2**24 + 1], [-1, 2**63 - 1], [2**53, 2**53 + 1]):
        assert len(check("batched_nms", np.array([A, A]), scores, np.array(classes), 0.5)) == 2


def test_a_score_must_exceed_the_threshold_in_float32():
    scores = np.array([0.3, np.nextafter(np.float32(0.3), np.float32(1))], np.float32)
    assert check("nms", np.array([A, B]), scores, 0.5, score_threshold=0.3).tolist() == [1]


def test_float64_scores_are_compared_as_float64(rng):
    assert check("nms", [A, A], [0.99999998, 0.99999999], 0.5).tolist() == [1]
    assert check("nms", [A, B], [0.3, 0.3 + 1e-12], 0.5, score_threshold=0.3).tolist() == [1]
    assert check("nms", [A, B], [1e300, 1e301], 0.5).tolist() == [1, 0]
    assert check("nms", [A, A], [-0.0, 0.0], 0.5).tolist() == [0]
    scores = rng.choice([-1, 0.5, 1], 200) + rng.integers(-9, 9, 200) * 1e-12
    check("nms", clustered_boxes(rng, 200)[0], scores, 0.5)


@pytest.mark.parametrize(("dtype", "low"), [("i4", 2**24), ("i8", -(2**60)), ("u8", 2**63)])
def test_wide_integer_scores(dtype, low):
    scores = np.array([low, low + 1], dtype)
    assert rp.nms([A, B], scores, 0.5).tolist() == [1, 0]
    assert rp.nms([A, B], scores, 0.5, score_threshold=low).tolist() == [1]


@pytest.mark.parametrize("box_format", [None, "xywh", "cxcywh", "corners"])
@pytest.mark.parametrize(
    ("dtype", "origin", "side"),
    [("f8", 5e6, 0.1), ("g", 5e6, 0.1), ("i4", 2**30, 10), ("u8", 2**50, 10)],
)
def test_small_boxes_far_from_the_origin(box_format, dtype, origin, side):
    """The second box is a duplicate of the first, and the third is beside them."""
    lows = origin + np.array([[0, 0], [side / 10, 0], [side * 1.1, 0]])
    seconds = side + (0 * lows if box_format in ("xywh", "cxcywh") else lows)
    boxes = np.hstack([lows, seconds]).astype(dtype)
    assert rp.nms(boxes, [3, 2, 1], 0.5, box_format=box_format).tolist() == [0, 2]
    assert rp.batched_nms(boxes, [3, 2, 1], [7] * 3, 0.5, box_format=box_format).tolist() == [0, 2]


def test_integers_that_float64_cannot_hold_are_refused():
    with refused(ValueError, r"boxes row 1.*2\*\*53"):
        rp.nms([A, (2**60, 0, 2**60 + 1, 1)], [1, 1], 0.5)


def test_mostly_inverted_boxes_need_their_format_stated():
    boxes = [[8, 1, 2, 5]] * 2 + [A] + [[0, 0, 0, 0]] * 9
    scores = [3, 2, 1] + [0] * 9
    with refused(ValueError, "boxes.*row 0.*box_format"):
        rp.nms(boxes, scores, 0.5)
    with refused(ValueError, "box_format"):
        rp.batched_nms(boxes, scores, [0] * 12, 0.5)
    for box_format, kept in ("xyxy", [0, 1, 2]), ("xywh", [0, 2]), ("corners", [0, 2]):
        options = {"box_format": box_format, "score_threshold": 0}
        assert check("nms", boxes, scores, 0.5, **options).tolist() == kept


def test_a_few_inverted_boxes_do_not_stop_a_frame():
    assert rp.nms([[8, 1, 2, 5]], [1], 0.5).tolist() == [0]
    assert rp.nms([[8, 1, 2, 5]] * 2 + [A] * 2, [4, 3, 2, 1], 0.5).tolist() == [0, 1, 2]


def test_a_float32_threshold_keeps_an_equal_overlap_as_onnxruntime_does():
    boxes = np.array([A, (0, 0, 10, 3)], np.float32)
    assert rp.nms(boxes, [2, 1], 0.3).tolist() == [0]
    assert rp.nms(boxes, [2, 1], np.float32(0.3)).tolist() == [0, 1]


def test_a_result_owns_only_its_own_memory():
    kept = rp.nms(np.tile(np.float32(A), (1000, 1)), np.ones(1000), 0.5)
    assert (kept.tolist(), kept.base) == ([0], None)


@pytest.mark.process
@pytest.mark.parametrize(
    "bad", [{"iou_threshold": 2}, {"max_output": -1}, {"box_format": ""}, {"scores": [1]}]
)
def test_arguments_are_checked_before_any_copy(bad):
    boxes = np.broadcast_to(np.float16(A), (10**6, 4))
    valid = {"scores": boxes[:, 0], "classes": boxes[:, 0], "iou_threshold": 0.5}

    def call():
        with refused(ValueError, next(iter(bad))):
            rp.batched_nms(boxes, **{**valid, **bad})

    assert peak_allocation(call) < 100_000


def test_any_view_and_type(rng):
    boxes, scores = clustered_boxes(rng, 30)
    classes = rng.integers(0, 2, (30, 1))
    for view in VIEWS.values():
        check("batched_nms", view(boxes), view(scores[:, None])[:, 0], view(classes)[:, 0], 0.5)
    for dtype in ("float64", "float16", "int16", "uint8"):
        inputs = (
            abs(boxes / 3).astype(dtype),
            (scores * 99).astype(dtype),
            classes[:, 0].astype("u1"),
        )
        check("batched_nms", *inputs, 0.5)


def test_early_stop_and_linear_memory(backend):
    """All 100,000 boxes are apart: a table of their overlaps would take over a gigabyte."""
    count = 100_000
    left = np.arange(count, dtype=np.float32) * 2
    boxes, kept = np.column_stack([left, left, left + 1, left + 1]), []
    drop_scratch()
    assert (
        peak_allocation(lambda: kept.extend(rp.nms(boxes, left, 0.5, max_output=3))) < count * 200
    )
    assert kept == [count - 1, count - 2, count - 3]


@pytest.mark.parametrize(
    ("name", "values", "error"),
    [
        ("iou_threshold", [-0.1, 1.1, np.nan, np.inf], ValueError),
        ("iou_threshold", [None, "0.5"], TypeError),
        ("score_threshold", [np.nan], ValueError),
        ("max_output", [-1, 1.5], (TypeError, ValueError)),
        ("box_format", ["yxyx"], ValueError),
        ("boxes", [np.ones((3, 5)), np.ones(4), np.ones((3, 4, 1))], ValueError),
        ("boxes", [np.ones((3, 4), complex)], TypeError),
        ("scores", [np.ones(2), np.ones((3, 2))], ValueError),
        ("classes", [np.ones(2, int), np.ones((3, 2), int)], ValueError),
        ("classes", [np.array([0, 0.5, np.nan])], (TypeError, ValueError)),
    ],
)
def test_refusals(name, values, error):
    valid = {"boxes": np.ones((3, 4)), "scores": np.ones(3), "iou_threshold": 0.5}
    for value in values:
        with refused(error, name):
            rp.batched_nms(**valid | {"classes": np.ones(3, int), name: value})
        if name != "classes":
            with refused(error, name):
                rp.nms(**valid | {name: value})


def test_padding_that_the_threshold_drops_is_not_taken_for_another_format():
    boxes, scores = [[0, 0, 10, 10]] + [[0, 0, -1, -1]] * 9, [0.9] + [0] * 9
    assert rp.nms(boxes, scores, 0.5, score_threshold=0.1).tolist() == [0]
    assert rp.soft_nms(boxes, scores)[0].tolist() == [0]
    with refused(ValueError, "box_format"):
        rp.nms(boxes, scores, 0.5, score_threshold=-1)
