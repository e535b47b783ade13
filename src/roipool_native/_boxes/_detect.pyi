from .._core._buffers import Matrix
from .._core.backends import Backend
from .._core.types import Floats, Indices

def prior_boxes(
    cells: tuple[int, int],
    shapes: Floats,
    image: tuple[float, float],
    step: tuple[float, float],
    offset: float,
    clip: bool,
    boxes: Floats,
) -> None: ...
def decode_boxes(
    values: Matrix,
    rows: Indices | None,
    quant: tuple[float, int],
    form: str,
    y_first: bool,
    priors: Floats | None,
    variances: Floats | None,
) -> Floats: ...
def select(
    backend: Backend,
    scores: Matrix,
    quant: tuple[float, int],
    activation: str | None,
    threshold: float,
    background: int,
    multi_label: bool,
    limit: int,
) -> tuple[Indices, Indices, Floats]: ...
