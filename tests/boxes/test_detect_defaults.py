"""What runtimes really hand over gives the right objects, or an error that names the keyword."""

import functools

import numpy as np
import pytest
from support.checks import assert_close, peak_allocation, refused

import roipool_native as rp

pytestmark = pytest.mark.filterwarnings("error")
detect = functools.partial(rp.detect, score_threshold=0.25, iou_threshold=0.5)


def apart(count):
    return np.float32([[20 * i, 0, 20 * i + 10, 10] for i in range(count)])


def test_no_object_is_lost_by_default():
    assert len(detect(apart(150), np.full(150, 0.9)).boxes) == 150


def test_max_detections_looks_past_many_duplicates():
    boxes, scores = apart(3).repeat([5000, 1, 1], axis=0), np.linspace(0.9, 0.3, 5002, dtype="f4")
    assert detect(boxes, scores, max_detections=2).anchors.tolist() == [0, 5000]
    assert detect(boxes, scores, max_detections=2, pre_nms_top_k=5000).anchors.tolist() == [0]


def test_a_softmax_needs_its_background_stated():
    logits = np.float32([[9, 0], [0, 5]])
    with refused(ValueError, "background"):
        detect(apart(2), logits, activation="softmax")
    assert detect(apart(2), logits, activation="softmax", background=0).classes.tolist() == [1]
    assert len(detect(apart(2), logits, activation="softmax", background=None).boxes) == 2


def test_a_lone_column_has_no_softmax_and_no_background():
    with refused(ValueError, "activation"):
        detect(apart(2), [3.0, -2], activation="softmax", background=None)
    with refused(ValueError, "background"):
        detect(apart(2), [0.3, 0.9], background=0)


def test_large_logits_are_told_apart(backend):
    logits = np.float32([[17, 24]])
    assert detect(apart(1), logits, activation="sigmoid", multi_label=False).classes.tolist() == [1]
    twins = apart(1).repeat(2, axis=0)
    assert detect(twins, logits[0], activation="sigmoid").anchors.tolist() == [1]
    two_classes = np.float32([[0, 18], [0, 24]])
    assert detect(twins, two_classes, activation="softmax", background=0).anchors.tolist() == [1]


def test_float64_scores_are_told_apart(backend):
    twins, scores = apart(1).repeat(2, axis=0), [0.99999998, 0.99999999]
    assert detect(twins, scores).anchors.tolist() == [1]
    assert detect(apart(2), scores, score_threshold=0.999999985).anchors.tolist() == [1]
    assert detect(apart(1), [scores], multi_label=False).classes.tolist() == [1]


def test_float64_boxes_in_map_metres(backend):
    boxes = np.add([500_000, 5_400_000, 500_000.1, 5_400_000.1], [[0], [0.001], [0.2]])
    for found in (
        detect(boxes, [0.9, 0.8, 0.7]),
        detect(np.zeros((3, 4), np.float32), [0.9, 0.8, 0.7], boxes),
    ):
        assert_close(found.boxes, boxes[[0, 2]], 1e-8)
    assert_close(rp.decode_boxes(np.zeros((3, 4)), boxes), boxes, 1e-8)
    assert detect(np.float64(apart(2)) + 0.1, [0.9, 0.8]).boxes.dtype == np.float32


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16"])
def test_integer_outputs_need_their_quant(dtype):
    deltas, scores = np.array([[10, 0, 0, 0]] * 2, dtype), np.array([114, 3], dtype)
    with refused(ValueError, "scores_quant"):
        detect(apart(2), scores)
    with refused(ValueError, "deltas_quant"):
        detect(deltas, [0.9, 0.1], apart(2))
    with refused(ValueError, "deltas_quant"):
        rp.decode_boxes(deltas, apart(2))
    found = detect(deltas, scores, apart(2), deltas_quant=(0.5, 0), scores_quant=(1 / 128, 2))
    assert (found.boxes.tolist(), found.scores.tolist()) == ([[5, 0, 15, 10]], [0.875])
    assert rp.decode_boxes(deltas, apart(2), deltas_quant=(0.5, 0))[0].tolist() == [5, 0, 15, 10]


def test_tflites_quant_of_a_float_output():
    quants = {"deltas_quant": (0.0, 0), "scores_quant": (0.0, 0)}
    assert detect(apart(2), np.float32([0.1, 0.9]), **quants).anchors.tolist() == [1]


def test_a_step_shared_with_pixels_cannot_hold_scores():
    rows, quant = np.uint8([[4, 4, 40, 40, 0]]), (2.5, 0)
    with refused(ValueError, "scores_quant"):
        detect(rows[:, :4], rows[:, 4:], deltas_quant=quant, scores_quant=quant)


@pytest.mark.parametrize("score", [301, 2.2, -4])
def test_what_is_no_probability_needs_an_activation(score):
    with refused(ValueError, "activation.*Decoder"):
        detect(apart(2), [0.5, score])
    assert max(detect(apart(2), [0.5, score], activation=None).scores) == np.float32(
        max(score, 0.5)
    )


def test_a_high_score_is_noticed_in_any_row():
    with refused(ValueError, "activation"):
        detect(apart(300), np.r_[np.zeros(299), 2.2])


def test_probabilities_may_be_rounded_padded_or_masked():
    scores = [1.004, -0.004, -1, -np.inf, -1e9, np.nan]
    assert detect(apart(6), scores).anchors.tolist() == [0]


@pytest.mark.parametrize("classes", [4, 80])
def test_outputs_with_their_anchors_last(classes):
    output = np.full((1, 4 + classes, 100), 0.5, np.float32)
    with refused(ValueError, "transpose.*Decoder"):
        detect(output[:, :4], output[:, 4:], box_format="cxcywh")


@pytest.mark.parametrize(
    ("deltas", "scores"),
    [
        (np.zeros((1, 64, 8, 8)), np.zeros((1, 80, 8, 8))),
        (np.zeros((8, 8, 4)), np.zeros((8, 8, 80))),
        ([np.zeros((1, 64, n, n)) for n in (8, 4)], [np.zeros((1, 80, n, n)) for n in (8, 4)]),
        ([np.zeros((n, 4)) for n in (8, 4)], [np.zeros((n, 1)) for n in (8, 4)]),
        ({"conv1": np.zeros((8, 8, 64))}, np.zeros(3)),
    ],
)
def test_a_raw_head_is_sent_to_the_decoder(deltas, scores):
    with refused(ValueError, "Decoder"):
        detect(deltas, scores)


@pytest.mark.parametrize("anchors", [1, 2, 3])
def test_each_class_takes_its_own_deltas(anchors):
    deltas, scores = np.zeros((anchors, 3, 4), np.float32), np.zeros((anchors, 3), np.float32)
    deltas[..., 0], scores[0] = [0, 10, 20], [0.9, 0.8, 0.7]
    priors = apart(anchors)
    assert detect(deltas, scores, priors).boxes[:, 0].tolist() == [0, 10, 20]
    assert detect(deltas[None], scores[None], priors).boxes[:, 0].tolist() == [0, 10, 20]
    assert detect(deltas[:, 1:], scores, priors, background=0).boxes[:, 0].tolist() == [10, 20]
    assert detect(deltas[:, :2], scores, priors, background=2).boxes[:, 0].tolist() == [0, 10]
    assert rp.decode_boxes(deltas, priors)[0, :, 0].tolist() == [0, 10, 20]
    with refused(ValueError, rf"deltas.*reshape them to \({anchors}, 3, 4\)"):
        detect(deltas.reshape(anchors, 12), scores, priors)
    with refused(ValueError, "deltas.*each of the 3 classes"):
        detect(deltas[:, :2], scores, priors)


def test_a_class_axis_of_one_serves_every_class():
    deltas, scores = np.zeros((1, 2, 1, 4), np.float32), np.float32([[[0, 0.9], [0.8, 0]]])
    assert_close(detect(deltas, scores, apart(2)).boxes, apart(2))
    assert_close(rp.decode_boxes(deltas, apart(2)), apart(2))


def test_boxes_in_pixels_are_clipped_to_a_size():
    box = [[-5, 20, 90, 120]]
    assert detect(box, [0.9], clip=(100, 80)).boxes.tolist() == [[0, 20, 80, 100]]
    assert detect(box, [0.9], clip=64).boxes.tolist() == [[0, 20, 64, 64]]
    for name, value in ("clip", True), ("image_size", (480, 640)):
        with refused(ValueError, f"{name}.*pixels"):
            detect(box, [0.9], **{name: value})
        with refused(ValueError, f"{name}.*pixels"):
            detect(np.zeros((1, 4)), [0.1], box, **{name: value})


def test_boxes_are_clipped_before_suppression():
    found = detect([(0, 0, 1, 1), (0, 0, 3, 3)], [0.9, 0.8], clip=True, image_size=(10, 20))
    assert found.boxes.tolist() == [[0, 0, 20, 10]]


def test_a_small_box_is_dropped_before_it_can_suppress():
    boxes, scores = [(0, 0, 0.09, 0.2), (0, 0, 0.1, 0.2)], [0.9, 0.8]
    assert detect(boxes, scores, image_size=100, min_size=10).anchors.tolist() == [1]


def test_odd_candidates_among_sound_rows_are_no_error():
    boxes, scores = np.tile([0.1, 0.1, 0.5, 0.5], (100, 1)), np.r_[0.9, 0.9, np.zeros(98)]
    boxes[:2] = 0.5, 0.5, 0.4, 0.4
    assert len(detect(boxes, scores).boxes) == 2
    boxes[:2] = 0, 0, 30, 30
    assert detect(boxes, scores, clip=True).boxes.tolist() == [[0, 0, 1, 1]]


@pytest.mark.parametrize("padding", [0, 500])
def test_mostly_inverted_boxes_need_their_format(padding):
    boxes, scores = np.zeros((2 + padding, 4), np.float32), np.r_[0.9, 0.8, np.zeros(padding)]
    boxes[:2] = 8, 1, 2, 5
    with refused(ValueError, "box_format"):
        detect(boxes, scores)
    assert detect(boxes, scores, box_format="corners").boxes.tolist() == [[2, 1, 8, 5]]
    assert detect(boxes, scores, box_format="xywh").boxes.tolist() == [[8, 1, 10, 6]]
    assert len(detect(boxes, scores, box_format="xyxy").boxes) == 2


@pytest.mark.parametrize(
    ("prior_format", "prior"),
    [
        ("xyxy", (4, 7, 6, 11)),
        ("yxyx", (7, 4, 11, 6)),
        ("xywh", (4, 7, 2, 4)),
        ("cxcywh", (5, 9, 2, 4)),
        ("cycxhw", (9, 5, 4, 2)),
    ],
)
def test_prior_formats(prior_format, prior):
    deltas, moved = [[10, 0, 0, 0]], [[6, 7, 8, 11]]
    assert rp.decode_boxes(deltas, [prior], prior_format=prior_format).tolist() == moved
    assert detect(deltas, [0.9], [prior], prior_format=prior_format).boxes.tolist() == moved


@pytest.mark.parametrize(
    "priors",
    [[(0.6, 0.6, 0.1, 0.1)], [(x / 20, 0.5, 1, 1) for x in range(20)]],
    ids=["ssd", "blaze"],
)
def test_priors_as_centre_and_size_need_their_format(priors):
    deltas = np.zeros((len(priors), 4))
    with refused(ValueError, "prior_format"):
        rp.decode_boxes(deltas, priors)
    with refused(ValueError, "prior_format"):
        detect(deltas, deltas[:, 0], priors)


@pytest.mark.parametrize(
    ("name", "value"), [("variances", 0.1), ("size_coding", "bogus"), ("prior_format", "cxcywh")]
)
def test_keywords_for_priors_are_not_ignored_without_them(name, value):
    with refused(ValueError, f"{name}.*priors"):
        detect(apart(1), [0.9], **{name: value})


def test_an_aspect_ratio_is_no_max_size():
    with refused(ValueError, "max_sizes.*aspect_ratios"):
        rp.prior_box(1, 300, 60, [2])


@pytest.mark.parametrize(
    "options",
    [{}, {"priors": [], "activation": "softmax", "background": 0}, {"score_threshold": [0.1, 0.2]}],
)
def test_empty_lists_give_an_empty_result(options):
    assert [part.shape for part in detect([], [], **options)] == [(0, 4), (0,), (0,), (0,)]


def test_a_threshold_for_each_class_and_only_some_classes():
    boxes, scores = apart(2), np.float32([[0.5, 0.4, 0.3], [0.1, 0.6, 0.2]])
    assert detect(boxes, scores, score_threshold=[0.6, 0.5, 0.1]).classes.tolist() == [1, 2, 2]
    assert detect(boxes, scores, classes={0, 2}).classes.tolist() == [0, 2]
    assert detect(boxes, scores, classes=1, multi_label=False).anchors.tolist() == [1]
    assert len(detect(boxes, scores, classes=[]).boxes) == 0


def test_no_iou_threshold_suppresses_nothing():
    assert len(detect(apart(1).repeat(3, axis=0), [0.9] * 3, iou_threshold=None).boxes) == 3


@pytest.mark.parametrize("name", ["image_size", "clip", "merge", "min_size", "delta_order"])
def test_arguments_are_checked_before_any_copy(name):
    deltas, scores = np.ones((100_000, 4), ">f4"), np.ones((100_000, 4), np.int32)

    def call():
        with refused((TypeError, ValueError), name):
            detect(deltas, scores, deltas, **{name: "bad"})

    assert peak_allocation(call) < 500_000


def test_results_own_their_memory():
    assert all(part.flags.owndata for part in detect(apart(1).repeat(99, axis=0), [0.9] * 99))


def test_one_anchor_with_a_box_for_each_class():
    boxes, scores = apart(3)[None], np.float32([[0.1, 0.1, 0.8]])
    for found in detect(boxes, scores[None]), detect(boxes[:, 1:], scores, background=0):
        assert (found.classes.tolist(), found.boxes.tolist()) == ([2], [[40, 0, 50, 10]])
    with pytest.raises(ValueError, match=r"scores\[None\]"):
        detect(boxes, scores, background=0)


@pytest.mark.parametrize(("columns", "classes"), [(364, 90), (320, 81), (12, 2)])
def test_flat_deltas_with_or_without_a_background(columns, classes):
    with pytest.raises(ValueError, match="four columns for each class"):
        detect(np.zeros((20, columns)), np.full((20, classes), 0.5), apart(20))


def test_one_inverted_box_is_no_error_in_however_many_classes():
    assert detect([[8, 1, 2, 5]], [[0.9, 0.8]]).classes.tolist() == [0, 1]


def test_quantized_probabilities_may_be_a_step_outside():
    assert detect(apart(2), np.uint8([0, 5]), scores_quant=(0.2, 1)).anchors.tolist() == [1]
    assert detect(apart(2), np.uint8([9, 0]), scores_quant=(0.125, 0)).scores.tolist() == [1.125]
    with refused(ValueError, "activation"):
        detect(apart(2), np.uint8([10, 0]), scores_quant=(0.125, 0))


def test_empty_lists_take_any_quant():
    assert detect([], [], scores_quant=(0.01, 0), deltas_quant=(0.1, 0)).boxes.shape == (0, 4)


def test_centres_and_sizes_of_which_only_some_look_inverted():
    with refused(ValueError, "prior_format"):
        rp.decode_boxes(np.zeros((2, 4)), [[0.1, 0.1, 0.2, 0.2], [0.6, 0.6, 0.1, 0.1]])


def test_landmarks_beside_a_stated_background_are_not_boxes():
    deltas, scores = np.float32([[0, 0, 8, 8, *range(8)]] * 5), np.float32([[0.1, 0.9]] * 5)
    found = rp.detect(deltas, scores, score_threshold=0.5, iou_threshold=0.5, background=0)
    assert found.boxes.tolist() == [[0, 0, 8, 8]]
