"""The settings of the two kernels."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .._core import arguments
from .._core.arguments import brief
from .._core.quant import as_quant
from .._core.types import FEATURE_TYPES, DType, DTypeLike, Quant, Size
from .layouts import LAYOUTS
from .record import Record

MAX_SAMPLING_RATIO = 1024


@dataclass(frozen=True, kw_only=True, init=False, eq=False, repr=False)
class Info(Record):
    """What all pooling operators share. Fields are checked, and stored in a plain form."""

    # make_info takes values in the order of these fields, and then of a subclass's.
    output_size: Size
    spatial_scale: float = 1.0
    layout: str = "NCHW"
    out_layout: str | None = None
    input_quant: Quant | None = None
    output_quant: Quant | None = None

    def __post_init__(self) -> None:
        self._store(
            layout=arguments.choice("layout", self.layout, LAYOUTS),
            out_layout=arguments.choice("out_layout", self.out_layout, (*LAYOUTS, None)),
            output_size=arguments.pair("output_size", self.output_size, arguments.output_side),
            spatial_scale=arguments.positive("spatial_scale", self.spatial_scale),
            input_quant=as_quant("input_quant", self.input_quant),
            output_quant=as_quant("output_quant", self.output_quant),
        )

    def _store(self, **fields: object) -> None:
        vars(self).update(fields)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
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

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store(mode=arguments.choice("mode", self.mode, ("caffe", "acl")))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ROIAlignInfo(Info):
    """The settings of a `ROIAlignKernel`. Frozen, and keyword-only.

    Parameters
    ----------
    output_size : int or (int, int)
    spatial_scale, sampling_ratio, aligned, layout, out_layout, input_quant, output_quant, out_dtype
        As for `roi_align`.

    Examples
    --------
    >>> rp.ROIAlignInfo(output_size=(14, 7), sampling_ratio=2, aligned=True).output_size
    (14, 7)
    """

    sampling_ratio: int = -1
    aligned: bool = False
    out_dtype: DTypeLike | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store(
            sampling_ratio=arguments.integer(
                "sampling_ratio", self.sampling_ratio, -(2**31), MAX_SAMPLING_RATIO
            ),
            aligned=arguments.flag("aligned", self.aligned),
            out_dtype=_output_type(self.out_dtype),
        )


def _output_type(value: DTypeLike | None) -> DType | None:
    if value is None:
        return None
    try:
        return FEATURE_TYPES[FEATURE_TYPES.index(np.dtype(value))]
    except (TypeError, ValueError):
        raise TypeError(
            f"out_dtype must be float32, float16, uint8 or int8, got {brief(value)}"
        ) from None


InfoT = TypeVar("InfoT", bound=Info)

# Values of these types cannot change, so a cache may hold them.
_PLAIN_TYPES = (int, float, str, type, np.dtype, np.number, type(None))


def make_info(kind: type[InfoT], output_size: Any, *values: Any) -> InfoT:
    """Build settings from values in the order of the fields. A loop checks them only once."""
    # The cache tells values apart by type, but not the items of a tuple: (7.0, 7.0) is not (7, 7).
    item_types = None
    if type(output_size) is tuple or values[3] is not None or values[4] is not None:
        item_types = _item_types(output_size, *values[3:5])
    try:
        info: InfoT = _cached_info(*(kind, item_types, output_size) + values)  # type: ignore[arg-type]  # noqa: RUF005
    except TypeError:
        pass
    else:
        return info
    return _new_info(kind, output_size, *values)


def _item_types(*values: Any) -> tuple[type, ...]:
    return tuple([type(item) for value in values if isinstance(value, tuple) for item in value])


def _new_info(kind: type[InfoT], *values: Any) -> InfoT:
    return kind(**dict(zip(kind.__dataclass_fields__, values, strict=True)))


@functools.lru_cache(maxsize=64, typed=True)
def _cached_info(kind: type[Info], _key: object, *values: Any) -> Any:
    """Raise TypeError for values that cannot be cached, as lru_cache does for a list."""
    for value in values:
        if not all(isinstance(item, _PLAIN_TYPES) for item in arguments.items(value)):
            raise TypeError
    return _new_info(kind, *values)
