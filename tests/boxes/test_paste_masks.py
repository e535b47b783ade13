"""Pasting masks, and the `Masks` that it returns."""

import pickle

import numpy as np
import pytest
from reference import overlap as reference
from support.checks import assert_close, peak_allocation, refused

import roipool_native as rp
from roipool_native._boxes import paste

SIZE = (37, 45)


def some_boxes(rng, count):
    """They cross every edge, and some are inverted, under a pixel wide or off the image."""
    origins = rng.uniform(-15, 50, (count, 2))
    return np.hstack([origins, origins + rng.uniform(-1, 6, (count, 2)) ** 3 / 5]).astype("f4")


def check(masks, boxes, size, activation, padding=1, planes=None, **options):
    """`planes` are the real (K, M, M) values that `masks` and `options` stand for."""
    expected = reference.paste_masks(
        masks if planes is None else planes, boxes, size, activation, padding
    )
    options.update(activation=activation, padding=padding)
    values = rp.paste_masks(masks, boxes, size, threshold=None, **options)
    assert values.dtype == np.float32
    assert_close(values, expected, 1e-5)
    for threshold in 0, 0.5:
        found = rp.paste_masks(masks, boxes, size, threshold=threshold, **options)
        assert_close(np.asarray(found), values > threshold)
    return found


@pytest.mark.parametrize("side", [1, 2, 7, 28])
@pytest.mark.parametrize("padding", [0, 1, 3])
def test_against_the_reference(rng, side, padding):
    logits = rng.normal(0, 3, (16, side, side)).astype("f4")
    check(logits, some_boxes(rng, 16), SIZE, "sigmoid", padding)
    check(rng.random((16, side, side)), some_boxes(rng, 16).round(), SIZE, None, padding)


def test_a_box_of_several_blocks_of_columns(rng):
    check(rng.random((1, 9, 9)), [[-30, 0, 1100, 4]], (5, 1070), None)


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f4", "f8", "u1", "i1"])
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_types_layouts_and_classes(rng, dtype, layout):
    masks, classes = rng.uniform(0, 20, (6, 5, 4, 8)).astype(dtype)[..., ::2], [4, 0, 1, 1, 3, 2]
    quant = None if "f" in dtype else (0.25, 9)
    planes = masks[np.arange(6), classes].astype("f8")
    planes = (planes - 9) * 0.25 if quant else planes
    given = masks.transpose(0, 2, 3, 1).copy() if layout == "NHWC" else masks
    options = {"layout": layout, "classes": classes, "input_quant": quant}
    check(given, some_boxes(rng, 6), SIZE, "sigmoid", planes=planes, **options)


def test_one_channel_serves_every_class(rng):
    masks = rng.random((2, 1, 4, 4))
    check(masks, [[3, 3, 20, 20]] * 2, SIZE, None, planes=masks[:, 0], classes=[17, 3])


def test_cost_follows_the_part_on_the_image(rng):
    masks, boxes = rng.random((2, 5, 5)), [[-(2**24), -(2**24), 2**24, 2**24], [0, 0, 2**24, 9]]
    assert check(masks, boxes, SIZE, None).patches[0].shape == SIZE
    small = [[50_000, 50_000, 50_010, 50_010]] * 2
    assert peak_allocation(lambda: rp.paste_masks(masks, small, 100_000, activation=None)) < 50_000


def test_patches_and_corners():
    boxes = [[2, 1, 5, 3], [-9, 35, 1, 99], [60, 0, 70, 9], [9, 9, 2, 2]]
    found = rp.paste_masks(np.ones((4, 3, 3)), boxes, SIZE, activation=None, padding=0)
    assert [patch.shape for patch in found.patches] == [(3, 4), (2, 2), (0, 0), (0, 0)]
    assert all(p.dtype == bool and p.all() and p.base is None for p in found.patches)
    assert found.corners.dtype == np.int64
    assert found.corners.tolist() == [[2, 1], [0, 35], [0, 0], [0, 0]]


@pytest.mark.parametrize("masks", [[], np.zeros((0, 28, 28)), np.zeros((0, 1, 28, 28))])
def test_no_masks(masks):
    found = rp.paste_masks(masks, [], SIZE, activation=None)
    assert (len(found), np.asarray(found).shape, found.corners.shape) == (0, (0, *SIZE), (0, 2))
    assert (found.label_map() == -1).all()


def test_masks_as_frames_labels_and_selections(rng):
    found = rp.paste_masks(rng.random((9, 4, 4)), some_boxes(rng, 9), SIZE, activation=None)
    frames = np.asarray(found)
    assert (frames.dtype, found.shape) == (bool, frames.shape)
    assert found.label_map().dtype == np.int32
    assert_close(found.label_map(), np.where(frames.any(axis=0), frames.argmax(axis=0), -1))
    assert_close(np.asarray(found, np.uint8), frames.astype(np.uint8))
    assert_close(np.stack(list(found)), frames)
    assert_close(np.asarray(pickle.loads(pickle.dumps(found))), frames)
    for index in 2, -1, np.int64(3), slice(7, 1, -2), [], [4, 4, 0], np.arange(9) % 2 == 0:
        assert_close(np.asarray(found[index]), frames[index])
    for index in 9, (0, 1), None:
        with pytest.raises(IndexError):
            found[index]


@pytest.mark.concurrency
def test_threads(rng, monkeypatch):
    monkeypatch.setattr(paste, "PIXELS_PER_THREAD", 1)
    check(rng.random((20, 6, 6)), some_boxes(rng, 20), SIZE, None, threads=3)


@pytest.mark.parametrize(
    ("changes", "pattern"),
    [
        ({"masks": np.ones((2, 4, 4, 3))}, "layout"),
        ({"masks": np.ones((4, 4))}, "masks"),
        ({"masks": np.ones((2, 0, 0))}, "masks"),
        ({"masks": np.ones((2, 4, 4), "i1")}, "input_quant"),
        ({"input_quant": (0.5, 1)}, "input_quant"),
        ({"classes": None}, "classes"),
        ({"classes": [0, 3]}, "classes row 1"),
        ({"classes": [-1, 0]}, "classes row 0"),
        ({"classes": [0]}, "classes"),
        ({"boxes": [[0, 0, 1, 1]]}, "boxes"),
        ({"boxes": [[0, 0, 1, 1], [0, np.nan, 1, 1]]}, "boxes row 1"),
        ({"boxes": [[0, 0, 1, 1], [0, 0, 2**24 + 1, 1]]}, "boxes row 1"),
        ({"image_size": (0, 4)}, "image_size"),
        ({"activation": "softmax"}, "activation"),
        ({"padding": -1}, "padding"),
        ({"threshold": -0.1}, "threshold"),
        ({"layout": "NC1HWC0"}, "layout"),
        ({"threads": 0}, "threads"),
    ],
)
def test_refusals(changes, pattern):
    valid = {"masks": np.ones((2, 3, 4, 4)), "boxes": np.ones((2, 4)), "classes": [0, 2]}
    with refused(ValueError, pattern):
        rp.paste_masks(**{**valid, "image_size": SIZE, "activation": None, **changes})
