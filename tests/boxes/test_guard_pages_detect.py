"""Priors, deltas and scratch flush against unreadable pages: a stray access kills the run."""

import numpy as np
import pytest
import reference
from reference import detection
from support.cases import on_every_backend
from support.checks import assert_close
from support.detections import detect_runner, stored_outputs
from support.inputs import DTYPES, detector_outputs
from support.memory import guarded, run_with_guarded_scratch

import roipool_native as rp

pytestmark = pytest.mark.parametrize("end", ["first", "last"])


def test_priors_and_decoding(rng, end):
    sizes = [guarded(np.float32(values), end) for values in ([20, 30], [30, 50], [2, 3])]
    priors = reference.prior_box(3, 90, *sizes)
    assert_close(rp.prior_box(3, 90, *sizes), priors)
    inputs = [guarded(array, end) for array in (detector_outputs(rng, 108, 1)[0], *priors)]
    assert_close(rp.decode_boxes(*inputs), detection.decode_boxes(*inputs), 1e-6)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (1, {"merge": "weighted"}),
        (3, {"activation": "sigmoid", "multi_label": False}),
        (21, {"activation": "softmax", "background": None}),
    ],
)
def test_detect(rng, end, dtype, classes, options):
    inputs, quants = stored_outputs(rng, 37, classes, dtype)
    for placed in [guarded(a, end) for a in inputs], [guarded(a.T, end).T for a in inputs]:
        run = detect_runner(*placed, **options, **quants)
        on_every_backend(lambda run=run: run_with_guarded_scratch(run, end))


def test_deltas_for_each_class(rng, end):
    _, scores, priors = detector_outputs(rng, 9, 4)
    deltas = guarded(rng.standard_normal((9, 4, 4), np.float32), end)
    detect_runner(deltas, scores, priors, score_threshold=-99)()
