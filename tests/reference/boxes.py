"""Priors, decoding, suppression, and the three together."""

import math

import numpy as np

from .numbers import dequantize, f32, pair


def _prior_sizes(min_sizes, max_sizes, aspect_ratios, flip, truncate_sizes, max_size_last):
    ratios = [f32(1)]
    for ratio in map(f32, aspect_ratios):
        if all(abs(ratio - known) >= 1e-6 for known in ratios):
            ratios += [ratio, f32(1) / ratio] if flip else [ratio]
    size_of = int if truncate_sizes else float
    sizes = []
    for index, side in enumerate(map(size_of, min_sizes)):
        large = [(math.sqrt(side * size_of(top)),) * 2 for top in max_sizes[index : index + 1]]
        oblong = [(f32(side) * np.sqrt(r), f32(side) / np.sqrt(r)) for r in ratios[1:]]
        sizes += [(side, side), *(oblong + large if max_size_last else large + oblong)]
    return np.array(sizes, f32)


def prior_box(
    feature_size,
    image_size,
    min_sizes,
    max_sizes=(),
    aspect_ratios=(),
    *,
    flip=True,
    clip=False,
    variances=0.1,
    step=0,
    offset=0.5,
    truncate_sizes=True,
    max_size_last=False,
):
    cells, image, step = (np.array(pair(v)[::-1], f32) for v in (feature_size, image_size, step))
    if (abs(step) < 2**-23).any():
        step = image / cells
    half = (
        _prior_sizes(min_sizes, max_sizes, aspect_ratios, flip, truncate_sizes, max_size_last) / 2
    )
    grid = np.stack(np.meshgrid(*(np.arange(n, dtype=f32) for n in cells)), axis=-1)
    centre = ((grid + f32(offset)) * step)[:, :, None]
    boxes = np.concatenate([(centre - half) / image, (centre + half) / image], -1).reshape(-1, 4)
    if clip:
        boxes = boxes.clip(0, 1)
    return np.stack([boxes, np.broadcast_to(np.array(variances, f32), boxes.shape)])


def decode_boxes(
    deltas, priors, variances=(0.1, 0.1, 0.2, 0.2), size_coding="exp", delta_order="xy"
):
    """Return float64 corners."""
    moves = deltas[:, :4].astype(np.float64) * variances
    if delta_order == "yx":
        moves = moves[:, [1, 0, 3, 2]]
    size = priors[:, 2:].astype(np.float64) - priors[:, :2]
    centre = priors[:, :2] + size / 2 + moves[:, :2] * size
    growth = moves[:, 2:]
    size *= np.exp(np.minimum(growth, math.log(1000 / 16))) if size_coding == "exp" else growth
    return np.hstack([centre - size / 2, centre + size / 2])


@np.errstate(all="ignore")
def _corners(boxes, box_format):
    first, second = boxes[:, :2].astype(f32), boxes[:, 2:4].astype(f32)
    if box_format == "xywh":
        return np.hstack([first, first + second])
    if box_format == "cxcywh":
        return np.hstack([first - second / 2, first + second / 2])
    return np.hstack([first, second])


@np.errstate(all="ignore")
def _clusters(boxes, scores, classes, iou_threshold, limit):
    """Return, for each kept box by falling score, its index and then those that it removed."""
    order = np.argsort(-scores, kind="stable")
    order = order[np.isfinite(boxes[order]).all(axis=1) & ~np.isnan(scores[order])]
    x1, y1, x2, y2 = np.ascontiguousarray(boxes[order].T)
    area, classes = (x2 - x1) * (y2 - y1), classes[order]
    alive, clusters = np.ones(len(order), bool), []
    while alive.any() and len(clusters) != limit:
        i = alive.argmax()
        wide = np.maximum(np.minimum(x2[i], x2) - np.maximum(x1[i], x1), f32(0))
        tall = np.maximum(np.minimum(y2[i], y2) - np.maximum(y1[i], y1), f32(0))
        iou = (wide * tall) / ((area[i] + area) - wide * tall)
        members = alive & (iou.astype(np.float64) > iou_threshold) & (classes == classes[i])
        members[i] = True
        alive &= ~members
        clusters.append(order[members])
    return clusters


def batched_nms(
    boxes, scores, classes, iou_threshold, score_threshold=None, max_output=None, box_format="xyxy"
):
    scores = scores.astype(f32)
    if score_threshold is not None:
        scores = np.where(scores > f32(score_threshold), scores, f32("nan"))
    clusters = _clusters(_corners(boxes, box_format), scores, classes, iou_threshold, max_output)
    return np.array([cluster[0] for cluster in clusters], np.int64)


def nms(boxes, scores, iou_threshold, **options):
    return batched_nms(boxes, scores, np.zeros(len(scores)), iou_threshold, **options)


def _activate(scores, activation):
    wide = scores.astype(np.float64)
    if activation == "sigmoid":
        wide = np.exp(-np.logaddexp(0, -wide))
    elif activation == "softmax":
        wide = np.exp(wide - wide.max(axis=1, keepdims=True))
        wide /= wide.sum(axis=1, keepdims=True)
    return wide.astype(f32)


def detect(
    deltas,
    scores,
    priors=None,
    *,
    score_threshold,
    iou_threshold,
    activation=None,
    background=None,
    multi_label=True,
    class_agnostic=False,
    max_detections=100,
    pre_nms_top_k=None,
    merge="hard",
    box_format="xyxy",
    image_size=None,
    clip=False,
    deltas_quant=None,
    scores_quant=None,
    **coding,
):
    """Return boxes, scores, classes and anchors, having activated and decoded everything."""
    deltas, scores = dequantize(deltas, deltas_quant), dequantize(scores, scores_quant)
    scores = _activate(scores[:, None] if scores.ndim == 1 else scores, activation)
    if background is not None:
        scores[:, background] = -np.inf
    candidate = scores > f32(score_threshold)
    if not multi_label:
        candidate &= np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None]
    anchors, classes = np.nonzero(candidate)
    best = np.argsort(-scores[candidate], kind="stable")[:pre_nms_top_k]
    anchors, classes, scores = anchors[best], classes[best], scores[candidate][best]

    if priors is None:
        boxes = _corners(deltas, box_format)[anchors]
    else:
        boxes = decode_boxes(deltas, priors, **coding).astype(f32)[anchors]
    groups = np.zeros_like(classes) if class_agnostic else classes
    clusters = _clusters(boxes, scores, groups, iou_threshold, max_detections)
    kept = np.array([cluster[0] for cluster in clusters], np.int64)
    if merge == "weighted":
        boxes = np.reshape([np.average(boxes[c], 0, scores[c]) for c in clusters], (-1, 4))
    else:
        boxes = boxes[kept]

    extent = np.tile(pair(image_size or 1)[::-1], 2)
    boxes = (boxes * extent).clip(0, extent) if clip else boxes * extent
    return boxes, scores[kept], classes[kept], anchors[kept]
