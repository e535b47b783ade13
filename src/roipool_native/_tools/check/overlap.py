"""The self-test's cases for overlap and suppression."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

import roipool_native as rp

from .case import Case, random_boxes


def cases(rng: np.random.Generator) -> Iterator[Case]:
    boxes, scores, classes = random_boxes(rng, 500), rng.random(500), rng.integers(0, 5, 500)
    yield Case("nms", "", partial(rp.nms, boxes, scores, 0.4))
    yield Case("batched_nms", "", partial(rp.batched_nms, boxes, scores, classes, 0.4))
