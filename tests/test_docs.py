"""The code in the README, manual and docstrings runs, and the recipes find what is planted."""

import doctest
import re
from pathlib import Path

import numpy as np
import pytest

import roipool_native as rp

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PUBLIC = [getattr(rp, name) for name in rp.__all__ if name != "ascend"] + [
    getattr(rp.ascend, name) for name in rp.ascend.__all__
]


def code_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M))


def run_page(page):
    namespace = {}
    exec(compile(code_of(page), str(page), "exec"), namespace)
    return namespace


@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda page: page.name)
def test_page_runs(page):
    assert run_page(page)["rp"] is rp


def test_links_lead_somewhere():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    ]
    assert links
    assert [link for link in links if not link.exists()] == []


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_docstring_has_an_example_that_holds(public):
    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(public, globs={"np": np, "rp": rp}):
        runner.run(test)
    assert runner.tries > 0
    assert runner.failures == 0


@pytest.fixture(scope="module")
def recipes():
    return run_page(ROOT / "docs" / "recipes.md")


def as_runtime_gives(values, dtype, scale):
    if dtype == np.float32:
        return values.astype(dtype), None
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


def test_retinaface_recipe(recipes):
    boxes, scores, landmarks = (
        [np.zeros((1, 2 * width, side, side), np.float32) for side in (80, 40, 20)]
        for width in (4, 2, 10)
    )
    # The face score of the second anchor (128 px) at stride 16, row 10, column 20.
    scores[1][0, 3, 10, 20], landmarks[1][0, 10, 10, 20] = 5, 1
    faces, points = recipes["retinaface"](boxes, scores, landmarks)
    np.testing.assert_allclose(faces.boxes, [[264, 104, 392, 232]], atol=1e-3)
    np.testing.assert_allclose(points, [[[340.8, 168]] + 4 * [[328, 168]]], atol=1e-3)


def test_blazeface_recipe(recipes):
    with np.load(ROOT / "tests" / "data" / "blazeface_astronaut.npz") as data:
        faces = recipes["blazeface"](data["regressors"][None], data["logits"][None, :, None], 512)
    np.testing.assert_allclose(faces.boxes, [[177.57, 82.87, 272.91, 178.22]], atol=0.01)


@pytest.mark.parametrize("dtype", [np.float32, np.uint8, np.int8])
def test_yolo_recipe(recipes, dtype):
    output = np.zeros((1, 84, 8400))
    output[0, :4, [7, 8]] = 0.5, 0.25, 0.2, 0.1
    output[0, 4 + 17, [7, 8]], output[0, 4 + 3, 8] = (0.8, 0.9), 0.5
    found = recipes["yolo"](*as_runtime_gives(output, dtype, 0.01), image_size=640)
    assert (found.anchors.tolist(), found.classes.tolist()) == ([8], [17])
    np.testing.assert_allclose(found.boxes, [[256, 128, 384, 192]], atol=1e-3)


def test_crops_recipe(recipes, rng):
    frame = rng.integers(0, 256, (150, 200, 3), np.uint8)
    crops = recipes["crops"](frame, [[30, 20, 142, 132]])
    np.testing.assert_allclose(crops[0], frame[20:132, 30:142].transpose(2, 0, 1) / 255, atol=1e-6)
