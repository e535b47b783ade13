"""The self-test's cases for overlap and suppression."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

import roipool_native as rp

from ..._core.types import FLOAT32
from .case import Case, random_boxes, random_values


def cases(rng: np.random.Generator) -> Iterator[Case]:
    boxes, scores, classes = random_boxes(rng, 500), rng.random(500), rng.integers(0, 5, 500)
    yield Case("nms", "", partial(rp.nms, boxes, scores, 0.4))
    yield Case("batched_nms", "", partial(rp.batched_nms, boxes, scores, classes, 0.4))
    # So many of these are kept that they go into a tree.
    spread = random_boxes(rng, 2000) + np.tile(rng.integers(0, 4000, (2000, 2)), 2)
    yield Case("nms", "spread out", partial(rp.nms, spread, rng.random(2000), 0.2))
    for method in "gaussian", "linear":
        yield Case("soft_nms", method, partial(rp.soft_nms, boxes, scores, method=method))
    yield Case("box_iou", "", partial(rp.box_iou, boxes[:9], boxes[9:]))
    rotated = np.column_stack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2], rng.uniform(-4, 4, 500)])
    yield Case("box_iou_rotated", "", partial(rp.box_iou_rotated, rotated[:9], rotated[9:]))
    yield Case("nms_rotated", "", partial(rp.nms_rotated, rotated, scores, 0.4))
    logits = random_values(rng, FLOAT32, 9, 14, 14)
    paste = partial(rp.paste_masks, logits, boxes[:9], (90, 110), activation="sigmoid")
    yield Case("paste_masks", "", paste)
