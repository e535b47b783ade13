"""The names of layouts, and conversion to and from the blocked one."""

from __future__ import annotations

import numpy as np

from .._core import arguments
from .._core._buffers import as_array
from .._core.types import DEFAULT_C0, Array, ArrayLike
from ._operands import shape_in

BLOCKED = "NC1HWC0"
PLAIN_LAYOUTS = ("NCHW", "NHWC")
LAYOUTS = (*PLAIN_LAYOUTS, BLOCKED)


def to_nc1hwc0(x: ArrayLike, c0: int = DEFAULT_C0) -> Array:
    """Copy an NCHW array into the blocked layout.

    Parameters
    ----------
    x : array_like, shape (N, C, H, W)
    c0 : int
        Channels to a block. Ascend uses 16; Rockchip's NC1HWC2 uses 8 or 16.

    Returns
    -------
    ndarray, shape (N, ceil(C / c0), H, W, c0)
        Channel ``c`` is at ``[:, c // c0, :, :, c % c0]``. The padding is zero.

    Examples
    --------
    >>> rp.to_nc1hwc0(np.ones((1, 20, 4, 6), np.float16)).shape
    (1, 2, 4, 6, 16)
    """
    x = as_array("x", x)
    c0 = arguments.integer("c0", c0, 1)
    if x.ndim != 4:
        raise ValueError(f"x must have shape (N, C, H, W), got {x.shape}")
    count, channels, height, width = x.shape
    blocked = np.zeros(shape_in(BLOCKED, count, channels, (height, width), c0), x.dtype)
    for block in range(blocked.shape[1]):
        planes = x[:, block * c0 : (block + 1) * c0]
        blocked[:, block, :, :, : planes.shape[1]] = planes.transpose(0, 2, 3, 1)
    return blocked


def from_nc1hwc0(x: ArrayLike, channels: int) -> Array:
    """Copy a blocked array into NCHW, without its padding.

    Parameters
    ----------
    x : array_like, shape (N, C1, H, W, C0)
    channels : int
        How many channels to keep, at most ``C1 * C0``.

    Returns
    -------
    ndarray, shape (N, channels, H, W)

    Examples
    --------
    >>> rp.from_nc1hwc0(np.ones((1, 2, 4, 6, 16), np.float16), 20).shape
    (1, 20, 4, 6)
    """
    x = as_array("x", x)
    if x.ndim != 5:
        raise ValueError(f"x must have shape (N, C1, H, W, C0), got {x.shape}")
    count, blocks, height, width, c0 = x.shape
    channels = arguments.integer("channels", channels, 0, blocks * c0)
    plain = np.empty((count, channels, height, width), x.dtype)
    for block in range(blocks):
        planes = plain[:, block * c0 : (block + 1) * c0]
        planes[...] = x[:, block, :, :, : planes.shape[1]].transpose(0, 3, 1, 2)
    return plain
