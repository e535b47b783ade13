"""Bilinear operators: float64 sums at torchvision's float32 sample positions."""

import numpy as np

from .numbers import f32, pair

# Farther, in cells, than float32 rounding can move a sample of a box that reaches 2**24.
MARGIN = 16


def _weights(near, far, scale, bins, size, sampling_ratio, aligned):
    """Return what each cell adds to each bin along one axis, as (K, bins, size)."""
    shift = f32(0.5 if aligned else 0)
    origin = near * scale - shift
    length = (far * scale - shift) - origin
    step = ((length if aligned else np.maximum(length, f32(1))) / f32(bins))[:, None, None]
    start = origin[:, None, None] + np.arange(bins, dtype=f32)[:, None] * step
    if sampling_ratio > 0:
        count, sample = np.full_like(step, sampling_ratio), np.arange(sampling_ratio)
    else:
        # Where a bin has several samples they are half a cell to a cell apart. Only those near
        # the map are listed, since there may be millions.
        count = np.ceil(step)
        spacing = np.maximum(step.astype(np.float64) / np.maximum(count, 1), 0.5)
        skipped = np.maximum(np.floor((-MARGIN - start) / spacing), 0)
        sample = skipped + np.arange(min(count.max(initial=0), 2 * (size + 2 * MARGIN)))
    divisor = np.maximum(count, f32(1))
    position = start + ((sample.astype(f32) + f32(0.5)) * step) / divisor
    share = ((sample < count) & (position >= -1) & (position <= size)) / divisor.astype(np.float64)

    position = np.clip(position, 0, size - 1).astype(np.float64)
    low = position.astype(np.int64)
    row = np.arange(len(near) * bins).reshape(-1, bins, 1) * size
    cells = np.stack([row + low, row + np.minimum(low + 1, size - 1)])
    shares = np.stack([share * (1 - (position - low)), share * (position - low)])
    total = np.bincount(cells.ravel().astype(np.intp), shares.ravel(), len(near) * bins * size)
    return total.reshape(-1, bins, size)


def _spans(weights):
    """Return, for each box, the slice of cells that holds all of its weight."""
    used = weights.any(axis=1)
    starts, stops = used.argmax(axis=1), used.shape[1] - used[:, ::-1].argmax(axis=1)
    return map(slice, starts.tolist(), stops.tolist())


def roi_align(x, rois, output_size, spatial_scale=1.0, sampling_ratio=-1, aligned=False):
    rows, columns = pair(output_size)
    _, channels, height, width = x.shape
    image, x1, y1, x2, y2 = rois.astype(f32).T
    scale_y, scale_x = map(f32, pair(spatial_scale))
    down = _weights(y1, y2, scale_y, rows, height, sampling_ratio, aligned)
    across = _weights(x1, x2, scale_x, columns, width, sampling_ratio, aligned)
    out = np.empty((len(rois), channels, rows, columns))
    for k, (ys, xs) in enumerate(zip(_spans(down), _spans(across))):
        out[k] = down[k, :, ys] @ x[int(image[k]), :, ys, xs] @ across[k, :, xs].T
    return out


def ps_roi_align(x, rois, output_size, spatial_scale=1.0, sampling_ratio=-1):
    size = pair(output_size)
    every = roi_align(x, rois, size, spatial_scale, sampling_ratio, aligned=True)
    groups = x.shape[1] // (size[0] * size[1])
    return np.einsum("kcijij->kcij", every.reshape(len(rois), groups, *size, *size))


def pyramid_levels(rois, spatial_scales, canonical_scale=224, canonical_level=4):
    """Return the index of each box's map, or -1 for a box of negative area."""
    if len(spatial_scales) == 1:
        return np.zeros(len(rois), np.int64)
    _, x1, y1, x2, y2 = rois.astype(f32).T
    with np.errstate(divide="ignore", invalid="ignore"):
        octaves = np.log2(np.sqrt((x2 - x1) * (y2 - y1)) / f32(canonical_scale))
    level = np.floor((f32(canonical_level) + octaves) + f32(1e-6))
    first, last = (-np.rint(np.log2(pair(spatial_scales[m])[0])) for m in (0, -1))
    index = np.clip(level, first, last) - first
    return np.where(np.isnan(index), -1, index).astype(np.int64)


def multiscale_roi_align(
    features, rois, output_size, spatial_scales, sampling_ratio=-1, aligned=False, **canonical
):
    levels = pyramid_levels(rois, spatial_scales, **canonical)
    out = np.zeros((len(rois), features[0].shape[1], *pair(output_size)))
    for level, (x, scale) in enumerate(zip(features, spatial_scales)):
        mine = levels == level
        out[mine] = roi_align(x, rois[mine], output_size, scale, sampling_ratio, aligned)
    return out
