"""The caller's arrays, as C sees them.

A typed memoryview cannot describe an array whose type is only known at run time (and float16 has no
C type), so an operand holds the array's buffer instead.
"""

cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer

from . cimport c_api as c

import numpy as np

cdef object ndarray = np.ndarray, may_share_memory = np.may_share_memory
cdef object FLOAT32 = np.dtype(np.float32)
cdef dict TYPES = {
    np.dtype(np.longdouble): c.RP_LONG_DOUBLE,
    np.dtype(np.float64): c.RP_F64,
    np.dtype(np.float32): c.RP_F32,
    np.dtype(np.float16): c.RP_F16,
    np.dtype(np.uint8): c.RP_U8,
    np.dtype(np.int8): c.RP_I8,
    np.dtype(np.uint16): c.RP_U16,
    np.dtype(np.int16): c.RP_I16,
    np.dtype(np.uint32): c.RP_U32,
    np.dtype(np.int32): c.RP_I32,
    np.dtype(np.uint64): c.RP_U64,
    np.dtype(np.int64): c.RP_I64,
}


class Loan:
    """An array's memory with the object that lent it, to be the base of another array.

    What `__array__` returns need not keep its owner alive, and onnxruntime's does not.
    """

    def __init__(self, array, owner):
        self.__array_interface__, self.kept = array.__array_interface__, (array, owner)


cdef int refuse_masked(name, value) except -1:
    if type(value) is not ndarray and isinstance(value, ndarray) and np.ma.is_masked(value):
        raise ValueError(
            f"{name} has masked values, and a mask cannot be honoured: "
            f"pass {name}.filled(value), or leave them out"
        )
    return 0


cdef str torch_cure(name, value):
    calls = ".detach()" if getattr(value, "requires_grad", False) else ""
    if str(getattr(value, "dtype", "")) == "torch.bfloat16":
        calls += ".float()"
    return f"pass {name}{calls}" if calls else ""


cpdef as_array(name, value):
    """Return `value` as a plain array, which keeps alive whatever owns its memory."""
    if type(value) is ndarray and value.dtype.kind != "O":
        return value
    cdef bint listed = isinstance(value, (list, tuple))
    for part in value if listed else (value,):
        refuse_masked(name, part)
    try:
        if listed or hasattr(value, "__array__") or not hasattr(value, "__dlpack__"):
            array = np.asarray(value)
        else:
            array = np.from_dlpack(value)
    except (ValueError, TypeError, RuntimeError, BufferError, AttributeError, Warning) as error:
        raise TypeError(
            f"{name} cannot be read as a NumPy array: {torch_cure(name, value) or error}"
        ) from None
    if array.dtype.kind == "O":
        if array.ndim == 0:
            raise TypeError(f"{name} must be an array, got {type(value).__name__}")
    elif not (listed or array.flags.owndata):
        return np.asarray(Loan(array, value)).view(array.dtype)
    return array


cpdef real_array(name, value):
    array = as_array(name, value)
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must hold real numbers, got {array.dtype}")
    return array


cpdef in_place(name, value):
    """Return an array on the very memory of `value`."""
    if type(value) is ndarray:
        return value
    array = as_array(name, value)
    if array.size and not may_share_memory(array, as_array(name, value)):
        raise TypeError(f"{name} must be an array, got {type(value).__name__}")
    return array


class NeedsCopy(ValueError):
    """An array that C cannot use where it lies."""


@cython.no_gc
cdef class Operand:
    """An array of any real type, shape and strides. `operand` makes one."""

    def __dealloc__(self):
        PyBuffer_Release(&self.view)

    cdef int hold(self, array, str name) except -1:
        """Take the array's buffer."""
        self.array, self.dtype, self.name = array, array.dtype, name
        code = c.RP_F32 if self.dtype is FLOAT32 else TYPES.get(self.dtype)
        if code is None:
            if self.dtype.kind in "fiu":
                raise NeedsCopy(f"{name} must be in native byte order, got {self.dtype.str}")
            raise TypeError(f"{name} must hold real numbers, got {self.dtype}")
        PyObject_GetBuffer(array, &self.view, PyBUF_STRIDES)
        self.type = <c.rp_type><int>code
        return 0


def operand(array, str name):
    cdef Operand result = Operand.__new__(Operand)
    result.hold(array, name)
    return result


@cython.final
@cython.no_gc
cdef class Matrix(Operand):
    """A two-dimensional array of any real type, with any strides."""

    def __cinit__(self, array, str name):
        self.hold(array, name)
        self.matrix.type = self.type
        if self.view.ndim != 2:
            raise ValueError(f"{name} must have 2 dimensions, got shape {array.shape}")
        self.matrix.data = <const char *>self.view.buf
        self.matrix.rows = self.rows = self.view.shape[0]
        self.matrix.columns = self.columns = self.view.shape[1]
        self.matrix.row_stride = self.view.strides[0]
        self.matrix.column_stride = self.view.strides[1]


cdef int check_output(Operand output, tuple others) except -1:
    if output.view.readonly:
        raise ValueError(f"{output.name} is read-only")
    cdef Operand other
    for other in others:
        if may_share_memory(output.array, other.array):
            raise ValueError(f"{output.name} overlaps {other.name} in memory")
    return 0


def check_writable(Operand output not None, *others):
    """Raise unless `output` can be written without changing any of `others`."""
    check_output(output, others)
