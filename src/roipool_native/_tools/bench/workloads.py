"""The standard workloads on which the figures of the manual are measured."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._core.types import Floats


class Shape(NamedTuple):
    """A feature map and the boxes on it. Box sides are in image pixels."""

    channels: int
    height: int
    width: int
    stride: int
    num_rois: int
    output_size: int
    min_side: int
    max_side: int


SHAPES = {
    "vgg16": Shape(512, 38, 50, 16, 300, 7, 32, 512),  # Faster R-CNN, VGG-16 conv5
    "c4": Shape(1024, 38, 50, 16, 300, 14, 32, 512),  # Faster R-CNN, ResNet C4
    "fpn_p2": Shape(256, 200, 272, 4, 500, 7, 16, 112),  # a map larger than any cache
    "edge": Shape(96, 20, 20, 16, 32, 7, 32, 256),  # a mobile backbone at 320 px
    "dense": Shape(256, 38, 50, 16, 3008, 7, 32, 512),  # Ascend's default roi_max_num
    "few": Shape(256, 100, 136, 8, 4, 7, 32, 256),  # a tracker: most of the map is unread
}


def pooling(shape: Shape, seed: int = 0) -> tuple[Floats, Floats]:
    """Return a float32 NCHW map and (K, 5) boxes with log-uniform sides and aspect ratios."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((1, shape.channels, shape.height, shape.width), dtype=np.float32)
    count = shape.num_rois
    right, bottom = shape.width * shape.stride - 1, shape.height * shape.stride - 1
    side = np.exp(rng.uniform(np.log(shape.min_side), np.log(shape.max_side), count))
    stretch = np.sqrt(np.exp(rng.uniform(np.log(0.5), np.log(2), count)))
    w, h = np.minimum(side * stretch, right), np.minimum(side / stretch, bottom)
    x1, y1 = rng.uniform(0, 1, count) * (right - w), rng.uniform(0, 1, count) * (bottom - h)
    return x, np.stack([np.zeros(count), x1, y1, x1 + w, y1 + h], axis=1).astype(np.float32)


def detections(count: int, seed: int = 0) -> tuple[Floats, Floats]:
    """Return corner boxes in clusters of ten, and scores."""
    rng = np.random.default_rng(seed)
    centre = rng.uniform(100, 600, (count // 10, 2)).repeat(10, 0) + rng.normal(0, 4, (count, 2))
    size = rng.uniform(20, 120, (count // 10, 2)).repeat(10, 0) * rng.uniform(0.9, 1.1, (count, 2))
    boxes = np.hstack([centre - size / 2, centre + size / 2])
    return boxes.astype(np.float32), rng.uniform(0.1, 1, count).astype(np.float32)
