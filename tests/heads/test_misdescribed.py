"""Heads whose shapes fit a reading, but whose values show that it is the wrong one."""

from dataclasses import replace

import numpy as np
import pytest
from support.heads import EXPORTS, assert_objects, make_scene
from support.readings import make, maps, zeros

import roipool_native as rp


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
@pytest.mark.parametrize(
    "name", ["yolov8_maps", "yolov8_bare", "yolov5_maps", "retinaface", "detr"]
)
def test_the_other_activation_is_an_error_until_stated(name, dtype, rng, backend):
    export = EXPORTS[name]
    usual = export.rules.activation
    other = None if usual else "sigmoid" if export.rules.background is None else "softmax"
    export = replace(export, rules=replace(export.rules, activation=other))
    scene = make_scene(rng, export, dtypes=[dtype])
    with pytest.raises(ValueError, match=f"activated={bool(usual)}.*task"):
        scene.decoder()(scene.outputs)
    assert_objects(scene.decoder(activated=bool(usual))(scene.outputs), scene.expected())


def test_only_the_first_64_anchors_are_sampled():
    output = np.zeros((7, 84), np.float32)
    output[6, 64], output[5, 3] = -5, -0.09
    assert len(make()(output)) == 0
    output[6, 63] = -0.11
    with pytest.raises(ValueError, match="activated"):
        make()(output)
    assert len(make(activated=True)(output)) == 0


def test_equal_logits_are_no_error():
    assert len(make(score_threshold=0.6)(maps(67))) == 0


def test_a_pose_read_as_classes_is_an_error():
    output = np.zeros((56, 84), np.float32)
    output[:7, 70] = 30, 30, 10, 20, 0.9, 31, 22
    with pytest.raises(ValueError, match=r"31 is no probability.*activated.*task"):
        make(activated=True)(output)
    assert make(task="pose")(output).keypoints[0, 0].tolist() == [31, 22, 0]


def test_fractions_read_as_pixels_are_an_error_until_stated(rng):
    scene = make_scene(rng, EXPORTS["yolov8_cut"])
    with pytest.raises(ValueError, match="normalized=True"):
        scene.decoder(normalized=None)(scene.outputs, rp.Placement((1080, 1920), scene.size))
    assert scene.decoder(normalized=False)(scene.outputs).boxes.max() < 2


def test_pixels_read_as_fractions_are_an_error_until_stated():
    rows = np.float32([[30, 30, 10, 10, 0.9, 0, 0]])
    with pytest.raises(ValueError, match="normalized=False"):
        make("rtdetr")(rows)
    assert make("rtdetr", normalized=False)(rows).boxes.tolist() == [[25, 25, 35, 35]]


@pytest.mark.parametrize("side", [20, 100])  # the exponential of the second overflows
def test_decoded_boxes_read_as_raw_are_an_error_until_stated(side):
    output = np.zeros((84, 7), np.float32)
    output[9] = 30, 30, side, side, 0.9, 0.9, 0
    with pytest.raises(ValueError, match="box_format='cxcywh'"):
        make("yolox")(output)
    objects = make("yolox", box_format="cxcywh")(output)
    assert objects.boxes.tolist() == [2 * [30 - side / 2] + 2 * [30 + side / 2]]


def test_a_raw_box_that_overflows_is_only_dropped():
    output = np.zeros((84, 7), np.float32)
    output[9] = 0.5, 0.5, 100, 100, 0.9, 0.9, 0
    assert len(make("yolox")(output)) == 0


def test_a_quant_too_coarse_for_probabilities_is_an_error_until_stated():
    outputs = zeros((7, 84), dtype=np.uint8)
    with pytest.raises(ValueError, match=r"steps of 2\.5.*apart"):
        make(quants=[(2.5, 0)])(outputs)
    assert len(make(quants=[(2.5, 0)], activated=True)(outputs)) == 0
