cimport cython

from .._core cimport c_api as c
from .._core._buffers cimport Operand


@cython.final
@cython.no_gc
cdef class Tensor(Operand):
    cdef c.rp_tensor tensor
    cdef readonly Py_ssize_t count, channels, height, width, block
    # What the caller passed, which may be a torch tensor. Functions return their output's.
    cdef readonly object source
    # If not None, C cannot read this where it lies, and `array` is still to be filled from it.
    cdef readonly object original

    cdef bint take_strides(self, const int *fastest_first, int tight) noexcept
