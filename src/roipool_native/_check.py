"""The self-test: every operator on the active backend, against the scalar one."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

import roipool_native as rp

from ._layouts import BLOCKED, LAYOUTS, PLAIN_LAYOUTS
from ._types import FEATURE_TYPES, FLOAT_TYPES, Array, DType

HEIGHT, WIDTH, SCALE = 21, 27, 0.25
# How far two roundings of one weighted sum may be apart, by type, for values up to 4.
SUM_TOLERANCE = {"float32": 4e-5, "float16": 4e-3, "uint8": 1, "int8": 1}


class Case(NamedTuple):
    operator: str
    variant: str
    call: Callable[[], Any]
    tolerance: float = 0


def _values(rng: np.random.Generator, dtype: DType, *shape: int) -> Array:
    if dtype.kind == "f":
        return rng.uniform(-4, 4, shape).astype(dtype)
    return rng.integers(0, 256, shape, np.uint8).view(dtype)


def _maps(rng: np.random.Generator, dtype: DType, channels: int, layout: str) -> Array:
    x = _values(rng, dtype, 2, channels, HEIGHT, WIDTH)
    if layout == BLOCKED:
        return rp.to_nc1hwc0(x, 8)
    return np.ascontiguousarray(x.transpose(0, 2, 3, 1)) if layout == "NHWC" else x


def _boxes(rng: np.random.Generator, count: int) -> Array:
    corners = rng.uniform(-10, WIDTH / SCALE, (count, 2))
    return np.hstack([corners, corners + rng.uniform(-4, 90, (count, 2))]).astype(np.float32)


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


def _detection_cases(rng: np.random.Generator) -> Iterator[Case]:
    boxes, scores, classes = _boxes(rng, 500), rng.random(500), rng.integers(0, 5, 500)
    yield Case("nms", "", partial(rp.nms, boxes, scores, 0.4))
    yield Case("batched_nms", "", partial(rp.batched_nms, boxes, scores, classes, 0.4))
    make_priors = partial(rp.prior_box, 10, 300, 60, 110, [2])
    yield Case("prior_box", "", make_priors)
    priors = make_priors()[0]
    deltas = rng.standard_normal(priors.shape, np.float32)
    yield Case("decode_boxes", "", partial(rp.decode_boxes, deltas, priors))
    for dtype, activation, order in product(FEATURE_TYPES, ("sigmoid", "softmax"), "CF"):
        logits = _values(rng, dtype, len(priors), 21)
        call = partial(
            rp.detect,
            deltas,
            np.asfortranarray(logits) if order == "F" else logits,
            priors,
            score_threshold=0.3,
            iou_threshold=0.45,
            activation=activation,
            background=0,
            scores_quant=None if dtype.kind == "f" else (0.03, 100),
        )
        yield Case("detect", f"{dtype} {activation} order {order}", call)


def _cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    rois = np.column_stack([rng.integers(0, 2, 24), _boxes(rng, 24)])
    yield from _pooling_cases(rng, rois)
    yield from _float_cases(rng, rois)
    yield from _detection_cases(rng)


def _agrees(case: Case) -> bool:
    def flat_result() -> Array:
        result = case.call()
        parts = result if isinstance(result, tuple) else (result,)
        return np.concatenate([part.ravel() for part in parts], dtype=np.float64)

    actual = flat_result()
    with rp.use_backend("scalar"):
        expected = flat_result()
    return actual.shape == expected.shape and np.allclose(actual, expected, 0, case.tolerance)


def main() -> int:
    """Print a line for each operator, and return 1 if any result differs."""
    results: dict[str, list[tuple[str, bool]]] = {}
    for case in _cases():
        results.setdefault(case.operator, []).append((case.variant, _agrees(case)))
    failures = 0
    for operator, outcomes in results.items():
        differing = [variant for variant, agrees in outcomes if not agrees]
        failures += len(differing)
        verdict = f"DIFFERS: {'; '.join(differing)}" if differing else "ok"
        print(f"{operator:<22}cases: {len(outcomes):<5}{verdict}")
    if failures:
        print(f"{rp.backend()} differs from scalar in {failures} cases")
    elif rp.backend() == "scalar":
        print("scalar is the active backend, so this only shows that every operator runs")
    else:
        print(f"{rp.backend()} agrees with scalar")
    return int(failures > 0)
