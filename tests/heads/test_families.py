"""Declaring a family of heads."""

import numpy as np
import pytest
from reference.heads import Rules
from support.heads import Export, assert_objects, make_scene
from support.readings import make, maps

import roipool_native as rp


def test_a_family_is_a_declaration(rng):
    family = rp.Family("mine", [rp.Form("level: obj+C; 12", "sides", logits=True)], offset=0.25)
    export = Export(family, "map:os map:b", Rules("sides", "sigmoid", offset=0.25), 12)
    scene = make_scene(rng, export, dtypes=[np.int8])
    objects = scene.decoder()(scene.outputs)
    assert len(objects) > 0
    assert_objects(objects, scene.expected())


@pytest.mark.parametrize(
    ("outputs", "boxes"),
    [
        ("4; C", "exp"),
        ("level: 4; D", "exp"),
        ("level: 4; [C", "exp"),
        ("level: 4; [C]", "exp"),
        ("level: 4; 4; C", "exp"),
        ("level: 4; bg; C", "exp"),
        ("level: bg+4+C", "exp"),
        ("level: 4+obj+C+bg", "exp"),
        ("level: 8; C", "exp"),
        ("level: 260; C", "sides"),
        ("level: 4; C", None),
        ("free: 4+score", "xyxy"),
        ("free: 4; C", "sides"),
        ("free: 4; joined: C", "xyxy"),
    ],
)
def test_forms_that_mean_nothing_are_refused(outputs, boxes):
    with pytest.raises(ValueError, match=r"cannot|needs|4 values"):
        rp.Form(outputs, boxes)


def test_declarations_that_lack_values_are_refused():
    with pytest.raises(ValueError, match="tasks"):
        rp.Form("level: 4; C; [X]", "sides", tasks=["obb"])
    form = rp.Form("level: 4; C; X", "sides")
    with pytest.raises(ValueError, match="keypoint_shape"):
        rp.Family("mine", [form], keypoint_shape=(5, 1))
    with pytest.raises(ValueError, match="obj"):
        rp.Family("mine", [form], geometric_mean=True)
    with pytest.raises(TypeError, match="Form"):
        rp.Family("mine", ["level: 4; C"])
    with pytest.raises(ValueError, match="anchors"):
        make(rp.Family("mine", [rp.Form("level: 4; C", "anchor")]))(maps(4, 3))


@pytest.mark.parametrize(
    ("keyword", "value"),
    [
        ("anchors_per_cell", 0),
        ("anchors_per_cell", 1.5),
        ("anchors_per_cell", lambda levels: 0),
        ("offset", np.nan),
        ("tasks", "detect"),
        ("num_classes", 0),
        ("keypoint_coding", 2),
        ("keypoint_coding", (1, np.inf)),
    ],
)
def test_a_family_checks_its_numbers(keyword, value):
    with pytest.raises((TypeError, ValueError), match=keyword):
        make(rp.Family("mine", [rp.Form("level: 4; C", "exp")], **{keyword: value}))(maps(4, 3))
