"""The recipes of docs/detect.md and docs/two-stage.md find what is planted."""

from types import SimpleNamespace

import numpy as np
import pytest
from support.manual import ROOT, code_of, run_page


@pytest.fixture(scope="module")
def recipes():
    return run_page(ROOT / "docs" / "detect.md")


def as_runtime_gives(values, dtype, scale):
    if dtype == np.float32:
        return values.astype(dtype), (0.0, 0)
    zero = 128 if dtype == np.uint8 else 0
    return (np.rint(values / scale) + zero).astype(dtype), (scale, zero)


@pytest.mark.parametrize("dtype", [np.float32, np.uint8, np.int8])
def test_ssd_recipe(recipes, dtype):
    locations, logits = np.zeros((1, 8732, 4)), np.zeros((1, 8732, 21))
    logits[..., 0] = 6
    # The first prior of the one-cell layer: 264 px about the centre. Move it left by 0.1 of that.
    logits[0, 8728, 12], locations[0, 8728, 0] = 12, -1
    locations, locations_quant = as_runtime_gives(locations, dtype, 0.05)
    logits, logits_quant = as_runtime_gives(logits, dtype, 0.1)
    found = recipes["ssd"](locations, logits, (600, 300), locations_quant, logits_quant)
    assert found.classes.tolist() == [12]
    np.testing.assert_allclose(found.boxes, [[0, 36, 255.6, 564]], atol=1e-3)


def test_blazeface_recipe(recipes):
    with np.load(ROOT / "tests" / "data" / "blazeface_astronaut.npz") as data:
        faces = recipes["blazeface"](data["regressors"][None], data["logits"][None, :, None], 512)
    np.testing.assert_allclose(faces.boxes, [[177.57, 82.87, 272.91, 178.22]], atol=0.01)


@pytest.mark.parametrize(("regular", "classes"), [(False, [1]), (True, [1, 0, 0])])
def test_tflite_recipe(recipes, regular, classes):
    anchors = np.float32([[0.5, 0.3, 0.4, 0.2]] * 2)  # (y, x, height, width)
    encodings = np.float32([[[1, 0, 0, 5 * np.log(2)], [0, 0, 0, 0]]])
    scores = np.float32([[[0.99, 0.6, 0.9], [0.99, 0.7, 0]]])
    options = {"y_scale": 10, "x_scale": 10, "h_scale": 5, "w_scale": 5, "max_detections": 10}
    options.update(nms_score_threshold=0.3, use_regular_nms=regular)
    options["nms_iou_threshold"] = 0.5 if regular else 0.4  # the two overlap by 3/7
    found = recipes["tflite_postprocess"](encodings, scores, anchors, options)
    assert (found.classes - 1).tolist() == classes
    np.testing.assert_allclose(found.boxes[0, [1, 0, 3, 2]], [0.34, 0.1, 0.74, 0.5], atol=1e-6)


def test_two_stage_recipe():
    def backbone(image):
        assert image.shape == (1, 3, 64, 96)
        logits = np.full((1, 3, 4, 6), -9, np.float32)
        logits[0, 1, 2, 3] = 9  # the square anchor around (48, 32)
        return [np.ones((1, 2, 4, 6), np.float32)], [logits], [np.zeros((1, 12, 4, 6), np.float32)]

    model = SimpleNamespace(
        backbone=backbone,
        box_head=lambda pooled: (np.float32([[0, 0, 9]]), np.zeros((len(pooled), 12), np.float32)),
        mask_head=lambda pooled: [np.ones((len(pooled), 3, 28, 28), np.float32) * 9],
        min_side=50,
        max_side=100,
        sizes=[(16,)],
        scales=[1 / 16],
        proposal_keywords={"score_threshold": 0.5},
    )
    rcnn = run_page(ROOT / "docs" / "two-stage.md")["rcnn"]
    regions, found, masks = rcnn(np.zeros((100, 160, 3), np.uint8), model)
    assert regions.boxes.tolist() == [[40, 24, 56, 40]]
    assert (found.boxes.tolist(), found.classes.tolist()) == ([[80, 48, 112, 80]], [2])
    assert np.asarray(masks)[0, 48:80, 80:112].all()


def test_the_two_stage_recipe_is_the_example():
    body = code_of(ROOT / "docs" / "two-stage.md").partition("def rcnn(frame, model):")[2]
    assert body
    assert (ROOT / "examples" / "two_stage.py").read_text().endswith(body)
