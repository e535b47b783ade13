"""Turning maps, boxes and outputs into operands: in place, or else by a copy or an error.

This is compiled because every call pays for it three times.
"""

cimport cython
from libc.stdint cimport uintptr_t

from .._core._buffers cimport Matrix, Operand, as_array, in_place, real_array

import numpy as np

from .._core._buffers import NeedsCopy
from .._core._scratch import pages
from .._core.arguments import DefaultStr
from .._core.types import DEFAULT_C0, FEATURE_TYPES

# Box coordinates are float32, which cannot address more.
cdef Py_ssize_t MAX_MAP_SIDE = 2**24

# Below this many bytes, mapping pages costs more than clearing them.
cdef Py_ssize_t LEAST_MAPPED = 1 << 17

cdef object ndarray = np.ndarray, empty = np.empty


@cython.final
@cython.no_gc
cdef class Tensor(Operand):
    """A batch of maps. `layout` names its axes; its memory may be in either 4-D order."""

    def __cinit__(self, array, str name, layout, bint may_be_padded=False, source=None):
        self.source = array if source is None else source
        self.hold(array, name)
        cdef int dimensions = 5 if layout == "NC1HWC0" else 4
        if self.view.ndim != dimensions:
            raise ValueError(
                f"{name} must have {dimensions} dimensions in layout {layout}, "
                f"got shape {array.shape}"
                + ("; blocks of channels are layout='NC1HWC0'" if self.view.ndim == 5 else "")
            )
        cdef const Py_ssize_t *shape = self.view.shape
        cdef int channel = 1, row = 2, column = 3
        if layout == "NHWC":
            channel, row, column = 3, 1, 2
        self.count, self.channels = shape[0], shape[channel]
        self.height, self.width = shape[row], shape[column]
        # How many axes, from the fastest, must have no gaps: see rp_tensor.
        cdef int tight = 1 if may_be_padded else 5
        cdef Py_ssize_t block = max(shape[4] if dimensions == 5 else self.channels, 1)
        if dimensions == 5:
            self.channels *= shape[4]
            if self.take_strides([4, 3, 2, 1, 0], tight + (block == 1 and self.channels > 1)):
                self.block = block
        elif self.take_strides([channel, column, row, -1, 0], tight):
            self.block = block
        elif self.take_strides([-1, column, row, channel, 0], tight + 1):
            self.block = 1
        if not self.block:
            raise NeedsCopy(
                f"{name} must be dense (contiguous){' or padded' if may_be_padded else ''}, "
                f"got shape {array.shape} with strides {array.strides}"
            )
        if <uintptr_t>self.view.buf % self.view.itemsize:
            raise NeedsCopy(
                f"{name} must be aligned to its elements' {self.view.itemsize} bytes, "
                f"got address {<uintptr_t>self.view.buf:#x}"
            )
        self.tensor.data, self.tensor.type = <char *>self.view.buf, self.type
        self.tensor.count, self.tensor.channels = self.count, self.channels
        self.tensor.height, self.tensor.width = self.height, self.width
        # A block of 1 is a plane, whose cells are adjacent. So a lone channel that is padded is
        # half of a block of 2.
        self.tensor.block = max(self.block, 1 + (self.tensor.cell_stride > self.view.itemsize))

    cdef bint take_strides(self, const int *fastest_first, int tight) noexcept:
        """Set the strides if C can follow these axes: a block's, column, row, plane and image.

        An axis of -1 has length 1. The first `tight` axes must have no gaps.
        """
        cdef Py_ssize_t size = self.view.itemsize, dense = size, extent = size, length
        cdef Py_ssize_t strides[5]
        cdef int i, axis
        for i in range(5):
            axis = fastest_first[i]
            length = max(self.view.shape[axis], 1) if axis >= 0 else 1
            strides[i] = self.view.strides[axis] if length > 1 and self.view.len else dense
            if strides[i] != dense and (i < tight or strides[i] < extent or strides[i] % size):
                return False
            dense = strides[i] * length
            extent += strides[i] * (length - 1)
        self.tensor.cell_stride, self.tensor.row_stride = strides[1], strides[2]
        self.tensor.plane_stride, self.tensor.image_stride = strides[3], strides[4]
        self.tensor.end = <char *>self.view.buf + (extent if self.view.len else 0)
        return True


cdef blank_like(array):
    """Return a dense array of finite values, which costs little where it is not touched."""
    dtype = array.dtype.newbyteorder("=")
    if array.nbytes < LEAST_MAPPED:
        return np.zeros(array.shape, dtype)
    return ndarray(array.shape, dtype, pages(array.nbytes, dtype.kind != "f"))


cdef bint looks_like_frames(Tensor x) noexcept:
    """Tell whether maps, read as NCHW, have the shape of pictures with their channels last."""
    cdef Py_ssize_t shorter = min(x.channels, x.height), longer = max(x.channels, x.height)
    return x.width <= 4 and shorter > 16 and longer // 8 <= shorter


cpdef check_maps(name, Tensor x, layout):
    """Refuse maps of a size that boxes cannot address, or that contradict a default layout."""
    if not (0 < x.height <= MAX_MAP_SIDE and 0 < x.width <= MAX_MAP_SIDE):
        raise ValueError(
            f"{name} must have a height and width in 1..2^24, got shape {x.array.shape}"
        )
    if looks_like_frames(x) and type(layout) is DefaultStr:
        raise ValueError(
            f"{name} has shape {x.array.shape}, which looks like pictures with their channels "
            f"last: pass layout='NHWC', or layout='NCHW' if it does have {x.channels} channels"
        )


cdef native_copy(array):
    return np.array(array, array.dtype.newbyteorder("="), order="C")


def input_tensor(name, value, layout, types=FEATURE_TYPES, bint copy=True):
    """Describe a batch of maps. One that needs copying gets a blank, or without `copy` an error."""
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
        tensor = Tensor.__new__(Tensor, value, name, layout, True)
    except NeedsCopy as reason:
        if not copy:
            raise ValueError(f"{reason}; a kernel copies nothing") from None
        tensor = Tensor.__new__(Tensor, blank_like(value), name, layout)
        tensor.original = value
    check_maps(name, tensor, layout)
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
        return Tensor.__new__(Tensor, array, name, layout, False, value)
    except NeedsCopy as reason:
        raise ValueError(str(reason)) from None


cpdef shape_in(layout, count, channels, size, c0):
    """Return the shape of a batch in a known layout. Only NC1HWC0 reads `c0`."""
    height, width = size
    if layout == "NCHW":
        return count, channels, height, width
    if layout == "NHWC":
        return count, height, width, channels
    return count, -(-channels // c0), height, width, c0


def output_for(info, Tensor x not None, Matrix rois not None, out, dtype, channels):
    """Describe `out`, or a new output if it is None, as the settings in `info` want it."""
    layout = info.out_layout or info.layout
    c0 = None
    if layout == "NC1HWC0":
        given = () if out is None else in_place("out", out).shape
        if len(given) == 5 and given[4]:
            c0 = given[4]
        else:
            c0 = x.block if info.layout == layout else DEFAULT_C0
    shape = shape_in(layout, rois.rows, channels, info.output_size, c0)
    return output_tensor("out", out, layout, shape, dtype)


def roi_matrix(rois, images, bint copy=True, int values=4):
    """Describe boxes of so many `values`, in any form. Without `copy`, refuse what needs one."""
    if type(rois) is not ndarray:
        rois = gather_rois(rois, images, values) if copy else in_place("rois", rois)
    cdef tuple shape = rois.shape
    if len(shape) == 1 and shape[0] == 0:
        rois = rois.reshape(0, values + 1)
    elif len(shape) != 2 or shape[1] not in (values + 1, values):
        raise ValueError(f"rois must have shape (K, {values + 1}) or (K, {values}), got {shape}")
    elif images != 1 and shape[1] == values:
        raise ValueError(
            f"rois of shape {shape} name no image, but there are {images}; "
            f"pass (K, {values + 1}), or a list with one (K, {values}) array for each image"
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


cdef gather_rois(rois, images, values):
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
        if boxes.shape != (0,) and boxes.shape[1:] != (values,):
            raise ValueError(f"rois[{image}] must have shape (K, {values}), got {boxes.shape}")
        boxes = boxes.reshape(-1, values)
        rows.append(np.column_stack([np.full(len(boxes), float(image)), boxes]))
    return np.concatenate(rows)
