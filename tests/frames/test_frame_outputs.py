"""Types, layouts, normalising, `out` and threads."""

import numpy as np
import pytest
from support.frames import noise, on_every_backend, random_boxes, random_frame, random_transforms

import roipool_native as rp
from roipool_native._frames import sample

MEAN, STD = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])
ENCODINGS = [
    (np.float32, MEAN, STD, None),
    (np.float32, [0], [255], None),
    (np.float16, MEAN, STD, None),
    (np.uint8, [0], [1], None),
    (np.int8, [0], [255], (1 / 255, -128)),
    (np.int8, MEAN, STD, (0.0186, -14)),
    (np.uint8, MEAN, -STD, (0.011, 114)),  # saturates at both ends
    (np.uint8, [0], [1], (1, 3)),
]


def calls(rng, frame, size):
    """Return each function with its arguments. Every one of them has some fill."""
    return [
        (rp.letterbox, frame, size),
        (rp.crop, frame, np.vstack([random_boxes(rng, 2, 40, 50), [[0, 0, 50, 40]]]), size),
        (rp.warp, frame, random_transforms(rng, 3, 40, 50, size, perspective=True), size),
    ]


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("out_format", ["BGR", "GRAY"])
@pytest.mark.parametrize(("dtype", "mean", "std", "quant"), ENCODINGS)
def test_levels_are_normalised_then_quantized(rng, dtype, mean, std, quant, out_format, layout):
    channels = 1 if out_format == "GRAY" else 3
    mean, std = mean[:channels], std[:channels]
    shared = {"out_format": out_format, "fill": [114, 0, 255][:channels]}
    encoding = {"mean": mean, "std": std, "output_quant": quant, "out_dtype": dtype}
    frame = noise(rng, 40, 50, 3)
    for call in calls(rng, frame, (9, 67)) + calls(rng, frame, (3, 5)):
        expected = (on_every_backend(*call, **shared).astype(np.float64) - mean) / std
        actual = on_every_backend(*call, **shared, **encoding, out_layout=layout)
        assert actual.dtype == dtype and actual.flags.c_contiguous and actual.flags.owndata
        if layout == "NCHW":
            actual = actual.transpose(0, 2, 3, 1)
        if actual.dtype.kind == "f":
            np.testing.assert_allclose(actual, expected, rtol=2 * np.finfo(dtype).eps)
        else:
            scale, zero = quant or (1, 0)
            steps = np.clip(expected / scale + zero, np.iinfo(dtype).min, np.iinfo(dtype).max)
            np.testing.assert_allclose(actual, steps, rtol=0, atol=0.5001)


def test_a_fill_of_the_mean_gives_zeros(rng):
    frame = noise(rng, 10, 30, 3)
    keywords = {"fill": MEAN, "mean": MEAN[None, None], "std": STD, "out_dtype": np.float32}
    for function, *arguments in [
        (rp.letterbox, 30),
        (rp.crop, [[0, -10, 30, 20]], 30),
        (rp.warp, [[[1, 0, 0], [0, 1, 10]]], 30),
    ]:
        result = on_every_backend(function, frame, *arguments, **keywords)[0]
        assert not result[:10].any() and not result[20:].any()
        np.testing.assert_allclose(result[10:20], (frame - MEAN) / STD, rtol=1e-6)


@pytest.mark.parametrize(
    ("frame_format", "default"),
    [("BGR", "BGR"), ("BGRX", "BGR"), ("RGBX", "RGB"), ("GRAY", "GRAY"), ("NV21", "RGB")],
)
def test_default_out_format(rng, frame_format, default):
    frame, _ = random_frame(rng, frame_format, 8, 12)
    np.testing.assert_array_equal(
        rp.letterbox(frame, 9, frame_format=frame_format)[0],
        rp.letterbox(frame, 9, frame_format=frame_format, out_format=default)[0],
    )


def test_out_gives_the_type_and_may_be_in_either_order(rng):
    frame, boxes = noise(rng, 40, 50, 3), random_boxes(rng, 2, 40, 50)
    expected = rp.crop(frame, boxes, (7, 20), out_dtype=np.float16)
    planes = np.empty((2, 3, 7, 20), np.float16)
    for out in (np.empty_like(expected), planes.transpose(0, 2, 3, 1)):
        assert rp.crop(frame, boxes, (7, 20), out=out) is out
        np.testing.assert_array_equal(out, expected)


def test_no_regions(rng):
    frame = noise(rng, 4, 4, 3)
    assert rp.crop(frame, [], (5, 6)).shape == (0, 5, 6, 3)
    assert rp.crop(frame, np.empty((0, 4), int), 5, out_format="GRAY").shape == (0, 5, 5, 1)
    assert rp.warp(frame, [], (5, 6), out_layout="NCHW").shape == (0, 3, 5, 6)
    assert rp.warp(frame, np.empty((0, 3, 3)), 5, out_dtype="float32").dtype == np.float32


@pytest.mark.concurrency
@pytest.mark.parametrize("frame_format", ["RGB", "NV12"])
@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_threads_change_no_byte(rng, monkeypatch, frame_format, layout):
    monkeypatch.setattr(sample, "WORK_PER_THREAD", 50)
    frame, _ = random_frame(rng, frame_format, 40, 50)
    keywords = {"frame_format": frame_format, "out_layout": layout}
    for call in calls(rng, frame, (101, 70)):
        expected = on_every_backend(*call, threads=1, **keywords)
        for threads in (2, 7):
            actual = on_every_backend(*call, threads=threads, **keywords)
            np.testing.assert_array_equal(actual, expected)
