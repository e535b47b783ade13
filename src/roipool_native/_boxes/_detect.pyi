from typing import final

from .._core.backends import Backend
from .._core.types import Array, Floats, Indices, Quant

LARGEST_PROBABILITY: float

def prior_boxes(
    cells: tuple[int, int],
    shapes: Floats,
    image: tuple[int, int],
    step: tuple[float, float],
    offset: float,
    clip: bool,
    boxes: Floats,
) -> None: ...

@final
class AnchorValues:
    def __init__(self, array: Array, name: str, quant: Quant) -> None: ...
    def improbable_value(self, slack: float) -> float | None: ...

def select(
    backend: Backend,
    scores: AnchorValues,
    activation: str | None,
    threshold: float,
    class_thresholds: Array | None,
    background: int,
    multi_label: bool,
    limit: int,
    with_ranks: bool = False,
) -> tuple[Array, ...]: ...

@final
class BoxCounts:
    @property
    def by_orientation(self) -> tuple[int, int]: ...
    @property
    def by_distance(self) -> tuple[int, int]: ...

@final
class Coding:
    def __init__(
        self,
        values: AnchorValues,
        form: str,
        y_first: bool = False,
        by_class: bool = False,
        missing_class: int = ...,
    ) -> None: ...
    def set_priors(self, priors: Array, form: str, variances: Array) -> None: ...
    def set_finish(
        self, gain: tuple[float, float], extent: tuple[float, float], min_size: float
    ) -> None: ...
    def decode(
        self, anchors: Indices, classes: Indices, counts: BoxCounts | None = None
    ) -> Array: ...
    def sample(self) -> BoxCounts: ...
