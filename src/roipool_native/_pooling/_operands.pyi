from .._core._buffers import Matrix, Operand
from .._core.types import Array, DType
from .info import Info

class Tensor(Operand):
    count: int
    channels: int
    height: int
    width: int
    block: int
    source: Array
    original: Array | None

def input_tensor(
    name: str, value: object, layout: str, types: tuple[DType, ...] = ..., copy: bool = ...
) -> Tensor: ...
def check_maps(name: str, x: Tensor, layout: str) -> None: ...
def output_tensor(
    name: str, value: object, layout: str, shape: tuple[int, ...], dtype: DType
) -> Tensor: ...
def shape_in(
    layout: str, count: int, channels: int, size: tuple[int, int], c0: int
) -> tuple[int, ...]: ...
def output_for(
    info: Info, x: Tensor, rois: Matrix, out: object, dtype: DType, channels: int
) -> Tensor: ...
def roi_matrix(rois: object, images: int, copy: bool = ..., values: int = ...) -> Matrix: ...
