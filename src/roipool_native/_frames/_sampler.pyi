from typing import final

from .._core.types import Array
from .encoding import Encoding
from .formats import Frame

MAX_FRAME_SIDE: int
MAX_IMAGE_SIDE: int

@final
class FrameJob:
    def __init__(
        self,
        backend: int,
        frame: Frame,
        encoding: Encoding,
        out: Array,
        planar: bool,
        regions: Array,
        picture: tuple[int, int, int, int] | None,
    ) -> None: ...
    def run(self, first: int, end: int) -> None: ...

def invert(matrices: Array, inverses: Array) -> int: ...
