"""Binding settings to arrays: the output's type, and the operator that C runs."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from .._core import _buffers
from .._core._buffers import Matrix
from .._core.backends import selected
from .._core.quant import NO_QUANT, quant_for, requantization_table
from .._core.types import FLOAT32, INT32, DType, Quant, Scale
from . import _operands
from ._jobs import Job, Operator
from ._operands import Tensor
from .info import ZERO_QUANT, Info, ROIAlignInfo, ROIPoolingInfo

# Keeps 255 times the gain finite. Long before this, every result saturates.
MAX_GAIN = 1e35

# (level, first level, last level, canonical scale, canonical level)
Pyramid = tuple[int, int, int, float, float]


def _quant(name: str, quant: Quant | None, dtype: DType) -> Quant:
    if dtype.itemsize == 1 and quant == ZERO_QUANT:
        raise ValueError(
            f"{name}'s scale must be finite and positive, got 0; "
            "TFLite reports that for float data, which takes no quant"
        )
    if dtype.itemsize > 1 and quant not in (None, ZERO_QUANT):
        raise ValueError(f"{name} is for uint8 or int8 data, got {quant} with {dtype}")
    return quant_for(name, None if quant == ZERO_QUANT else quant, dtype)


def _quants(
    x_type: DType, input_quant: Quant | None, out_type: DType, output_quant: Quant | None
) -> tuple[Quant, Quant]:
    """Return the quants of the features and of the output."""
    if x_type == np.uint8 and input_quant is None:  # grey levels
        if output_quant not in (None, ZERO_QUANT):
            _quant("output_quant", output_quant, out_type)
            raise ValueError(
                "output_quant needs an input_quant to convert from; "
                "give input_quant=(1, 0) if x holds grey levels"
            )
        input_quant = NO_QUANT
    if output_quant is None and out_type.kind != "f":
        if out_type != x_type:
            raise ValueError(f"out_dtype {out_type} needs an output_quant when x is {x_type}")
        source = _quant("input_quant", input_quant, x_type)
        return source, source
    target = _quant("output_quant", output_quant, out_type)
    return _quant("input_quant", input_quant, x_type), target


def argmax_for(info: Info, x: Tensor, out: Tensor, argmax: Any) -> Tensor:
    """Describe `argmax`, or a new array for it if it is None."""
    if x.height * x.width > np.iinfo(np.int32).max:
        raise ValueError(f"argmax is int32, which cannot index a map of {x.height} by {x.width}")
    layout = info.out_layout or info.layout
    return _operands.output_tensor("argmax", argmax, layout, out.array.shape, INT32)


def pooling_job(
    info: ROIPoolingInfo, x: Tensor, rois: Matrix, out: Tensor, argmax: Tensor | None
) -> Job:
    operator = _max_operator(
        info.mode, info.spatial_scale, x.dtype, info.input_quant, info.output_quant
    )
    return Job(selected.backend, operator, x, rois, out, argmax)


@functools.lru_cache(maxsize=64, typed=True)  # a default scale has a type of its own
def _max_operator(
    mode: str, scale: Scale, dtype: DType, input_quant: Quant | None, output_quant: Quant | None
) -> Operator:
    source, target = _quants(dtype, input_quant, dtype, output_quant)
    table = None if source == target else requantization_table(dtype, source, target)
    return Operator(mode, scale, input_zero=source[1], table=table)


def align_output(info: ROIAlignInfo, x: Tensor, rois: Matrix, out: Any) -> Tensor:
    dtype: Any = info.out_dtype
    if dtype is None:
        dtype = x.dtype
        if dtype is not FLOAT32 and out is not None:
            given = _buffers.in_place("out", out).dtype
            if given == FLOAT32:
                dtype = FLOAT32
            elif given != dtype:
                raise TypeError(f"out must be {dtype}, got {given}, unless out_dtype says so")
    return _operands.output_for(info, x, rois, out, dtype, x.channels)


def align_job(
    info: ROIAlignInfo,
    x: Tensor,
    rois: Matrix,
    out: Tensor,
    pyramid: Pyramid | None = None,
    rule: str = "align",
) -> Job:
    operator = _align_operator(
        rule,
        info.reduce,
        info.spatial_scale,
        info.sampling_ratio,
        info.aligned,
        x.dtype,
        info.input_quant,
        out.dtype,
        info.output_quant,
        pyramid,
    )
    return Job(selected.backend, operator, x, rois, out)


def crop_job(
    info: ROIAlignInfo, x: Tensor, rois: Matrix, out: Tensor, method: str, fill: float
) -> Job:
    operator = _align_operator(
        method,
        "mean",
        (x.height - 1, x.width - 1),
        1,
        False,
        x.dtype,
        info.input_quant,
        out.dtype,
        info.output_quant,
        None,
        fill,
    )
    return Job(selected.backend, operator, x, rois, out)


@functools.lru_cache(maxsize=64, typed=True)
def _align_operator(
    rule: str,
    reduce: str,
    scale: Scale,
    sampling_ratio: int,
    aligned: bool,
    x_type: DType,
    input_quant: Quant | None,
    out_type: DType,
    output_quant: Quant | None,
    pyramid: Pyramid | None,
    fill: float = 0,
) -> Operator:
    source, target = _quants(x_type, input_quant, out_type, output_quant)
    if out_type.kind != "f":
        fill = min(max(fill / target[0], -MAX_GAIN), MAX_GAIN)
    return Operator(
        rule,
        scale,
        reduce=reduce,
        fill=fill,
        sampling_ratio=sampling_ratio,
        aligned=aligned,
        input_zero=source[1],
        output_zero=target[1],
        gain=min(source[0] / target[0], MAX_GAIN),
        pyramid=pyramid,
    )
