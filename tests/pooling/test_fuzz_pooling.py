"""Hypothesis draws calls; each gets the reference's answer, or an error with `out` untouched."""

import math

import numpy as np
import pytest
from hypothesis import strategies as st
from support.cases import KERNELS, POSITION_SENSITIVE, Case, on_every_backend
from support.checks import refused
from support.fuzz import any_float, choice, ends, explore, generators, views
from support.gradients import gradient_runner
from support.inputs import BYTES, DTYPES, FLOATS, random_map, random_rois
from support.layouts import BLOCKED, PLAIN, to_layout
from support.memory import guarded, run_with_guarded_scratch
from support.windows import check_window

import roipool_native as rp

LIMIT = 2**24

sides = st.integers(1, 12) | st.integers(1, 90)
bins = st.integers(1, 4) | st.integers(1, 15)
channel_counts = st.integers(1, 5) | st.integers(1, 70)
scales = choice([1, 0.5, 0.0625, 0.3, 2]) | st.floats(2**-6, 4, width=32)
edge_values = choice([-1, -0.5, 0, 0.49999997, 0.5, 1e-45, 1e5, -1e5, LIMIT / 4, -LIMIT / 4])


def quants(dtype):
    limits = np.iinfo(dtype)
    return st.tuples(st.floats(2**-6, 4, width=32), st.integers(limits.min, limits.max))


@st.composite
def cases(draw, ops, dtypes=DTYPES, channels=channel_counts):
    """Draw a valid call in which a few corners are as odd as a valid call allows."""
    op, rng, size = draw(choice(ops)), draw(generators), (draw(bins), draw(bins))
    dtype = draw(choice(FLOATS if op in POSITION_SENSITIVE else dtypes))
    if op in POSITION_SENSITIVE:
        size = (size[0] % 4 + 1, size[1] % 4 + 1)
        channels = st.integers(1, 10).map(lambda groups: groups * size[0] * size[1])
    shape = (draw(st.integers(1, 3)), draw(channels), draw(sides), draw(sides))
    scale = draw(scales)
    x, params = random_map(rng, shape, dtype), {"output_size": size, "spatial_scale": scale}
    rois = random_rois(rng, shape, draw(st.integers(1, 6) | st.integers(1, 120)), None, scale)
    for value in draw(st.lists(edge_values | st.floats(-200, 200, width=32), max_size=6)):
        rois[rng.integers(len(rois)), rng.integers(1, 5)] = value

    if op == "roi_pool":
        params["mode"] = draw(choice(["caffe", "acl"]))
    if op.endswith("align"):
        params["sampling_ratio"] = draw(st.integers(-1, 5))
    if op in ("roi_align", "multiscale_roi_align"):
        params["aligned"] = draw(st.booleans())
        params["out_dtype"] = draw(choice([None, np.float32]))
    if dtype in BYTES:
        params["input_quant"] = draw(
            quants(dtype) | st.none() if dtype == "uint8" else quants(dtype)
        )
        if params["input_quant"] and not params.get("out_dtype"):
            params["output_quant"] = draw(st.none() | quants(dtype))
    if op == "multiscale_roi_align":
        first = 2.0 ** math.floor(math.log2(params.pop("spatial_scale")))
        x = [x[:, :, :: 2**m, :: 2**m] for m in range(draw(st.integers(1, 3)))]
        params["spatial_scales"] = [first / 2**m for m in range(len(x))]
        params |= {"canonical_scale": 9.7 / first, "canonical_level": 1 - int(math.log2(first))}
    return Case(op, x, rois, **params)


def layouts_for(draw, case):
    if case.op in POSITION_SENSITIVE:
        return (draw(choice(PLAIN)),) * 2
    return tuple(draw(choice(PLAIN) | choice(PLAIN + BLOCKED)) for _ in range(2))


every_case = cases([*KERNELS, *KERNELS, "multiscale_roi_align", *POSITION_SENSITIVE])


def regions_between_guard_pages(draw):
    case, end = draw(every_case), draw(ends)
    extra = {"return_argmax": draw(st.booleans())} if case.op == "roi_pool" else {}
    run = case.runner(*layouts_for(draw, case), lambda array: guarded(array, end), **extra)
    on_every_backend(lambda: run_with_guarded_scratch(run, end))


def strides_and_hostile_boxes(draw):
    case = draw(every_case)
    layout, out_layout = layouts_for(draw, case)
    for value in draw(st.lists(any_float, max_size=2)):
        case.rois[draw(st.integers(0, len(case.rois) - 1)), draw(st.integers(0, 4))] = value
    maps = [draw(views)(to_layout(x, layout)) for x in case.maps]
    inputs = maps if isinstance(case.x, list) else maps[0], draw(views)(case.rois)
    keywords = case.keywords(layout, out_layout) | {"threads": draw(choice([1, 3, None]))}

    # Which scale bounds a box of a pyramid depends on its level, so either outcome may be right.
    scales = np.array(case.params.get("spatial_scales") or [case.params["spatial_scale"]], "f4")
    with np.errstate(all="ignore"):
        in_range = [abs(case.rois[:, 1:] * scale).max() <= LIMIT for scale in scales]
        images_exist = np.isin(case.rois[:, 0], range(len(case.maps[0]))).all()
    if images_exist and any(in_range) and not all(in_range):
        return

    def run():
        out = case.empty_output(layout, out_layout)
        if images_exist and all(in_range):
            case.verify(getattr(rp, case.op)(*inputs, out=out, **keywords), out_layout)
        else:
            with refused(ValueError, "rois", out):
                getattr(rp, case.op)(*inputs, out=out, **keywords)

    on_every_backend(run)


def windows(draw):
    case, end = draw(cases(list(KERNELS))), draw(ends)
    count, channels = len(case.rois), case.x.shape[1]
    fitting = choice([*PLAIN, *(c0 for c0 in range(1, 33) if channels % c0 == 0)])
    layout, out_layout = draw(fitting), draw(fitting)
    argmax = case.op == "roi_pool" and draw(st.booleans())
    spans = [sorted(draw(st.integers(0, n)) for _ in range(2)) for n in (count, channels)]
    window = rp.Window(rois=range(*spans[0]), channels=range(*spans[1]))

    def run():
        kernel, *outputs = case.configured(layout, out_layout, lambda a: guarded(a, end), argmax)
        check_window(case, kernel, window, out_layout, *outputs)

    on_every_backend(run)


def gradients(draw):
    case, end = draw(cases(["roi_pool"], FLOATS, st.integers(1, 35))), draw(ends)
    layout = draw(choice(PLAIN + BLOCKED))
    run = gradient_runner(draw(generators), case, layout, lambda array: guarded(array, end))
    on_every_backend(lambda: run_with_guarded_scratch(run, end))


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize(
    "check", [regions_between_guard_pages, strides_and_hostile_boxes, windows, gradients]
)
def test_fuzz(check):
    explore(check)
