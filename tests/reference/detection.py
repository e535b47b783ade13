"""Decoding, `detect` and the stages of an R-CNN, which activate and decode everything."""

import math

import numpy as np

from .numbers import f32, pair


def real_values(array, quant=None):
    """Return what an output means, in float32 unless it is float64."""
    array = np.asarray(array)
    if array.dtype.itemsize == 8:
        return array.astype(np.float64)
    scale, zero = quant if array.dtype.kind != "f" else (1, 0)
    return (array.astype(f32) - f32(zero)) * f32(scale)


@np.errstate(all="ignore")
def corners(boxes, box_format):
    if box_format in ("yxyx", "cycxhw"):
        boxes = boxes[..., [1, 0, 3, 2]]
    first, second = boxes[..., :2], boxes[..., 2:4]
    if box_format == "xywh":
        second = first + second
    elif box_format in ("cxcywh", "cycxhw"):
        first, second = first - second / 2, first + second / 2
    elif box_format == "corners":
        first, second = np.minimum(first, second), np.maximum(first, second)
    return np.concatenate([first, second], -1)


@np.errstate(all="ignore")
def decode_boxes(
    deltas,
    priors,
    variances=(0.1, 0.1, 0.2, 0.2),
    size_coding="exp",
    delta_order="xy",
    prior_format="xyxy",
):
    """Return float64 corners."""
    priors = corners(priors.astype(np.float64), prior_format)
    moves = deltas[:, :4].astype(np.float64) * variances
    if delta_order == "yx":
        moves = moves[:, [1, 0, 3, 2]]
    size = priors[:, 2:] - priors[:, :2]
    centre = priors[:, :2] + size / 2 + moves[:, :2] * size
    growth = moves[:, 2:]
    size *= np.exp(np.minimum(growth, math.log(1000 / 16))) if size_coding == "exp" else growth
    return np.hstack([centre - size / 2, centre + size / 2])


@np.errstate(all="ignore")
def _activate(values, activation):
    wide = values.astype(np.float64)
    if activation == "sigmoid":
        wide = np.exp(-np.logaddexp(0, -wide))
    elif activation == "softmax":
        wide = np.exp(wide - wide.max(axis=1, keepdims=True))
        wide /= wide.sum(axis=1, keepdims=True)
    return wide


def candidates(values, threshold, activation=None, background=None, classes=None, multi_label=True):
    """Return the anchors, classes and scores that pass, best first."""
    exact = _activate(values, activation)
    scores, columns = exact.astype(values.dtype), np.arange(values.shape[1])
    passes = (scores > np.asarray(threshold, values.dtype)) & (columns != background)
    if classes is not None:
        passes &= np.isin(columns, classes)
    if not multi_label:
        rivals = ~np.isnan(values) & (columns != background)
        best = rivals & (values == np.where(rivals, values, -np.inf).max(axis=1, keepdims=True))
        passes &= columns == best.argmax(axis=1)[:, None]
    ranks = values if activation == "sigmoid" else np.where(scores > 0.999, exact, scores)
    order = np.argsort(-ranks[passes], kind="stable")
    anchors, labels = np.nonzero(passes)
    return anchors[order], labels[order], scores[passes][order]


@np.errstate(all="ignore")
def _finish(boxes, gain, extent, min_size):
    """Return the boxes scaled and clipped, and which of them take part."""
    boxes = boxes * np.tile(pair(gain)[::-1], 2).astype(boxes.dtype)
    valid = np.isfinite(boxes).all(axis=1)
    if extent:
        boxes = boxes.clip(0, np.tile(pair(extent)[::-1], 2).astype(boxes.dtype))
    if min_size:
        valid &= (boxes[:, 2:] - boxes[:, :2] >= boxes.dtype.type(min_size)).all(axis=1)
    return boxes, valid


@np.errstate(all="ignore")
def _clusters(boxes, alive, groups, iou_threshold, limit):
    """Of boxes in order, return each kept one's index followed by those that it removed."""
    x1, y1, x2, y2 = np.ascontiguousarray(boxes.T)
    area, alive, clusters = (x2 - x1) * (y2 - y1), alive.copy(), []
    while alive.any() and len(clusters) != limit:
        i = alive.argmax()
        wide = np.maximum(np.minimum(x2[i], x2) - np.maximum(x1[i], x1), f32(0))
        tall = np.maximum(np.minimum(y2[i], y2) - np.maximum(y1[i], y1), f32(0))
        iou = ((wide * tall) / ((area[i] + area) - wide * tall)).astype(np.float64)
        members = alive & (iou > (np.inf if iou_threshold is None else iou_threshold))
        members &= groups == groups[i]
        members[i] = True
        alive &= ~members
        clusters.append(np.flatnonzero(members))
    return clusters


def detect(
    deltas,
    scores,
    priors=None,
    *,
    score_threshold,
    iou_threshold,
    activation=None,
    background=None,
    classes=None,
    multi_label=True,
    class_agnostic=False,
    max_detections=None,
    pre_nms_top_k=None,
    merge="hard",
    box_format="xyxy",
    image_size=1,
    clip=False,
    min_size=0,
    deltas_quant=None,
    scores_quant=None,
    **coding,
):
    """Return boxes, scores, classes and anchors."""
    deltas, values = real_values(deltas, deltas_quant), real_values(scores, scores_quant)
    values = values[:, None] if values.ndim == 1 else values
    found = candidates(values, score_threshold, activation, background, classes, multi_label)
    anchors, labels, scores = (part[:pre_nms_top_k] for part in found)

    rows = deltas[anchors, labels] if deltas.ndim == 3 else deltas[anchors]
    if priors is None:
        boxes = corners(rows, box_format)
    else:
        if np.ndim(coding.get("variances")) == 2:
            coding["variances"] = coding["variances"][anchors]
        boxes = decode_boxes(rows, priors[anchors], **coding).astype(np.result_type(rows, priors))
    boxes, valid = _finish(boxes, image_size, image_size if clip is True else clip, min_size)
    groups = np.zeros_like(labels) if class_agnostic else labels
    clusters = _clusters(boxes, valid, groups, iou_threshold, max_detections)
    kept = np.array([cluster[0] for cluster in clusters], np.intp)
    if merge == "weighted":
        boxes = np.reshape([np.average(boxes[c], 0, scores[c]) for c in clusters], (-1, 4))
    else:
        boxes = boxes[kept]
    return boxes, scores[kept], labels[kept], anchors[kept]


def anchor_boxes(feature_size, input_size, sizes, aspect_ratios=(0.5, 1.0, 2.0), step=None):
    rows, columns = pair(feature_size)
    step = np.floor_divide(pair(input_size), (rows, columns)) if step is None else pair(step)
    boxes = []
    for row, column, ratio, size in np.ndindex(rows, columns, len(aspect_ratios), len(sizes)):
        root, side = np.sqrt(f32(aspect_ratios[ratio])), f32(sizes[size])
        x, y = np.rint(f32(1) / root * side / f32(2)), np.rint(root * side / f32(2))
        boxes.append(f32([-x, -y, x, y]) + f32([column * step[1], row * step[0]] * 2))
    return np.array(boxes)


def proposals(
    objectness,
    deltas,
    anchors,
    image_size,
    *,
    top_k_per_level=1000,
    iou_threshold=0.7,
    max_output=1000,
    score_threshold=-1,
    min_size=1e-3,
    variances=1,
):
    """Return boxes and scores, from real values in maps of shape (channels, H, W)."""
    parts = []
    for logits, moves, priors in zip(objectness, deltas, anchors):
        logits, moves = logits.transpose(1, 2, 0).ravel(), moves.transpose(1, 2, 0).reshape(-1, 4)
        best = np.argsort(-logits, kind="stable")[: (~np.isnan(logits)).sum()][:top_k_per_level]
        boxes = decode_boxes(moves[best], priors[best], variances).astype(f32)
        boxes, valid = _finish(boxes, 1, image_size, min_size)
        valid &= _activate(logits[best], "sigmoid").astype(f32) > f32(score_threshold)
        kept = [c[0] for c in _clusters(boxes, valid, np.zeros(len(best)), iou_threshold, None)]
        parts.append((boxes[kept], logits[best][kept]))
    boxes, logits = map(np.concatenate, zip(*parts))
    order = np.argsort(-logits, kind="stable")[:max_output]
    return boxes[order], _activate(logits[order], "sigmoid")
