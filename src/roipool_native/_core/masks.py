"""Instance masks, each stored only where its object is."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, overload

import numpy as np

from .types import Array, Indices


class Masks:
    """One boolean patch for each object, as large as the part of its box that is on the image.

    ``np.asarray(masks)`` makes the full frames, with shape (n, height, width). ``masks[i]`` is one
    full frame, and a slice, an array of indices or a boolean array selects some of the masks.

    Attributes
    ----------
    patches : list of ndarray of bool, each of shape (h, w)
    corners : ndarray of int64, shape (n, 2)
        The (x, y) of each patch's top left pixel.
    image_size : (height, width)

    Examples
    --------
    >>> masks = rp.Masks([np.ones((1, 2), bool)], np.array([[1, 0]]), (2, 3))
    >>> len(masks), masks.shape, masks[0].tolist()
    (1, (1, 2, 3), [[False, True, True], [False, False, False]])
    """

    def __init__(self, patches: list[Array], corners: Indices, image_size: tuple[int, int]) -> None:
        self.patches, self.corners, self.image_size = patches, corners, image_size

    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape of the full frames: (n, height, width)."""
        return (len(self), *self.image_size)

    def label_map(self) -> Array:
        """Return the first object that covers each pixel, or -1.

        Returns
        -------
        ndarray of int32, shape (height, width)

        Examples
        --------
        >>> patches = [np.ones((1, 2), bool)] * 2
        >>> rp.Masks(patches, np.array([[1, 0], [2, 0]]), (1, 4)).label_map().tolist()
        [[-1, 0, 0, 1]]
        """
        labels = np.full(self.image_size, -1, np.int32)
        for index in reversed(range(len(self))):
            np.copyto(labels[self._window(index)], index, where=self.patches[index])
        return labels

    def __len__(self) -> int:
        return len(self.patches)

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self)))

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Array: ...
    @overload
    def __getitem__(self, index: slice | list[int] | list[bool] | Array) -> Masks: ...
    def __getitem__(self, index: Any) -> Array | Masks:
        if isinstance(index, (int, np.integer)):
            frame = np.zeros(self.image_size, np.bool_)
            frame[self._window(int(index))] = self.patches[index]
            return frame
        chosen = None if isinstance(index, tuple) else np.arange(len(self))[index]
        if chosen is None or chosen.ndim > 1:
            raise IndexError("Masks takes one index, of objects; np.asarray(masks) has pixels")
        if chosen.ndim == 0:
            return self[int(chosen)]
        return Masks([self.patches[i] for i in chosen], self.corners[chosen], self.image_size)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("Masks holds patches, so the full frames cannot be had without a copy")
        frames = np.zeros(self.shape, np.bool_ if dtype is None else dtype)
        for index, patch in enumerate(self.patches):
            frames[index][self._window(index)] = patch
        return frames

    def __repr__(self) -> str:
        return f"<Masks: {len(self)} on an image of {self.image_size}>"

    def _window(self, index: int) -> tuple[slice, slice]:
        (height, width), (x, y) = self.patches[index].shape, self.corners[index].tolist()
        return slice(y, y + height), slice(x, x + width)
