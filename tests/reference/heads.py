"""Detector heads in plain float64 NumPy. The caller says what each value is: nothing is recognised.

A head is a dict of (anchors, values) tables of real values: "boxes", "scores", and where it has
them "objectness", "labels" and "extras"; "prototypes" is (M, H, W).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass
class Rules:
    boxes: str
    activation: str | None = None  # "sigmoid" or "softmax"
    background: int | None = None
    geometric_mean: bool = False
    offset: float = 0.5
    normalized: bool = False
    keypoints: object = None  # "decoded", "prior" or (gain, offset)
    point_size: int = 3
    angle: str | None = None  # "radians", "logit" or "probability"


def sigmoid(values):
    return 0.5 + 0.5 * np.tanh(values / 2)


def softmax(values):
    powers = np.exp(values - values.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def grid(input_size, strides, slots, anchors=None):
    """Return each anchor's cell (x, y), stride and size (w, h)."""
    rows = []
    for level, stride in enumerate(strides):
        y, x, slot = np.indices([-(-side // stride) for side in input_size] + [slots]).reshape(
            3, -1
        )
        sizes = np.ones((len(x), 2)) if anchors is None else np.array(anchors[level])[slot]
        rows.append(np.column_stack([x, y, np.full(len(x), stride), sizes]))
    return np.split(np.concatenate(rows), [2, 3], axis=1)


def probabilities(head, rules):
    activate = {None: lambda v: v, "sigmoid": sigmoid, "softmax": softmax}[rules.activation]
    scores = activate(head["scores"])
    if rules.background is not None:
        scores = np.delete(scores, rules.background, axis=1)
    if "objectness" not in head:
        return scores
    objectness = activate(head["objectness"])
    if rules.geometric_mean:
        return np.sqrt(scores.clip(0, 1) * objectness.clip(0, 1))
    return scores * objectness


def angles(head, rules):
    if rules.angle is None:
        return np.zeros((len(head["boxes"]), 1))
    if rules.angle == "radians":
        return head["extras"]
    return ((sigmoid(head["extras"]) if rules.angle == "logit" else head["extras"]) - 0.25) * np.pi


def centres_and_sizes(head, rules, cells, unit):
    v = head["boxes"]
    if rules.boxes == "cxcywh":
        return v[:, :2] * unit, v[:, 2:] * unit
    if rules.boxes == "xyxy":
        return (v[:, :2] + v[:, 2:]) / 2 * unit, (v[:, 2:] - v[:, :2]) * unit
    cell, stride, size = cells
    if rules.boxes == "anchor":
        t = sigmoid(v) if rules.activation else v
        return (2 * t[:, :2] - 0.5 + cell) * stride, (2 * t[:, 2:]) ** 2 * size
    if rules.boxes == "exp":
        return (v[:, :2] + cell) * stride, np.exp(v[:, 2:]) * stride
    if rules.boxes == "prior":
        return (cell + 0.5) * stride + 0.1 * v[:, :2] * size, size * np.exp(0.2 * v[:, 2:])
    if v.shape[1] > 4:
        v = softmax(v.reshape(len(v), 4, -1)) @ np.arange(v.shape[1] // 4)
    u, z = np.split((v[:, 2:] - v[:, :2]) / 2, 2, axis=1)
    cos, sin = np.cos(angles(head, rules)), np.sin(angles(head, rules))
    shift = np.hstack([u * cos - z * sin, u * sin + z * cos])
    return (cell + rules.offset + shift) * stride, (v[:, :2] + v[:, 2:]) * stride


def keypoints(head, rules, cells, unit):
    values = head["extras"].reshape(len(head["extras"]), -1, rules.point_size)
    v, visibility = values[..., :2], values[..., 2:]
    if rules.keypoints == "decoded":
        return np.dstack([v * unit, visibility])
    cell, stride, size = (part[:, None] for part in cells)
    if rules.keypoints == "prior":
        return (cell + 0.5) * stride + 0.1 * v * size
    gain, offset = rules.keypoints
    return np.dstack([(gain * v + cell + offset) * stride, sigmoid(visibility)])


def upright(rotated):
    cos, sin = np.abs(np.cos(rotated[:, 4:])), np.abs(np.sin(rotated[:, 4:]))
    reach = (rotated[:, 2:4] * cos + rotated[:, 3:1:-1] * sin) / 2
    return np.hstack([rotated[:, :2] - reach, rotated[:, :2] + reach])


def iou(first, second):
    a, b = upright(np.array([first, second]))
    shared = np.prod((np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0))
    return shared / (first[2] * first[3] + second[2] * second[3] - shared)


def probiou(first, second):
    pair = np.array([first, second])
    w2, h2, cos, sin = pair[:, 2] ** 2, pair[:, 3] ** 2, np.cos(pair[:, 4]), np.sin(pair[:, 4])
    a, b = (w2 * cos**2 + h2 * sin**2) / 12, (w2 * sin**2 + h2 * cos**2) / 12
    c = (w2 - h2) * cos * sin / 12
    d = (a * b - c**2).clip(0)
    a, b, c, (x, y), e = a.sum(), b.sum(), c.sum(), pair[0, :2] - pair[1, :2], 1e-7
    joint = a * b - c**2
    m = (a * y**2 + b * x**2 - 2 * c * x * y) / (4 * (joint + e))
    m += np.log(joint / (4 * np.sqrt(d.prod()) + e) + e) / 2
    return 1 - np.sqrt(1 - np.exp(-np.clip(m, e, 100)) + e)


def suppress(rotated, groups, threshold, by_probiou):
    kept = []
    for i, box in enumerate(rotated):
        rivals, overlap = (range(i), probiou) if by_probiou else (kept, iou)
        if not any(groups[j] == groups[i] and overlap(rotated[j], box) > threshold for j in rivals):
            kept.append(i)
    return np.array(kept, np.intp)


def mask_logits(coefficients, prototypes, input_size, frame_size, gain, padding):
    """Return the logit at each pixel of the frame, (n, height, width)."""
    logits = np.tensordot(coefficients, prototypes, 1)
    for axis in (0, 1):
        cells = prototypes.shape[axis + 1]
        centres = (np.arange(frame_size[axis]) + 0.5) / gain[1 - axis] + padding[1 - axis]
        at = (centres * cells / input_size[axis] - 0.5).clip(0, cells - 1)
        low = at.astype(np.intp)
        weight = (at - low).reshape((-1, 1) if axis == 0 else -1)
        before, after = (logits.take(i, axis + 1) for i in (low, np.minimum(low + 1, cells - 1)))
        logits = before + weight * (after - before)
    return logits


def inside(boxes, frame_size):
    """Return which pixels each box covers, (n, height, width)."""
    y, x = np.indices(frame_size)
    x1, y1, x2, y2 = boxes.T[..., None, None]
    return (x1 <= x) & (x < x2) & (y1 <= y) & (y < y2)


@np.errstate(all="ignore")
def decode(
    head,
    rules,
    input_size,
    cells,
    *,
    score_threshold,
    iou_threshold=None,
    multi_label=False,
    class_agnostic=False,
    max_detections=None,
    clip=False,
    placement=None,
):
    """Return the fields of `Objects` in a dict, with "mask_logits" in place of the masks."""
    unit = np.array(input_size[::-1]) if rules.normalized else 1
    rotated = np.hstack([*centres_and_sizes(head, rules, cells, unit), angles(head, rules)])
    scores = probabilities(head, rules)
    passing = scores > np.float32(score_threshold)
    if not multi_label:
        best = np.where(np.isnan(scores), -np.inf, scores).argmax(1)
        passing &= np.arange(scores.shape[1]) == best[:, None]
    anchors, classes = np.nonzero(passing & np.isfinite(rotated).all(1, keepdims=True))
    order = np.argsort(-scores[anchors, classes].astype(np.float32), kind="stable")
    anchors, classes = anchors[order], classes[order]
    scores = scores[anchors, classes]
    if "labels" in head:
        classes = np.rint(head["labels"][anchors, 0]).astype(np.int64)
    kept = np.arange(len(anchors))
    if iou_threshold is not None:
        groups = classes * (not class_agnostic)
        kept = suppress(rotated[anchors], groups, iou_threshold, rules.angle is not None)
    kept = kept[:max_detections]
    anchors = anchors[kept]
    found = {"scores": scores[kept], "classes": classes[kept], "anchors": anchors}

    frame_size, gain, padding = input_size, np.ones(2), np.zeros(2)
    if placement is not None:
        frame_size, padding = placement.frame_size, np.array(placement.padding[::-1])
        gain = np.divide(frame_size, placement.picture_size)[::-1]
    centres, (w, h, t) = rotated[anchors, :2], rotated[anchors, 2:].T
    along = np.column_stack([np.cos(t), np.sin(t)]) * gain
    across = np.column_stack([-np.sin(t), np.cos(t)]) * gain
    turn = (np.arctan2(along[:, 1], along[:, 0]) - t + np.pi) % (2 * np.pi) - np.pi
    rotated = np.column_stack(
        [(centres - padding) * gain, w * np.hypot(*along.T), h * np.hypot(*across.T), t + turn]
    )
    low, high = (0, np.array(frame_size[::-1])) if clip else (-np.inf, np.full(2, np.inf))
    found["boxes"] = upright(rotated).clip(low, np.tile(high, 2))
    if rules.angle:
        found["rotated_boxes"] = rotated
    if rules.keypoints:
        points = found["keypoints"] = keypoints(head, rules, cells, unit)[anchors]
        points[..., :2] = ((points[..., :2] - padding) * gain).clip(low, high)
    if "prototypes" in head:
        found["mask_logits"] = mask_logits(
            head["extras"][anchors], head["prototypes"], input_size, frame_size, gain, padding
        )
    return found
