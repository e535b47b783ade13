"""Float32 planes, at the shapes where their own routes have edges."""

import functools

import numpy as np
import pytest
from support.cases import Case, on_every_backend
from support.inputs import awkward_rois, random_map
from support.memory import guarded
from support.routes import forced

import roipool_native as rp

both_operators = pytest.mark.parametrize("op", ["roi_pool", "roi_align"])


def case_on_noise(rng, op, shape, rois, bins):
    x = random_map(rng, shape)
    if op == "roi_align":
        return Case(
            op, x, rois, output_size=bins, sampling_ratio=int(rng.integers(4)), aligned=True
        )
    odd = rng.random(shape) < 0.1
    x[odd] = rng.choice([np.nan, -np.inf], odd.sum())
    return Case(op, x, rois, output_size=bins, mode=str(rng.choice(["caffe", "acl"])))


def check_routes_agree(case, end):
    """Each route for planes must give exactly what tiles do."""
    place = functools.partial(guarded, end=end)

    def pooled(route):
        with forced(route):
            kernel, out, _ = case.configured(place=place)
            kernel.run()
        case.verify(out, note=route)
        return out

    def check():
        expected = pooled("tiles")
        for route in "planes", "singles":
            np.testing.assert_array_equal(pooled(route), expected)

    on_every_backend(check)


@both_operators
@pytest.mark.parametrize("bins", [(2, 4), (3, 7), (2, 9), (1, 14)])
def test_strips_of_many_widths_and_numbers_of_taps(rng, op, bins):
    """Bins grow from half a cell to eight, in boxes at the first and at the last cell of a map."""
    height, width = 8 * bins[0] + 3, 8 * bins[1] + 5
    steps = [(y, x) for y in (0.5, 1.3, 2.1, 3, 7.4) for x in (0.5, 1, 1.4, 2, 2.6, 3.3, 4, 7)]
    sizes = (np.array(steps) * bins)[:, ::-1]
    far = np.tile([width - 1, height - 1], (len(sizes), 1))
    for image, corners, end in [(0, (0 * far, sizes), "first"), (1, (far - sizes, far), "last")]:
        rois = np.column_stack([np.full(len(sizes), image), *corners]).astype(np.float32)
        check_routes_agree(case_on_noise(rng, op, (2, 3, height, width), rois, bins), end)


@both_operators
@pytest.mark.parametrize("width", [3, 4, 7, 8, 9, 15, 17, 33])
def test_maps_about_as_narrow_as_a_strip(rng, op, width):
    shape = (2, 2, 5, width)
    for end in ("first", "last"):
        rois = awkward_rois(rng, shape, 6, 1)
        check_routes_agree(case_on_noise(rng, op, shape, rois, (2, 5)), end)


@both_operators
def test_few_boxes_on_many_planes(rng, op):
    rois = np.array([[0, 1, 2, 9, 8], [0, 20, 11, 32, 20]], np.float32)
    check_routes_agree(case_on_noise(rng, op, (1, 75, 21, 33), rois, (3, 6)), "last")


@both_operators
@pytest.mark.parametrize(("channels", "bins"), [(1, (1, 1)), (8, (1, 1)), (2, (2, 2)), (1, (2, 3))])
def test_a_few_values_a_box(rng, op, channels, bins):
    shape = (2, channels, 9, 75)
    for end in ("first", "last"):
        rois = awkward_rois(rng, shape, 12, 1)
        check_routes_agree(case_on_noise(rng, op, shape, rois, bins), end)


def test_an_infinite_cell_spoils_the_same_sums_alone_and_among_many(rng, backend):
    x, rois = random_map(rng, (1, 32, 20, 20)), awkward_rois(rng, (1, 32, 20, 20), 40)
    x[:, :, 5, 5] = np.inf
    together = rp.roi_align(x, rois, 4)[:, :1]
    apart = np.concatenate([rp.roi_align(x[:, :1], roi[None], 4) for roi in rois])
    finite = np.isfinite(together)
    assert 0 < finite.mean() < 1
    np.testing.assert_array_equal(finite, np.isfinite(apart))
    np.testing.assert_array_equal(together[finite], apart[finite])


@pytest.mark.parametrize("channels", [2, 4, 8])
def test_planar_frames_are_not_resized_as_interleaved_ones(rng, channels):
    frame = random_map(rng, (1, channels, 200, 200), "uint8")
    for bins in (2, 4, 7):
        rois = np.float32([[0, 1.3, 1.3, 1.3 + step * bins, 190] for step in (1.5, 2.7, 3.9)])
        Case("roi_align", frame, rois, output_size=bins, sampling_ratio=1).check()
