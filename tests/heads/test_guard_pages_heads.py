"""Outputs and scratch that end at an unreadable page, and outputs of arbitrary bits."""

import numpy as np
import pytest
from support.heads import EXPORTS, assert_same, make_scene
from support.memory import guarded, run_with_guarded_scratch

import roipool_native as rp

ENDS = ["first", "last"]


def fire_at_both_ends(values):
    values["s"][[0, -1], -1] = 0.99
    values["o"][[0, -1]] = 0.99
    if values["b"].shape[1] == 64:
        values["b"][[0, -1], 15::16] = 9  # as large as a box can be


def same_when_guarded(scene, placement=None, **keywords):
    decoder = scene.decoder(roles=scene.roles, **keywords)
    plain = decoder(scene.outputs, placement)
    assert len(plain) > 0
    for end in ENDS:
        outputs = [guarded(output, end) for output in scene.outputs]

        def run(outputs=outputs):
            assert_same(decoder(outputs, placement), plain)

        run_with_guarded_scratch(run, end)


@pytest.mark.parametrize(
    "name",
    ["yolov5_maps", "yolov8_cut", "pose_bare", "nanodet_plus", "yunet", "retinaface_maps", "detr"],
)
def test_boxes_and_keypoints(name, rng, backend):
    for dtype, layout in (np.int8, "NHWC"), (np.float16, "NCHW"):
        scene = make_scene(rng, EXPORTS[name], (40, 72), 3, [dtype], layout, 4, fire_at_both_ends)
        same_when_guarded(scene, layout=layout)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.float32])
@pytest.mark.parametrize("width", [20, 68, 96])
def test_masks(width, dtype, layout, rng, backend):
    size = (36, width)
    scene = make_scene(rng, EXPORTS["segment_maps"], size, 3, [dtype], layout, 2, fire_at_both_ends)
    same_when_guarded(scene, rp.Placement((50, 117), size, "stretch"), layout=layout)


@pytest.mark.parametrize(
    "name", ["segment_maps", "yolo26_segment_rows", "obb_maps", "yolox_joined"]
)
def test_arbitrary_bits_give_finite_boxes(name, rng, backend):
    scene = make_scene(rng, EXPORTS[name], (40, 72))
    outputs = [
        guarded(rng.integers(0, 2**32, output.shape, np.uint32).view(np.float32), "last")
        for output in scene.outputs
    ]
    stated = {"normalized": False} if "rows" in name else {}
    objects = scene.decoder(activated=False, clip=True, **stated)(outputs)
    assert len(objects) > 0
    assert ((objects.boxes >= 0) & (objects.boxes <= 72)).all()
    assert ((objects.scores > 0.3) & (objects.scores <= 1)).all()
