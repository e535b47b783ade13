"""Bad input is refused with its cause named, and writes nothing."""

from functools import partial

import numpy as np
import pytest

import roipool_native as rp

FRAME = np.zeros((6, 8, 3), np.uint8)
REGIONS = {rp.letterbox: (), rp.crop: ([[0, 0, 4, 4]],), rp.warp: ([np.eye(3)],)}
each_function = pytest.mark.parametrize("function", REGIONS, ids=lambda each: each.__name__)
zeros = partial(np.zeros, dtype=np.uint8)


def assert_refused(error, words, function, *arguments, dtype=np.uint8, count=1, **keywords):
    out = np.full((count, 4, 4, 3), 77, dtype)
    with pytest.raises(error, match=words):
        function(*arguments, out=out, **keywords)
    assert (out == 77).all()


@each_function
@pytest.mark.parametrize(
    ("frame_format", "frame"),
    [
        ("RGB", zeros((6, 8))),
        ("RGB", zeros((6, 8, 4))),
        ("RGB", zeros((1, 6, 8, 3))),
        ("RGB", (zeros((6, 8)), zeros((3, 4, 2)))),
        ("BGRX", FRAME),
        ("GRAY", FRAME),
        ("NV12", FRAME),
        ("NV12", zeros((7, 8))),
        ("NV12", zeros((6, 7))),
        ("NV12", (zeros((6, 8)), zeros((3, 3, 2)))),
        ("NV21", (zeros((5, 8)), zeros((2, 4, 2)))),
        ("NV21", (zeros((6, 8)), zeros((3, 4)), zeros((3, 4)))),
        ("I420", (zeros((6, 8)), zeros((3, 4, 2)))),
        ("I420", (zeros((6, 8)), zeros((3, 4)), zeros((4, 4)))),
        ("YUYV", zeros((6, 7, 2))),
        ("YUYV", zeros((6, 8))),
        ("YUYV", zeros((6, 8, 4))),
    ],
)
def test_a_shape_that_does_not_fit_the_format(function, frame_format, frame):
    arguments = (frame, *REGIONS[function], 4)
    assert_refused(ValueError, "frame_format", function, *arguments, frame_format=frame_format)


@each_function
@pytest.mark.parametrize(
    ("error", "words", "frame"),
    [
        (TypeError, "uint8", FRAME.astype(np.float32)),
        (TypeError, "frame must be an array", None),
        (ValueError, "sides", FRAME[:0]),
        (ValueError, "sides", np.broadcast_to(FRAME[:1, :1], (1, 2**17 + 1, 3))),
    ],
)
def test_bad_frames(function, error, words, frame):
    assert_refused(error, words, function, frame, *REGIONS[function], 4)


@each_function
@pytest.mark.parametrize(
    ("error", "words", "keywords"),
    [
        (ValueError, "frame_format", {"frame_format": "RGB888"}),
        (ValueError, "out_format", {"out_format": "RGBX"}),
        (ValueError, "out_layout", {"out_layout": "NC1HWC0"}),
        (ValueError, "out_layout", {"out_layout": "NCHW"}),
        (ValueError, "yuv_matrix", {"yuv_matrix": "bt2020"}),
        (ValueError, "yuv_range", {"yuv_range": "tv"}),
        (ValueError, "fill", {"fill": 256}),
        (ValueError, "fill", {"fill": (1, 2)}),
        (ValueError, "fill", {"fill": np.nan}),
        (TypeError, "fill", {"fill": "grey"}),
        (ValueError, "std", {"std": 0, "dtype": np.float32}),
        (ValueError, "std", {"std": (1, 0, 1), "dtype": np.float32}),
        (ValueError, "std", {"std": np.inf, "dtype": np.float32}),
        (ValueError, "mean", {"mean": np.inf, "dtype": np.float32}),
        (ValueError, "mean", {"mean": (1, 2, 3), "out_format": "GRAY", "dtype": np.float32}),
        (ValueError, "output_quant", {"dtype": np.int8}),
        (ValueError, "output_quant", {"mean": 127.5}),
        (ValueError, "output_quant", {"std": 255}),
        (ValueError, "output_quant.*out_dtype of int8", {"output_quant": (1, -128)}),
        (ValueError, "output_quant", {"output_quant": (1, 200), "dtype": np.int8}),
        (ValueError, "std=255", {"output_quant": (1 / 255, -128), "dtype": np.int8}),
        (ValueError, "std", {"output_quant": (1 / 128, 128), "mean": 127.5}),
        (ValueError, "output_quant", {"output_quant": (-1, 0)}),
        (ValueError, "output_quant.*out_dtype", {"output_quant": (1, 0), "dtype": np.float32}),
        (TypeError, "out_dtype", {"out_dtype": np.float64}),
        (TypeError, "out_dtype", {"out_dtype": "bytes of it"}),
        (TypeError, "out_dtype", {"out_dtype": np.float32}),
        (TypeError, "out must", {"dtype": np.int32}),
        (ValueError, "out must have shape", {"count": 2}),
        (ValueError, "threads", {"threads": 0}),
    ],
)
def test_bad_keywords(function, error, words, keywords):
    assert_refused(error, words, function, FRAME, *REGIONS[function], 4, **keywords)


@each_function
@pytest.mark.parametrize("size", [0, (4, -1), (4, 4, 3), 4.0, 2**14 + 1])
def test_bad_sizes(function, size):
    assert_refused((TypeError, ValueError), "size", function, FRAME, *REGIONS[function], size)


@each_function
def test_bad_outs(function):
    call = partial(function, FRAME, *REGIONS[function], 4)
    with pytest.raises(ValueError, match="dense"):
        call(out=zeros((1, 4, 8, 3))[:, :, ::2])
    with pytest.raises(ValueError, match="aligned"):
        call(out=zeros(193)[1:].view(np.float32).reshape(1, 4, 4, 3))
    with pytest.raises(ValueError, match="read-only"):
        call(out=np.frombuffer(bytes(48), np.uint8).reshape(1, 4, 4, 3))
    with pytest.raises(ValueError, match="overlaps frame"):
        call(out=FRAME.ravel()[-48:].reshape(1, 4, 4, 3))


def test_a_stated_std_is_believed():
    frame = np.uint8([[0, 1, 2]])
    tensor, _ = rp.letterbox(frame, (1, 3), frame_format="GRAY", std=1, output_quant=(1 / 200, 0))
    assert tensor.ravel().tolist() == [0, 200, 255]


@pytest.mark.parametrize(
    "keywords",
    [{"out_layout": "CHW"}, {"threads": 0}, {"fill": -1}, {"out": zeros((2, 4, 4, 3))}],
    ids=lambda keywords: next(iter(keywords)),
)
@pytest.mark.parametrize(("function", "shape"), [(rp.crop, (1, 4)), (rp.warp, (1, 2, 3))])
def test_keywords_are_checked_before_the_regions_are_read(function, shape, keywords):
    with pytest.raises(ValueError, match=next(iter(keywords))):
        function(FRAME, np.full(shape, np.nan), 4, **keywords)


def test_bad_align():
    assert_refused(ValueError, "align", rp.letterbox, FRAME, 4, align="centre")


@pytest.mark.parametrize(
    ("function", "words", "regions"),
    [
        (rp.crop, r"boxes\[1\] is not finite", [[0, 0, 4, 4], [0, np.nan, 4, 4]]),
        (rp.crop, r"boxes\[1\] is not finite", [[0, 0, 4, 4], [0, 0, np.inf, 4]]),
        (rp.crop, r"\(K, 4\)", np.zeros((2, 5))),
        (rp.crop, "in a list", [0, 0, 4, 4]),
        (rp.warp, "in a list", np.eye(3)),
        (rp.warp, r"transforms\[1\] is not finite", [np.eye(3), np.full((3, 3), np.nan)]),
        (rp.warp, r"transforms\[1\] is singular", [np.eye(3), np.zeros((3, 3))]),
        (rp.warp, r"transforms\[1\] is singular", [np.eye(3), np.arange(1, 10).reshape(3, 3) / 10]),
        (rp.warp, r"transforms\[1\] is singular", [np.eye(3)[:2], [[0.1, 0.7, 5], [0.3, 2.1, 9]]]),
    ],
)
def test_bad_regions(function, words, regions):
    assert_refused(ValueError, words, function, FRAME, regions, 4, count=2)
