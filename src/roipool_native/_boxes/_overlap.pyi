from .._core.backends import Backend
from .._core.types import Array, Floats, Indices, Quant

def to_xyxy(boxes: Array, box_format: str) -> Array: ...
def mostly_inverted(corners: Array) -> bool: ...
def first_beyond(values: Array, limit: float) -> int: ...
def suppress(
    backend: Backend,
    boxes: Array,
    scores: Array | None,
    groups: Indices | None,
    group_count: int,
    iou_threshold: float,
    score_threshold: float,
    max_output: int,
    leaders: Indices | None = None,
    rule: str = "iou",
    eager_trees: bool = False,
) -> Indices: ...
def suppress_softly(
    backend: Backend,
    boxes: Array,
    scores: Array,
    groups: Indices | None,
    group_count: int,
    iou_threshold: float,
    score_threshold: float,
    max_output: int,
    sigma: float,
    eager_trees: bool = False,
) -> tuple[Indices, Floats]: ...
def fill_iou(backend: Backend, boxes1: Array, boxes2: Array, out: Floats) -> None: ...

class Paster:
    def __init__(
        self,
        boxes: Floats,
        side: int,
        padding: int,
        image_size: tuple[int, int],
        quant: Quant,
        sigmoid: bool,
        threshold: float,
    ) -> None: ...
    def windows(self) -> Indices: ...
    def paste(self, row: int, mask: Array, patch: Array) -> None: ...
