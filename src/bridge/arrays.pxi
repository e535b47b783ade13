# Arrays whose element type is only known at run time. A typed memoryview cannot describe these
# (float16 has no C type), so each holds its array's buffer and describes it for C.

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


class NeedsCopy(ValueError):
    """An array that C cannot use where it lies."""


@cython.no_gc
cdef class Operand:
    cdef Py_buffer view
    cdef readonly object array, dtype
    cdef readonly str name

    def __dealloc__(self):
        PyBuffer_Release(&self.view)

    cdef int hold(self, array, str name) except -1:
        """Take the array's buffer and return its rp_type."""
        self.array, self.dtype, self.name = array, array.dtype, name
        code = c.RP_F32 if self.dtype is FLOAT32 else TYPES.get(self.dtype)
        if code is None:
            if self.dtype.kind in "fiu":
                raise NeedsCopy(f"{name} must be in native byte order, got {self.dtype.str}")
            raise TypeError(f"{name} must hold real numbers, got {self.dtype}")
        PyObject_GetBuffer(array, &self.view, PyBUF_STRIDES)
        return code

    cdef (uintptr_t, uintptr_t) extent(self) noexcept:
        cdef uintptr_t low = <uintptr_t>self.view.buf, high = low + self.view.itemsize
        cdef Py_ssize_t reach
        for axis in range(self.view.ndim):
            reach = (self.view.shape[axis] - 1) * self.view.strides[axis]
            low += min(reach, 0)
            high += max(reach, 0)
        return low, high


cdef int check_apart(Operand output, Operand other) except -1:
    if not (output.view.len and other.view.len):
        return 0
    low, high = output.extent()
    other_low, other_high = other.extent()
    if low < other_high and other_low < high:
        raise ValueError(f"{output.name} overlaps {other.name} in memory")
    return 0


@cython.final
@cython.no_gc
cdef class Matrix(Operand):
    """A two-dimensional array of any real type, with any strides."""

    cdef c.rp_matrix matrix
    cdef readonly Py_ssize_t rows, columns

    def __cinit__(self, array, str name):
        self.matrix.type = <c.rp_type>self.hold(array, name)
        if self.view.ndim != 2:
            raise ValueError(f"{name} must have 2 dimensions, got shape {array.shape}")
        self.matrix.data = <const char *>self.view.buf
        self.matrix.rows = self.rows = self.view.shape[0]
        self.matrix.columns = self.columns = self.view.shape[1]
        self.matrix.row_stride = self.view.strides[0]
        self.matrix.column_stride = self.view.strides[1]


@cython.final
@cython.no_gc
cdef class Tensor(Operand):
    """A dense batch of maps. `layout` names its axes; its memory may be in either 4-D order."""

    cdef c.rp_tensor tensor
    cdef readonly Py_ssize_t count, channels, height, width, block
    # What the caller passed, which may be a torch tensor. Functions return their output's.
    cdef readonly object source

    def __cinit__(self, array, str name, str layout, source=None):
        self.source = array if source is None else source
        self.tensor.type = <c.rp_type>self.hold(array, name)
        cdef int dimensions = 5 if layout == "NC1HWC0" else 4
        if self.view.ndim != dimensions:
            raise ValueError(
                f"{name} must have {dimensions} dimensions in layout {layout}, "
                f"got shape {array.shape}"
            )
        cdef const Py_ssize_t *shape = self.view.shape
        cdef int channel = 1, row = 2, column = 3
        if layout == "NHWC":
            channel, row, column = 3, 1, 2
        self.count, self.channels = shape[0], shape[channel]
        self.height, self.width = shape[row], shape[column]
        if dimensions == 5:
            self.channels *= shape[4]
            self.block = max(shape[4], 1) if self.is_dense([4, 3, 2, 1, 0]) else 0
        elif self.is_dense([channel, column, row, 0]):
            self.block = max(self.channels, 1)
        else:
            self.block = self.is_dense([column, row, channel, 0])
        if not self.block:
            raise NeedsCopy(
                f"{name} must be dense (contiguous), got shape {array.shape} with "
                f"strides {array.strides}"
            )
        if <uintptr_t>self.view.buf % self.view.itemsize:
            raise NeedsCopy(
                f"{name} must be aligned to its elements' {self.view.itemsize} bytes, "
                f"got address {<uintptr_t>self.view.buf:#x}"
            )
        self.tensor = c.rp_tensor(
            <char *>self.view.buf, self.tensor.type,
            self.count, self.channels, self.height, self.width, self.block,
        )

    cdef bint is_dense(self, const int *fastest_first) noexcept:
        cdef Py_ssize_t stride = self.view.itemsize
        for axis in fastest_first[:self.view.ndim]:
            if self.view.shape[axis] > 1 and self.view.strides[axis] != stride:
                return self.view.len == 0
            stride *= self.view.shape[axis]
        return True


cdef int check_output(Tensor output, tuple others) except -1:
    if output.view.readonly:
        raise ValueError(f"{output.name} is read-only")
    for other in others:
        check_apart(output, other)
    return 0


def check_writable(Tensor output not None, *others):
    """Raise unless `output` can be written without changing any of `others`."""
    check_output(output, others)
