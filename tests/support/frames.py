"""Frames of every format, with the picture that each holds."""

import numpy as np
from reference import frames as reference

import roipool_native as rp

PACKED_FORMATS = ("RGB", "BGR", "RGBX", "BGRX", "GRAY")
YUV_FORMATS = ("NV12", "NV21", "I420", "YUYV")
FORMATS = PACKED_FORMATS + YUV_FORMATS


def noise(rng, *shape):
    """Return random levels, many of them 0 or 255, where wrong weights show most."""
    return np.clip(rng.integers(-100, 356, shape), 0, 255).astype(np.uint8)


def pack_yuv(frame_format, y, u, v, planes=False):
    if frame_format == "YUYV":
        return np.dstack([y, np.dstack([u, v]).reshape(y.shape)])
    if frame_format == "I420":
        parts = (y, u, v)
    else:
        parts = (y, np.dstack([u, v] if frame_format == "NV12" else [v, u]))
    if planes:
        return parts
    return np.concatenate([part.ravel() for part in parts]).reshape(-1, y.shape[1])


def random_frame(rng, frame_format, height, width, planes=False, **colour):
    """Return a frame and its float64 RGB. For YUV, odd sides are rounded up."""
    if frame_format == "GRAY":
        frame = noise(rng, height, width)
        return frame, np.dstack(3 * [frame]).astype(np.float64)
    if frame_format in PACKED_FORMATS:
        frame = noise(rng, height, width, len(frame_format))
        return frame, frame[..., [frame_format.index(name) for name in "RGB"]].astype(np.float64)
    down = 1 if frame_format == "YUYV" else 2
    u, v = rng.integers(0, 256, (2, -(-height // down), -(-width // 2)), np.uint8)
    y = noise(rng, down * u.shape[0], 2 * u.shape[1])
    yuv = np.dstack([y] + [plane.repeat(down, 0).repeat(2, 1) for plane in (u, v)])
    return pack_yuv(frame_format, y, u, v, planes), reference.yuv_to_rgb(yuv, **colour)


def each_plane(change, frame):
    return tuple(map(change, frame)) if isinstance(frame, tuple) else change(frame)


def on_every_backend(function, *arguments, **keywords):
    """Return the images, having checked that every backend gives the same bytes."""
    results = []
    for name in rp.available_backends():
        with rp.use_backend(name):
            result = function(*arguments, **keywords)
        results.append(result[0] if function is rp.letterbox else result)
    for result in results[1:]:
        np.testing.assert_array_equal(result.view(np.uint8), results[0].view(np.uint8))
    return results[0]


def random_boxes(rng, count, height, width):
    """Return boxes that may be inverted, and may cross any edge."""
    return rng.uniform(-0.2, 1.2, (count, 4)) * [width, height, width, height]


def random_transforms(rng, count, height, width, size, perspective):
    """Return matrices that take some part of the frame, or a little more, to the output."""
    centres = rng.uniform(0.1, 0.9, (count, 2)) * [width, height]
    sides = rng.uniform(0.1, 1, (count, 2)) ** 2 * [width, height] + 1
    boxes = np.column_stack([centres, sides, rng.uniform(-4, 4, count)])
    matrices = rp.transforms_from_boxes(boxes, size)
    if not perspective:
        return matrices
    tilts = np.tile(np.eye(3), (count, 1, 1))
    tilts[:, 2, :2] = rng.normal(0, 0.6, (count, 2)) / size[::-1]
    return tilts @ np.concatenate([matrices, np.tile([0.0, 0, 1], (count, 1, 1))], axis=1)
