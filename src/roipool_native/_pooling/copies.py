"""Copying the parts of a map that boxes cover, when C cannot read it where it lies.

The copy has the whole map's shape, so boxes keep their coordinates and results their last bits. Its
other pages are not written, and cost nothing.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np

from ._jobs import Job

# Boxes are rounded out to squares of this side, in cells, to find what they have in common.
GRAIN = 8
# NumPy is slow to copy along a last axis as short as this.
SHORT_AXIS = 4

# (image, top, bottom, left, right)
Area = tuple[int, int, int, int, int]


def copy_covered(job: Job, layout: str) -> None:
    """Check the job's boxes, and fill in what they can read of its blank map."""
    source, target = job.x.original, job.x.array
    if source is None:
        return
    job.check(None, None)
    channels = () if layout == "NHWC" else (slice(None),)
    for image, areas in groupby(sorted(job.covered()), itemgetter(0)):
        for rows, columns in _union(list(areas)):
            part = (image, *channels, rows, columns)
            old, new = source[part], target[part]
            if new.shape[-1] > SHORT_AXIS:
                new[...] = old
            else:
                for index in range(new.shape[-1]):
                    new[..., index] = old[..., index]


def _union(areas: list[Area]) -> Iterator[tuple[slice, slice]]:
    """Yield the rows and columns of disjoint rectangles that cover the areas of one image."""
    if len(areas) == 1:
        yield slice(*areas[0][1:3]), slice(*areas[0][3:])
        return
    # Cut the plane at every edge of a box. Each piece is then covered whole or not at all.
    edges = (np.array(areas)[:, 1:] + [0, GRAIN - 1, 0, GRAIN - 1]) // GRAIN * GRAIN
    ys, xs = np.unique(edges[:, :2]), np.unique(edges[:, 2:])
    pieces = np.hstack([ys.searchsorted(edges[:, :2]), xs.searchsorted(edges[:, 2:]) + 1])
    covered = np.zeros((len(ys) - 1, len(xs) + 1), bool)
    for top, bottom, left, right in pieces.tolist():
        covered[top:bottom, left:right] = True
    bands, ends = np.nonzero(covered[:, 1:] != covered[:, :-1])
    for band, start, stop in zip(bands[::2], ends[::2], ends[1::2]):
        yield slice(ys[band], ys[band + 1]), slice(xs[start], xs[stop])
