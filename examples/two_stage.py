"""Faster and Mask R-CNN around their three networks, with NumPy and roipool_native alone.

mask_rcnn.py runs this and compares it with torchvision. docs/two-stage.md explains it.
"""

from __future__ import annotations

from typing import Any

import numpy as np

import roipool_native as rp

MEAN, STD = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], np.float32)


def rcnn(frame: Any, model: Any) -> tuple[rp.Proposals, rp.Detections, rp.Masks | None]:
    """Find the objects in a uint8 (H, W, 3) RGB frame."""
    height, width = frame.shape[:2]
    ratio = min(model.min_side / min(height, width), model.max_side / max(height, width))
    size = int(height * ratio), int(width * ratio)
    pixels, whole = (frame[None] - MEAN) / STD, [[0, 0, width, height]]
    image = rp.roi_align(pixels, whole, size, 1, 1, True, layout="NHWC", out_layout="NCHW")
    image = np.pad(image, [(0, 0), (0, 0), (0, -size[0] % 32), (0, -size[1] % 32)])

    maps, logits, deltas = model.backbone(image)
    padded = image.shape[2:]
    anchors = [rp.anchor_boxes(m.shape[2:], padded, s) for m, s in zip(logits, model.sizes)]
    regions = rp.proposals(logits, deltas, anchors, size, **model.proposal_keywords)

    pooled = rp.multiscale_roi_align(maps, regions.boxes, 7, model.scales, sampling_ratio=2)
    logits, deltas = model.box_head(pooled)
    found = rp.detect(
        deltas.reshape(*logits.shape, 4), logits, regions.boxes, activation="softmax", background=0,
        score_threshold=0.05, iou_threshold=0.5, clip=size, min_size=0.01, max_detections=100,
    )  # fmt: skip
    boxes = found.boxes * np.array([width / size[1], height / size[0]] * 2, np.float32)

    masks = None
    if model.mask_head:
        pooled = rp.multiscale_roi_align(maps, found.boxes, 14, model.scales, sampling_ratio=2)
        (logits,) = model.mask_head(pooled)
        masks = rp.paste_masks(
            logits, boxes, (height, width), activation="sigmoid", classes=found.classes
        )
    return regions, found._replace(boxes=boxes), masks
