"""The operators that are defined sample by sample: float64 values at float32 positions."""

import numpy as np

from .align import _weights
from .numbers import f32, pair


def _positions(origin, length, bins, sampling_ratio, aligned):
    """Return the samples along one side of a box, as (bins, samples)."""
    step = (length if aligned else max(length, f32(1))) / f32(bins)
    count = sampling_ratio if sampling_ratio > 0 else max(int(np.ceil(step)), 0)
    within = ((np.arange(count, dtype=f32) + f32(0.5)) * step) / f32(max(count, 1))
    return (origin + np.arange(bins, dtype=f32) * step)[:, None] + within


def _neighbours(at, size):
    """Return the cell on either side of each position, with its weight."""
    at = np.clip(at, 0, size - 1).astype(np.float64)
    low = at.astype(np.intp)
    return (low, 1 - (at - low)), (np.minimum(low + 1, size - 1), at - low)


def products(image, ys, xs):
    """Return each corner's weight times its cell, as (4, C, *positions). Off the map that is 0."""
    _, height, width = image.shape
    inside = (ys >= -1) & (ys <= height) & (xs >= -1) & (xs <= width)
    rows, columns = _neighbours(ys, height), _neighbours(xs, width)
    return np.stack([image[:, y, x] * (wy * wx * inside) for y, wy in rows for x, wx in columns])


def _reduced(image, ys, xs, reduce):
    """Reduce positions of shape (Ph, samples, Pw, samples)."""
    ys, xs = np.broadcast_arrays(ys, xs)
    if not ys.size:
        return 0
    terms = products(image, ys, xs)
    values = terms.max(axis=0) if reduce == "onnx_max" else terms.sum(axis=0)
    return values.mean(axis=(2, 4)) if reduce == "mean" else values.max(axis=(2, 4))


def roi_align(x, rois, output_size, spatial_scale=1.0, sampling_ratio=-1, aligned=False, *, reduce):
    size, shift = pair(output_size), f32(0.5 if aligned else 0)
    out = np.empty((len(rois), x.shape[1], *size))
    for k, roi in enumerate(f32(rois)):
        x1, y1, x2, y2 = roi[1:] * f32(pair(spatial_scale)[::-1] * 2) - shift
        ys = _positions(y1, y2 - y1, size[0], sampling_ratio, aligned)
        xs = _positions(x1, x2 - x1, size[1], sampling_ratio, aligned)
        out[k] = _reduced(x[int(roi[0])], ys[:, :, None, None], xs, reduce)
    return out


def roi_align_rotated(x, rois, output_size, spatial_scale=1.0, sampling_ratio=-1, aligned=True):
    size = pair(output_size)
    out = np.empty((len(rois), x.shape[1], *size))
    for k, roi in enumerate(f32(rois)):
        cx, cy = roi[1:3] * f32(spatial_scale) - f32(0.5 if aligned else 0)
        w, h = np.maximum(roi[3:5] * f32(spatial_scale), f32(-np.inf if aligned else 1))
        cos, sin = f32(np.cos(float(roi[5]))), f32(np.sin(float(roi[5])))
        v = _positions(-h / f32(2), h, size[0], sampling_ratio, aligned)[:, :, None, None]
        u = _positions(-w / f32(2), w, size[1], sampling_ratio, aligned)
        ys, xs = (v * cos + u * sin) + cy, (u * cos - v * sin) + cx
        out[k] = _reduced(x[int(roi[0])], ys, xs, "mean")
    return out


def _crop_positions(near, far, size, count):
    last = f32(size - 1)
    if count == 1:
        return f32([(f32(0.5) * (near + far)) * last])
    at = near * last + np.arange(count, dtype=f32) * (((far - near) * last) / f32(count - 1))
    at[-1] = far * last
    return at


def crop_and_resize(x, rois, output_size, method="bilinear", extrapolation_value=0.0):
    (rows, columns), (_, channels, height, width) = pair(output_size), x.shape
    out = np.empty((len(rois), channels, rows, columns))
    for k, (image, x1, y1, x2, y2) in enumerate(f32(rois)):
        ys = _crop_positions(y1, y2, height, rows).astype(np.float64)[:, None]
        xs = _crop_positions(x1, x2, width, columns).astype(np.float64)
        inside = (ys >= 0) & (ys <= height - 1) & (xs >= 0) & (xs <= width - 1)
        if method == "nearest":
            ys, xs = np.floor(ys + 0.5), np.floor(xs + 0.5)
        out[k] = np.where(inside, products(x[int(image)], ys, xs).sum(axis=0), extrapolation_value)
    return out


def roi_align_backward(
    grad, rois, input_shape, spatial_scale=1.0, sampling_ratio=-1, aligned=False
):
    image, x1, y1, x2, y2 = f32(rois).T
    scale_y, scale_x = map(f32, pair(spatial_scale))
    down = _weights(y1, y2, scale_y, grad.shape[2], input_shape[2], sampling_ratio, aligned)
    across = _weights(x1, x2, scale_x, grad.shape[3], input_shape[3], sampling_ratio, aligned)
    out = np.zeros(input_shape)
    for k, bins in enumerate(grad):
        out[int(image[k])] += down[k].T @ bins @ across[k]
    return out
