"""The settings of the two kernels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core import arguments
from .._core.arguments import DefaultFloat, DefaultStr, brief
from .._core.quant import as_quant
from .._core.types import DEFAULT_C0, FEATURE_TYPES, DType, DTypeLike, Quant, Rois, Scale, Size
from ._operands import roi_matrix, shape_in
from .layouts import BLOCKED, LAYOUTS

MAX_SAMPLING_RATIO = 1024
DEFAULT_SCALE = DefaultFloat(1)
DEFAULT_LAYOUT = DefaultStr("NCHW")
# What TFLite reports for a tensor that is not quantized.
ZERO_QUANT = (0.0, 0)


def as_scale(name: str, value: Any) -> Scale:
    """Return one number, or (y, x)."""
    if type(value) is DefaultFloat:
        return value
    if type(value) is float or len(arguments.items(value)) == 1:
        return arguments.positive(name, value)
    return arguments.pair(name, value, arguments.positive)


# Python 3.9 cannot generate a keyword-only __init__.
@dataclass(frozen=True, init=False)
class Info:
    """What all pooling operators share. Fields are checked, and stored in a plain form."""

    output_size: tuple[int, int]
    spatial_scale: Scale
    layout: str
    out_layout: str | None
    input_quant: Quant | None
    output_quant: Quant | None

    def _store(
        self,
        output_size: Size,
        spatial_scale: Scale,
        layout: str,
        out_layout: str | None,
        input_quant: Quant | None,
        output_quant: Quant | None,
    ) -> dict[str, Any]:
        fields = self.__dict__
        if type(layout) is not DefaultStr:
            layout = arguments.choice("layout", layout, LAYOUTS)
        if out_layout is not None:
            out_layout = arguments.choice("out_layout", out_layout, (*LAYOUTS, None))
        if input_quant is not None:
            input_quant = as_quant("input_quant", input_quant) or ZERO_QUANT
        if output_quant is not None:
            output_quant = as_quant("output_quant", output_quant) or ZERO_QUANT
        fields["output_size"] = arguments.pair("output_size", output_size, arguments.output_side)
        fields["spatial_scale"] = as_scale("spatial_scale", spatial_scale)
        fields["layout"], fields["out_layout"] = layout, out_layout
        fields["input_quant"], fields["output_quant"] = input_quant, output_quant
        return fields

    def output_shape(self, x_shape: Sequence[int], boxes: int | Rois) -> tuple[int, ...]:
        """Return the shape of `out`.

        Parameters
        ----------
        x_shape : sequence of int
            The shape of the features, in the order of `layout`.
        boxes : int or array_like
            How many boxes there are, or the boxes themselves.

        Returns
        -------
        tuple of int
            In the order of `out_layout`. A blocked output takes C0 from `x_shape`, or else 16.

        Examples
        --------
        >>> rp.ROIAlignInfo(output_size=7, layout="NHWC").output_shape((1, 38, 50, 256), 300)
        (300, 7, 7, 256)
        """
        shape = [arguments.integer("a side of x_shape", side) for side in arguments.items(x_shape)]
        sides = 5 if self.layout == BLOCKED else 4
        if len(shape) != sides:
            raise ValueError(f"x_shape must have {sides} sides in {self.layout}, got {x_shape}")
        channels, c0 = shape[3 if self.layout == "NHWC" else 1], DEFAULT_C0
        if self.layout == BLOCKED:
            channels, c0 = channels * shape[4], max(shape[4], 1)
        if isinstance(boxes, (list, tuple)) or tuple(getattr(boxes, "shape", ())):
            count = roi_matrix(boxes, shape[0]).rows
        else:
            count = arguments.integer("boxes", boxes)
        return shape_in(self.out_layout or self.layout, count, channels, self.output_size, c0)


@dataclass(frozen=True, init=False)
class ROIPoolingInfo(Info):
    """The settings of a `ROIPoolingKernel`. Frozen, and keyword-only.

    Parameters
    ----------
    output_size : int or (int, int)
    mode : {"caffe", "acl"}
        Required, because the wrong rule gives plausible wrong numbers.
    spatial_scale, layout, out_layout, input_quant, output_quant
        As for `roi_pool`.

    Examples
    --------
    >>> rp.ROIPoolingInfo(output_size=7, spatial_scale=1 / 16, mode="acl").output_size
    (7, 7)
    """

    mode: str

    def __init__(
        self,
        *,
        output_size: Size,
        spatial_scale: Scale = DEFAULT_SCALE,
        layout: str = DEFAULT_LAYOUT,
        out_layout: str | None = None,
        input_quant: Quant | None = None,
        output_quant: Quant | None = None,
        mode: str,
    ) -> None:
        fields = self._store(
            output_size, spatial_scale, layout, out_layout, input_quant, output_quant
        )
        fields["mode"] = arguments.choice("mode", mode, ("caffe", "acl"))


@dataclass(frozen=True, init=False)
class ROIAlignInfo(Info):
    """The settings of a `ROIAlignKernel`. Frozen, and keyword-only.

    Parameters
    ----------
    output_size : int or (int, int)
    spatial_scale, sampling_ratio, aligned, reduce
        As for `roi_align`.
    layout, out_layout, input_quant, output_quant, out_dtype
        As for `roi_align`.

    Examples
    --------
    >>> rp.ROIAlignInfo(output_size=(14, 7), sampling_ratio=2, aligned=True).output_size
    (14, 7)
    """

    sampling_ratio: int
    aligned: bool
    out_dtype: DType | None
    reduce: str

    def __init__(
        self,
        *,
        output_size: Size,
        spatial_scale: Scale = DEFAULT_SCALE,
        layout: str = DEFAULT_LAYOUT,
        out_layout: str | None = None,
        input_quant: Quant | None = None,
        output_quant: Quant | None = None,
        sampling_ratio: int = -1,
        aligned: bool = False,
        out_dtype: DTypeLike | None = None,
        reduce: str = "mean",
    ) -> None:
        fields = self._store(
            output_size, spatial_scale, layout, out_layout, input_quant, output_quant
        )
        fields["sampling_ratio"] = arguments.integer(
            "sampling_ratio", sampling_ratio, -(2**31), MAX_SAMPLING_RATIO
        )
        fields["aligned"] = arguments.flag("aligned", aligned)
        fields["out_dtype"] = None if out_dtype is None else _output_type(out_dtype)
        fields["reduce"] = arguments.choice("reduce", reduce, ("mean", "max", "onnx_max"))


def _output_type(value: DTypeLike) -> DType:
    try:
        return FEATURE_TYPES[FEATURE_TYPES.index(np.dtype(value))]
    except (TypeError, ValueError):
        raise TypeError(
            f"out_dtype must be float32, float16, uint8 or int8, got {brief(value)}"
        ) from None
