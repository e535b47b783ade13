"""From a detector's raw outputs to boxes."""

from pathlib import Path

import numpy as np
import pytest
import reference
from support.cases import on_every_backend
from support.checks import assert_close, refused
from support.detections import THRESHOLDS, assert_same_detections, detect_runner, stored_outputs
from support.inputs import BYTES, DTYPES, detector_outputs
from support.views import VIEWS

import roipool_native as rp

pytestmark = pytest.mark.filterwarnings("error")
every_activation = pytest.mark.parametrize("activation", [None, "sigmoid", "softmax"])
RAW = {**THRESHOLDS, "activation": None}
APART = np.array([(0, 0, 10, 10), (20, 20, 30, 30), (40, 40, 50, 50)], np.float32)


def check(*inputs, **options):
    run = detect_runner(*inputs, **options)
    on_every_backend(run)
    return run()


@every_activation
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("anchors", "classes"), [(1, 2), (67, 3), (131, 21), (45, 80)])
def test_types_and_transposed_views(rng, activation, dtype, anchors, classes):
    (deltas, scores, priors), quants = stored_outputs(rng, anchors, classes, dtype)
    options = {"activation": activation, "multi_label": anchors != 67, "background": None, **quants}
    assert len(check(deltas, scores, priors, **options).boxes)
    check(np.asfortranarray(deltas), np.asfortranarray(scores), priors, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"background": 0},
        {"background": 4, "multi_label": False},
        {"background": 3, "activation": "softmax", "multi_label": False, "score_threshold": 0.1},
        {"background": 4, "activation": "softmax", "score_threshold": 0.05},
        {"multi_label": False},
        {"class_agnostic": True},
        {"max_detections": 0},
        {"max_detections": 4},
        {"pre_nms_top_k": 11},
        {"pre_nms_top_k": 10**12},
        {"merge": "weighted"},
        {"merge": "weighted", "class_agnostic": True, "max_detections": 3},
        {"merge": "weighted", "pre_nms_top_k": 20, "image_size": 300},
        {"image_size": (480, 640)},
        {"image_size": (480, 640), "clip": True, "variances": (2, 2, 1, 1)},
        {"clip": True, "variances": (2, 2, 1, 1)},
        {"variances": 0.2, "delta_order": "yx"},
        {"variances": np.linspace(0.05, 0.4, 240).reshape(60, 4), "delta_order": "yx"},
        {"score_threshold": 0},
        {"score_threshold": -1},
        {"score_threshold": 1},
        {"iou_threshold": 0},
        {"iou_threshold": 1},
        {"iou_threshold": None},
        {"score_threshold": [0.9, 0.001, 0.6, 0.8, 0.2]},
        {"score_threshold": [0.9, 0.1, 0.6, 0.8, 0.2], "activation": "softmax", "background": 1},
        {"classes": [2, 4], "multi_label": False},
        {"image_size": (480, 640), "clip": (300, 200), "min_size": 30},
        {"prior_format": "cycxhw"},
    ],
    ids=lambda options: "-".join(options),
)
def test_options(rng, options):
    check(*detector_outputs(rng, 60, 5), **{"activation": "sigmoid"} | options)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((8732, 21), {"activation": "softmax", "background": None, "score_threshold": 0.7}),
        ((8400, 80), {}),
    ],
    ids=["ssd300", "yolo"],
)
def test_outputs_of_real_size(rng, shape, options):
    deltas, scores, priors = detector_outputs(rng, *shape)
    assert len(check(deltas[::-1], scores[::-1].copy(), priors[::-1], **options).boxes) > 10


@pytest.mark.parametrize("box_format", ["xyxy", "xywh", "cxcywh"])
def test_decoded_boxes_sliced_from_one_yolo_tensor(rng, box_format):
    _, scores, boxes = detector_outputs(rng, 90, 7)
    rows = np.hstack([boxes * 640, scores]).T.copy().T
    assert len(check(rows[:, :4], rows[:, 4:], box_format=box_format, multi_label=False).boxes)


def test_shapes_and_views_of_the_inputs(rng, backend):
    deltas, scores, priors = detector_outputs(rng, 50, 1)
    expected = check(deltas, scores, priors)
    forms = [(deltas, scores[:, 0]), (deltas[None], scores[None]), (deltas[None], scores.T)]
    forms += [(np.hstack([deltas, deltas + 1]), scores)]
    for form in forms:
        assert_same_detections(rp.detect(*form, priors, **RAW), expected)
    inputs = detector_outputs(rng, 50, 3)
    expected = check(*inputs)
    for name, view in VIEWS.items():
        assert_same_detections(rp.detect(*map(view, inputs), **RAW), expected, name)


@every_activation
@pytest.mark.parametrize("dtype", BYTES)
def test_quantized_outputs_detect_as_dequantized_ones(rng, backend, activation, dtype):
    """Thresholds that equal a score that occurs show a rounding slip in the raw comparison."""
    (deltas, scores, priors), quants = stored_outputs(rng, 40, 4, dtype)
    real = map(reference.dequantize, (deltas, scores), quants.values())
    inputs, options = (
        (*real, priors),
        {"activation": activation, "background": None, "iou_threshold": 0.9},
    )
    occurring = rp.detect(*inputs, score_threshold=0.3, **options).scores[::5]
    for threshold in [*occurring, *np.nextafter(occurring, np.float32(0)), -99, 99]:
        options["score_threshold"] = float(threshold)
        found = rp.detect(deltas, scores, priors, **options, **quants)
        assert_same_detections(found, rp.detect(*inputs, **options), str(threshold))


@every_activation
def test_a_score_must_exceed_the_threshold(backend, activation):
    scores = np.array([[2.5, 0.1], [1.3, 0.1], [0.7, 0.1]], np.float32)
    options = {"activation": activation, "iou_threshold": 0.5, "background": 1}
    every = rp.detect(APART, scores, score_threshold=0, **options).scores
    assert len(every) == 3
    for rank, score in enumerate(every):
        below = np.nextafter(score, np.float32(0))
        assert len(rp.detect(APART, scores, score_threshold=score, **options).scores) == rank
        assert len(rp.detect(APART, scores, score_threshold=below, **options).scores) == rank + 1


@pytest.mark.parametrize("activation", ["sigmoid", "softmax"])
def test_extreme_logits(activation):
    scores = np.array([[-148, -1e30], [1e30, -148], [-148, 148]], np.float32)
    assert check(APART, scores, activation=activation, background=None).scores.tolist()[-2:] == [
        1,
        1,
    ]


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("merge", ["hard", "weighted"])
def test_rows_that_are_not_finite_are_dropped(backend, merge, multi_label):
    boxes = np.vstack([APART[:1], APART[:1], APART[:2]])
    boxes[0, 2] = np.nan
    scores = np.array([0.9, np.nan, 0.7, 0.8], np.float32)
    found = rp.detect(boxes, scores, merge=merge, multi_label=multi_label, **THRESHOLDS)
    assert found.anchors.tolist() == [3, 2]
    assert_close(found.boxes, APART[[1, 0]], 1e-5)


def test_ties_go_to_the_lower_anchor_then_class():
    scores = np.full((3, 2), 0.5, np.float32)
    for given in (scores, np.asfortranarray(scores)):
        found = check(APART, given, pre_nms_top_k=5)
        assert (found.anchors.tolist(), found.classes.tolist()) == (
            [0, 0, 1, 1, 2],
            [0, 1, 0, 1, 0],
        )
        assert check(APART, given, multi_label=False).classes.tolist() == [0, 0, 0]


@pytest.mark.parametrize("anchors", [0, 3])
@pytest.mark.parametrize("merge", ["hard", "weighted"])
def test_nothing_found(anchors, merge):
    found = check(APART[:anchors], np.zeros((anchors, 2), np.float32), APART[:anchors], merge=merge)
    assert [part.shape for part in found] == [(0, 4), (0,), (0,), (0,)]


@pytest.mark.parametrize(
    ("merge", "face"),
    [("hard", (176.68, 83.91, 272.49, 179.72)), ("weighted", (177.57, 82.87, 272.91, 178.22))],
)
def test_blazeface_finds_the_astronaut(merge, face):
    with np.load(Path(__file__).parents[1] / "data" / "blazeface_astronaut.npz") as outputs:
        regressors, logits = outputs["regressors"], outputs["logits"]
    layers = rp.prior_box(16, 128, [128] * 2), rp.prior_box(8, 128, [128] * 6)
    found = check(
        regressors,
        logits,
        np.concatenate([boxes for boxes, _ in layers]),
        variances=1 / 128,
        size_coding="linear",
        activation="sigmoid",
        score_threshold=0.5,
        iou_threshold=0.3,
        merge=merge,
        image_size=512,
    )
    assert (found.anchors.tolist(), found.classes.tolist()) == ([143], [0])
    assert_close(found.scores, np.array([0.921739]), 1e-6)
    assert_close(found.boxes, np.array([face]), 0.006)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("deltas", [APART[:, :3], np.stack([APART] * 2), APART[0], APART.astype(complex)]),
        ("scores", [np.ones(2, "f4"), np.ones((2, 3), "f4"), np.ones((2, 3, 2), "f4")]),
        ("priors", [APART[:2], APART[:, :3], np.stack([APART] * 2)]),
        ("score_threshold", [np.nan, "0.5", [], [0.1] * 3, [0.1, np.nan], [[0.1], [0.1]]]),
        ("classes", [2, -1, [0.5], "0", [True, False]]),
        ("clip", [(0, 4), (1, 2, 3), 0.5, "False"]),
        ("min_size", [-1, np.nan]),
        ("multi_label", ["False"]),
        ("class_agnostic", ["False"]),
        ("prior_format", ["bogus"]),
        ("iou_threshold", [-0.1, 1.5, np.nan]),
        ("activation", ["relu"]),
        ("background", [2, -3, 0.5]),
        ("max_detections", [-1, 1.5]),
        ("pre_nms_top_k", [-1, 1.5]),
        ("merge", ["soft"]),
        ("box_format", ["yxyx"]),
        ("image_size", [0, (1, 2, 3), np.nan]),
        ("deltas_quant", [(0.1, 0)]),
        ("scores_quant", [(0, 0), (-1, 0), (0.1, 256)]),
        ("variances", [(1, 2), np.ones((2, 4))]),
        ("size_coding", ["log"]),
        ("delta_order", ["hw"]),
    ],
)
def test_refusals(name, values):
    valid = {"deltas": APART, "scores": np.full((3, 2), 4, np.uint8), "priors": APART, **THRESHOLDS}
    valid["scores_quant"] = 0.2, 0
    assert len(rp.detect(**valid).boxes)
    for value in values:
        with refused((TypeError, ValueError), name):
            rp.detect(**valid | {name: value})
