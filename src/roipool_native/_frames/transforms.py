"""Matrices for `warp`, from rotated boxes, quadrilaterals and landmarks."""

from __future__ import annotations

import numpy as np

from .._core._buffers import real_array
from .._core.types import Array, ArrayLike, Size
from .geometry import finite_copy, image_size, refuse_unless, shaped_items

# An area or a spread that is smaller than this, relative to its coordinates, counts as none.
NEGLIGIBLE = 1e-12


def transforms_from_boxes(rotated_boxes: ArrayLike, size: Size) -> Array:
    """Return the matrices with which `warp` turns rotated boxes upright.

    A box's corners go to the output's outer corners, so an upright box samples where `crop` does.

    Parameters
    ----------
    rotated_boxes : array_like, shape (K, 5)
        Rows of (cx, cy, w, h, angle), in radians, clockwise on screen. Pixel ``i`` covers
        ``[i, i + 1]``. A negative side mirrors, and a side of 0 is an error.
    size : int or (int, int)
        The output's (height, width).

    Returns
    -------
    ndarray of float64, shape (K, 2, 3)

    Examples
    --------
    >>> rp.transforms_from_boxes([[30, 20, 8, 4, 0]], (4, 8))[0, :, 2].tolist()
    [-26.0, -18.0]
    """
    sides = np.array(image_size(size)[::-1])
    boxes = finite_copy("rotated_boxes", shaped_items("rotated_boxes", rotated_boxes, (5,)))
    cos, sin = np.cos(boxes[:, 4]), np.sin(boxes[:, 4])
    with np.errstate(all="ignore"):
        turns = np.stack([cos, sin, -sin, cos], axis=1).reshape(-1, 2, 2)
        linear = turns * (sides / boxes[:, 2:4])[:, :, None]
        matrices = _affine(linear, boxes[:, :2] - 0.5, (sides - 1) / 2)
    refuse_unless(np.isfinite(matrices), "rotated_boxes", "is degenerate: it has a side of 0")
    return matrices


def transforms_from_quads(quads: ArrayLike, size: Size) -> Array:
    """Return the matrices with which `warp` makes rectangles of quadrilaterals.

    The corners go to the output's outer corners, so an upright box samples where `crop` does.

    Parameters
    ----------
    quads : array_like, shape (K, 4, 2)
        Points (x, y): top left, top right, bottom right, bottom left. Pixel ``i`` covers
        ``[i, i + 1]``. Three corners on one line are an error. As in OpenCV, a crossed or concave
        quad is accepted, and its warp shows what lies outside it.
    size : int or (int, int)
        The output's (height, width).

    Returns
    -------
    ndarray of float64, shape (K, 3, 3)

    Examples
    --------
    >>> quad = [[26, 18], [34, 18], [34, 22], [26, 22]]
    >>> rp.transforms_from_quads([quad], (4, 8))[0, :, 2].round(6).tolist()
    [-26.0, -18.0, 1.0]
    """
    height, width = image_size(size)
    corners = finite_copy("quads", shaped_items("quads", quads, (4, 2)))
    with np.errstate(all="ignore"):
        local = corners - corners[:, :1]
        points = np.concatenate([local, np.ones((len(local), 4, 1))], axis=2)
        # The line through each two of the first three corners, opposite the remaining one.
        lines = np.cross(points[:, [1, 2, 0]], points[:, [2, 0, 1]])
        areas = (lines[:, [0, 1, 2, 0]] * points[:, [3, 3, 3, 0]]).sum(axis=2)
        least = NEGLIGIBLE * abs(local).max(axis=(1, 2)) * abs(corners).max(axis=(1, 2))
        refuse_unless(
            abs(areas) > least[:, None], "quads", "is degenerate: three corners are on one line"
        )
        # The lines, so scaled, take the first three corners to the axes and the last to (1, 1, 1).
        # The columns of `targets` take those on to the output's corners.
        right, bottom = width - 0.5, height - 0.5
        targets = np.array([[-0.5, -right, right], [-0.5, 0.5, bottom], [1, -1, 1]])
        matrices: Array = targets @ (lines / areas[:, :3, None])
        matrices[:, :, 2] -= (matrices[:, :, :2] * (corners[:, :1] - 0.5)).sum(axis=2)
        # OpenCV's scale, unless the frame's origin is on the horizon.
        last = matrices[:, 2:, 2:]
        matrices /= np.where(abs(last) > NEGLIGIBLE, last, 1)
    refuse_unless(np.isfinite(matrices), "quads", "is too large")
    return matrices


def transforms_from_landmarks(landmarks: ArrayLike, template: ArrayLike) -> Array:
    """Return the similarities that best take landmarks to a template, as face alignment uses.

    Each turns, scales and moves, with the least sum of squared distances. None mirrors.

    Parameters
    ----------
    landmarks : array_like, shape (K, N, 2)
        Points (x, y) in the frame. They must not all coincide.
    template : array_like, shape (N, 2)
        Where they belong in the output. Both are used as given, with no shift by half a pixel.

    Returns
    -------
    ndarray of float64, shape (K, 2, 3)

    Examples
    --------
    >>> eyes = [[100, 50], [140, 50]]
    >>> rp.transforms_from_landmarks([eyes], [[10, 10], [30, 10]])[0, 0, ::2].round(6).tolist()
    [0.5, -40.0]
    """
    goal = real_array("template", template)
    shape = goal.shape
    if shape[1:] != (2,) or shape[0] < 2:
        raise ValueError(f"template must have shape (N, 2), with N at least 2, got {shape}")
    points = shaped_items("landmarks", landmarks, shape)
    goal, points = finite_copy("template", goal), finite_copy("landmarks", points)
    with np.errstate(all="ignore"):
        goal_centre, target, goal_spread = _centred(goal)
        if not goal_spread > NEGLIGIBLE * abs(goal).max():
            raise ValueError("template is degenerate: its points coincide")
        centres, sources, spreads = _centred(points)
        apart = spreads > NEGLIGIBLE * abs(points).max(axis=(1, 2))
        refuse_unless(apart, "landmarks", "is degenerate: its points coincide")
        # As complex numbers, turning and scaling is one product.
        factors = (sources.conj() * target).sum(axis=1) / spreads**2
        fits = abs(factors) * spreads > NEGLIGIBLE * goal_spread
        refuse_unless(fits, "landmarks", "is degenerate: no turn fits the template best")
        linear = np.stack([factors.real, -factors.imag, factors.imag, factors.real], axis=1)
        matrices = _affine(linear.reshape(-1, 2, 2), centres, goal_centre)
    refuse_unless(np.isfinite(matrices), "landmarks", "is too large")
    return matrices


def _centred(points: Array) -> tuple[Array, Array, Array]:
    """Return the mean of (..., N, 2) points, their complex offsets from it, and their norm."""
    centre = points.mean(axis=-2)
    offsets = (points - centre[..., None, :]).view(np.complex128)[..., 0]
    return centre, offsets, np.linalg.norm(offsets, axis=-1)


def _affine(linear: Array, sources: Array, target: Array) -> Array:
    """Return the (K, 2, 3) matrices with these linear parts that take `sources` to `target`."""
    shifts = target - (linear * sources[:, None, :]).sum(axis=2)
    matrices: Array = np.concatenate([linear, shifts[:, :, None]], axis=2)
    return matrices
