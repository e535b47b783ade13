from collections.abc import Callable

from .._core._buffers import Matrix
from .._core.backends import Backend
from .._core.types import Array, Bytes, Indices, Scale
from ._operands import Tensor

class Operator:
    def __init__(
        self,
        rule: str,
        scale: Scale,
        *,
        sampling_ratio: int = ...,
        aligned: bool = ...,
        position_sensitive: bool = ...,
        input_zero: int = ...,
        output_zero: int = ...,
        gain: float = ...,
        table: Bytes | None = ...,
        pyramid: tuple[int, int, int, float, float] | None = ...,
        reduce: str = ...,
        fill: float = ...,
    ) -> None: ...

class Job:
    backend: Backend
    op: Operator
    x: Tensor
    rois: Matrix
    out: Tensor
    argmax: Tensor | None
    scratch_bytes: int
    planning_work: float
    sees_ctrl_c: bool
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
    def row_work(self, rois: range) -> Array: ...
    def has_boxes_in_cells(self) -> bool: ...
    def covered(self) -> list[tuple[int, int, int, int, int]]: ...

def check_rois(
    rois: Matrix, images: int, scale: Scale = ..., name_row: Callable[[int], str] | None = ...
) -> None: ...

class Gradient:
    scratch_bytes: int
    def __init__(self, backend: Backend, grad: Tensor, argmax: Tensor, out: Tensor) -> None: ...
    def run(
        self, rows: Indices, starts: Indices, images: range, channels: range | None
    ) -> None: ...

class AlignGradient:
    scratch_bytes: int
    def __init__(
        self, backend: Backend, op: Operator, grad: Tensor, rois: Matrix, out: Tensor
    ) -> None: ...
    def check(self) -> Array: ...
    def run(
        self, rows: Indices, starts: Indices, images: range, channels: range | None
    ) -> None: ...

def routes() -> list[str]: ...
def force_route(name: str | None) -> set[str]: ...
