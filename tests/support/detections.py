"""Calls of `detect`, held to the reference."""

import numpy as np
import reference
from reference import detection

import roipool_native as rp

from .checks import assert_close
from .inputs import BYTES, detector_outputs

THRESHOLDS = {"score_threshold": 0.3, "iou_threshold": 0.45}


def stored_outputs(rng, anchors, classes, dtype):
    """Return deltas, logits and priors with the first two in `dtype`, and their quant keywords."""
    deltas, logits, priors = detector_outputs(rng, anchors, classes)
    quants = {}
    if dtype in BYTES:
        middle = np.iinfo(dtype).min + 128
        quants = {"deltas_quant": (0.02, middle - 3), "scores_quant": (0.07, middle + 20)}
    deltas = reference.quantize(deltas, dtype, quants.get("deltas_quant"))
    return (deltas, reference.quantize(logits, dtype, quants.get("scores_quant")), priors), quants


def assert_same_detections(found, expected, note=""):
    boxes, scores, classes, anchors = expected
    assert found.boxes.dtype == found.scores.dtype == np.float32
    assert found.classes.dtype.kind == found.anchors.dtype.kind == "i"
    assert_close(found.anchors, anchors, note=note)
    assert_close(found.classes, classes, note=note)
    assert_close(found.scores, scores, 2e-6, note=note)
    assert_close(found.boxes, boxes, 1e-6 * abs(boxes).max(initial=1), note=note)


def detect_runner(*inputs, **options):
    """Return a function that detects on the current backend, verifies and returns the result."""
    options = {**THRESHOLDS, "activation": None, **options}
    expected = detection.detect(*inputs, **options)

    def run():
        found = rp.detect(*inputs, **options)
        assert_same_detections(found, expected, str(options))
        return found

    return run
