from .._core.backends import Backend
from .._core.types import Array, DType, Floats, Indices
from .binding import BoundLevel, Rules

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

class Outputs:
    def __init__(
        self,
        pipeline: Pipeline,
        arrays: list[Array],
        frame_size: tuple[int, int],
        picture_size: tuple[int, int],
        padding: tuple[int, int],
        clip: bool,
    ) -> None: ...
    def activation_is_doubtful(self) -> bool: ...
    def candidates(self, backend: Backend) -> tuple[Indices, Indices, Floats, Floats]: ...
    def place(
        self, boxes: Floats, kept: Indices
    ) -> tuple[Floats, Floats | None, tuple[float, float]]: ...
    def keypoints(self, anchors: Indices) -> Floats: ...
    def masks(
        self, backend: Backend, anchors: Indices, boxes: Floats
    ) -> tuple[list[Array], Indices]: ...
