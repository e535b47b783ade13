"""The anchors and proposals of a region proposal network."""

import numpy as np
import pytest
import reference
from reference import detection
from support.cases import on_every_backend
from support.checks import assert_close, peak_allocation, refused
from support.memory import guarded, run_with_guarded_scratch

import roipool_native as rp

pytestmark = pytest.mark.filterwarnings("error")
IMAGE, INPUT = (61, 90), (64, 96)
QUANTS = {"uint8": (0.05, 131), "int8": (0.04, -7), "uint16": (2e-4, 33000), "int16": (2e-4, -300)}


def network(rng, dtype="float32", ratios=(0.5, 1, 2)):
    """Return lists of logits, deltas and anchors, with maps of shape (channels, H, W)."""
    levels = []
    for step in 8, 16, 32:
        cells = INPUT[0] // step, INPUT[1] // step
        logits = rng.normal(0, 2, (len(ratios), *cells))
        deltas = rng.normal(0, 0.4, (4 * len(ratios), *cells))
        maps = [reference.quantize(m, dtype, QUANTS.get(dtype)) for m in (logits, deltas)]
        levels.append([*maps, rp.anchor_boxes(cells, INPUT, 3 * step, ratios)])
    return [list(arrays) for arrays in zip(*levels)]


def runner(logits, deltas, anchors, place=np.asarray, layout="NCHW", **options):
    quant = QUANTS.get(logits[0].dtype.name)
    real = [[detection.real_values(m, quant) for m in maps] for maps in (logits, deltas)]
    boxes, scores = detection.proposals(*real, anchors, IMAGE, **options)
    axes = (0, 1, 2) if layout == "NCHW" else (1, 2, 0)
    given = [[place(m.transpose(axes).copy()) for m in maps] for maps in (logits, deltas)]
    options.update(layout=layout, scores_quant=quant, deltas_quant=quant and [quant] * len(deltas))

    def run():
        found = rp.proposals(*given, anchors, IMAGE, **options)
        assert found.boxes.dtype == found.scores.dtype == np.float32
        assert_close(found.boxes, boxes, 1e-4)
        assert_close(found.scores, scores, 1e-6)
        return found

    return run


def test_anchors_of_random_levels_bit_for_bit(rng):
    for _ in range(10):
        cells, size = rng.integers(1, 6, 2).tolist(), rng.integers(6, 900, 2).tolist()
        shapes = rng.uniform(1, 500, rng.integers(1, 4)), rng.uniform(0.2, 5, rng.integers(1, 4))
        step = rng.uniform(1, 40, 2).tolist() if rng.random() < 0.3 else None
        boxes = rp.anchor_boxes(cells, size, *shapes, step=step)
        assert boxes.dtype == np.float32
        assert_close(boxes, detection.anchor_boxes(cells, size, *shapes, step))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("feature_size", [0, 2.5, (1, 2, 3), 2**15, 2**70]),
        ("input_size", [0, 3, (100, -1)]),
        ("sizes", [[], 0, [4, np.nan], 3e38]),
        ("aspect_ratios", [[], -1, np.inf]),
        ("step", [0, np.nan, (1, 2, 3), 3e38]),
    ],
)
def test_anchor_refusals(name, values):
    valid = {"feature_size": 4, "input_size": 2**16, "sizes": 32}
    for value in values:
        with refused((TypeError, ValueError), name):
            rp.anchor_boxes(**{**valid, name: value})


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", *QUANTS])
def test_types_and_layouts_between_guard_pages(rng, dtype, layout):
    inputs = network(rng, dtype)
    for end in "first", "last":
        run = runner(*inputs, lambda m, end=end: guarded(m, end), layout, top_k_per_level=30)
        on_every_backend(lambda run=run, end=end: run_with_guarded_scratch(run, end))


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize("padding", [(0, 0, 3), (0, 2, 0), (1, 1, 1)])
@pytest.mark.parametrize("ratios", [[1], [0.5, 2]])
def test_padded_maps(rng, layout, padding, ratios):
    def padded(m):
        wider = np.pad(m, [(0, n) for n in padding], constant_values=127)
        return wider[None, : m.shape[0], : m.shape[1], : m.shape[2]]

    on_every_backend(runner(*network(rng, "int8", ratios), padded, layout, top_k_per_level=25))


@pytest.mark.parametrize(
    "options",
    [
        {"top_k_per_level": 0},
        {"top_k_per_level": None, "max_output": None},
        {"max_output": 7},
        {"iou_threshold": 0.2},
        {"iou_threshold": None},
        {"score_threshold": 0.8},
        {"min_size": 20, "top_k_per_level": 15},
        {"variances": (0.5, 0.25, 2, 1)},
    ],
    ids="-".join,
)
def test_options(rng, options):
    runner(*network(rng), **options)()


def test_values_that_are_not_finite(rng):
    logits, deltas, anchors = network(rng)
    logits[0][0, :2], logits[1][1, 0, :2], logits[2][:2] = np.nan, (np.inf, 40), -np.inf
    deltas[0][4, 3], deltas[1][0, 1], deltas[1][6] = np.nan, np.inf, np.inf
    on_every_backend(runner(logits, deltas, anchors, top_k_per_level=60))


def test_large_logits_keep_their_order_across_levels():
    logits, deltas = [np.float32([[[n]]]) for n in (20, 30)], [np.zeros((4, 1, 1), np.float32)] * 2
    found = rp.proposals(logits, deltas, [[[0, 0, 5, 5]], [[0, 0, 6, 6]]], 9)
    assert (found.boxes[:, 2].tolist(), found.scores.tolist()) == ([6, 5], [1, 1])
    assert all(part.flags.owndata for part in found)


def test_maps_are_not_copied():
    logits, deltas = np.zeros((1, 3, 200, 200), np.int8), np.zeros((1, 12, 200, 200), np.int8)
    inputs = [logits], [deltas], [rp.anchor_boxes(200, 800, 32)]

    def call():
        rp.proposals(*inputs, 800, top_k_per_level=99, scores_quant=(1, 0), deltas_quant=(1, 0))

    call()
    assert peak_allocation(call) < logits.nbytes / 2


def test_refusals(rng):
    logits, deltas, anchors = network(rng, "int8")
    valid = {"objectness": logits, "deltas": deltas, "anchors": anchors, "image_size": IMAGE}
    valid.update(scores_quant=(0.1, 0), deltas_quant=(0.1, 0))
    assert len(rp.proposals(**valid).boxes)
    for name, values in {
        "objectness": [[], logits[0], [m[0] for m in logits], [np.stack([m, m]) for m in logits]],
        "deltas": [deltas[:2], deltas[::-1], logits],
        "anchors": [anchors[:2], anchors[::-1], [a[:, :3] for a in anchors], [-a for a in anchors]],
        "image_size": [0, None, (1, 2, 3)],
        "top_k_per_level": [-1, 0.5],
        "iou_threshold": [2, np.nan],
        "max_output": [-1],
        "score_threshold": [np.nan, "0"],
        "min_size": [-1, np.nan],
        "variances": [(1, 2), np.inf],
        "layout": ["NHWC", "NC1HWC0"],
        "scores_quant": [None, [(0.1, 0)] * 2, (0.1, 200), [(0.1, 0), None, (0.1, 0)]],
        "deltas_quant": [None, (0, 0), 0.1],
    }.items():
        for value in values:
            with refused((TypeError, ValueError), name):
                rp.proposals(**{**valid, name: value})
