"""Overlap, suppression and pasted masks. Upright boxes are worked on in their own float type."""

import math

import numpy as np

f32 = np.float32


@np.errstate(all="ignore")
def corners(boxes, box_format=None):
    boxes = np.asarray(boxes)
    boxes = boxes.astype(np.float64 if boxes.dtype == np.float64 else f32)
    first, second = boxes[:, :2], boxes[:, 2:]
    if box_format == "xywh":
        return np.hstack([first, first + second])
    if box_format == "cxcywh":
        return np.hstack([first - second / 2, first + second / 2])
    if box_format == "corners":
        return np.hstack([np.minimum(first, second), np.maximum(first, second)])
    return boxes


@np.errstate(all="ignore")
def _ratios(box, others):
    wide = np.maximum(np.minimum(box[2], others[:, 2]) - np.maximum(box[0], others[:, 0]), 0)
    tall = np.maximum(np.minimum(box[3], others[:, 3]) - np.maximum(box[1], others[:, 1]), 0)
    areas = (others[:, 2] - others[:, 0]) * (others[:, 3] - others[:, 1])
    shared = wide * tall
    return np.where(
        shared > 0, shared / (((box[2] - box[0]) * (box[3] - box[1]) + areas) - shared), 0
    )


def box_iou(boxes1, boxes2, box_format=None):
    a, b = corners(boxes1, box_format), corners(boxes2, box_format)
    return np.array([_ratios(box, b) for box in a], f32).reshape(len(a), len(b))


def _clipped(polygon, axis, sign, limit):
    """Sutherland and Hodgman's step: the part where sign * coordinate <= limit."""
    kept = []
    for p, q in zip(polygon, polygon[1:] + polygon[:1]):
        dp, dq = limit - sign * p[axis], limit - sign * q[axis]
        if dp >= 0:
            kept.append(p)
        if (dp >= 0) != (dq >= 0):
            t = dp / (dp - dq)
            kept.append((p[0] + t * (q[0] - p[0]), p[1] + t * (q[1] - p[1])))
    return kept


def _rotated_ratio(a, b):
    if min(*a[2:4], *b[2:4]) <= 0:
        return 0
    dx, dy, cos, sin = b[0] - a[0], b[1] - a[1], math.cos(a[4]), math.sin(a[4])
    x, y = dx * cos + dy * sin, dy * cos - dx * sin
    cos, sin, w, h = math.cos(b[4] - a[4]), math.sin(b[4] - a[4]), b[2] / 2, b[3] / 2
    polygon = [
        (u * cos - v * sin + x, v * cos + u * sin + y)
        for u, v in ((-w, -h), (w, -h), (w, h), (-w, h))
    ]
    for axis, sign in (0, 1), (0, -1), (1, 1), (1, -1):
        polygon = _clipped(polygon, axis, sign, a[2 + axis] / 2)
    shared = sum(p[0] * q[1] - p[1] * q[0] for p, q in zip(polygon, polygon[1:] + polygon[:1])) / 2
    shared = min(max(shared, 0), a[2] * a[3], b[2] * b[3])
    return shared / ((a[2] * a[3] + b[2] * b[3]) - shared)


def _rotated_ratios(box, others):
    reach = (np.hypot(box[2], box[3]) + np.hypot(others[:, 2], others[:, 3])) / 2
    ratios = np.zeros(len(others), f32)
    for i in np.flatnonzero(np.hypot(others[:, 0] - box[0], others[:, 1] - box[1]) <= reach):
        ratios[i] = _rotated_ratio(box.tolist(), others[i].tolist())
    return ratios


def box_iou_rotated(boxes1, boxes2):
    a, b = np.asarray(boxes1, np.float64), np.asarray(boxes2, np.float64)
    return np.array([_rotated_ratios(box, b) for box in a], f32).reshape(len(a), len(b))


def _candidates(boxes, scores, score_threshold):
    """Return the rows that take part."""
    usable = np.isfinite(boxes).all(axis=1) & ~np.isnan(scores)
    if score_threshold is not None:
        usable &= scores > scores.dtype.type(score_threshold)
    return np.flatnonzero(usable)


def _scores(scores):
    scores = np.asarray(scores)
    return scores.astype(f32 if scores.dtype in (np.float16, f32) else np.float64)


def clusters(boxes, scores, iou_threshold, classes=None, score_threshold=None, max_output=None):
    """Return, for each kept box by falling score, its index and then those that it removed."""
    scores, ratios = _scores(scores), _ratios if boxes.shape[1] == 4 else _rotated_ratios
    rest = _candidates(boxes, scores, score_threshold)
    rest, found = rest[np.argsort(-scores[rest], kind="stable")], []
    while len(rest) and len(found) != max_output:
        gone = ratios(boxes[rest[0]], boxes[rest]).astype(np.float64) > iou_threshold
        if classes is not None:
            gone &= classes[rest] == classes[rest[0]]
        gone[0] = True
        found.append(rest[gone])
        rest = rest[~gone]
    return found


def _leaders(found):
    return np.array([cluster[0] for cluster in found], np.int64)


def nms(boxes, scores, iou_threshold, box_format=None, **options):
    return _leaders(clusters(corners(boxes, box_format), scores, iou_threshold, **options))


def batched_nms(boxes, scores, classes, iou_threshold, **options):
    return nms(boxes, scores, iou_threshold, classes=classes, **options)


def nms_rotated(boxes, scores, iou_threshold, **options):
    return _leaders(clusters(np.asarray(boxes, np.float64), scores, iou_threshold, **options))


def nms_probiou(boxes, iou_threshold):
    """Ultralytics' rule, on rows that are in order: any earlier box removes, kept or not."""
    x, y, w, h, t = np.asarray(boxes, np.float64).T
    cos, sin, e = np.cos(t), np.sin(t), 1e-7
    a, b = (w**2 * cos**2 + h**2 * sin**2) / 12, (w**2 * sin**2 + h**2 * cos**2) / 12
    c = (w**2 - h**2) * cos * sin / 12
    d = np.maximum(a * b - c**2, 0)
    a, b, c, x, y = a + a[:, None], b + b[:, None], c + c[:, None], x - x[:, None], y - y[:, None]
    joint = a * b - c**2
    m = (a * y**2 + b * x**2 - 2 * c * x * y) / (4 * (joint + e))
    m += np.log(joint / (4 * np.sqrt(d * d[:, None]) + e) + e) / 2
    p = 1 - np.sqrt(1 - np.exp(-m.clip(e, 100)) + e)
    return np.flatnonzero(~np.triu(p > iou_threshold, 1).any(axis=0))


def soft_nms(
    boxes,
    scores,
    method="gaussian",
    sigma=0.5,
    iou_threshold=0.3,
    score_threshold=0.001,
    classes=None,
    max_output=None,
    box_format=None,
):
    boxes, scores = corners(boxes, box_format), _scores(scores)
    rest, kept = _candidates(boxes, scores, score_threshold), []
    while len(rest) and len(kept) != max_output:
        best = rest[scores[rest].argmax()]
        kept.append(best)
        rest = rest[rest != best]
        r = _ratios(boxes[best], boxes[rest]).astype(np.float64)
        if classes is not None:
            r *= classes[rest] == classes[best]
        linear = np.where(r > iou_threshold, 1 - r, 1)
        weight = np.exp(-(r * r) / sigma) if method == "gaussian" else linear
        scores[rest] *= weight.astype(scores.dtype)
        rest = rest[scores[rest] > scores.dtype.type(score_threshold)]
    kept = np.array(kept, np.int64)
    return kept, scores[kept].astype(f32)


def _pasting_weights(low, high, side, padded, pixels):
    """Return the (pixels, padded) matrix that takes one axis of a mask to the image."""
    reach, middle = ((high - low) * f32(0.5)) * f32(padded / side), (high + low) * f32(0.5)
    first, last = int(middle - reach), int(middle + reach)
    covered = np.arange(max(first, 0), min(last + 1, pixels))
    step = f32(padded) / f32(max(last - first + 1, 1))
    t = (step * ((covered - first).astype(f32) + f32(0.5)) - f32(0.5)).clip(0, padded - 1)
    weights = np.zeros((pixels, padded))
    weights[covered] = np.maximum(1 - abs(t[:, None].astype(np.float64) - np.arange(padded)), 0)
    return weights


def paste_masks(masks, boxes, image_size, activation, padding=1):
    """Return the float64 values of (K, M, M) masks."""
    masks, side = masks.astype(np.float64), masks.shape[1]
    if activation:
        masks = 1 / (1 + np.exp(-masks))
    frames = np.zeros((len(masks), *image_size))
    for frame, mask, (x1, y1, x2, y2) in zip(frames, masks, np.asarray(boxes, f32)):
        down = _pasting_weights(y1, y2, side, side + 2 * padding, image_size[0])
        across = _pasting_weights(x1, x2, side, side + 2 * padding, image_size[1])
        frame[:] = down @ np.pad(mask, padding) @ across.T
    return frames
