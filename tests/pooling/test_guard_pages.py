"""Inputs, outputs and scratch flush against unreadable pages: a stray access kills the run.

The jobs of `test_shapes.py` run between guard pages too.
"""

import functools
import itertools

import numpy as np
import pytest
from support.cases import POSITION_SENSITIVE, Case, small_case
from support.gradients import gradient_runner
from support.inputs import DTYPES, FLOATS, random_map
from support.layouts import PLAIN
from support.slots import ascend_runner

LAYOUT_PAIRS = [*itertools.product(PLAIN, PLAIN), (3, 3), (16, 16), (4, "NCHW"), ("NHWC", 8)]


@pytest.mark.parametrize("op", ["roi_pool", "roi_align", "multiscale_roi_align"])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "channels", [3, 21, *(pytest.param(n, marks=pytest.mark.exhaustive) for n in (1, 4))]
)
def test_region_operators(rng, guards, op, dtype, channels):
    case = small_case(rng, op, dtype, channels, (5, 7), 2)
    for layouts in LAYOUT_PAIRS if channels == 21 else LAYOUT_PAIRS[:4]:
        guards.check(case.runner(*layouts, guards.place))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("channels", [3, 21])
def test_argmax(rng, guards, dtype, channels):
    case = small_case(rng, "roi_pool", dtype, channels, (5, 7), 2)

    def run(layout):
        kernel, out, argmax = case.configured(layout, place=guards.place, argmax=True)
        kernel.run()
        case.verify(out, layout, argmax)

    for layout in (*PLAIN, 3):
        guards.check(functools.partial(run, layout))


@pytest.mark.parametrize("dtype", ["float16", "uint8", "int8"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_image_crops_to_float32(rng, guards, dtype, channels):
    params = {"output_size": (5, 9), "sampling_ratio": 1, "out_dtype": np.float32}
    case = small_case(rng, "roi_align", dtype, channels, **params)
    for out_layout in PLAIN:
        guards.check(case.runner("NHWC", out_layout, guards.place))


@pytest.mark.parametrize("op", POSITION_SENSITIVE)
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("groups", [1, 9])
def test_position_sensitive(rng, guards, op, dtype, groups):
    case = small_case(rng, op, dtype, groups, (5, 7), 2)
    for layout in PLAIN:
        guards.check(case.runner(layout, place=guards.place))


@pytest.mark.parametrize("dtype", FLOATS)
def test_gradient(rng, guards, dtype):
    case = small_case(rng, "roi_pool", dtype, 21, (5, 7), 2)
    for layout in (*PLAIN, 3):
        guards.check(gradient_runner(rng, case, layout, guards.place))


@pytest.mark.parametrize("dtype", FLOATS)
def test_ascend(rng, guards, dtype):
    guards.check(ascend_runner(rng, dtype, (16, 16), guards.place))


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
def test_shrinking_a_frame_with_one_sample_a_bin(rng, guards, channels):
    """The second box has samples that lie exactly on cells, and others beyond the last."""
    shape = (2, channels, 90, 300)
    boxes = [[1, 0, 0, 300, 90], [1, 0.25, 0.5, 335.75, 99.5], [0, 3.3, 1.2, 290.1, 80.7]]
    params = {"output_size": (9, 11), "sampling_ratio": 1, "aligned": True, "out_dtype": "float32"}
    case = Case("roi_align", random_map(rng, shape, "uint8"), np.float32(boxes), **params)
    guards.check(case.runner("NHWC", place=guards.place))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_crops_of_a_frame_at_every_scale(rng, guards, channels):
    """From enlarged to shrunk past fourfold: mirrored, cut by an edge, and in the last bytes."""
    sides = [5, 13.7, 29, 58.4, 87, 112, 115.9, 119, 150]
    boxes = [[1, 2.3, 1.2, 2.3 + side, 9.1 + side / 8] for side in sides]
    boxes += [[1, 160 - side, 11.4, 160, 40 - rise] for side in sides for rise in (0, 2)]
    boxes += [[0, 90.2, 30.1, 20.5, 3.3], [0, -20.5, -6, 50.1, 20], [0, 120, 20, 190.7, 52]]
    # Two columns on the map, too far apart for a table.
    boxes += [[0, 149, 3.2, 149 + 29 * 5.5, 30]]
    params = {"output_size": (23, 29), "sampling_ratio": 1, "aligned": True, "out_dtype": "float32"}
    frame = random_map(rng, (2, channels, 40, 160), "uint8")
    case = Case("roi_align", frame, np.float32(boxes), **params)
    for out_layout in PLAIN:
        guards.check(case.runner("NHWC", out_layout, guards.place))
