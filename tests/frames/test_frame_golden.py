"""Against what OpenCV gave, as tests/golden/frames/record.py recorded it."""

from pathlib import Path

import numpy as np
import pytest
from support.frames import YUV_FORMATS

import roipool_native as rp

with np.load(Path(__file__).parents[1] / "golden" / "frames" / "opencv.npz") as archive:
    OPENCV = dict(archive)
NOISE, FILL, SIZE = OPENCV["noise"], OPENCV["fill"], (18, 26)
pytestmark = pytest.mark.usefixtures("backend")


def assert_within(levels, actual, name):
    np.testing.assert_allclose(actual, OPENCV[name].astype(int), rtol=0, atol=levels)


@pytest.mark.parametrize("size", [(18, 26), (11, 23), (7, 9), (41, 60)])
def test_resize(size):
    assert_within(1, rp.letterbox(NOISE, size, align="stretch")[0][0], "resize_{}_{}".format(*size))


def test_letterbox():
    assert_within(1, rp.letterbox(NOISE, 25, fill=FILL)[0][0], "letterbox")


def test_gray():
    gray, _ = rp.letterbox(NOISE, NOISE.shape[:2], frame_format="BGR", out_format="GRAY")
    assert_within(1, gray[0, :, :, 0], "gray")


def test_crops():
    assert_within(1, rp.crop(NOISE, OPENCV["boxes"], SIZE), "crops")


@pytest.mark.parametrize("kind", ["affine", "perspective"])
def test_warps(kind):
    assert_within(2, rp.warp(NOISE, OPENCV[kind], SIZE, fill=FILL), f"{kind}_warps")


def test_matrices():
    affine = rp.transforms_from_boxes(OPENCV["rotated_boxes"], SIZE)
    np.testing.assert_allclose(affine, OPENCV["affine"], atol=1e-4)
    perspective = rp.transforms_from_quads(OPENCV["quads"], SIZE)
    np.testing.assert_allclose(perspective, OPENCV["perspective"], atol=1e-6)


@pytest.mark.parametrize("frame_format", YUV_FORMATS)
def test_a_yuv_photograph_is_as_if_converted_first(frame_format):
    frame, keywords = OPENCV[frame_format], {"frame_format": frame_format, "fill": FILL}
    for actual, name in [
        (rp.letterbox(frame, SIZE, align="stretch", **keywords)[0], "resized"),
        (rp.warp(frame, OPENCV["affine"][1:], SIZE, **keywords), "warped"),
    ]:
        assert abs(actual[0] - OPENCV[f"{frame_format}_{name}"].astype(int)).mean() < 0.6
