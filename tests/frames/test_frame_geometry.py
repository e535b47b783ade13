"""`Placement`, and the helpers that make matrices."""

import pickle

import numpy as np
import pytest
from support.frames import noise

import roipool_native as rp


def apply(matrices, points):
    """Map (K, N, 2) points by (K, 2 or 3, 3) matrices."""
    mapped = points @ matrices[:, :, :2].transpose(0, 2, 1) + matrices[:, None, :, 2]
    return mapped if matrices.shape[1] == 2 else mapped[..., :2] / mapped[..., 2:]


def outer_corners(height, width):
    return np.array([[0, 0], [width, 0], [width, height], [0, height]]) - 0.5


@pytest.mark.parametrize(
    ("frame_size", "size", "align", "picture", "padding"),
    [
        ((1080, 1920), 640, "center", (360, 640), (140, 0)),
        ((1080, 1920), 640, "top_left", (360, 640), (0, 0)),
        ((1080, 1920), 640, "stretch", (640, 640), (0, 0)),
        ((30, 10), (60, 63), "center", (60, 20), (0, 21)),
        ((5, 16), 8, "center", (2, 8), (3, 0)),  # 2.5 rounds to even
        ((7, 16), 8, "center", (4, 8), (2, 0)),
        ((1, 1000), 10, "center", (1, 10), (4, 0)),
    ],
)
def test_placement_says_where_the_picture_is(frame_size, size, align, picture, padding):
    frame = np.full(frame_size, 255, np.uint8)
    tensor, placement = rp.letterbox(frame, size, align=align, fill=0, frame_format="GRAY")
    assert placement == rp.Placement(frame_size, size, align)
    assert (placement.frame_size, placement.input_size) == (frame_size, tensor.shape[1:3])
    assert (placement.picture_size, placement.padding) == (picture, padding)
    rows, columns = np.nonzero(tensor[0, :, :, 0])
    box = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert placement.to_frame(box).tolist() == [0, 0, *frame_size[::-1]]
    assert placement.to_input([0, 0, *frame_size[::-1]]).tolist() == box


def test_placement_maps_any_shape_and_does_not_clip(rng):
    placement = rp.Placement((100, 200), 50)
    assert placement.to_frame([[-1, 0]]).tolist() == [[-4, -12 * 100 / 25]]
    for shape in [(2,), (0,), (0, 4), (3, 4), (2, 17, 2)]:
        points = np.asfortranarray(rng.uniform(-50, 300, shape).astype(np.float32))
        before = points.copy()
        back = placement.to_frame(placement.to_input(points))
        assert back.dtype == np.float32
        np.testing.assert_allclose(back, before, atol=1e-4)
        np.testing.assert_array_equal(points, before)
    with pytest.raises(ValueError, match="points_or_boxes"):
        placement.to_frame(np.zeros((4, 3)))


def test_placement_is_a_value():
    placement = rp.Placement(np.array([100, 200]), 50, "top_left")
    assert {pickle.loads(pickle.dumps(placement)), placement} == {placement}
    assert eval(repr(placement), vars(rp)) == placement != rp.Placement((100, 200), 50)
    with pytest.raises(AttributeError):
        placement.frame_size = (1, 1)


@pytest.mark.parametrize(
    ("words", "arguments"),
    [
        ("frame_size", ((9, 9, 3), 4)),
        ("frame_size", ((1, 2**24 + 1), 4)),
        ("input_size", (9, 0)),
        ("align", (9, 4, "left")),
    ],
)
def test_bad_placements(words, arguments):
    with pytest.raises(ValueError, match=words):
        rp.Placement(*arguments)


def test_a_rotated_box_turns_clockwise(rng):
    boxes = rng.uniform([0, 0, -90, 1, -9], [500, 500, 90, 90, 9], (20, 5))
    cx, cy, w, h, angle = boxes.T[:, :, None]
    u, v = w * [-0.5, 0.5, 0.5, -0.5], h * [-0.5, -0.5, 0.5, 0.5]
    cos, sin = np.cos(angle), np.sin(angle)
    corners = np.dstack([u * cos - v * sin + cx, v * cos + u * sin + cy])
    mapped = apply(rp.transforms_from_boxes(boxes, (30, 70)), corners - 0.5)
    np.testing.assert_allclose(mapped, 20 * [outer_corners(30, 70)], atol=1e-8)


def test_a_quad_goes_to_the_outer_corners(rng):
    quads = (
        outer_corners(40, 200) + rng.uniform(-15, 15, (20, 4, 2)) + rng.uniform(0, 4e3, (20, 1, 2))
    )
    mapped = apply(rp.transforms_from_quads(quads, (30, 70)), quads - 0.5)
    np.testing.assert_allclose(mapped, 20 * [outer_corners(30, 70)], atol=1e-7)


def test_an_upright_box_samples_where_crop_does(rng):
    frame, size = noise(rng, 50, 60, 3), (13, 21)
    expected = rp.crop(frame, [[10, 5, 51, 42]], size).astype(int)
    for matrices in (
        rp.transforms_from_boxes([[30.5, 23.5, 41, 37, 0]], size),
        rp.transforms_from_quads([[[10, 5], [51, 5], [51, 42], [10, 42]]], size),
    ):
        np.testing.assert_allclose(rp.warp(frame, matrices, size), expected, atol=2)


def test_landmarks_are_fitted_by_least_squares(rng):
    template, landmarks = rng.uniform(0, 112, (5, 2)), rng.uniform(0, 900, (8, 5, 2))
    landmarks[0] = template * [-1, 1]
    for points, matrix in zip(landmarks, rp.transforms_from_landmarks(landmarks, template)):
        rows = [row for x, y in points for row in ([x, -y, 1, 0], [y, x, 0, 1])]
        a, b, x, y = np.linalg.lstsq(np.array(rows), template.ravel(), rcond=None)[0]
        np.testing.assert_allclose(matrix, [[a, -b, x], [b, a, y]], atol=1e-8)


def test_helpers_take_no_items():
    assert rp.transforms_from_boxes([], 4).shape == (0, 2, 3)
    assert rp.transforms_from_quads(np.empty((0, 4, 2)), 4).shape == (0, 3, 3)
    assert rp.transforms_from_landmarks([], np.eye(2)).shape == (0, 2, 3)


SQUARE = [[0, 0], [1, 0], [1, 1], [0, 1]]


@pytest.mark.parametrize(
    ("helper", "words", "items", "last"),
    [
        (rp.transforms_from_boxes, r"\[1\] is degenerate", [[1, 1, 2, 2, 0], [1, 1, 0, 2, 0]], 4),
        (rp.transforms_from_boxes, "not finite", [[1, 1, 2, 2, np.inf]], 4),
        (rp.transforms_from_boxes, r"\(K, 5\)", [[1, 1, 2, 2]], 4),
        (rp.transforms_from_quads, r"\[1\] is degenerate", [SQUARE, 4 * [[3, 3]]], 4),
        *[
            (rp.transforms_from_quads, "one line", [np.roll(quad, turn, 0)], 4)
            for quad in [[[0.1, 0.1], [0.2, 0.4], [0.3, 0.7], [5, 0]]]
            for turn in range(4)
        ],
        (rp.transforms_from_landmarks, r"landmarks\[0\].*coincide", [4 * [[0.1, 7]]], SQUARE),
        (rp.transforms_from_landmarks, "template.*coincide", [SQUARE], 4 * [[0.1, 7]]),
        (rp.transforms_from_landmarks, "no turn", [SQUARE[::-1]], SQUARE),
        (rp.transforms_from_landmarks, r"\(K, 4, 2\)", [SQUARE[:3]], SQUARE),
        (rp.transforms_from_landmarks, "at least 2", [SQUARE[:1]], SQUARE[:1]),
    ],
)
def test_degenerate_input(helper, words, items, last):
    with pytest.raises(ValueError, match=words):
        helper(items, last)
