"""Every backend, and the references themselves, against vectors from other implementations."""

import json
from pathlib import Path

import numpy as np
import pytest
import reference
from support.cases import Case, on_every_backend
from support.checks import assert_close

import roipool_native as rp

VECTORS = sorted((Path(__file__).parent / "golden").glob("*.npz"))
BOX_INPUTS = {
    "prior_box": (),
    "nms": ("boxes", "scores"),
    "batched_nms": ("boxes", "scores", "classes"),
}


def load(path):
    with np.load(path) as file:
        arrays = dict(file)
    meta = json.loads(str(arrays.pop("meta")))
    return meta["op"], meta["params"], meta["atol"], arrays


def check_boxes(op, params, atol, arrays):
    def check(implementation=rp):
        result = getattr(implementation, op)(*(arrays[name] for name in BOX_INPUTS[op]), **params)
        assert result.dtype == arrays["expected"].dtype
        assert_close(result, arrays["expected"], atol, note=implementation.__name__)

    check(reference)
    on_every_backend(check)


def check_regions(op, params, atol, arrays):
    maps = [arrays[name] for name in sorted(arrays) if name.startswith("x")]
    x, rois, expected = arrays.get("x", maps), arrays["rois"], arrays["expected"]
    case = Case(op, x, rois, **params)
    assert_close(case.expected[0], expected, atol, note="reference")
    if "argmax" in arrays:
        assert_close(case.answer[1], arrays["argmax"], note="reference")
    if "levels" in arrays:
        pyramid = (
            params[name] for name in ("spatial_scales", "canonical_scale", "canonical_level")
        )
        assert_close(reference.pyramid_levels(rois, *pyramid), arrays["levels"])

    def check():
        result = getattr(rp, op)(x, rois, **params)
        assert result.dtype == expected.dtype
        assert_close(result, expected, atol)
        if "argmax" in arrays:
            result, argmax = rp.roi_pool(x, rois, return_argmax=True, **params)
            assert_close(result, expected)
            assert_close(argmax, arrays["argmax"])

    on_every_backend(check)


def check_gradient(atol, arrays):
    def check(implementation=rp):
        inputs = (arrays[name] for name in ("grad_output", "rois", "argmax"))
        gradient = implementation.roi_pool_backward(*inputs, arrays["x"].shape)
        assert_close(gradient, arrays["grad_input"], atol, note=implementation.__name__)

    check(reference)
    on_every_backend(check)


@pytest.mark.parametrize("path", VECTORS, ids=lambda path: path.stem)
def test_vector(path):
    op, params, atol, arrays = load(path)
    if op in BOX_INPUTS:
        check_boxes(op, params, atol, arrays)
    elif op == "roi_pool_backward":
        check_regions("roi_pool", params, 0, arrays)
        check_gradient(atol, arrays)
    else:
        check_regions(op, params, atol, arrays)


def test_no_vector_is_missing():
    assert len(VECTORS) == 130
