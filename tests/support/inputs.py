"""Random maps, boxes and detector outputs."""

import numpy as np

FLOATS = ("float32", "float16")
BYTES = ("uint8", "int8")
DTYPES = FLOATS + BYTES


def random_map(rng, shape, dtype="float32"):
    if dtype in FLOATS:
        return rng.standard_normal(shape, np.float32).astype(dtype, copy=False)
    return rng.integers(0, 256, shape, np.uint8).view(dtype)


def random_quant(rng, dtype):
    """Return a float32 scale and a zero point anywhere in the range of `dtype`."""
    limits = np.iinfo(dtype)
    return float(np.float32(rng.uniform(0.02, 0.06))), int(rng.integers(limits.min, limits.max + 1))


def random_rois(rng, shape, count, sides=None, scale=1.0):
    """Return boxes on an NCHW map, with log-uniform `sides` in cells and shuffled images.

    One touches the first cell of the first image, and one the last cell of the last.
    """
    images, _, height, width = shape
    extent = np.array([width, height])
    least, most = sides or (1, max(height, width))
    size = np.minimum(np.exp(rng.uniform(np.log(least), np.log(most), (count, 2))), extent)
    origin = rng.uniform(size=(count, 2)) * (extent - size)
    image = rng.integers(0, images, count)
    image[-1], origin[-1] = 0, 0
    image[0], origin[0] = images - 1, extent - size[0]
    return np.column_stack([image, origin / scale, (origin + size) / scale]).astype(np.float32)


def awkward_rois(rng, shape, count=6, scale=1.0):
    """Return `count` ordinary boxes among inverted, empty and overhanging ones."""
    images, _, h, w = shape
    corners = np.array(
        [
            (0, 0, w - 1, h - 1),
            (w - 1, h - 1, w - 1, h - 1),
            (-3.5, -2.5, w + 4, h + 3),
            (w / 2, h / 2, 2 * w, 2 * h),
            (w - 1, 0.5, 0.5, h - 1),
            (w - 1, h - 1, 1, 1),
            (-9, -9, -4, -4),
            (w + 2, 0, w + 6, h),
        ]
    )
    odd = np.column_stack([np.full(len(corners), images - 1), corners / scale])
    return rng.permutation(np.vstack([odd, random_rois(rng, shape, count, None, scale)])).astype(
        "f4"
    )


def clustered_boxes(rng, count):
    """Return float32 corners that overlap in groups of about ten, and scores."""
    group = rng.integers(0, count // 10 + 1, count)
    centre = rng.uniform(-100, 400, (count, 2))[group] + rng.normal(0, 6, (count, 2))
    size = rng.uniform(20, 120, (count, 2))[group] * rng.uniform(0.8, 1.2, (count, 2))
    boxes = np.hstack([centre - size / 2, centre + size / 2])
    return boxes.astype(np.float32), rng.uniform(0.1, 1, count).astype(np.float32)


def detector_outputs(rng, anchors, classes, objects=40):
    """Return deltas, logits that are positive for about `objects` pairs, and normalised priors."""
    priors = (clustered_boxes(rng, anchors)[0] + 100) / 500
    logits = rng.normal(-5, 1, (anchors, classes)).astype(np.float32)
    hot = rng.integers(0, min(anchors, 200), objects), rng.integers(0, min(classes, 3), objects)
    logits[hot[0], classes - 1 - hot[1]] = rng.uniform(0, 4, objects)
    priors[:200] = (clustered_boxes(rng, min(anchors, 200))[0] + 100) / 500
    return random_map(rng, (anchors, 4)) / 2, logits, priors
