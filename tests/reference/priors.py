"""SSD's prior boxes."""

import math

import numpy as np

from .numbers import f32, pair


def _prior_sizes(min_sizes, max_sizes, aspect_ratios, flip, truncate_sizes, max_size_last):
    ratios = [f32(1)]
    for ratio in map(f32, aspect_ratios):
        if all(abs(ratio - known) >= 1e-6 for known in ratios):
            ratios += [ratio, f32(1) / ratio] if flip else [ratio]
    size_of = int if truncate_sizes else float
    sizes = []
    for index, side in enumerate(map(size_of, min_sizes)):
        large = [(math.sqrt(side * size_of(top)),) * 2 for top in max_sizes[index : index + 1]]
        oblong = [(f32(side) * np.sqrt(r), f32(side) / np.sqrt(r)) for r in ratios[1:]]
        sizes += [(side, side), *(oblong + large if max_size_last else large + oblong)]
    return np.array(sizes, f32)


def prior_box(
    feature_size,
    image_size,
    min_sizes,
    max_sizes=(),
    aspect_ratios=(),
    *,
    flip=True,
    clip=False,
    variances=0.1,
    step=0,
    offset=0.5,
    truncate_sizes=True,
    max_size_last=False,
):
    cells, image, step = (np.array(pair(v)[::-1], f32) for v in (feature_size, image_size, step))
    if (abs(step) < 2**-23).any():
        step = image / cells
    half = (
        _prior_sizes(min_sizes, max_sizes, aspect_ratios, flip, truncate_sizes, max_size_last) / 2
    )
    grid = np.stack(np.meshgrid(*(np.arange(n, dtype=f32) for n in cells)), axis=-1)
    centre = ((grid + f32(offset)) * step)[:, :, None]
    boxes = np.concatenate([(centre - half) / image, (centre + half) / image], -1).reshape(-1, 4)
    if clip:
        boxes = boxes.clip(0, 1)
    return np.stack([boxes, np.broadcast_to(np.array(variances, f32), boxes.shape)])
