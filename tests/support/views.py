"""Ways to hold the same values with other strides, alignment, byte order or flags."""

import numpy as np

from .memory import shifted


def read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


VIEWS = {
    "dense": np.ascontiguousarray,
    "read_only": read_only,
    "channels_last": lambda a: np.moveaxis(np.moveaxis(a, 1, -1).copy(), -1, 1),
    "channels_first": lambda a: np.moveaxis(np.moveaxis(a, -1, 1).copy(), 1, -1),
    "fortran": np.asfortranarray,
    "every_other": lambda a: a.repeat(2, axis=-1)[..., ::2],
    "cropped": lambda a: np.concatenate([a, a], axis=-1)[..., : a.shape[-1]],
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "misaligned": lambda a: shifted(a, 1),
    "byte_swapped": lambda a: a.astype(a.dtype.newbyteorder()),
}
