"""The self-test's cases for frames."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import cycle, product
from typing import Any

import numpy as np

import roipool_native as rp

from ..._core.types import Array
from .case import Case, random_boxes

HEIGHT, WIDTH, SIZE = 60, 120, (9, 20)
SHAPES = {
    "BGR": (HEIGHT, WIDTH, 3),
    "RGBX": (HEIGHT, WIDTH, 4),
    "GRAY": (HEIGHT, WIDTH),
    "NV12": (HEIGHT * 3 // 2, WIDTH),
    "I420": (HEIGHT * 3 // 2, WIDTH),
    "YUYV": (HEIGHT, WIDTH, 2),
}
NORMALISED = {"mean": (124, 116, 104), "std": (58, 57, 56), "out_format": "RGB"}
OUTPUTS: list[dict[str, Any]] = [
    {"out_dtype": "uint8"},
    {"out_dtype": "int8", "output_quant": (1, -128), "out_format": "GRAY"},
    {"out_dtype": "int8", "output_quant": (0.02, -9), **NORMALISED},
    {"out_dtype": "float16", **NORMALISED},
    {"out_dtype": "float32", **NORMALISED},
]


def _letterboxed(frame: Array, **keywords: Any) -> tuple[Array, ...]:
    """Shrink by an odd ratio, an even one and a fraction, which all have loops of their own."""
    return tuple(rp.letterbox(frame, side, **keywords)[0] for side in (40, 30, 53))


def cases(rng: np.random.Generator) -> Iterator[Case]:
    boxes = random_boxes(rng, 6)
    rotated = rng.uniform([0, 0, 10, 10, -3], [WIDTH, HEIGHT, 60, 30, 3], (4, 5))
    quads = rng.uniform(-8, 8, (4, 4, 2)) + np.array([[5, 5], [110, 5], [110, 55], [5, 55]])
    transforms = {
        "affine": rp.transforms_from_boxes(rotated, SIZE),
        "perspective": rp.transforms_from_quads(quads, SIZE),
    }
    # The layouts alternate, and the odd count of outputs gives each of them both.
    for (name, output), layout in zip(product(SHAPES, OUTPUTS), cycle(("NHWC", "NCHW"))):
        frame = rng.integers(0, 256, SHAPES[name], np.uint8)
        keywords: dict[str, Any] = {"frame_format": name, "out_layout": layout, **output}
        variant = f"{name} to {output.get('out_format', 'its own')} {output['out_dtype']} {layout}"
        yield Case("letterbox", variant, partial(_letterboxed, frame, **keywords))
        yield Case("crop", variant, partial(rp.crop, frame, boxes, SIZE, **keywords))
        for kind, matrices in transforms.items():
            warp = partial(rp.warp, frame, matrices, SIZE, **keywords)
            yield Case("warp", f"{variant} {kind}", warp)
