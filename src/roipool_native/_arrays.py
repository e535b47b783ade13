"""Turning the caller's arrays into operands for C: in place, or else by one copy or an error."""

from typing import Any

import numpy as np

from ._core import Matrix, NeedsCopy, Tensor
from ._types import CACHE_LINE, FEATURE_TYPES, FLOAT32, INT32, Array, DType, Floats

# Box coordinates are float32, which cannot address more.
MAX_MAP_SIDE = 2**24


def as_array(name: str, value: Any) -> Array:
    try:
        return np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise TypeError(f"{name} cannot be read as an array: {error}") from None


def in_place(name: str, value: Any) -> Array:
    """Return an array on the very memory of `value`."""
    if type(value) is np.ndarray:
        return value
    array = as_array(name, value)
    if array.size and not np.may_share_memory(array, np.asarray(value)):
        raise TypeError(f"{name} must be an array, got {type(value).__name__}")
    return array


def native_copy(array: Array) -> Array:
    return np.array(array, array.dtype.newbyteorder("="), order="C")


def input_tensor(
    name: str,
    value: Any,
    layout: str,
    types: tuple[DType, ...] = FEATURE_TYPES,
    copy: bool = True,
) -> Tensor:
    """Describe a batch of maps. Without `copy`, refuse one that would need copying."""
    if type(value) is not np.ndarray:
        value = as_array(name, value) if copy else in_place(name, value)
    dtype = value.dtype
    if dtype not in types and (dtype.isnative or dtype.newbyteorder() not in types):
        *others, last = map(str, types)
        wanted = f"{', '.join(others)} or {last}" if others else last
        raise TypeError(
            f"{name} must be {wanted}, got {dtype}; convert it with {name}.astype(np.{types[0]})"
            + (", and dequantize it if it is quantized" if dtype.kind in "iu" else "")
        )
    try:
        tensor = Tensor(value, name, layout)
    except NeedsCopy as reason:
        if not copy:
            raise ValueError(f"{reason}; a kernel copies nothing") from None
        tensor = Tensor(native_copy(value), name, layout)
    if not (0 < tensor.height <= MAX_MAP_SIDE and 0 < tensor.width <= MAX_MAP_SIDE):
        raise ValueError(f"{name} must have a height and width in 1..2^24, got shape {value.shape}")
    return tensor


def output_tensor(
    name: str, value: Any, layout: str, shape: tuple[int, ...], dtype: DType
) -> Tensor:
    """Describe the caller's output array, or a new one if `value` is None."""
    if value is None:
        try:
            array = np.empty(shape, dtype)
        except ValueError:
            raise MemoryError(f"{name} would have shape {shape}, beyond any memory") from None
        return Tensor(array, name, layout)
    array = in_place(name, value)
    if array.dtype != dtype:
        raise TypeError(f"{name} must be {dtype}, got {array.dtype}")
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, got {array.shape}")
    try:
        return Tensor(array, name, layout, value)
    except NeedsCopy as reason:
        raise ValueError(str(reason)) from None


def int32_like(array: Array) -> Array:
    """Return a new array whose cache lines start at the same indices, so that both stream whole."""
    spare = np.empty(array.size + CACHE_LINE // INT32.itemsize, INT32)
    offset = array.ctypes.data if array.itemsize == INT32.itemsize else 0
    start = (offset - spare.ctypes.data) % CACHE_LINE // INT32.itemsize
    return spare[start : start + array.size].reshape(array.shape)


def real_array(name: str, value: Any) -> Array:
    array = as_array(name, value)
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must hold real numbers, got {array.dtype}")
    return array


def dense_floats(name: str, value: Any) -> Floats:
    """Return C-ordered float32. What is too large for that becomes infinite."""
    array = real_array(name, value)
    if array.dtype == FLOAT32 and array.flags.c_contiguous and array.flags.aligned:
        return array
    with np.errstate(all="ignore"):
        return np.array(array, np.float32, order="C")


def four_columns(name: str, value: Any) -> Floats:
    array = dense_floats(name, value)
    if array.shape == (0,):
        return array.reshape(0, 4)
    if array.ndim != 2 or array.shape[1] != 4:
        raise ValueError(f"{name} must have shape (n, 4), got {array.shape}")
    return array


def roi_matrix(rois: Any, images: int, copy: bool = True) -> Matrix:
    """Describe boxes in any of their forms. Without `copy`, refuse those that need copying."""
    if type(rois) is not np.ndarray:
        rois = _gather_rois(rois, images) if copy else in_place("rois", rois)
    shape = rois.shape
    if shape == (0,):
        rois = rois.reshape(0, 5)
    elif len(shape) != 2 or shape[1] not in (5, 4):
        raise ValueError(f"rois must have shape (K, 5) or (K, 4), got {shape}")
    elif images != 1 and shape[1] == 4:
        raise ValueError(
            f"rois of shape {shape} name no image, but there are {images}; "
            "pass (K, 5), or a list with one (K, 4) array for each image"
        )
    try:
        return Matrix(rois, "rois")
    except NeedsCopy as reason:
        if not copy:
            raise ValueError(f"{reason}; a kernel copies nothing") from None
        return Matrix(native_copy(rois), "rois")


def _gather_rois(rois: Any, images: int) -> Array:
    if not isinstance(rois, list | tuple) or not rois:
        return as_array("rois", rois)
    first = as_array("rois[0]", rois[0])
    if first.ndim < 2 and first.size:
        return as_array("rois", rois)
    if len(rois) != images:
        raise ValueError(f"rois must list one array for each of {images} images, got {len(rois)}")
    rows = []
    for image, value in enumerate(rois):
        boxes = real_array(f"rois[{image}]", value)
        if boxes.shape != (0,) and boxes.shape[1:] != (4,):
            raise ValueError(f"rois[{image}] must have shape (K, 4), got {boxes.shape}")
        rows.append(np.column_stack([np.full(len(boxes), float(image)), boxes.reshape(-1, 4)]))
    return np.concatenate(rows)
