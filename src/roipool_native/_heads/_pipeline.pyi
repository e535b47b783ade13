from collections.abc import Sequence

from .._core.backends import Backend
from .._core.types import Array, DType, Floats, Indices
from .binding import BoundLevel, Rules

MAX_LEVELS: int
MAX_BINS: int

class Pipeline:
    def __init__(
        self,
        shapes: list[tuple[int, ...]],
        dtypes: list[DType],
        levels: list[BoundLevel],
        rules: Rules,
        input_size: tuple[int, int],
        prototype_shape: tuple[int, int, int],
        threshold: float,
        multi_label: bool,
    ) -> None: ...
    def hold(self, arrays: Sequence[object]) -> Outputs | None: ...

class Outputs:
    def set_frame(
        self,
        frame_size: tuple[int, int],
        picture_size: tuple[int, int],
        padding: tuple[int, int],
        clip: bool,
    ) -> None: ...
    def activation_is_doubtful(self) -> bool: ...
    def candidates(self, backend: Backend) -> tuple[Floats, Indices]: ...
    def best_box_values(self) -> tuple[float, float, float, float]: ...
    def keep(
        self, kept: Indices
    ) -> tuple[
        tuple[Floats, Floats, Indices, Indices, None, Floats | None], tuple[float, float]
    ]: ...
    def keypoints(self, anchors: Indices) -> Floats: ...
    def masks(
        self, backend: Backend, anchors: Indices, boxes: Floats
    ) -> tuple[list[Array], Indices]: ...
