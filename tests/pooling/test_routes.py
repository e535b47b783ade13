"""Every route, forced on every kind of job that it can take, against the reference."""

import functools
import itertools

import numpy as np
import pytest
from support.cases import Case, on_every_backend, small_case
from support.inputs import DTYPES, awkward_rois, random_map
from support.layouts import to_layout, to_nchw
from support.memory import guarded, run_with_guarded_scratch
from support.routes import ROUTES, forced
from support.sampled import CROPS, SAMPLED, rois_for, runner

import roipool_native as rp
from roipool_native._core.backends import selected

LAYOUTS = [
    *itertools.product(["NCHW", "NHWC"], repeat=2),
    *[(16, 16), (8, "NHWC"), (3, 3), (20, 20), ("NHWC", 16), (32, "NCHW")],
]
PLANAR_FLOATS = {"singles", "planes"}


def can_take(route, op, dtype, channels, layout, out_layout):
    """What each route must take at least some boxes of. Two have tests of their own."""
    block = {"NCHW": 1, "NHWC": channels}.get(layout, layout)
    sums = op == "roi_align"
    if route in PLANAR_FLOATS:
        return dtype == "float32" and layout == out_layout == "NCHW"
    return {
        "long": False,
        "bytes": sums and "int" in dtype and block > 1,
        "tiles": True,
        "direct": block > 1 and (sums or dtype != "float16"),
        "rows": block <= 4,
        "points": sums,
        "samples": False,
    }[route]


def run_forced(case, route, layouts, end):
    run = case.runner(*layouts, functools.partial(guarded, end=end))

    def check():
        with forced(route) as ran:
            run_with_guarded_scratch(run, end)
        assert route in ran, (layouts, rp.backend())

    on_every_backend(check)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("op", ["roi_pool", "roi_align"])
@pytest.mark.parametrize(
    "channels", [3, 83, *(pytest.param(n, marks=pytest.mark.exhaustive) for n in (16, 37, 160))]
)
def test_every_route_that_can_take_a_case(rng, op, dtype, channels):
    quants = {"output_quant": None} if "int" in dtype and channels > 40 else {}
    if "int" in dtype and not quants:
        quants = {"input_quant": (0.03, 9), "output_quant": (0.05, 100)}
    case = small_case(rng, op, dtype, channels, (9, 34), 4, output_size=(3, 5), **quants)
    ends, tried = itertools.cycle(["last", "first", "last"]), 0
    for route, layouts in itertools.product(ROUTES, LAYOUTS):
        if can_take(route, op, dtype, channels, *layouts):
            run_forced(case, route, layouts, next(ends))
            tried += 1
    assert tried > len(LAYOUTS)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("size", [(140, 5), (4, 150), (70, 135)])
def test_long_sums(rng, dtype, size):
    case = small_case(rng, "roi_align", dtype, 19, size, 1, output_size=(1, 2))
    for layouts in [("NCHW", "NCHW"), ("NHWC", "NHWC"), (3, "NHWC")]:
        run_forced(case, "long", layouts, "last")


def test_float16_maxima_are_read_in_place_where_the_cpu_has_them(rng, backend):
    run = small_case(rng, "roi_pool", "float16", 83, (9, 34), 4).runner("NHWC")
    with forced("direct") as ran:
        run()
    assert ("direct" in ran) == (selected.backend.tier == "armv8.2")


@pytest.mark.parametrize("kind", SAMPLED)
def test_only_the_samples_route_takes_what_is_not_separable(rng, backend, kind):
    x = random_map(rng, (1, 3, 9, 14))
    run = runner(kind, x, rois_for(rng, kind, x.shape), (2, 4))
    for route in ROUTES:
        with forced(route) as ran:
            run()
        assert ran == {"samples"}


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("kind", CROPS)
def test_crops_on_every_route(rng, backend, kind, dtype):
    x = random_map(rng, (2, 35, 9, 34), dtype)
    run = runner(kind, x, rois_for(rng, kind, x.shape), (3, 5))
    for route, layout in itertools.product(ROUTES, ["NCHW", "NHWC"]):
        if can_take(route, "roi_align", dtype, 35, layout, layout):
            with forced(route) as ran:
                run(layout)
            assert route in ran


@pytest.mark.parametrize("op", ["roi_align", "ps_roi_align", "ps_roi_pool"])
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_an_infinite_cell_makes_a_long_sum_infinite(backend, op, layout):
    x = np.ones((1, 8, 150, 150), np.float32)
    x[:, :, [10, 60], [10, 60]] = np.inf
    out = getattr(rp, op)(to_layout(x, layout), [[0, 0.3, 0.3, 149, 149]], 2, layout=layout)
    out = to_nchw(out, layout)
    assert (out[..., 0, 0] == np.inf).all()
    np.testing.assert_allclose(out[..., 1, 0], 1, 1e-5)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
@pytest.mark.parametrize("ratio", [-1, 1, 2])
def test_float_routes_add_the_same_terms_in_the_same_order(rng, backend, dtype, ratio):
    """Otherwise a window, which changes the choice of route, could change a result."""
    params = {"output_size": (2, 4), "sampling_ratio": ratio, "out_dtype": "float32"}
    case = small_case(rng, "roi_align", dtype, 20, (17, 40), **params)
    results = []
    for route, layout in itertools.product(ROUTES, ["NCHW", "NHWC"]):
        with forced(route):
            out = rp.roi_align(to_layout(case.x, layout), case.rois, layout=layout, **case.params)
        results.append(to_nchw(out, layout))
    for result in results:
        np.testing.assert_array_equal(result, results[0])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("op", ["roi_pool", "roi_align"])
@pytest.mark.parametrize("layout", ["NHWC", 16])
def test_rows_of_bins_in_the_order_of_a_large_map(rng, op, dtype, layout):
    """The map is larger than the cache, and its samples far apart."""
    shape = (2, 80, 50, 90)
    params = {"sampling_ratio": 2} if op == "roi_align" else {}
    if "int" in dtype:
        params["input_quant"] = (0.1, 7)
    case = Case(
        op, random_map(rng, shape, dtype), awkward_rois(rng, shape), output_size=3, **params
    )
    for route in "direct", "bytes":
        if can_take(route, op, dtype, 80, layout, layout):
            run_forced(case, route, (layout, layout), "last")
    case.check(layout)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_crops_whose_samples_rounding_puts_out_of_order(rng, backend, dtype):
    """The boxes are a few float32 steps wide, on a cell or on the map's edge."""
    x = random_map(rng, (1, 20, 8, 12), dtype)
    cells = np.float32(rng.integers(0, [8, 12], (100, 2))[:, [1, 0, 1, 0]] / [11, 7, 11, 7])
    corners = cells + np.spacing(cells) * rng.integers(-3, 4, cells.shape)
    run = runner("bilinear", x, np.insert(np.float32(corners), 0, 0, axis=1), (6, 9))
    seen = set()
    for route, layout in itertools.product(ROUTES, ["NCHW", "NHWC"]):
        with forced(route) as ran:
            run(layout)  # compares with the reference
        seen |= ran
    assert {"tiles", "direct", "points"} <= seen


@pytest.mark.parametrize(("offset", "route"), [(0, "tiles"), (16, "direct")])
def test_maxima_are_read_in_place_where_tiles_would_split_the_lines_of_a_large_output(
    rng, backend, offset, route
):
    x = random_map(rng, (1, 38, 50, 512), "int8")
    corners = rng.uniform(0, 12, (200, 2))
    rois = np.hstack([corners, corners + 25])
    settings = {"layout": "NHWC", "input_quant": (1, 0), "threads": 1}
    expected = rp.roi_pool(x, rois, 7, 1.0, **settings)
    memory = np.empty(expected.size + 128, np.int8)
    out = memory[-memory.ctypes.data % 64 + offset :][: expected.size].reshape(expected.shape)
    with forced("samples") as ran:  # which cannot take maxima, so the choice is free
        rp.roi_pool(x, rois, 7, 1.0, out=out, **settings)
    assert ran == {route}
    np.testing.assert_array_equal(out, expected)
