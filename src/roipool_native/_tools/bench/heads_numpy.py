"""The careful NumPy that `Decoder` is timed beside: it thresholds raw values in memory order, and
converts only the anchors that pass."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

import roipool_native as rp

from ..._heads.families import FAMILIES
from .harness import Array

SIDE, STRIDES, SCORE, IOU = 640, (8, 16, 32), 0.25, 0.45
SCORES, LOGITS = (1 / 255, -128), (0.1, -20)  # as int8; uint8 has 128 more

_FLOOR = math.floor(SCORE / SCORES[0]) + SCORES[1]
_BINS = np.arange(16, dtype=np.float32)
_ANCHORS = np.array(FAMILIES["yolov5"].anchors, np.float32)


def _real(raw: Array, quant: tuple[float, int]) -> Array:
    zero = quant[1] + 128 * (raw.dtype == np.uint8)
    return (raw.astype(np.float32) - zero) * np.float32(quant[0])


def _cells(indices: Array, stride: int) -> Array:
    return np.array(np.divmod(indices, SIDE // stride)[::-1], np.float32)


def _suppress(levels: Iterable[tuple[Array, Array, Array]]) -> rp.Objects:
    """From (4, n) corners, scores and classes. `anchors` gets the kept candidates' numbers."""
    corners, scores, classes = (np.concatenate(part, axis=-1) for part in zip(*levels))
    order = np.argsort(-scores, kind="stable")
    # Moving each class to a place of its own, as the models' own code does, keeps them apart.
    apart = corners[:, order] + classes[order].astype(np.float32) * (4 * SIDE)
    low, high = np.ascontiguousarray(apart).reshape(2, 2, -1)
    areas, alive, bests = (high - low).prod(0), np.ones(len(order), bool), []
    while alive[(best := int(alive.argmax()))]:
        bests.append(best)
        sides = np.minimum(high, high[:, best, None]) - np.maximum(low, low[:, best, None])
        np.maximum(sides, 0, out=sides)
        shared = sides[0] * sides[1]
        alive &= shared * (1 + 1 / IOU) <= areas + areas[best]
    kept = order[bests]
    return rp.Objects(corners.T[kept], scores[kept], classes[kept], kept)


def _level(stride: int, found: Array, logits: Array, scores: Array) -> tuple[Array, Array, Array]:
    """From the (64, n) logits and (classes, n) scores of the anchors that were found."""
    powers = np.exp(_real(logits, LOGITS)).reshape(4, 16, -1)
    sides, centres = _BINS @ powers / powers.sum(1), _cells(found, stride) + 0.5
    corners = np.vstack([centres - sides[:2], centres + sides[2:]]) * stride
    return corners, _real(scores.max(0), SCORES), scores.argmax(0)


def _planes(output: Array) -> Array:
    return output.reshape(output.shape[1], -1)


def _passing(levels: list[list[Array]]) -> list[Array]:
    return [np.flatnonzero(_planes(level[1]).max(0) > _FLOOR) for level in levels]


def _from_planes(levels: list[list[Array]], passing: list[Array]) -> rp.Objects:
    return _suppress(
        _level(stride, found, _planes(level[0])[:, found], _planes(level[1])[:, found])
        for stride, level, found in zip(STRIDES, levels, passing)
    )


def yolov8_planes(levels: list[list[Array]]) -> rp.Objects:
    return _from_planes(levels, _passing(levels))


def yolov8_pixels(levels: list[list[Array]]) -> rp.Objects:
    parts = []
    for stride, (logits, scores) in zip(STRIDES, levels):
        scores = scores.reshape(-1, scores.shape[-1])
        found = np.unique(np.flatnonzero(scores > _FLOOR + 128) // scores.shape[1])
        parts.append(_level(stride, found, logits.reshape(-1, 64)[found].T, scores[found].T))
    return _suppress(parts)


def yolov8_joined(output: Array) -> rp.Objects:
    rows = output[0][:, np.flatnonzero(output[0, 4:].max(0) > SCORE)]
    centres, halves = rows[:2], rows[2:4] / 2
    corners = np.vstack([centres - halves, centres + halves])
    return _suppress([(corners, rows[4:].max(0), rows[4:].argmax(0))])


def yolov5(outputs: list[Array]) -> rp.Objects:
    parts = []
    for stride, anchors, output in zip(STRIDES, _ANCHORS, outputs):
        values = output.reshape(3, output.shape[1] // 3, -1)
        slots, found = np.divmod(np.flatnonzero(values[:, 4] > _FLOOR), values.shape[2])
        rows = values[slots, :, found].T
        t = _real(rows[:5], SCORES)
        scores = t[4] * _real(rows[5:].max(0), SCORES)
        centres = (2 * t[:2] - 0.5 + _cells(found, stride)) * stride
        halves = 2 * t[2:4] ** 2 * anchors[slots].T
        corners, good = np.vstack([centres - halves, centres + halves]), scores > SCORE
        parts.append((corners[:, good], scores[good], rows[5:].argmax(0)[good]))
    return _suppress(parts)


def yolov8_masks(levels: list[list[Array]], prototypes: Array) -> rp.Objects:
    """Each mask is computed inside its box, and enlarged across and then down."""
    passing = _passing(levels)
    objects = _from_planes(levels, passing)
    raw = np.hstack([_planes(level[3])[:, found] for level, found in zip(levels, passing)])
    coefficients = raw.T[objects.anchors].astype(np.float32) - LOGITS[1]
    cells = prototypes.shape[-1]
    at = ((np.arange(SIDE, dtype=np.float32) + 0.5) * (cells / SIDE) - 0.5).clip(0, cells - 1)
    before = np.minimum(at.astype(np.intp), cells - 2)
    weights = at - before.astype(np.float32)

    edges, patches = np.ceil(objects.boxes).clip(0, SIDE).astype(np.int64), []
    for (x1, y1, x2, y2), factors in zip(edges.tolist(), coefficients):
        x, y = before[x1:x2], before[y1:y2]
        window = prototypes[0, :, y[0] : y[-1] + 2, x[0] : x[-1] + 2].astype(np.float32)
        logits = factors @ window.reshape(len(window), -1) - LOGITS[1] * factors.sum()
        logits, x, y = logits.reshape(window.shape[1:]), x - x[0], y - y[0]
        wide = logits.take(x, 1) + weights[x1:x2] * np.diff(logits).take(x, 1)
        patches.append(wide.take(y, 0) > -weights[y1:y2, None] * np.diff(wide, axis=0).take(y, 0))
    objects.masks = rp.Masks(patches, edges[:, :2], (SIDE, SIDE))
    return objects
