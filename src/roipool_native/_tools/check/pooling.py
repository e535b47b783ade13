"""The self-test's cases for the pooling operators."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

import roipool_native as rp

from ..._core.types import FEATURE_TYPES, FLOAT_TYPES, Array, DType
from ..._pooling.layouts import BLOCKED, LAYOUTS, PLAIN_LAYOUTS
from .case import Case, random_boxes, random_values

HEIGHT, WIDTH, SCALE = 21, 27, 0.25
# How far two roundings of one weighted sum may be apart, by type, for values up to 4.
SUM_TOLERANCE = {"float32": 4e-5, "float16": 4e-3, "uint8": 1, "int8": 1}


def _maps(rng: np.random.Generator, dtype: DType, channels: int, layout: str) -> Array:
    x = random_values(rng, dtype, 2, channels, HEIGHT, WIDTH)
    if layout == BLOCKED:
        return rp.to_nc1hwc0(x, 8)
    return np.ascontiguousarray(x.transpose(0, 2, 3, 1)) if layout == "NHWC" else x


def _pooling_cases(rng: np.random.Generator, rois: Array) -> Iterator[Case]:
    for dtype, layout, channels in product(FEATURE_TYPES, LAYOUTS, (3, 70)):
        x, variant = _maps(rng, dtype, channels, layout), f"{dtype} {layout} {channels} channels"
        shared: dict[str, Any] = {"layout": layout}
        if dtype.kind != "f":
            shared |= {"input_quant": (0.05, 9), "output_quant": (0.07, 3)}
        for mode, argmax in product(("caffe", "acl"), (False, True)):
            pool = partial(rp.roi_pool, mode=mode, return_argmax=argmax, **shared)
            yield Case("roi_pool", f"{variant} {mode}", partial(pool, x, rois, (5, 7), SCALE))
        tolerance = SUM_TOLERANCE[dtype.name]
        for ratio in (-1, 1):
            align = partial(rp.roi_align, x, rois, (5, 7), SCALE, ratio, True, **shared)
            yield Case("roi_align", f"{variant} ratio {ratio}", align, tolerance)
        pyramid = partial(rp.multiscale_roi_align, canonical_scale=80, **shared)
        levels = partial(pyramid, [x, x[::-1]], rois, 3, [1 / 4, 1 / 8])
        yield Case("multiscale_roi_align", variant, levels, tolerance)
        if dtype.kind == "f":
            grad, places = rp.roi_pool(x, rois, 3, SCALE, layout=layout, return_argmax=True)
            backward = partial(rp.roi_pool_backward, grad, rois, places, x.shape, layout=layout)
            yield Case("roi_pool_backward", variant, backward)


def _float_cases(rng: np.random.Generator, rois: Array) -> Iterator[Case]:
    for dtype in FLOAT_TYPES:
        for function, layout in product((rp.ps_roi_pool, rp.ps_roi_align), PLAIN_LAYOUTS):
            x = _maps(rng, dtype, 90, layout)
            call = partial(function, x, rois, 3, SCALE, layout=layout)
            yield Case(function.__name__, f"{dtype} {layout}", call, SUM_TOLERANCE[dtype.name])
        slots = rp.ascend.pack_rois(rois, 2, 32)
        call = partial(rp.ascend.roi_pooling, _maps(rng, dtype, 20, BLOCKED), *slots, 6, 6, SCALE)
        yield Case("ascend.roi_pooling", dtype.name, call)


def _sampling_cases(rng: np.random.Generator, rois: Array) -> Iterator[Case]:
    near, far, angles = rois[:, 1:3], rois[:, 3:], rng.uniform(-4, 4, len(rois))
    turned = np.column_stack([rois[:, 0], (near + far) / 2, far - near, angles])
    fractions = rois * [1, *(SCALE / WIDTH, SCALE / HEIGHT) * 2]
    for dtype, layout, ratio in product(FEATURE_TYPES, LAYOUTS, (-1, 2)):
        x, variant = _maps(rng, dtype, 20, layout), f"{dtype} {layout} ratio {ratio}"
        tolerance = SUM_TOLERANCE[dtype.name]
        shared: dict[str, Any] = {"layout": layout}
        if dtype.kind != "f":
            shared |= {"input_quant": (0.05, 9), "output_quant": (0.07, 3)}
        for reduce in "max", "onnx_max":
            call = partial(rp.roi_align, x, rois, (2, 3), SCALE, ratio, reduce=reduce, **shared)
            yield Case("roi_align", f"{variant} {reduce}", call, tolerance)
        call = partial(rp.roi_align_rotated, x, turned, (2, 3), SCALE, ratio, **shared)
        yield Case("roi_align_rotated", variant, call, tolerance)
        method = "bilinear" if ratio < 0 else "nearest"
        crop = partial(rp.crop_and_resize, method=method, extrapolation_value=1.5, **shared)
        call = partial(crop, x, fractions, (5, 7))
        yield Case("crop_and_resize", f"{dtype} {layout} {method}", call, tolerance)
        if dtype.kind == "f":
            grad = rp.roi_align(x, rois, 3, SCALE, layout=layout) / 8
            call = partial(rp.roi_align_backward, grad, rois, x.shape, SCALE, ratio, layout=layout)
            yield Case("roi_align_backward", variant, call, tolerance)


def cases(rng: np.random.Generator) -> Iterator[Case]:
    rois = np.column_stack([rng.integers(0, 2, 24), random_boxes(rng, 24)])
    yield from _pooling_cases(rng, rois)
    yield from _float_cases(rng, rois)
    yield from _sampling_cases(rng, rois)
