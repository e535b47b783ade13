"""Calls of the Ascend operator, held to the reference."""

import numpy as np
import reference

import roipool_native as rp

from .cases import in_place
from .checks import assert_close, poisoned
from .inputs import random_map, random_rois
from .layouts import to_layout


def slots_for(rois, images, slots):
    """Return `rois` and `roi_actual_num` with rubbish in every entry that must not be read."""
    packed = np.full((images, 5, slots), np.nan, rois.dtype)
    counts = np.full((images, 8), -7, np.int32)
    for image in range(images):
        mine = rois[rois[:, 0] == image]
        packed[image, 1:, : len(mine)], counts[image, 0] = mine[:, 1:].T, len(mine)
    return packed, counts


def ascend_runner(rng, dtype, counts, place=in_place):
    """Return a function that pools `counts[b]` boxes of image b and verifies the result."""
    x = random_map(rng, (len(counts), 20, 9, 11), dtype)
    rois = random_rois(rng, x.shape, sum(counts) + 1, scale=0.3)[:-1].astype(dtype)
    rois[:, 0] = np.repeat(np.arange(len(counts)), counts)
    expected = np.zeros((len(counts) * 16, 2, 3, 2, 16), dtype)
    expected[: len(rois)] = to_layout(reference.roi_pool(x, rois, (3, 2), 0.3)[0], 16)
    inputs = [place(array) for array in (to_layout(x, 16), *slots_for(rois, len(counts), 16))]

    def run():
        out = place(poisoned(expected.shape, dtype))
        assert rp.ascend.roi_pooling(*inputs, 3, 2, 0.3, out=out, threads=1) is out
        assert_close(out, expected)

    return run
