from .._core.backends import Backend
from .._core.types import Floats, Indices

def nms(
    backend: Backend,
    boxes: Floats,
    scores: Floats,
    groups: Indices | None,
    group_count: int,
    iou_threshold: float,
    score_threshold: float,
    max_output: int,
    leaders: Indices | None = ...,
) -> Indices: ...
