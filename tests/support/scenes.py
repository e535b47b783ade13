"""Boxes laid out in the ways that test a spatial index, and rotated boxes."""

from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest

from roipool_native._boxes import _overlap


@contextmanager
def eager_trees():
    """Have NMS put a group into a tree from its 64th box on, not only once that pays."""
    with pytest.MonkeyPatch.context() as patch:
        for name in "suppress", "suppress_softly":
            patch.setattr(_overlap, name, partial(getattr(_overlap, name), eager_trees=True))
        yield


def _at(origins, sides):
    return np.hstack([origins, origins + sides])


def scattered(rng, count):
    """Each box touches one or two others."""
    return _at(rng.uniform(0, 14 * count**0.5, (count, 2)), rng.uniform(4, 14, (count, 2)))


def grid(rng, count):
    """Whole numbers, with many equal coordinates and shared edges."""
    return _at(rng.integers(0, int(4 * count**0.5), (count, 2)), rng.integers(1, 5, (count, 2)))


def mixed_sizes(rng, count):
    extent = 14 * count**0.5
    sides = 3 * rng.pareto(1, (count, 1)).clip(0.01, extent) * rng.uniform(0.5, 2, (count, 2))
    return _at(rng.uniform(0, extent, (count, 2)) - sides / 2, sides)


def strips(rng, count):
    """Long thin boxes that cross each other."""
    sides = np.where(rng.random((count, 1)) < 0.5, [[4 * count, 3]], [[3, 4 * count]])
    return _at(rng.uniform(0, 4 * count, (count, 2)) * (sides == 3), sides)


def outliers(rng, count):
    boxes = scattered(rng, count)
    boxes[::50] *= 10.0 ** rng.integers(-24, 18, (len(boxes[::50]), 1))
    boxes[1], boxes[2] = (-1e17, -1e17, 1e17, 1e17), (-3e38, 0, 3e38, 1)
    boxes[3::100] = boxes[:-3:100]
    return boxes


def padded(rng, count):
    """Rows of zeros, and some that are inverted or not finite."""
    boxes = scattered(rng, count)
    boxes[::4] = 0
    boxes[1::40] = boxes[1::40, ::-1]
    boxes[2::90, 1], boxes[3::90, 2] = np.nan, np.inf
    return boxes


SCENES = {
    scene.__name__: scene for scene in (scattered, grid, mixed_sizes, strips, outliers, padded)
}


@np.errstate(all="ignore")
def turned(rng, boxes):
    """Return (cx, cy, w, h, angle), each box turned about its centre."""
    sides = boxes[:, 2:] - boxes[:, :2]
    rows = np.column_stack([boxes[:, :2] + sides / 2, sides, rng.uniform(-7, 7, len(boxes))])
    return rows.astype(np.float32)
