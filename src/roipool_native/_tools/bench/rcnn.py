"""The stages of a Faster R-CNN between its networks, beside torchvision's own code for them."""

from __future__ import annotations

from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import roipool_native as rp

from . import peers
from .checks import on_scalar
from .harness import Array, Contender, Figure, Options, Table
from .overlap import IMAGE, _boxes, _clusters, _corners

PROPOSALS, DETECTIONS = 1000, 100


def _same_objects(expected: Any, got: Any) -> bool:
    """Compare boxes and scores. Boxes whose scores nearly tie may come in either order."""
    boxes, scores = map(np.asarray, got[:2])
    return (
        boxes.shape == expected[0].shape
        and np.allclose(scores, expected[1], rtol=0, atol=1e-5)
        and np.allclose(np.sort(boxes, axis=0), np.sort(expected[0], axis=0), rtol=0, atol=0.01)
    )


def _pyramid() -> tuple[list[Array], list[Array], list[Array]]:
    """Logits rise with an anchor's overlap with one of 20 objects, and deltas point towards it."""
    rng = np.random.default_rng(0)
    objects = _boxes(rng, 20)
    objectness, deltas, anchors = list[Array](), list[Array](), list[Array]()
    for step in 4, 8, 16, 32, 64:
        cells = -(-IMAGE[0] // step), -(-IMAGE[1] // step)
        boxes = rp.anchor_boxes(cells, IMAGE, 8 * step)
        iou = rp.box_iou(boxes, _corners(objects))
        target, size = objects[iou.argmax(1)], boxes[:, 2:] - boxes[:, :2]
        exact = np.c_[(target[:, :2] - boxes[:, :2]) / size - 0.5, np.log(target[:, 2:] / size)]
        moves = exact * (iou.max(1) > 0.3)[:, None] + rng.normal(0, 0.1, exact.shape)
        logits = 14 * iou.max(1) - 6 + rng.standard_normal(len(boxes))
        for maps, values in (objectness, logits), (deltas, moves):
            maps.append(values.reshape(1, *cells, -1).transpose(0, 3, 1, 2).astype("f4", order="C"))
        anchors.append(boxes)
    return objectness, deltas, anchors


def _proposals(options: Options) -> list[Contender]:
    inputs = _pyramid()
    run = partial(rp.proposals, *inputs, IMAGE)
    check = partial(_same_objects, on_scalar(run))
    if "torchvision" not in options.peers:
        return [Contender("ours", run, check)]
    rpn, torch = peers.load("torchvision").models.detection.rpn, import_module("torch")
    counts = {"testing": PROPOSALS}
    network = rpn.RegionProposalNetwork(None, None, 0.7, 0.3, 256, 0.5, counts, counts, 0.7).eval()
    objectness, deltas, levels = ([torch.from_numpy(a) for a in arrays] for arrays in inputs)
    anchors, sizes = [torch.cat(levels)], [len(level) for level in levels]

    def theirs() -> tuple[Any, Any]:
        logits, moves = rpn.concat_box_prediction_layers(objectness, deltas)
        boxes = network.box_coder.decode(moves, anchors).view(1, -1, 4)
        boxes, scores = network.filter_proposals(boxes, logits, [IMAGE], sizes)
        return boxes[0], scores[0]

    return [Contender("ours", run, check), Contender("torchvision", theirs, check)]


def _last_stage(options: Options) -> list[Contender]:
    rng = np.random.default_rng(0)
    boxes, logits = _corners(_clusters()[0]), rng.standard_normal((PROPOSALS, 91), np.float32)
    logits[:, 0] += 8
    logits[np.arange(300), rng.integers(1, 11, 300)] += 8
    deltas = rng.standard_normal((PROPOSALS, 91, 4), np.float32)
    run = partial(
        rp.detect,
        deltas,
        logits,
        boxes,
        activation="softmax",
        background=0,
        score_threshold=0.05,
        iou_threshold=0.5,
        clip=IMAGE,
        min_size=0.01,
        max_detections=DETECTIONS,
    )
    check = partial(_same_objects, on_scalar(run))
    if "torchvision" not in options.peers:
        return [Contender("ours", run, check)]
    heads = peers.load("torchvision").models.detection.roi_heads.RoIHeads(
        None, None, None, 0.5, 0.5, 512, 0.25, None, 0.05, 0.5, DETECTIONS
    )
    tensors = [
        *map(import_module("torch").from_numpy, (logits, deltas.reshape(PROPOSALS, -1), boxes))
    ]

    def theirs() -> list[Any]:
        return [
            part[0] for part in heads.postprocess_detections(*tensors[:2], tensors[2:], [IMAGE])
        ]

    return [Contender("ours", run, check), Contender("torchvision", theirs, check)]


TABLES = [
    Table(
        "regions",
        f"the stages of a Faster R-CNN, for an image of {IMAGE[0]} by {IMAGE[1]}",
        {"proposals": _proposals, "box_head": _last_stage},
        [Figure("times faster than torchvision", ("torchvision",))],
    )
]
