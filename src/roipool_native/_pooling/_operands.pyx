"""Turning maps, boxes and outputs into operands: in place, or else by one copy or an error.

This is compiled because every call pays for it three times.
"""

cimport cython
from libc.stdint cimport uintptr_t

from .._core cimport c_api as c
from .._core._buffers cimport Matrix, Operand, as_array, in_place, real_array

import numpy as np

from .._core._buffers import NeedsCopy
from .._core.types import DEFAULT_C0, FEATURE_TYPES

# Box coordinates are float32, which cannot address more.
cdef Py_ssize_t MAX_MAP_SIDE = 2**24

cdef object ndarray = np.ndarray, empty = np.empty


@cython.final
@cython.no_gc
cdef class Tensor(Operand):
    """A dense batch of maps. `layout` names its axes; its memory may be in either 4-D order."""

    def __cinit__(self, array, str name, str layout, source=None):
        self.source = array if source is None else source
        self.hold(array, name)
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
        cdef Py_ssize_t cell = self.block * self.view.itemsize, cells = self.height * self.width
        self.tensor = c.rp_tensor(
            <char *>self.view.buf, self.type,
            self.count, self.channels, self.height, self.width, self.block,
            self.channels * cells * self.view.itemsize, cells * cell, self.width * cell, cell,
            <char *>self.view.buf + self.view.len,
        )

    cdef bint is_dense(self, const int *fastest_first) noexcept:
        cdef Py_ssize_t stride = self.view.itemsize
        for axis in fastest_first[:self.view.ndim]:
            if self.view.shape[axis] > 1 and self.view.strides[axis] != stride:
                return self.view.len == 0
            stride *= self.view.shape[axis]
        return True


cdef native_copy(array):
    return np.array(array, array.dtype.newbyteorder("="), order="C")


def input_tensor(name, value, layout, types=FEATURE_TYPES, bint copy=True):
    """Describe a batch of maps. Without `copy`, refuse one that would need copying."""
    if type(value) is not ndarray:
        value = as_array(name, value) if copy else in_place(name, value)
    dtype = value.dtype
    if dtype not in types and (dtype.isnative or dtype.newbyteorder() not in types):
        *others, last = map(str, types)
        wanted = f"{', '.join(others)} or {last}" if others else last
        raise TypeError(
            f"{name} must be {wanted}, got {dtype}; "
            f"convert it with np.asarray({name}).astype(np.{types[0]})"
            + (", and dequantize it if it is quantized" if dtype.kind in "iu" else "")
        )
    cdef Tensor tensor
    try:
        tensor = Tensor.__new__(Tensor, value, name, layout)
    except NeedsCopy as reason:
        if not copy:
            raise ValueError(f"{reason}; a kernel copies nothing") from None
        tensor = Tensor.__new__(Tensor, native_copy(value), name, layout)
    if not (0 < tensor.height <= MAX_MAP_SIDE and 0 < tensor.width <= MAX_MAP_SIDE):
        raise ValueError(f"{name} must have a height and width in 1..2^24, got shape {value.shape}")
    return tensor


cpdef output_tensor(name, value, layout, shape, dtype):
    """Describe the caller's output array, or a new one if `value` is None."""
    if value is None:
        try:
            array = empty(shape, dtype)
        except ValueError:
            raise MemoryError(f"{name} would have shape {shape}, beyond any memory") from None
        return Tensor.__new__(Tensor, array, name, layout)
    array = in_place(name, value)
    if array.dtype is not dtype and array.dtype != dtype:
        raise TypeError(f"{name} must be {dtype}, got {array.dtype}")
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, got {array.shape}")
    try:
        return Tensor.__new__(Tensor, array, name, layout, value)
    except NeedsCopy as reason:
        raise ValueError(str(reason)) from None


cpdef shape_in(str layout, count, channels, size, c0):
    """Return the shape of a batch in a known layout. Only NC1HWC0 reads `c0`."""
    height, width = size
    if layout == "NCHW":
        return count, channels, height, width
    if layout == "NHWC":
        return count, height, width, channels
    return count, -(-channels // c0), height, width, c0


def output_for(info, Tensor x not None, Matrix rois not None, out, dtype, channels):
    """Describe `out`, or a new output if it is None, as the settings in `info` want it."""
    cdef str layout = info.out_layout or info.layout
    c0 = None
    if layout == "NC1HWC0":
        given = () if out is None else in_place("out", out).shape
        if len(given) == 5 and given[4]:
            c0 = given[4]
        else:
            c0 = x.block if info.layout == layout else DEFAULT_C0
    shape = shape_in(layout, rois.rows, channels, info.output_size, c0)
    return output_tensor("out", out, layout, shape, dtype)


def roi_matrix(rois, images, bint copy=True):
    """Describe boxes in any of their forms. Without `copy`, refuse those that need copying."""
    if type(rois) is not ndarray:
        rois = gather_rois(rois, images) if copy else in_place("rois", rois)
    cdef tuple shape = rois.shape
    if len(shape) == 1 and shape[0] == 0:
        rois = rois.reshape(0, 5)
    elif len(shape) != 2 or shape[1] not in (5, 4):
        raise ValueError(f"rois must have shape (K, 5) or (K, 4), got {shape}")
    elif images != 1 and shape[1] == 4:
        raise ValueError(
            f"rois of shape {shape} name no image, but there are {images}; "
            "pass (K, 5), or a list with one (K, 4) array for each image"
        )
    try:
        return Matrix.__new__(Matrix, rois, "rois")
    except NeedsCopy as reason:
        if not copy:
            raise ValueError(f"{reason}; a kernel copies nothing") from None
        return Matrix.__new__(Matrix, native_copy(rois), "rois")


cdef stack_rows(rois, first_shape):
    try:
        return real_array("rois", rois)
    except TypeError as error:
        failure = error
    for row, values in enumerate(rois):
        shape = real_array(f"rois row {row}", values).shape
        if shape != first_shape:
            raise TypeError(f"rois row {row} has shape {shape}, but row 0 has {first_shape}")
    raise failure


cdef gather_rois(rois, images):
    if not isinstance(rois, (list, tuple)) or not rois:
        return as_array("rois", rois)
    first = as_array("rois[0]", rois[0])
    if first.ndim < 2 and first.size:
        return stack_rows(rois, first.shape)
    if len(rois) != images:
        raise ValueError(f"rois must list one array for each of {images} images, got {len(rois)}")
    rows = []
    for image, value in enumerate(rois):
        boxes = real_array(f"rois[{image}]", value)
        if boxes.shape != (0,) and boxes.shape[1:] != (4,):
            raise ValueError(f"rois[{image}] must have shape (K, 4), got {boxes.shape}")
        rows.append(np.column_stack([np.full(len(boxes), float(image)), boxes.reshape(-1, 4)]))
    return np.concatenate(rows)
