"""Layouts as the tests name them: "NCHW", "NHWC", or an integer C0 for NC1HWC0."""

import numpy as np

PLAIN = ("NCHW", "NHWC")
BLOCKED = (1, 3, 4, 8, 16, 32)


def layout_name(layout):
    return layout if layout in PLAIN else "NC1HWC0"


def shape_in(layout, shape):
    """Return the shape that an NCHW `shape` has in `layout`."""
    n, c, h, w = shape
    if layout in PLAIN:
        return (n, c, h, w) if layout == "NCHW" else (n, h, w, c)
    return (n, -(-c // layout), h, w, layout)


def channels_in(layout, channels):
    """Return the channel count with a blocked layout's padding."""
    return channels if layout in PLAIN else -(-channels // layout) * layout


def to_layout(x, layout):
    """Return a dense array of NCHW `x` in `layout`, padded with zeros."""
    if layout in PLAIN:
        return np.ascontiguousarray(x if layout == "NCHW" else x.transpose(0, 2, 3, 1))
    n, c1, h, w, c0 = shape_in(layout, x.shape)
    padded = np.zeros((n, c1 * c0, h, w), x.dtype)
    padded[:, : x.shape[1]] = x
    return np.ascontiguousarray(padded.reshape(n, c1, c0, h, w).transpose(0, 1, 3, 4, 2))


def to_nchw(x, layout):
    """Return `x` as NCHW, padding included."""
    if layout in PLAIN:
        return x if layout == "NCHW" else x.transpose(0, 3, 1, 2)
    n, c1, h, w, c0 = x.shape
    return x.transpose(0, 1, 4, 2, 3).reshape(n, c1 * c0, h, w)
