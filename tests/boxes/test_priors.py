"""Prior boxes, and decoding offsets against them."""

import numpy as np
import pytest
import reference
from reference import detection
from support.cases import on_every_backend
from support.checks import assert_close, refused
from support.inputs import detector_outputs
from support.views import VIEWS

import roipool_native as rp

EITHER = (TypeError, ValueError)


def test_random_layers_bit_for_bit(rng):
    for _ in range(30):
        min_sizes = rng.uniform(4, 200, rng.integers(1, 4)).astype(np.float32)
        params = {
            "feature_size": rng.integers(1, 12, 2).tolist(),
            "image_size": rng.integers(30, 700, 2).tolist(),
            "min_sizes": min_sizes.tolist(),
            "max_sizes": (min_sizes * np.float32(1.7)).tolist() if rng.random() < 0.6 else [],
            "aspect_ratios": rng.choice([1, 2, 0.5, 3, 1 / 3, 1.7], rng.integers(0, 5)).tolist(),
            "variances": [0.1, 0.1, 0.2, 0.3] if rng.random() < 0.5 else 0.25,
            "step": rng.choice([0, 8, 29.3], 2).tolist(),
            "offset": float(rng.choice([0, 0.5, 0.3])),
        }
        for flag in ("flip", "clip", "truncate_sizes", "max_size_last"):
            params[flag] = bool(rng.random() < 0.5)
        # Only truncated sizes are GraphEngine's, and so fixed to the last bit.
        atol = 0 if params["truncate_sizes"] else 1e-6
        assert_close(rp.prior_box(**params), reference.prior_box(**params), atol, note=str(params))


def test_graphengine_unit_test_values():
    priors = rp.prior_box(10, 100, [4], [9], [2])
    boxes, variances = priors
    assert (priors.dtype, priors.reshape(1, 2, -1).shape) == (np.float32, (1, 2, 1600))
    wide = 0.05 + np.sqrt(2) * np.array([-0.02, -0.01, 0.02, 0.01])
    assert_close(
        boxes[:3], np.array([(0.03, 0.03, 0.07, 0.07), (0.02, 0.02, 0.08, 0.08), wide]), 1e-6
    )
    assert_close(boxes[44 * 4], np.array([0.43, 0.43, 0.47, 0.47]), 1e-6)
    assert (variances == np.float32(0.1)).all()


def build(implementation, layers):
    return np.concatenate(
        [implementation.prior_box(*sizes, step=step) for *sizes, step in layers], 1
    )


SSD300 = [
    (38, 300, [30], [60], [2], 8),
    (19, 300, [60], [111], [2, 3], 16),
    (10, 300, [111], [162], [2, 3], 32),
    (5, 300, [162], [213], [2, 3], 64),
    (3, 300, [213], [264], [2], 100),
    (1, 300, [264], [315], [2], 300),
]
RETINAFACE = [(80, 640, [16, 32], 8), (40, 640, [64, 128], 16), (20, 640, [256, 512], 32)]


@pytest.mark.parametrize(("layers", "count"), [(SSD300, 8732), (RETINAFACE, 16800)])
def test_priors_of_real_networks(layers, count):
    expected = build(reference, layers)
    assert expected.shape == (2, count, 4)
    on_every_backend(lambda: assert_close(build(rp, layers), expected))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("feature_size", [0, -1, (3, 0), 2.5, (1, 2, 3), 2**15, 2**32, 2**70]),
        ("image_size", [0, (100, -1), np.nan]),
        ("min_sizes", [[], [0, 4], [-4, 4], [np.nan, 4], [np.inf, 4], [0.5, 4]]),
        ("max_sizes", [[9], [9, 9, 9], [9, 0], [9, -9], [9, np.nan]]),
        ("aspect_ratios", [[0], [-2], [np.nan], [np.inf]]),
        ("variances", [[], [0.1, 0.2], [0.1] * 5, np.nan]),
        ("step", [np.nan, np.inf, (1, 2, 3)]),
        ("offset", [np.nan, np.inf]),
    ],
)
def test_prior_box_refusals(name, values):
    for value in values:
        with refused(EITHER, name):
            rp.prior_box(**{"feature_size": 3, "image_size": 100, "min_sizes": [4, 5], name: value})


@pytest.mark.parametrize("size_coding", ["exp", "linear"])
@pytest.mark.parametrize("delta_order", ["xy", "yx"])
@pytest.mark.parametrize("variances", [(), (4,), (37, 4)], ids=["one", "four", "per-prior"])
def test_decoding(rng, backend, size_coding, delta_order, variances):
    deltas, _, priors = detector_outputs(rng, 37, 1)
    inputs = deltas * 4, priors, rng.uniform(0.05, 0.3, variances).tolist()
    boxes = rp.decode_boxes(*inputs, size_coding=size_coding, delta_order=delta_order)
    assert boxes.dtype == np.float32
    assert_close(boxes, detection.decode_boxes(*inputs, size_coding, delta_order), 1e-6)


def test_decoding_by_hand():
    priors, deltas = np.array([[10, 20, 30, 60]], "f4"), np.array([[1, -2, 0, 5 * np.log(2)]], "f4")
    for implementation in (rp, detection):
        assert_close(
            implementation.decode_boxes(deltas, priors), np.array([[12, -8, 32, 72]]), 1e-4
        )
        swapped = implementation.decode_boxes(deltas[:, [1, 0, 3, 2]], priors, delta_order="yx")
        assert_close(swapped, np.array([[12, -8, 32, 72]]), 1e-4)


def test_decoding_any_view_and_float_type(rng):
    deltas, _, priors = detector_outputs(rng, 9, 1)
    for view in [*VIEWS.values(), lambda a: a.astype("f2"), lambda a: a.astype("f8")]:
        inputs = view(deltas), view(priors)
        assert_close(rp.decode_boxes(*inputs), detection.decode_boxes(*inputs), 1e-6)
    assert rp.decode_boxes(deltas[:0], priors[:0]).shape == (0, 4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("delta", [100, 3e38, np.inf])
def test_huge_size_delta_gives_a_finite_box(backend, delta):
    boxes = rp.decode_boxes(
        np.array([[0, 0, delta, -delta]], "f4"), np.array([[-8, -8, 8, 8]], "f4")
    )
    assert_close(boxes, np.array([[-500, 0, 500, 0]]), 1e-3)


@pytest.mark.parametrize(
    ("change", "pattern"),
    [
        ({"priors": np.ones((2, 6, 4), np.float32)}, r"priors\[0\]|variances"),
        ({"priors": np.ones((5, 4), np.float32)}, "priors"),
        ({"priors": np.ones((6, 5), np.float32)}, "priors"),
        ({"deltas": np.ones((6, 3), np.float32)}, "deltas"),
        ({"variances": (0.1, 0.2)}, "variances"),
        ({"variances": np.ones((5, 4))}, "variances"),
        ({"size_coding": "log"}, "size_coding.*log"),
        ({"delta_order": "hw"}, "delta_order.*hw"),
    ],
)
def test_decoding_refusals(change, pattern):
    with refused(ValueError, pattern):
        rp.decode_boxes(**dict.fromkeys(["deltas", "priors"], np.ones((6, 4), np.float32)) | change)


def test_swapped_sizes_are_refused():
    with pytest.raises(ValueError, match=r"feature_size .* comes first"):
        rp.prior_box(300, 10, 60)
    assert rp.prior_box(70, 10, 60, step=1).shape == (2, 4900, 4)
