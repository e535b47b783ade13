"""The suites for `detect`, and the NumPy post-processing that it is timed beside."""

from __future__ import annotations

import tracemalloc
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

import roipool_native as rp

from ..._core import _scratch
from .checks import on_scalar
from .harness import Array, Call, Contender, Costs, Figure, Options, Table

SCORE, IOU, MAX_DETECTIONS = 0.3, 0.5, 100
OBJECTS, ANCHORS_PER_OBJECT = 36, 8
Found = tuple[Array, Array, Array]  # boxes, scores, classes


def _numpy_suppress(centres: Array, sizes: Array, scores: Array, classes: Array) -> Found:
    """Class-aware NMS with one vectorised pass over the candidates for each box that is kept."""
    order = np.argsort(-scores, kind="stable")
    scores, classes = scores[order], classes[order]
    centres, sizes = centres[order].T.copy(), sizes[order].T.copy()
    low, high, areas = centres - sizes / 2, centres + sizes / 2, sizes[0] * sizes[1]
    alive, kept = np.ones(len(order), bool), list[int]()
    while len(kept) < MAX_DETECTIONS and alive[(best := int(alive.argmax()))]:
        kept.append(best)
        sides = np.minimum(high, high[:, best, None]) - np.maximum(low, low[:, best, None])
        np.maximum(sides, 0, out=sides)
        overlap = sides[0] * sides[1]
        alive &= (overlap <= IOU * (areas + areas[best] - overlap)) | (classes != classes[best])
    return np.vstack([low[:, kept], high[:, kept]]).T, scores[kept], classes[kept]


def _numpy_ssd(deltas: Array, logits: Array, centres: Array, sizes: Array) -> Found:
    """Softmax along the long axis, where NumPy reduces fastest; decode only the survivors."""
    exps = logits.T.copy()
    exps -= exps.max(axis=0)
    np.exp(exps, out=exps)
    totals = exps.sum(axis=0)
    classes, anchors = np.divmod(np.flatnonzero(exps[1:] > SCORE * totals), len(logits))
    deltas, sizes = deltas[anchors], sizes[anchors]
    return _numpy_suppress(
        centres[anchors] + 0.1 * deltas[:, :2] * sizes,
        sizes * np.exp(0.2 * deltas[:, 2:]),
        exps[classes + 1, anchors] / totals[anchors],
        classes + 1,
    )


def _numpy_yolo(boxes: Array, scores: Array) -> Found:
    """Threshold in memory order; seek the best class only among the survivors."""
    if scores.flags.f_contiguous:
        anchors = np.flatnonzero(scores.max(axis=1) > SCORE)
    else:
        anchors = np.unique(np.flatnonzero(scores > SCORE) // scores.shape[1])
    boxes, scores = boxes[anchors], scores[anchors]
    return _numpy_suppress(boxes[:, :2], boxes[:, 2:], scores.max(axis=1), scores.argmax(axis=1))


def _objects(rng: np.random.Generator, anchors: int, classes: range) -> tuple[Array, Array, Array]:
    """Return the anchors that fire, their classes, and their boxes as centre and size in [0, 1]."""
    firing = rng.choice(anchors, OBJECTS * ANCHORS_PER_OBJECT, replace=False)
    labels = rng.choice(classes, OBJECTS).repeat(ANCHORS_PER_OBJECT)
    boxes = rng.uniform([0.1, 0.1, 0.05, 0.05], [0.9, 0.9, 0.3, 0.3], (OBJECTS, 4))
    return (
        firing,
        labels,
        boxes.repeat(ANCHORS_PER_OBJECT, 0) + rng.normal(0, 0.003, (len(firing), 4)),
    )


def _beside_numpy(numpy: Call, *arrays: Array, **keywords: Any) -> list[Contender]:
    keywords |= {"score_threshold": SCORE, "iou_threshold": IOU, "max_detections": MAX_DETECTIONS}
    run = partial(rp.detect, *arrays, **keywords)

    def same(expected: Any, got: Any) -> bool:
        return len(got[0]) == len(expected[0]) >= OBJECTS // 2 and all(
            np.allclose(a, b, rtol=0, atol=1e-5) for a, b in zip(got[:3], expected[:3])
        )

    return [
        Contender("ours", run, partial(same, numpy())),
        Contender("numpy", numpy, partial(same, on_scalar(run))),
    ]


def _ssd(_: Options) -> list[Contender]:
    rng = np.random.default_rng(0)
    centres, sizes = rng.uniform(0.1, 0.9, (2, 8732, 2)).astype(np.float32)
    deltas = rng.standard_normal((8732, 4), dtype=np.float32)
    logits = rng.standard_normal((8732, 21), dtype=np.float32)
    logits[:, 0] += 8
    firing, labels, boxes = _objects(rng, 8732, range(1, 21))
    logits[firing, labels] = logits[firing, 0] + rng.uniform(0, 4, len(firing))
    deltas[firing, :2] = (boxes[:, :2] - centres[firing]) / sizes[firing] / 0.1
    deltas[firing, 2:] = np.log(boxes[:, 2:] / sizes[firing]) / 0.2
    priors = np.hstack([centres - sizes / 2, centres + sizes / 2])
    numpy = partial(_numpy_ssd, deltas, logits, centres, sizes)
    return _beside_numpy(numpy, deltas, logits, priors, activation="softmax", background=0)


def _yolo(transposed: bool, _: Options) -> list[Contender]:
    rng = np.random.default_rng(0)
    boxes = rng.random((8400, 4), dtype=np.float32)
    scores = rng.random((8400, 80), dtype=np.float32) / 100
    firing, labels, boxes[firing] = _objects(rng, 8400, range(80))
    scores[firing, labels] = rng.uniform(0.35, 0.95, len(firing))
    if transposed:  # views of the (84, 8400) tensor that YOLOv8 exports
        boxes, scores = np.asfortranarray(boxes), np.asfortranarray(scores)
    numpy = partial(_numpy_yolo, boxes, scores)
    return _beside_numpy(numpy, boxes, scores, box_format="cxcywh", multi_label=False)


def _every_score(keywords: dict[str, Any], options: Options) -> list[Contender]:
    """A run for mAP, in which all scores pass. The usual size is 8400 anchors by 120 classes."""
    rng = np.random.default_rng(0)
    anchors = 210 if options.quick else 8400
    corners = rng.uniform(0, 600, (anchors, 2))
    boxes = np.hstack([corners, corners + rng.uniform(8, 80, (anchors, 2))]).astype(np.float32)

    def contender(name: str, classes: int) -> Contender:
        scores = rng.random((anchors, classes), np.float32)
        run = partial(rp.detect, boxes, scores, score_threshold=0, iou_threshold=IOU, **keywords)
        return Contender(name, run, lambda found: bool(found.scores[0] == scores.max()))

    return [contender("base", 120), contender("10x", 1200)]


def _peak_megabytes(contenders: Sequence[Contender], _options: Options, _label: str) -> Costs:
    costs: Costs = {}
    for contender in contenders:
        _scratch.set_scratch(np.empty(0, np.uint8))
        tracemalloc.start()
        is_right = contender.is_right()
        costs[contender.name] = tracemalloc.get_traced_memory()[1] / 1e6 if is_right else None
        tracemalloc.stop()
    return costs


_EVERY_SCORE = {
    "detect_top_k": partial(_every_score, {"pre_nms_top_k": 1000}),
    "detect_best_class": partial(_every_score, {"multi_label": False}),
    "detect_max_detections": partial(_every_score, {"max_detections": 300}),
}
_GROWTH = [Figure("10x: times the base", ("10x",), "base")]
TABLES = [
    Table(
        "detect",
        f"detect, {OBJECTS} objects",
        {"ssd300": _ssd, "yolo": partial(_yolo, False), "yolo_transposed": partial(_yolo, True)},
        [Figure("times faster than NumPy", ("numpy",))],
    ),
    Table("growth", "detect at threshold 0, with ten times the classes", _EVERY_SCORE, _GROWTH),
    Table("growth", "the same: peak memory", _EVERY_SCORE, _GROWTH, _peak_megabytes, "MB"),
]
