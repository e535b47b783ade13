"""What `letterbox`, `crop` and `warp` give, against the float64 reference, on every backend."""

import numpy as np
import pytest
from reference import frames as reference
from support.frames import (
    FORMATS,
    YUV_FORMATS,
    noise,
    on_every_backend,
    pack_yuv,
    random_boxes,
    random_frame,
    random_transforms,
)

import roipool_native as rp

ROUNDS = [6, pytest.param(150, marks=pytest.mark.exhaustive)]


def assert_close(actual, expected, levels):
    assert actual.shape == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=levels)


def random_case(rng, frame_format):
    """Return a frame, its RGB, a size, the keywords, those of the reference, and a tolerance."""
    colour = {
        "yuv_matrix": rng.choice(["bt601", "bt709"]),
        "yuv_range": rng.choice(["limited", "full"]),
    }
    height, width = np.exp(rng.uniform(0, [4.5, 5.8])).astype(int)
    frame, rgb = random_frame(rng, frame_format, height, width, rng.random() < 0.5, **colour)
    size = tuple(np.exp(rng.uniform(0, [3.7, 4.6])).astype(int))
    out_format = rng.choice(["RGB", "BGR", "GRAY"])
    shared = {
        "out_format": out_format,
        "fill": rng.integers(0, 256, 3 - 2 * (out_format == "GRAY")),
    }
    # Noise in chroma is far from any photograph, and its rounding counts twice over in blue.
    tolerance = 5.5 if frame_format in YUV_FORMATS else 2.2
    return frame, rgb, size, {"frame_format": frame_format, **colour, **shared}, shared, tolerance


@pytest.mark.parametrize("rounds", ROUNDS)
@pytest.mark.parametrize("frame_format", FORMATS)
def test_letterbox(rng, frame_format, rounds):
    for _ in range(rounds):
        frame, rgb, size, keywords, shared, tolerance = random_case(rng, frame_format)
        align = rng.choice(["center", "top_left", "stretch"])
        tensor = on_every_backend(rp.letterbox, frame, size, align=align, **keywords)
        assert_close(tensor, [reference.letterbox(rgb, size, align, **shared)], tolerance)


@pytest.mark.parametrize("rounds", ROUNDS)
@pytest.mark.parametrize("frame_format", FORMATS)
def test_crop(rng, frame_format, rounds):
    for _ in range(rounds):
        frame, rgb, size, keywords, shared, tolerance = random_case(rng, frame_format)
        boxes = random_boxes(rng, 3, *rgb.shape[:2])
        crops = on_every_backend(rp.crop, frame, boxes, size, **keywords)
        assert_close(crops, [reference.crop(rgb, box, size, **shared) for box in boxes], tolerance)


@pytest.mark.parametrize("rounds", ROUNDS)
@pytest.mark.parametrize("frame_format", FORMATS)
def test_warp(rng, frame_format, rounds):
    for turn in range(rounds):
        frame, rgb, size, keywords, shared, tolerance = random_case(rng, frame_format)
        matrices = random_transforms(rng, 3, *rgb.shape[:2], size, perspective=turn % 2)
        warps = on_every_backend(rp.warp, frame, matrices, size, **keywords)
        assert_close(warps, [reference.warp(rgb, m, size, **shared) for m in matrices], tolerance)


@pytest.mark.parametrize("frame_format", ["BGR", "RGBX", "GRAY", "NV12", "I420", "YUYV"])
def test_every_ratio_in_both_directions(rng, frame_format):
    """Whole ratios have loops of their own, and each range of ratios has its own window."""
    frame, rgb = random_frame(rng, frame_format, 24, 800)
    keywords = {"frame_format": frame_format, "out_format": "RGB"}
    for ratio in [
        0.3,
        0.5,
        1,
        1.1,
        1.7,
        2,
        2.4,
        3,
        3.3,
        4,
        4.4,
        5,
        5.6,
        6,
        7,
        7.7,
        8,
        13.1,
        20,
        21,
    ]:
        down, across = min(ratio, 12), 37 * ratio
        boxes = [[0, 0, across, 2 * down], [800, 24, 800 - across, 24 - 2 * down]]
        crops = on_every_backend(rp.crop, frame, boxes, (2, 37), **keywords)
        expected = [reference.crop(rgb, box, (2, 37)) for box in boxes]
        assert_close(crops, expected, 3.5 if frame_format in YUV_FORMATS else 1.01)


@pytest.mark.parametrize("out_format", ["RGB", "BGR"])
@pytest.mark.parametrize(("across", "down"), [(1, 1), (1, 2), (1, 1.5), (2, 2), (2, 3), (2, 2.5)])
def test_pixels_that_are_kept_or_halved(rng, across, down, out_format):
    """These have a kernel of their own, unless they are shifted or meet the frame's edge."""
    frame, rgb = random_frame(rng, "RGB", 12, 40 * across)
    for width in (15, 16, 37, 40):
        last = (40 - width) * across
        lefts = [0, last, -0.5, last + 0.5, 0.25, 0.5]
        boxes = [[left, 0, left + width * across, 4 * down] for left in lefts]
        crops = on_every_backend(rp.crop, frame, boxes, (4, width), out_format=out_format)
        assert_close(crops, [reference.crop(rgb, b, (4, width), 0, out_format) for b in boxes], 1)


@pytest.mark.parametrize("yuv_matrix", ["bt601", "bt709"])
@pytest.mark.parametrize("yuv_range", ["limited", "full"])
def test_colours(rng, yuv_matrix, yuv_range):
    colour = {"yuv_matrix": yuv_matrix, "yuv_range": yuv_range}
    frame, rgb = random_frame(rng, "NV12", 64, 64, **colour)
    for out_format, levels in [("RGB", 0.62), ("BGR", 0.62), ("GRAY", 1.1)]:
        keywords = {"frame_format": "NV12", "out_format": out_format, **colour}
        tensor = on_every_backend(rp.letterbox, frame, 64, **keywords)
        assert_close(tensor[0], reference.in_format(rgb, out_format), levels)


@pytest.mark.parametrize("frame_format", YUV_FORMATS)
def test_noisy_luma_is_within_the_stated_error(rng, frame_format):
    y = noise(rng, 60, 80)
    u, v = (np.full((60 if frame_format == "YUYV" else 30, 40), n, np.uint8) for n in (110, 150))
    rgb = reference.yuv_to_rgb(np.dstack([y, np.full((60, 80, 2), [110, 150])]))
    matrices = random_transforms(rng, 4, 60, 80, (40, 40), perspective=True)
    frame = pack_yuv(frame_format, y, u, v)
    warps = on_every_backend(rp.warp, frame, matrices, 40, frame_format=frame_format)
    assert_close(warps, [reference.warp(rgb, matrix, (40, 40)) for matrix in matrices], 2.5)


def test_rounding_has_no_bias(rng):
    frame, rgb = random_frame(rng, "RGB", 150, 170)
    box, matrix = (3.3, 1.2, 160.9, 140.1), [[0.9, 0.2, -30], [-0.2, 0.9, 0]]
    crop_errors = on_every_backend(rp.crop, frame, [box], 90) - reference.crop(rgb, box, (90, 90))
    warp_errors = on_every_backend(rp.warp, frame, [matrix], 90) - reference.warp(
        rgb, matrix, (90, 90)
    )
    assert abs(crop_errors.mean()) < 0.02
    assert abs(warp_errors.mean()) < 0.02


def test_whole_pixels_are_copied_exactly(rng):
    frame = noise(rng, 45, 70, 3)
    equal = np.testing.assert_array_equal
    equal(on_every_backend(rp.letterbox, frame, (45, 70))[0], frame)
    equal(on_every_backend(rp.letterbox, frame[:, :69], (15, 23))[0], frame[1::3, 1::3])
    equal(on_every_backend(rp.crop, frame, [[60, 40, 10, 5]], (35, 50))[0], frame[39:4:-1, 59:9:-1])
    equal(on_every_backend(rp.warp, frame, [np.eye(3)], (45, 70))[0], frame)
    equal(
        on_every_backend(rp.warp, frame, [[[0, 1, 0], [-1, 0, 69]]], (70, 45))[0], np.rot90(frame)
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int64, np.float16, ">f4", np.longdouble])
def test_a_crop_is_its_slice_resized(rng, dtype):
    frame, boxes = noise(rng, 90, 120, 3), np.array([[7, 11, 108, 80], [80, 50, 120, 90]])
    crops = on_every_backend(rp.crop, frame, boxes.astype(dtype), (23, 31))
    for (x1, y1, x2, y2), crop in zip(boxes, crops):
        resized, _ = rp.letterbox(frame[y1:y2, x1:x2], (23, 31), align="stretch")
        np.testing.assert_array_equal(crop, resized[0])


def test_a_transform_has_no_scale(rng):
    frame = noise(rng, 50, 60, 3)
    matrices = random_transforms(rng, 3, 50, 60, (30, 30), perspective=True)
    expected = on_every_backend(rp.warp, frame, matrices, 30)
    for scale in (-1, 2.0**-900, -(2.0**900)):
        np.testing.assert_array_equal(rp.warp(frame, matrices * scale, 30), expected)


def test_a_transform_may_be_subnormal(rng):
    frame = noise(rng, 5, 6, 3)
    np.testing.assert_array_equal(rp.warp(frame, [np.eye(3) * 1e-310], (5, 6))[0], frame)


def test_both_sides_of_the_horizon_are_sampled(rng):
    frame, rgb = random_frame(rng, "RGB", 40, 40)
    # Column 16 of the output has w = 0.
    matrix = np.linalg.inv([[20, 1, -336], [20, 0, -288], [1, 0, -16]])
    warped = on_every_backend(rp.warp, frame, [matrix], (20, 33), fill=7)[0]
    assert_close(warped, reference.warp(rgb, matrix, (20, 33), 7), 2)
    assert (warped[:, 16] == 7).all()
    assert (warped[:, 0] != 7).any() and (warped[:, 32] != 7).any()


@pytest.mark.parametrize("far_side", [3, 9, 40])
def test_steep_perspective(rng, far_side):
    frame, rgb = random_frame(rng, "GRAY", 64, 2000)
    edge = np.array([[0, -0.5], [0, 0.5]])
    (a, d), (b, c) = edge * 62 + [2, 32], edge * far_side + [1995, 32]
    matrices = rp.transforms_from_quads([[a, b, c, d], [b, a, d, c]], (8, 380))
    warps = on_every_backend(rp.warp, frame, matrices, (8, 380), frame_format="GRAY")
    assert_close(warps, [reference.warp(rgb, m, (8, 380), 0, "GRAY") for m in matrices], 2)


@pytest.mark.parametrize("reach", [1e6, 1e12, 1e30, 1e300])
def test_far_regions_are_fill(rng, reach):
    frame = noise(rng, 20, 20, 3)
    boxes = [[reach, 0, 2 * reach, 9], [-reach, -reach, reach, reach], [0, 0, 9, -reach]]
    assert (on_every_backend(rp.crop, frame, boxes, 18, fill=5) == 5).all()
    matrices = [[[1, 0, reach], [0, 1, -reach]], [[1 / reach, 0, -1], [0, 1 / reach, -1]]]
    assert (on_every_backend(rp.warp, frame, matrices, 18, fill=5) == 5).all()


def test_positions_stay_exact_on_the_longest_frame(rng):
    frame, rgb = random_frame(rng, "GRAY", 3, 2**17)
    keywords = {"frame_format": "GRAY", "out_format": "RGB"}
    for box in [(2**17 - 90.3, 0, 2**17 + 2, 3), (0, 0, 2**17, 3)]:
        expected = reference.crop(rgb, box, (2, 401))
        assert_close(
            on_every_backend(rp.crop, frame, [box], (2, 401), **keywords)[0], expected, 1.1
        )
        left, right = box[::2]
        quad = [[left, 0.5], [right, 0.2], [right, 2.7], [left, 2.5]]
        matrices = rp.transforms_from_quads([quad], (2, 401))
        warped = on_every_backend(rp.warp, frame, matrices, (2, 401), **keywords)
        assert_close(warped[0], reference.warp(rgb, matrices[0], (2, 401)), 2)


def test_rows_wider_than_a_tile(rng):
    frame, rgb = random_frame(rng, "RGB", 5, 900)
    tensor = on_every_backend(rp.letterbox, frame, (3, 2500), align="stretch")
    assert_close(tensor[0], reference.letterbox(rgb, (3, 2500), "stretch"), 1.01)
    matrix = [[2.8, 0.1, -3], [0.001, 1, -1]]
    warped = on_every_backend(rp.warp, frame, [matrix], (7, 2500))
    assert_close(warped[0], reference.warp(rgb, matrix, (7, 2500)), 2)
