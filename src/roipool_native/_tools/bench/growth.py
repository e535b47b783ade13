"""Pooling jobs whose cost must follow their size: each at its usual size, and at ten times it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

import roipool_native as rp

from ..._core.types import Array
from .harness import Call, Check, Contender, Figure, Options, Table

# Given 1 or 10, it returns a call of that size and a check of its result.
Sized = Callable[[int], tuple[Call, Check]]


def _one_box_an_image(images: int) -> Array:
    rois = np.tile(np.array([0, 0, 0, 3, 3], np.float32), (images, 1))
    rois[:, 0] = np.random.default_rng(0).permutation(images)
    return rois


def _gradient_images(factor: int) -> tuple[Call, Check]:
    x = np.random.default_rng(0).random((1000 * factor, 4, 4, 4), np.float32)
    rois = _one_box_an_image(len(x))
    pooled, argmax = rp.roi_pool(x, rois, 1, return_argmax=True)
    expected = x * (x == x.max(axis=(2, 3), keepdims=True))
    call = partial(rp.roi_pool_backward, pooled, rois, argmax, x.shape, threads=1)
    return call, partial(np.array_equal, expected)


def _pack_images(factor: int) -> tuple[Call, Check]:
    rois = _one_box_an_image(1000 * factor)
    expected = rois[np.argsort(rois[:, 0])]
    call = partial(rp.ascend.pack_rois, rois, len(rois), 16)
    return call, lambda got: np.array_equal(got[0][:, :, 0], expected)


def _unused_slots(factor: int) -> tuple[Call, Check]:
    x = np.random.default_rng(0).random((1, 16, 38, 50, 16), np.float32)
    rois = np.tile(np.array([32, 48, 320, 400], np.float32), (10, 1))
    expected = rp.roi_pool(x, rois, 7, 1 / 16, layout="NC1HWC0")
    slots = rp.ascend.pack_rois(rois, 1, 304 * factor)
    call = partial(rp.ascend.roi_pooling, x, *slots, 7, 7, threads=1)
    return call, lambda got: np.array_equal(got[:10], expected) and not got[10:].any()


def _strided_frame(count: int, factor: int) -> tuple[Call, Check]:
    height, width = (int(side * (factor / 10) ** 0.5) for side in (1080, 1920))
    frame = np.random.default_rng(0).integers(0, 256, (1, height, width, 3), np.uint8)[..., ::-1]
    rois = [[10, 10, 110, 110], [width - 110, height - 110, width - 10, height - 10]][:count]
    pool = partial(rp.roi_pool, rois=rois, output_size=7, layout="NHWC", threads=1)
    return partial(pool, frame), partial(np.array_equal, pool(frame.copy()))


def _large_bins(factor: int) -> tuple[Call, Check]:
    side = 250 * factor**0.5
    x, rois = np.ones((1, 16, 1024, 1024), np.float32), [[9, 9, 9 + side, 9 + side]] * 20
    return partial(rp.roi_align, x, rois, 7, threads=1), lambda got: np.allclose(got, 1, 0, 1e-5)


def _both_sizes(sized: Sized, _options: Options) -> list[Contender]:
    return [Contender("usual", *sized(1)), Contender("ten times", *sized(10))]


def _table(title: str, label: str, cases: dict[str, Sized]) -> Table:
    both = {name: partial(_both_sizes, sized) for name, sized in cases.items()}
    return Table("growth", title, both, [Figure(label, ("ten times",), "usual")])


TABLES = [
    _table(
        "pooling with more images, or larger bins",
        "times the cost, for ten times the job",
        {
            "align_large_bins": _large_bins,
            "gradient_images": _gradient_images,
            "pack_rois_images": _pack_images,
        },
    ),
    _table(
        "pooling the same boxes among more slots, or in a larger frame[..., ::-1]",
        "times the cost, for ten times what is not read",
        {
            "ascend_slots": _unused_slots,
            "strided_boxes_apart": partial(_strided_frame, 2),
            "strided_one_box": partial(_strided_frame, 1),
        },
    ),
]
