"""The suite for `Decoder`: heads of 80 classes at 640 px, with nine anchors firing an object."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import roipool_native as rp

from . import heads_numpy
from .checks import on_scalar
from .harness import Array, Call, Contender, Figure, Options, Table
from .heads_numpy import IOU, LOGITS, SCORE, SCORES, SIDE, STRIDES

CLASSES, OBJECTS, MASKED_OBJECTS = 80, 36, 20


def _scene(count: int) -> list[tuple[Array, Array]]:
    """For each stride, (classes, H, W) probabilities and (4, H, W) distances in cells."""
    rng = np.random.default_rng(0)
    levels = [
        (rng.random((CLASSES, cells, cells)) * 0.002, rng.uniform(0, 9, (4, cells, cells)))
        for cells in (SIDE // stride for stride in STRIDES)
    ]
    for label in range(count):
        scores, sides = levels[label % 3]
        row, column = rng.integers(4, len(scores[0]) - 4, 2)
        while scores[:, row - 1 : row + 2, column - 1 : column + 2].max() > 0.1:
            row, column = rng.integers(4, len(scores[0]) - 4, 2)
        x, y = rng.uniform(2.5, 5, 2)
        for i, j in np.ndindex(3, 3):
            scores[label, row + i - 1, column + j - 1] = rng.uniform(0.4, 0.95)
            sides[:, row + i - 1, column + j - 1] = x + j - 1, y + i - 1, x - j + 1, y - i + 1
    return levels


def _int8(values: Array, quant: tuple[float, int]) -> Array:
    whole: Array = np.clip(np.rint(values / quant[0]) + quant[1], -128, 127).astype(np.int8)
    return whole[None]


def _maps(count: int) -> Iterator[list[Array]]:
    """For each stride: 64 box logits, the class probabilities and their sum, as int8 NCHW."""
    for scores, sides in _scene(count):
        logits = 8 - 2 * np.abs(np.arange(16)[:, None, None] - sides[:, None])
        yield [
            _int8(logits.reshape(64, *sides.shape[1:]), LOGITS),
            _int8(scores, SCORES),
            _int8(scores.sum(0, keepdims=True), SCORES),
        ]


def _same(found: rp.Objects, expected: rp.Objects, count: int) -> bool:
    if not len(found) == len(expected) == count:
        return False
    pixels = np.asarray(found.masks or ()) != np.asarray(expected.masks or ())
    return bool(
        np.array_equal(found.classes, expected.classes)
        and np.allclose(found.scores, expected.scores, 0, 1e-5)
        and np.allclose(found.boxes, expected.boxes, 0, 0.005)
        and np.count_nonzero(pixels) <= 2 * count
    )


def _beside_numpy(
    numpy: Call, family: str, outputs: list[Array], count: int = OBJECTS, **keywords: Any
) -> list[Contender]:
    decoder = rp.Decoder(family, SIDE, score_threshold=SCORE, iou_threshold=IOU, **keywords)
    run = partial(decoder, outputs)
    return [
        Contender("ours", run, partial(_same, expected=numpy(), count=count)),
        Contender("numpy", numpy, partial(_same, expected=on_scalar(run), count=count)),
    ]


def _rknn(_: Options) -> list[Contender]:
    levels = list(_maps(OBJECTS))
    numpy = partial(heads_numpy.yolov8_planes, levels)
    outputs = [output for level in levels for output in level]
    return _beside_numpy(numpy, "yolov8", outputs, quants=[LOGITS, SCORES, SCORES] * 3)


def _hailo(_: Options) -> list[Contender]:
    levels = [
        [(output[0].view(np.uint8) ^ 128).transpose(1, 2, 0).copy() for output in level[:2]]
        for level in _maps(OBJECTS)
    ]
    outputs = [output for level in levels for output in level]
    quants = [(scale, zero + 128) for scale, zero in (LOGITS, SCORES)] * 3
    numpy = partial(heads_numpy.yolov8_pixels, levels)
    return _beside_numpy(numpy, "yolov8", outputs, quants=quants)


def _joined(_: Options) -> list[Contender]:
    columns = []
    for stride, (scores, sides) in zip(STRIDES, _scene(OBJECTS)):
        centres = np.indices(sides.shape[1:])[::-1] + 0.5 + (sides[2:] - sides[:2]) / 2
        level = np.vstack([centres * stride, (sides[:2] + sides[2:]) * stride, scores])
        columns.append(level.reshape(4 + CLASSES, -1))
    output = np.hstack(columns).astype(np.float32)[None]
    return _beside_numpy(partial(heads_numpy.yolov8_joined, output), "yolov8", [output])


def _yolov5(_: Options) -> list[Contender]:
    outputs = []
    for scores, _sides in _scene(OBJECTS):
        values = np.zeros((3, 5 + CLASSES, *scores.shape[1:]))
        values[:, :2], values[:, 2:4] = 0.5, 0.95
        values[2, 4], values[2, 5:] = scores.max(0), np.where(scores > 0.1, 0.95, scores)
        outputs.append(_int8(values.reshape(-1, *scores.shape[1:]), SCORES))
    numpy = partial(heads_numpy.yolov5, outputs)
    return _beside_numpy(numpy, "yolov5", outputs, quants=[SCORES] * 3)


def _segment(_: Options) -> list[Contender]:
    rng = np.random.default_rng(1)
    levels = [
        [*level, _int8(rng.normal(0, 1, (32, *level[0].shape[2:])), LOGITS)]
        for level in _maps(MASKED_OBJECTS)
    ]
    prototypes = _int8(rng.normal(0, 1, (32, 20, 20)), LOGITS).repeat(8, 2).repeat(8, 3)
    return _beside_numpy(
        partial(heads_numpy.yolov8_masks, levels, prototypes),
        "yolov8",
        [*(output for level in levels for output in level), prototypes],
        MASKED_OBJECTS,
        task="segment",
        quants=[LOGITS, SCORES, SCORES, LOGITS] * 3 + [LOGITS],
    )


TABLES = [
    Table(
        "heads",
        f"Decoder, {CLASSES} classes at {SIDE} px",
        {"rknn": _rknn, "hailo": _hailo, "yolov5": _yolov5, "segment": _segment, "joined": _joined},
        [Figure("times faster than NumPy", ("numpy",))],
    ),
]
