"""Properties of RoIAlign's maxima and gradient, rotated RoIAlign and crop_and_resize."""

import contextlib
import functools

import numpy as np
import pytest
from hypothesis import strategies as st
from support.cases import on_every_backend
from support.fuzz import any_float, choice, ends, explore, generators
from support.inputs import BYTES, DTYPES, FLOATS, awkward_rois, random_map, random_quant
from support.memory import guarded
from support.sampled import CROPS, KINDS, backward_runner, rois_for, runner

import roipool_native as rp

sides = st.integers(1, 24)
shapes = st.tuples(st.integers(1, 2), choice([1, 3, 16, 20, 35]), sides, sides)
sizes = st.tuples(st.integers(1, 6), st.integers(1, 6))
layouts = choice(["NCHW", "NHWC", 3, 8, 32])
ratios = choice([-1, 1, 2, 3])


def places(draw):
    return functools.partial(guarded, end=draw(ends))


@pytest.mark.parametrize("kind", KINDS)
def test_it_equals_the_reference(kind):
    def check(draw):
        rng, shape, dtype = draw(generators), draw(shapes), draw(choice(DTYPES))
        params = {"out_dtype": draw(choice([None, *DTYPES]))}
        if dtype in BYTES:
            params["input_quant"] = random_quant(rng, dtype)
        if params["out_dtype"] in BYTES:
            params["output_quant"] = random_quant(rng, params["out_dtype"])
        if kind not in CROPS:
            params.update(sampling_ratio=draw(ratios), aligned=draw(st.booleans()))
            params["spatial_scale"] = draw(choice([1.0, 0.3, 1.7]))
        x, rois = random_map(rng, shape, dtype), rois_for(rng, kind, shape)
        run = runner(kind, x, rois, draw(sizes), **params)
        layout = draw(layouts)
        out_layout = draw(choice(["NCHW", "NHWC", 8])) if layout in ("NCHW", "NHWC") else layout
        on_every_backend(functools.partial(run, layout, out_layout, places(draw)))

    explore(check, 8)


def test_the_gradient_equals_the_reference():
    def check(draw):
        rng, shape = draw(generators), draw(shapes)
        rois = awkward_rois(rng, shape)
        grad = random_map(rng, (len(rois), shape[1], *draw(sizes)), draw(choice(FLOATS)))
        run = backward_runner(grad, rois, shape, 1.0, draw(ratios), draw(st.booleans()))
        on_every_backend(functools.partial(run, draw(layouts), places(draw)))

    explore(check, 8)


@pytest.mark.parametrize("kind", KINDS)
def test_any_box_is_refused_or_stays_within_the_maps_values(kind):
    name, keywords = KINDS[kind]
    numbers = st.one_of(st.floats(-30, 30), st.floats(-(2**24), 2**24), any_float)

    def check(draw):
        x = places(draw)(np.ones((1, *draw(shapes)[1:]), np.float32))
        rois = [[draw(numbers) for _ in range(5 if kind == "rotated" else 4)]]
        params = {} if kind in CROPS else {"sampling_ratio": draw(ratios), "spatial_scale": 1}
        with contextlib.suppress(ValueError):
            out = getattr(rp, name)(x, rois, draw(sizes), **keywords, **params)
            assert (
                (out >= 0) & (out < 1.0001) | (out == keywords.get("extrapolation_value"))
            ).all()

    explore(check)
