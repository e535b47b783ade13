from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._info import Info

_Floats = NDArray[np.float32]
_Indices = NDArray[np.int64]

VERSION: str

class Backend:
    name: str

class Operand:
    array: NDArray[Any]
    dtype: np.dtype[Any]
    name: str

class Matrix(Operand):
    rows: int
    columns: int
    def __init__(self, array: NDArray[Any], name: str) -> None: ...

class Tensor(Operand):
    count: int
    channels: int
    height: int
    width: int
    block: int
    source: NDArray[Any]

class Operator:
    def __init__(
        self,
        rule: str,
        scale: float,
        *,
        sampling_ratio: int = ...,
        aligned: bool = ...,
        position_sensitive: bool = ...,
        input_zero: int = ...,
        output_zero: int = ...,
        gain: float = ...,
        table: NDArray[np.uint8] | None = ...,
        pyramid: tuple[int, int, int, float, float] | None = ...,
    ) -> None: ...

class Job:
    backend: Backend
    x: Tensor
    out: Tensor
    def __init__(
        self,
        backend: Backend,
        op: Operator,
        x: Tensor,
        rois: Matrix,
        out: Tensor,
        argmax: Tensor | None = ...,
    ) -> None: ...
    def check(self, rois: range | None, channels: range | None) -> float: ...
    def run(
        self, rois: range | None, channels: range | None, sharers: int, limit: float = ...
    ) -> float: ...
    def copy_boxes(self) -> Matrix: ...

class Crew:
    taken: int
    def __init__(
        self,
        job: Job,
        boxes: Matrix,
        rois: range,
        channels: range,
        sharers: int,
        piece_channels: int,
    ) -> None: ...
    def take_part(self) -> None: ...

def backends() -> dict[str, Backend]: ...
def set_scratch(memory: NDArray[np.uint8]) -> None: ...
def scratch_size() -> int: ...
def as_array(name: str, value: object) -> NDArray[Any]: ...
def real_array(name: str, value: object) -> NDArray[Any]: ...
def in_place(name: str, value: object) -> NDArray[Any]: ...
def input_tensor(
    name: str, value: object, layout: str, types: tuple[np.dtype[Any], ...] = ..., copy: bool = ...
) -> Tensor: ...
def output_tensor(
    name: str, value: object, layout: str, shape: tuple[int, ...], dtype: np.dtype[Any]
) -> Tensor: ...
def shape_in(
    layout: str, count: int, channels: int, size: tuple[int, int], c0: int
) -> tuple[int, ...]: ...
def output_for(
    info: Info, x: Tensor, rois: Matrix, out: object, dtype: np.dtype[Any], channels: int
) -> Tensor: ...
def roi_matrix(rois: object, images: int, copy: bool = ...) -> Matrix: ...
def check_writable(output: Tensor, *others: Operand) -> None: ...
def check_rois(
    rois: Matrix, images: int, scale: float = ..., name_row: Callable[[int], str] | None = ...
) -> None: ...
def gradient(
    backend: Backend, grad: Tensor, images: _Indices, argmax: Tensor, out: Tensor, channels: range
) -> None: ...
def prior_boxes(
    cells: tuple[int, int],
    shapes: _Floats,
    image: tuple[float, float],
    step: tuple[float, float],
    offset: float,
    clip: bool,
    boxes: _Floats,
) -> None: ...
def decode_boxes(
    values: Matrix,
    rows: _Indices | None,
    quant: tuple[float, int],
    form: str,
    y_first: bool,
    priors: _Floats | None,
    variances: _Floats | None,
) -> _Floats: ...
def nms(
    backend: Backend,
    boxes: _Floats,
    scores: _Floats,
    groups: _Indices | None,
    group_count: int,
    iou_threshold: float,
    score_threshold: float,
    max_output: int,
    leaders: _Indices | None = ...,
) -> _Indices: ...
def select(
    backend: Backend,
    scores: Matrix,
    quant: tuple[float, int],
    activation: str | None,
    threshold: float,
    background: int,
    multi_label: bool,
    limit: int,
) -> tuple[_Indices, _Indices, _Floats]: ...
