"""Objects that are no NumPy arrays, but hand over their memory as runtimes do."""

import ctypes

import numpy as np

from .checks import POISON


class Tensor:
    """Like a CPU torch tensor: NumPy can view it, and its memory can move."""

    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array.astype(dtype or self.array.dtype, copy=False)

    def share_memory_(self):
        """Move the values, and return their old place, which is poisoned."""
        old, self.array = self.array, self.array.copy()
        old.view(np.uint8)[...] = POISON
        return old


class OrtValue:
    """Like onnxruntime's: its views do not keep it alive. Its death poisons its memory."""

    graveyard = []  # noqa: RUF012

    def __init__(self, array):
        self._array = np.array(array, order="C")

    def __array__(self, dtype=None, copy=None):
        memory = (ctypes.c_char * self._array.nbytes).from_address(self._array.ctypes.data)
        return np.frombuffer(memory, self._array.dtype).reshape(self._array.shape)

    def __del__(self):
        self._array.view(np.uint8)[...] = POISON
        self.graveyard[:] = [*self.graveyard[-16:], self._array]


class DLPack:
    """Offers nothing but the DLPack protocol."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()
