"""The self-test's cases for `Decoder`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

import roipool_native as rp

from ..._core.types import FEATURE_TYPES, Array, DType
from .case import Case, random_values

SIZE = (64, 96)
# The family, the task and the channels of each of a level's maps.
HEADS = [
    ("yolov5", "detect", [3 * 25]),
    ("yolov8", "pose", [64, 1, 51]),
    ("yolov8", "obb", [64, 20, 1]),
    ("yolov8", "segment", [64, 20, 32]),
    ("retinaface", "detect", [8, 4, 20]),
]


def _map(rng: np.random.Generator, dtype: DType, layout: str, channels: int, stride: int) -> Array:
    cells = SIZE[0] // stride, SIZE[1] // stride
    values = random_values(
        rng, dtype, *((channels, *cells) if layout == "NCHW" else (*cells, channels))
    )
    # Sums of products of sixteenths are exact, so a mask's logits are the same on every backend.
    return np.rint(values * 16) / dtype.type(16) if dtype.kind == "f" else values


def _fields(decoder: rp.Decoder, outputs: list[Array]) -> tuple[Array, ...]:
    return tuple(np.asarray(part) for part in vars(decoder(outputs)).values() if part is not None)


def cases(rng: np.random.Generator) -> Iterator[Case]:
    for (family, task, channels), dtype, layout in product(HEADS, FEATURE_TYPES, ("NCHW", "NHWC")):
        shapes = [(count, stride) for stride in (8, 16, 32) for count in channels]
        shapes += [(32, 4)] * (task == "segment")
        outputs = [_map(rng, dtype, layout, *shape) for shape in shapes]
        quant = {"f": None, "u": (1 / 32, 130), "i": (1 / 32, 2)}[dtype.kind]
        decoder = rp.Decoder(
            family,
            SIZE,
            score_threshold=0.9,
            iou_threshold=0.45,
            task=task,
            activated=False,
            quants=[quant] * len(outputs),
            max_detections=8,
        )
        variant = f"{family} {task} {dtype} {layout}"
        yield Case("Decoder", variant, partial(_fields, decoder, outputs), 0.005)
