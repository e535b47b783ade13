"""The suite for frames: camera jobs, each beside OpenCV's cheapest way to do it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import roipool_native as rp

from . import peers
from .checks import on_scalar
from .harness import Array, Case, Contender, Figure, Options, Table

MEAN = np.array([123.675, 116.28, 103.53], np.float32)
STD = np.array([58.395, 57.12, 57.375], np.float32)
TO_RGB = {"frame_format": "BGR", "out_format": "RGB"}
FLOATS = {**TO_RGB, "mean": MEAN, "std": STD, "out_dtype": np.float32, "out_layout": "NCHW"}
FILL, CROP_SIDE = 114, 112
# OpenCV's way to do a job: it is given the module, and the output to fill.
Recipe = Callable[[Any, Array], None]


def _noise(*shape: int) -> Array:
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def _beside_opencv(
    ours: Callable[..., Array], recipe: Recipe, options: Options, levels: float = 1
) -> list[Contender]:
    """OpenCV passes if it is within so many grey levels of us, on average over each image."""
    expected = on_scalar(ours)
    out: Array = np.empty_like(expected)
    run = partial(ours, out=out, threads=1)
    contenders = [Contender("ours", run, partial(np.array_equal, expected), out)]
    if "opencv" in options.peers:
        cv2, level = peers.load("opencv"), 1 if out.dtype == np.uint8 else 1 / STD.min()

        def opencv() -> Array:
            recipe(cv2, out)
            return out

        def agrees(got: Array) -> bool:
            errors = np.abs(np.subtract(got, expected, dtype=np.float32)).mean(axis=(1, 2, 3))
            return bool(errors.max() < levels * level)

        contenders.append(Contender("opencv", opencv, agrees, out))
    return contenders


def _normalise(cv2: Any, bgr: Array, planes: Array) -> None:
    for plane, channel, mean, std in zip(planes, cv2.split(bgr)[::-1], MEAN, STD):
        cv2.addWeighted(channel, 1 / float(std), channel, 0, -float(mean / std), plane, cv2.CV_32F)


def _letterboxed(frame: Array, side: int, **keywords: Any) -> Array:
    return rp.letterbox(frame, side, **keywords)[0]


def _fitted(height: int, width: int, side: int) -> tuple[tuple[int, int], int, int]:
    """Return a wide picture's size as OpenCV takes it, and the rows where it starts and ends."""
    placement = rp.Placement((height, width), side)
    (rows, columns), top = placement.picture_size, placement.padding[0]
    return (columns, rows), top, top + rows


def _letterbox(height: int, width: int, side: int, options: Options) -> list[Contender]:
    frame, (size, top, end) = _noise(height, width, 3), _fitted(height, width, side)

    def recipe(cv2: Any, out: Array) -> None:
        out[0, :top] = out[0, end:] = FILL
        cv2.cvtColor(cv2.resize(frame, size), cv2.COLOR_BGR2RGB, out[0, top:end])

    return _beside_opencv(partial(_letterboxed, frame, side, **TO_RGB), recipe, options)


def _letterbox_floats(options: Options) -> list[Contender]:
    frame, (size, top, end) = _noise(972, 1296, 3), _fitted(972, 1296, 640)

    def recipe(cv2: Any, out: Array) -> None:
        for plane, value in zip(out[0], (FILL - MEAN) / STD):
            plane[:top] = plane[end:] = value
        _normalise(cv2, cv2.resize(frame, size), out[0, :, top:end])

    return _beside_opencv(partial(_letterboxed, frame, 640, **FLOATS), recipe, options)


def _letterbox_nv12(options: Options) -> list[Contender]:
    frame, (size, top, end) = _noise(1620, 1920), _fitted(1080, 1920, 640)
    # OpenCV shrinks the planes first, which halves its colour's resolution. Colour that changes
    # slowly, as a photograph's does, keeps the two results comparable.
    chroma = frame[1080:].reshape(540, 960, 2)
    chroma[..., 0], chroma[..., 1] = np.linspace(64, 192, 960), np.linspace(64, 192, 540)[:, None]
    np.clip(frame, 16, 235, frame)

    def recipe(cv2: Any, out: Array) -> None:
        planes = cv2.resize(frame[:1080], size), cv2.resize(chroma, (size[0] // 2, size[1] // 2))
        out[0, :top] = out[0, end:] = FILL
        cv2.cvtColorTwoPlane(*planes, cv2.COLOR_YUV2RGB_NV12, out[0, top:end])

    return _beside_opencv(partial(_letterboxed, frame, 640, frame_format="NV12"), recipe, options)


def _boxes(count: int) -> Array:
    rng = np.random.default_rng(1)
    sides = rng.integers(120, 420, (count, 2))
    corners = (rng.random((count, 2)) * ([1920, 1080] - sides)).astype(int)
    return np.hstack([corners, corners + sides])


def _crops(floats: bool, options: Options) -> list[Contender]:
    frame, boxes, size = _noise(1080, 1920, 3), _boxes(32), (CROP_SIDE, CROP_SIDE)

    def recipe(cv2: Any, out: Array) -> None:
        for (x1, y1, x2, y2), crop in zip(boxes.tolist(), out):
            if floats:
                _normalise(cv2, cv2.resize(frame[y1:y2, x1:x2], size), crop)
            else:
                cv2.resize(frame[y1:y2, x1:x2], size, crop)

    keywords: dict[str, Any] = FLOATS if floats else {}
    return _beside_opencv(partial(rp.crop, frame, boxes, CROP_SIDE, **keywords), recipe, options)


def _warps(matrices: Array, size: tuple[int, int], options: Options) -> list[Contender]:
    frame = _noise(1080, 1920, 3)

    def recipe(cv2: Any, out: Array) -> None:
        warp = cv2.warpAffine if matrices.shape[1] == 2 else cv2.warpPerspective
        for matrix, image in zip(matrices, out):
            warp(frame, matrix, size[::-1], image)

    # Older versions of OpenCV round positions to 1/32 of a pixel.
    return _beside_opencv(partial(rp.warp, frame, matrices, size), recipe, options, levels=2)


def _faces(options: Options) -> list[Contender]:
    boxes = _boxes(16)
    centres, sides = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2] - boxes[:, 0]
    rotated = np.column_stack([centres, sides, sides, np.radians(np.arange(-38, 42, 5))])
    return _warps(rp.transforms_from_boxes(rotated, CROP_SIDE), (CROP_SIDE, CROP_SIDE), options)


def _text(options: Options) -> list[Contender]:
    rng, line = np.random.default_rng(2), np.array([[0, 0], [320, 0], [320, 48], [0, 48]])
    quads = line * 1.3 + rng.uniform(-9, 9, (16, 4, 2)) + rng.uniform(20, [1400, 980], (16, 1, 2))
    return _warps(rp.transforms_from_quads(quads, (48, 320)), (48, 320), options)


_JOBS: dict[str, Case] = {
    "1080p_640": partial(_letterbox, 1080, 1920, 640),
    "720p_416": partial(_letterbox, 720, 1280, 416),
    "floats": _letterbox_floats,
    "nv12": _letterbox_nv12,
    "crops": partial(_crops, False),
    "crops_floats": partial(_crops, True),
    "faces": _faces,
    "text": _text,
}
_RATIOS: dict[str, Case] = {
    f"{height}p_{side}": partial(_letterbox, height, width, side)
    for height, width, side in [
        (1080, 1920, 224),
        (1080, 1920, 320),
        (1080, 1920, 416),
        (720, 1280, 640),
        (480, 640, 640),
        (240, 320, 640),
        (480, 640, 300),
    ]
}
_FIGURES = [Figure("times faster than OpenCV", ("opencv",))]

TABLES = [
    Table("frames", "letterbox, crop and warp", _JOBS, _FIGURES),
    Table("frames", "letterbox from BGR to RGB, at other ratios", _RATIOS, _FIGURES),
]
