"""Operators that reduce whole cells: max pooling, its gradient, and position-sensitive means."""

import numpy as np

from .numbers import f32, pair, round_away

LOWEST = np.finfo(f32).min


def _edges(rule, near, far, scale, bins, size):
    """Return the first cell and the cell count of each bin along one axis, both (K, bins)."""
    origin = round_away(near * scale)[:, None]
    index = np.arange(bins + 1, dtype=f32)
    if rule == "acl":
        length = np.maximum(round_away((far - near) * scale), 1)[:, None].astype(f32)
        marks = np.floor((index / f32(bins)) * length)
    else:
        inclusive = 1 if rule == "caffe" else 0
        length = np.maximum(round_away(far * scale)[:, None] - origin + inclusive, 1).astype(f32)
        marks = index * (length / f32(bins))
    limit = size - 1 if rule == "position-sensitive" else size
    start = np.clip(origin + np.floor(marks[:, :-1]).astype(np.int64), 0, limit)
    stop = np.clip(origin + np.ceil(marks[:, 1:]).astype(np.int64), 0, limit)
    return start, stop - start


def _bins_by_size(rule, x, rois, output_size, spatial_scale):
    """Yield the non-empty bins, those of one size together.

    Each item is their (box, row, column) indices, their cells as (bins, cells) offsets in a
    plane in row-major order, and the values there as (bins, cells, channels).
    """
    _, channels, height, width = x.shape
    planes = np.ascontiguousarray(x.transpose(0, 2, 3, 1)).reshape(-1, channels)
    image, x1, y1, x2, y2 = rois.astype(f32).T
    scale_y, scale_x = map(f32, pair(spatial_scale))
    top, tall = _edges(rule, y1, y2, scale_y, output_size[0], height)
    left, wide = _edges(rule, x1, x2, scale_x, output_size[1], width)
    sizes = tall[:, :, None] * (width + 1) + wide[:, None, :]
    for size in np.unique(sizes).tolist():
        rows, columns = divmod(size, width + 1)
        if rows and columns:
            k, i, j = np.nonzero(sizes == size)
            offsets = (np.arange(rows)[:, None] * width + np.arange(columns)).ravel()
            cells = (top[k, i] * width + left[k, j])[:, None] + offsets
            plane_start = image[k, None].astype(np.int64) * height * width
            yield (k, i, j), cells, planes.take((plane_start + cells).astype(np.intp), axis=0)


def roi_pool(x, rois, output_size, spatial_scale=1.0, mode="caffe"):
    """Return the maxima and the argmax."""
    output_size = pair(output_size)
    x = np.where(x > LOWEST, x, LOWEST)
    maxima = np.zeros((len(rois), *output_size, x.shape[1]), f32)
    argmax = np.full(maxima.shape, -1, np.int32)
    for where, cells, values in _bins_by_size(mode, x, rois, output_size, spatial_scale):
        maxima[where] = best = values.max(axis=1)
        first = cells[np.arange(len(cells))[:, None], values.argmax(axis=1)]
        argmax[where] = np.where(best > LOWEST, first, -1)
    return maxima.transpose(0, 3, 1, 2), argmax.transpose(0, 3, 1, 2)


def roi_pool_backward(grad_output, rois, argmax, input_shape):
    """Return the gradient of the map, summed in float64."""
    _, channels, height, width = input_shape
    plane = rois[:, :1].astype(np.int64) * channels + np.arange(channels)
    cell = plane[:, :, None, None] * (height * width) + argmax
    taken = argmax >= 0
    sums = np.bincount(cell[taken].astype(np.intp), grad_output[taken], np.prod(input_shape))
    return sums.reshape(input_shape)


def ps_roi_pool(x, rois, output_size, spatial_scale=1.0):
    """Return the float64 mean of each bin over the channels that belong to its position."""
    rows, columns = size = pair(output_size)
    out = np.zeros((len(rois), x.shape[1] // (rows * columns), rows, columns))
    for (k, i, j), _, values in _bins_by_size("position-sensitive", x, rois, size, spatial_scale):
        means = values.mean(axis=1, dtype=np.float64).reshape(len(k), -1, rows, columns)
        out[k, :, i, j] = means[np.arange(len(k)), :, i, j]
    return out
