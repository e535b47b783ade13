"""Frames are read in place, and nothing is touched beyond them, the output or the scratch."""

import tracemalloc
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from support.frames import FORMATS, each_plane, on_every_backend, random_frame, random_transforms
from support.memory import guarded, run_with_guarded_scratch

import roipool_native as rp


def padded(array):
    wide = np.full((len(array) + 3, array.shape[1] + 5, *array.shape[2:]), 99, np.uint8)
    wide[2:-1, 1:-4] = array
    return wide[2:-1, 1:-4]


def reversed_along(axis, array):
    return np.flip(np.flip(array, axis).copy(), axis)


VIEWS = {
    "padded": padded,
    "bottom up": partial(reversed_along, 0),
    "mirrored": partial(reversed_along, 1),
    "last axis reversed": partial(reversed_along, -1),
    "every other column": lambda array: array.repeat(2, 1)[:, ::2],
    "part of the last axis": lambda array: np.concatenate([array, array[..., :1]], -1)[..., :-1],
    "column major": np.asfortranarray,
}


def edge_calls(rng, height, width, size):
    """Return calls that sample each edge and corner closely, and across them."""
    boxes = np.array(
        [
            [0, 0, width, height],
            [width, height, 0, 0],
            [-1, -1, 2, 2],
            [width - 2, height - 2, width + 1, height + 1],
            [width - 3, 0, width, 1.5],
            [0, height - 1.5, 3, height],
            [width - size[1], height - size[0], width, height],
            [width - 2 * size[1], height - 2 * size[0], width, height],
            [width - 2.4, height - 2.4, width - 0.6, height - 0.6],
            [0.6, 0.6, 2.4, 2.4],
        ]
    )
    centres, sides = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    upright = rp.transforms_from_boxes(np.column_stack([centres, sides, 0 * boxes[:, 0]]), size)
    return [
        (rp.letterbox, size),
        (rp.crop, boxes, size),
        (rp.warp, upright, size),
        (rp.warp, random_transforms(rng, 2, height, width, size, perspective=True), size),
    ]


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("frame_format", FORMATS)
def test_a_view_gives_what_its_copy_does(rng, frame_format, view):
    for height, planes in [(22, False), (12, frame_format[-1].isdigit())]:
        frame, _ = random_frame(rng, frame_format, height, 86, planes)
        strided = each_plane(VIEWS[view], frame)
        for function, *arguments in edge_calls(rng, height, 86, (3, 19))[1:]:
            np.testing.assert_array_equal(
                on_every_backend(function, strided, *arguments, frame_format=frame_format),
                function(frame, *arguments, frame_format=frame_format),
            )


@pytest.mark.parametrize("end", ["first", "last"])
@pytest.mark.parametrize("frame_format", FORMATS)
def test_nothing_is_read_beyond_the_frame(rng, frame_format, end):
    for turn, sides in enumerate([(1, 1), (1, 33), (9, 1), (2, 2), (3, 5), (4, 17), (7, 131)]):
        frame, rgb = random_frame(rng, frame_format, *sides, planes=turn % 2)
        upright = each_plane(lambda plane: guarded(plane, end), frame)
        turned = each_plane(lambda plane: np.flip(guarded(np.flip(plane), end)), frame)
        for function, *arguments in edge_calls(rng, *rgb.shape[:2], (2, 17)):
            call = partial(on_every_backend, function, frame_format=frame_format)
            np.testing.assert_array_equal(call(upright, *arguments), call(turned, *arguments))


@pytest.mark.parametrize("end", ["first", "last"])
@pytest.mark.parametrize("rounds", [30, pytest.param(3000, marks=pytest.mark.exhaustive)])
def test_wild_numbers_stay_on_the_frame(rng, rounds, end):
    frame = guarded(random_frame(rng, "RGB", 30, 40)[0], end)
    # In the first, huge terms cancel in row 1 and swallow the step from column to column.
    inverses = [np.array([[300, 2.0**70, -(2.0**70)], [0, 9, 0], [0, 0, 1]])]
    for _ in range(rounds):
        scales = 10.0 ** (rng.integers(-40, 40, (3, 3)) * (rng.random((3, 3)) < 0.3))
        inverses.append(rng.normal(0, [[1, 1, 20], [1, 1, 20], [0.02, 0.02, 1]]) * scales)
    warped = 0
    for inverse in inverses:
        on_every_backend(rp.crop, frame, [inverse.ravel()[2:6]], (2, 40))
        with suppress(ValueError):  # singular
            on_every_backend(rp.warp, frame, [np.linalg.inv(inverse)], (2, 40))
            warped += 1
    assert warped > rounds // 2


@pytest.mark.parametrize("end", ["first", "last"])
@pytest.mark.parametrize("frame_format", ["RGB", "GRAY", "NV12"])
@pytest.mark.parametrize(
    ("dtype", "layout"), [(np.uint8, "NHWC"), (np.uint8, "NCHW"), (np.float32, "NHWC")]
)
def test_nothing_is_written_beyond_out(rng, backend, dtype, layout, frame_format, end):
    frame, _ = random_frame(rng, frame_format, 20, 90)
    keywords = {"frame_format": frame_format, "out_dtype": dtype, "out_layout": layout}
    for size in [(1, 1), (3, 17), (42, 49)]:
        for function, *arguments in [
            (rp.crop, [[0, 0, 90, 20]], size),
            (rp.warp, rp.transforms_from_boxes([[45, 10, 90, 20, 0.1]], size), size),
        ]:
            expected = function(frame, *arguments, **keywords)
            out = guarded(np.zeros_like(expected), end)
            function(frame, *arguments, out=out, **keywords)
            np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("frame_format", ["RGB", "I420"])
def test_scratch_is_large_enough(rng, backend, frame_format):
    frame, _ = random_frame(rng, frame_format, 6, 4200)
    for size in [(1, 1), (8, 256), (2, 2051)]:
        for function, regions in [
            (rp.crop, [[0, 0, 4200, 6]]),
            (rp.warp, [[[1, 0, 0], [0.01, 1, 0]]]),
        ]:
            call = partial(function, frame, regions, size, frame_format=frame_format, threads=1)
            expected = call()
            out = np.zeros_like(expected)
            run_with_guarded_scratch(partial(call, out=out), "last")
            np.testing.assert_array_equal(out, expected)


@pytest.mark.process
@pytest.mark.parametrize("frame_format", FORMATS)
def test_no_temporary_grows_with_the_frame(frame_format):
    depth = {"GRAY": (), "NV12": (), "NV21": (), "I420": (), "YUYV": (2,)}
    shape = (1500, 2064, *depth.get(frame_format, (len(frame_format),)))
    frame, out = np.zeros(shape, np.uint8)[:, :2000], np.empty((1, 3, 200, 200), np.float32)
    keywords = {"frame_format": frame_format, "out_format": "BGR", "out_layout": "NCHW", "out": out}
    tracemalloc.start()
    try:
        rp.letterbox(frame, 200, **keywords)
        rp.warp(frame, [np.eye(3)], 200, **keywords)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 200_000
