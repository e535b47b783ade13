"""Recognising outputs from their shapes, and refusing those that fit no reading or several."""

import pickle

import numpy as np
import pytest
from support.heads import EXPORTS, assert_objects, assert_same, make_scene
from support.readings import make, maps, reading, zeros

import roipool_native as rp
from roipool_native._heads import decoder as decoder_module


def test_repr_shows_the_last_reading():
    decoder = make(quants={"b": (0.1, 0)})
    assert repr(decoder) == (
        "Decoder('yolov8', (64, 64), task='detect', score_threshold=0.3, iou_threshold=0.5)"
    )
    decoder({"s": np.zeros((1, 3, 84), np.float16), "b": np.zeros((4, 84), np.int8)})
    assert repr(decoder).split("\n  ")[1:] == [
        "reads 'joined: 4; C' with 3 classes, 84 anchors, strides (8, 16, 32)",
        "boxes: cxcywh; scores: probabilities",
        "['s'] float16 (1, 3, 84): scores",
        "['b'] int8 (4, 84): boxes",
    ]


def test_80_classes_at_640_need_nothing():
    assert "80 classes, 8400 anchors, strides (8, 16, 32), NCHW" in reading(
        maps(64, 80, 1, sides=(80, 40, 20)), size=640
    )


def test_a_set_of_shapes_is_recognised_once(monkeypatch):
    calls, recognise = [], decoder_module.recognise
    monkeypatch.setattr(decoder_module, "recognise", lambda *a: calls.append(1) or recognise(*a))
    decoder = make()
    for _ in range(3):
        decoder(maps(64, 3))
        decoder(zeros((7, 84)))
    assert len(calls) == 2


def test_remembered_readings_are_bounded():
    decoder = make("yolov10")
    for rows in range(70):
        decoder(zeros((rows, 6)))
    assert len(decoder._plans) < 70


def test_a_map_of_one_row_is_not_ambiguous_with_a_table():
    outputs = zeros(*[(1, width, count) for width in (8, 4, 2) for count in (64, 3)])
    assert "3 classes" in reading(outputs, size=(8, 64))


def test_one_value_outputs_take_their_places_in_order():
    assert "[0] float32 (1, 1, 8, 8): scores at stride 8\n  [1] float32 (1, 64, 8, 8): boxes" in (
        reading(maps(1, 64, 1))
    )
    named = reading(maps(1, 64, 1), roles=["sum", None, None] * 3)
    assert "[2] float32 (1, 1, 8, 8): scores" in named


@pytest.mark.parametrize(
    ("keyword", "value", "outputs", "keywords"),
    [
        ("layout", "NHWC", zeros((22, 84), (16, 16, 16)), {"task": "segment"}),
        ("num_classes", 68, maps(4, 68), {"family": "yolov6"}),
        ("num_classes", 7, zeros((9, 6)), {"family": "rtdetr"}),
        ("roles", ["rows"], zeros((9, 6)), {"family": "rtdetr", "num_classes": 2}),
        ("roles", ["boxes", "scores"] * 3, maps(64, 64), {}),
        ("roles", [None, None, "sum", None] * 3, maps(64, 3, 1, 1), {"task": "obb"}),
        ("roles", ["boxes", None], zeros((4, 84), (4, 84)), {}),
    ],
)
def test_several_readings_name_the_keyword_that_settles_them(keyword, value, outputs, keywords):
    with pytest.raises(ValueError, match=f"more than one way: give {keyword}") as error:
        make(**keywords)(outputs)
    assert all(str(output.shape) in str(error.value) for output in outputs)
    assert len(make(**keywords, **{keyword: value})(outputs)) == 0


@pytest.mark.parametrize(
    ("outputs", "keywords"),
    [
        (zeros((1, 7, 340)), {}),
        (zeros((2, 7, 84)), {}),
        (zeros((4, 84)), {}),
        (zeros((0, 84)), {}),
        (zeros(()), {}),
        (maps(64, 3)[:-1], {}),
        (maps(64, 3) + maps(64, 3), {}),
        (maps(64, 3)[:4] + maps(64, 5)[4:], {}),
        (maps(64, 3)[:5] + zeros((1, 2, 2, 3)), {}),
        (maps(64, 3)[:5] + zeros((1, 4, 3)), {}),
        (maps(64, 3), {"num_classes": 4}),
        (maps(64, 3), {"layout": "NHWC"}),
        (maps(64, 3), {"roles": ["scores", "boxes"] * 3}),
        (maps(64, 3), {"task": "segment"}),
        (zeros((57, 84)), {"task": "pose"}),
        (zeros((9, 4), (8, 5)), {"family": "detr"}),
        (zeros((6, 300)), {"family": "yolov10"}),
        (zeros(*[(1, n, n + 1, n + 2, n + 3) for n in range(64)]), {"task": "segment"}),
    ],
)
def test_no_reading_lists_what_was_found_and_wanted(outputs, keywords):
    with pytest.raises(ValueError, match="fit no form") as error:
        make(**keywords)(outputs)
    for text in "wanted: (", "strides", "keypoint_shape", "input_size", str(outputs[-1].shape):
        assert text in str(error.value)


def test_the_wanted_shapes_are_spelt_out():
    with pytest.raises(ValueError, match="fit no form") as error:
        make("yolov5", (64, 96))(zeros((3, 3)))
    assert str(error.value).splitlines()[1:6] == [
        "found: [0] (3, 3)",
        "wanted: (A, 4+obj+C)",
        "wanted: (3*(4+obj+C), H, W) a level",
        "wanted: (3, H, W, 4+obj+C) a level",
        "with strides (8, 16, 32): (H, W) = (8, 12), (4, 6), (2, 3) and A = 378",
    ]


@pytest.mark.parametrize(
    ("error", "text", "keywords"),
    [
        (ValueError, "family", {"family": "yolov4"}),
        (ValueError, "input_size", {"size": 16385}),
        (ValueError, "input_size", {"size": (0, 64)}),
        (TypeError, "input_size", {"size": 64.5}),
        (ValueError, "score_threshold", {"score_threshold": float("nan")}),
        (ValueError, "iou_threshold", {"iou_threshold": None}),
        (ValueError, "iou_threshold", {"iou_threshold": 45}),
        (ValueError, "task", {"task": "track"}),
        (ValueError, "task", {"family": "yolov10", "task": "pose"}),
        (ValueError, "num_classes", {"num_classes": 0}),
        (ValueError, "keypoint_shape", {"task": "pose", "keypoint_shape": (17, 4)}),
        (ValueError, "keypoint_shape", {"task": "pose", "keypoint_shape": 17}),
        (ValueError, "task='pose'", {"keypoint_shape": (17, 3)}),
        (ValueError, "keypoint_shape", {"family": "scrfd", "keypoint_shape": (4, 2)}),
        (TypeError, "activated", {"activated": "sigmoid"}),
        (TypeError, "normalized", {"normalized": "no"}),
        (ValueError, "box_format", {"box_format": "xywh"}),
        (ValueError, "strides", {"strides": (32, 16, 8)}),
        (ValueError, "strides", {"strides": ()}),
        (ValueError, "strides", {"strides": range(1, 10**9)}),
        (ValueError, "anchors", {"anchors": np.ones((3, 3, 2))}),
        (ValueError, "anchors", {"family": "yolov5", "anchors": np.ones((3, 6))}),
        (ValueError, "anchors", {"family": "yolov5", "anchors": np.zeros((3, 3, 2))}),
        (ValueError, "strides", {"family": "yolov5", "anchors": np.ones((2, 3, 2))}),
        (ValueError, "layout", {"layout": "NC1HWC0"}),
        (ValueError, r"roles\[1\]", {"roles": ["boxes", "classes"]}),
        (ValueError, r"quants\['a'\]", {"quants": {"a": (-1.0, 0)}}),
        (ValueError, "quants", {"quants": [(1, 0)] * 65}),
        (ValueError, "max_detections", {"max_detections": -1}),
        (ValueError, "rotated_nms", {"rotated_nms": "exact"}),
        (TypeError, "clip", {"clip": (480, 640)}),
    ],
)
def test_bad_keywords_are_refused_at_once(error, text, keywords):
    with pytest.raises(error, match=text):
        make(**keywords)


@pytest.mark.parametrize(
    ("error", "text", "outputs", "keywords"),
    [
        (ValueError, "1 to 64", [], {}),
        (ValueError, "1 to 64", [None] * 65, {}),
        (TypeError, "outputs", None, {}),
        (TypeError, r"outputs\[1\]", [np.zeros(3), "scores"], {}),
        (TypeError, "8 or 16 bits", zeros((7, 84), dtype=np.int32), {}),
        (ValueError, r"quants\[0\]", zeros((7, 84), dtype=np.int8), {}),
        (ValueError, r"quants\[0\]", zeros((7, 84), dtype=np.uint16), {"quants": [(0.0, 0)]}),
        (ValueError, r"quants\[0\]", zeros((7, 84)), {"quants": [(0.5, 0)]}),
        (ValueError, "zero point", zeros((7, 84), dtype=np.uint8), {"quants": [(0.5, -1)]}),
        (ValueError, "quants must have an entry", maps(64, 3), {"quants": [None] * 5}),
        (ValueError, "quants must be one too", {"a": np.zeros((7, 84))}, {"quants": [None]}),
        (ValueError, "roles must be one too", zeros((7, 84)), {"roles": {"a": "packed"}}),
        (ValueError, "roles names", {"a": np.zeros((7, 84))}, {"roles": {"b": "packed"}}),
        (ValueError, "box_format", maps(64, 3), {"box_format": "xyxy"}),
        (ValueError, "normalized", maps(64, 3), {"normalized": True}),
        (ValueError, "box_format", zeros((7, 84)), {"family": "yolo26"}),
        (ValueError, "box_format", zeros((84, 35)), {"family": "picodet", "box_format": "xyxy"}),
        (ValueError, "box_format", zeros((84, 8)), {"family": "yolox", "normalized": True}),
        (ValueError, "anchors", maps(24, sides=(8, 4, 2, 1)), {"family": "yolov5"}),
    ],
)
def test_bad_outputs(error, text, outputs, keywords):
    with pytest.raises(error, match=text):
        make(**keywords)(outputs)


def test_quants_as_runtimes_report_them():
    (floats,), (whole,) = zeros((7, 84)), zeros((7, 84), dtype=np.uint8)
    assert len(make(quants=[(0.0, 0)])(floats)) == 0
    assert len(make(quants=[(np.float32([0.5]), np.int32([3]))], activated=True)(whole)) == 0
    assert len(make(quants=(0.5, 0.0))(whole)) == 0


def test_a_placement_must_be_for_this_input():
    with pytest.raises(ValueError, match="input_size"):
        make()(zeros((7, 84)), rp.Placement((480, 640), 96))
    with pytest.raises(TypeError, match="placement"):
        make()(zeros((7, 84)), (480, 640))


def test_levels_of_one_shape_get_a_remedy_that_works():
    outputs = maps(9, sides=(8, 4, 2, 1, 1))
    with pytest.raises(ValueError, match="roles cannot settle"):
        make("yolox", roles=["packed"] * 5)(outputs)
    assert len(make("yolox", strides=(8, 16, 32, 64))(outputs[:-1])) == 0


def test_strides_may_be_whole_floats():
    assert "strides (8, 16, 32)" in reading(maps(64, 3), strides=np.float32([8, 16, 32]))
    with pytest.raises(TypeError, match="strides"):
        make(strides=(8, 16.5))


def test_the_values_of_a_dict_are_a_list():
    outputs = maps(64, 3)
    assert reading(dict(enumerate(outputs)).values()) == reading(outputs)


def test_a_decoder_pickles_after_use(rng):
    scene = make_scene(rng, EXPORTS["scrfd_maps"], dtypes=[np.uint8])
    decoder = scene.decoder()
    objects = decoder(scene.outputs)
    assert_same(pickle.loads(pickle.dumps(decoder))(scene.outputs), objects)


def test_a_decoder_keeps_its_own_anchors(rng):
    scene = make_scene(rng, EXPORTS["yolov5_maps"])
    anchors = scene.export.anchors.astype(np.float32)
    decoder = scene.decoder(anchors=anchors)
    anchors[:] = 1
    assert_objects(decoder(scene.outputs), scene.expected())


def test_too_many_prototype_cells_are_refused():
    outputs = zeros((3, 7), (1, 2**14 + 2, 2**14), dtype=np.uint8)
    decoder = make("yolo26", (2**13 + 1, 2**13), task="segment", strides=[1], quants=[(1, 0)] * 2)
    with pytest.raises(ValueError, match="cells of a prototype"):
        decoder(outputs)


def test_too_many_scores_are_refused(monkeypatch):
    monkeypatch.setattr(decoder_module, "_MAX_SCORES", 3 * 84 - 1)
    with pytest.raises(ValueError, match="number of scores"):
        make()(zeros((7, 84)))
