"""Maps that are not dense: padded ones are read in place, and others copied where boxes are."""

import numpy as np
import pytest
from support.cases import KERNELS, POSITION_SENSITIVE, small_case
from support.checks import assert_close, peak_allocation, refused
from support.inputs import random_map, random_rois
from support.layouts import PLAIN, to_layout
from support.memory import lazy_zeros
from support.views import VIEWS

import roipool_native as rp
from roipool_native._pooling import _operands, copies

OPS = [*KERNELS, "multiscale_roi_align", *POSITION_SENSITIVE]


@pytest.fixture
def blanks(monkeypatch):
    """The arrays into which maps are copied, poisoned first so that a stray read shows."""
    made, describe = [], _operands.input_tensor

    def watched(*arguments):
        tensor = describe(*arguments)
        if tensor.original is not None:
            tensor.array[...] = 6e4 if tensor.dtype.kind == "f" else 123
            made.append(tensor.array)
        return tensor

    monkeypatch.setattr(_operands, "input_tensor", watched)
    return made


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("layout", PLAIN)
def test_copying_what_boxes_cover_changes_no_bit(rng, monkeypatch, blanks, op, layout):
    monkeypatch.setattr(copies, "GRAIN", 1)
    case = small_case(rng, op, channels=2, size=(40, 50), count=8)
    maps = [to_layout(x, layout) for x in case.maps]
    views = [*map(VIEWS["reversed"], maps)]
    corners = rng.uniform(-8, 104, (20, 2))
    tiny = np.column_stack([[0] * 20, corners, corners + rng.uniform(-2, 2, (20, 2))])
    far = [[1, -3e7, 30, 41, 33], [1, 41, 3e7, 44, 30]]
    rules = {"roi_pool": {"mode": "acl"}, "roi_align": {"aligned": True, "sampling_ratio": 2}}
    for params in case.params, case.params | rules.get(op, {}):
        for rois in case.rois, tiny, *np.vstack([case.rois, tiny, far])[:, None]:
            results = [
                getattr(rp, op)(
                    x if op.startswith("multi") else x[0], rois, layout=layout, **params
                )
                for x in (views, maps)
            ]
            assert_close(*results)
    assert blanks


@pytest.mark.parametrize("op", KERNELS)
def test_boxes_far_apart_cost_only_what_they_cover(blanks, op):
    frame = lazy_zeros((1, 400, 600, 3), np.float32)[..., ::-1]
    getattr(rp, op)(frame, [[0, 0, 30, 30], [570, 370, 600, 400]] * 50, 7, layout="NHWC")
    assert 2 * 30**2 * 3 <= np.count_nonzero(blanks[0] == 0) <= 2 * 40**2 * 3


def test_a_pyramid_copies_each_box_on_its_own_level(blanks):
    maps = [np.zeros((1, 1, side, side), np.float32)[..., ::-1] for side in (128, 64)]
    rp.multiscale_roi_align(maps, [[0, 0, 1000, 1000]], 7, [1 / 8, 1 / 16])
    assert [blank.all() for blank in blanks] == [True, False]


@pytest.mark.parametrize("change", [{"threads": 0}, {"out": np.empty(1)}, {"rois": [[np.nan] * 4]}])
def test_nothing_is_copied_before_every_argument_is_checked(blanks, change):
    x = np.zeros((1, 4, 9, 9), np.float32)[..., ::-1]
    for op in rp.roi_pool, rp.roi_align, rp.ps_roi_pool, rp.ps_roi_align:
        with refused((TypeError, ValueError), next(iter(change))):
            op(x, **{"rois": [[0, 0, 8, 8]], "output_size": 2} | change)
    assert all(blank.all() for blank in blanks)


def test_a_strided_frame_takes_no_memory_for_what_is_not_read():
    frame = lazy_zeros((1, 2160, 3840, 3), np.uint8)[..., ::-1]
    peak = peak_allocation(lambda: rp.roi_pool(frame, [[9, 9, 99, 99]], 7, layout="NHWC"))
    assert peak < frame.nbytes / 2


def test_one_strided_frame_leaves_nothing_to_the_next(rng):
    for _ in range(3):
        frames = [random_map(rng, (1, 200, 300, 3), "uint8")[..., ::-1] for _ in range(2)]
        rois = random_rois(rng, (1, 3, 200, 300), 6, (5, 90))
        results = [
            rp.multiscale_roi_align(maps, rois, 3, [1, 0.5], canonical_scale=400, layout="NHWC")
            for maps in (frames, [frame.copy() for frame in frames])
        ]
        assert_close(*results)
