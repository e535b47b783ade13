"""Outputs of the models' own decoding code: see tests/golden/heads/README.md."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.cases import BACKENDS

import roipool_native as rp

TESTS = Path(__file__).parents[1]
VECTORS = sorted((TESTS / "golden" / "heads").glob("*.npz"))
FIELDS = {
    "boxes": "f4",
    "scores": "f4",
    "classes": "i8",
    "keypoints": "f4",
    "masks": "?",
    "rotated_boxes": "f4",
}


def load(path):
    with np.load(path) as file:
        vector = dict(file)
    outputs = [vector[f"out{i}"] for i in range(sum(name.startswith("out") for name in vector))]
    for output in outputs:
        output.flags.writeable = False
    return vector, outputs


def compare(objects, vector, atol):
    assert len(objects) == len(vector["scores"])
    for name, dtype in FIELDS.items():
        got = getattr(objects, name)
        assert (got is None) == (name not in vector), name
        if got is not None:
            got, want = np.asarray(got), vector[name]
            assert (got.shape, got.dtype) == (want.shape, dtype), name
            gaps = (got != want).sum((1, 2)) if name == "masks" else np.abs(got - want)
            assert gaps.max(initial=0) <= atol.get(name, 0), name


def test_the_vectors_are_there():
    assert len(VECTORS) == 90


@pytest.mark.parametrize("path", VECTORS, ids=lambda path: path.stem)
def test_vector(path):
    vector, outputs = load(path)
    meta = json.loads(str(vector["meta"]))
    params = meta["params"]
    placement = rp.Placement(**meta["placement"]) if "placement" in meta else None
    decoder = rp.Decoder(**params)
    for backend in BACKENDS:
        with rp.use_backend(backend):
            compare(decoder(outputs, placement), vector, meta["atol"])

    named = {key: dict(enumerate(params[key])) for key in ("quants", "roles") if key in params}
    backwards = dict(reversed(list(enumerate(outputs))))
    compare(rp.Decoder(**params | named)(backwards, placement), vector, meta["atol"])

    for keyword in meta.get("needs", []):
        with pytest.raises(ValueError, match=keyword):
            rp.Decoder(**{key: params[key] for key in params if key != keyword})(outputs)


def test_picodet_on_a_page(backend):
    vector, outputs = load(TESTS / "data" / "picodet_page.npz")
    decoder = rp.Decoder(
        "picodet",
        (800, 608),
        score_threshold=0.5,
        iou_threshold=0.5,
        quants=vector["quants"],
        multi_label=True,
        clip=True,
    )
    objects = decoder(outputs, rp.Placement((1754, 1240), (800, 608), align="stretch"))
    by_place = np.lexsort(vector["boxes"].T)
    vector = {name: vector[name][by_place] for name in ("boxes", "scores", "classes")}
    compare(objects[np.lexsort(objects.boxes.T)], vector, {"boxes": 0.005, "scores": 1e-5})
