"""Camera frames in: letterboxing, cropping and warping."""

from .sample import crop, letterbox, warp
from .transforms import transforms_from_boxes, transforms_from_landmarks, transforms_from_quads

__all__ = [
    "crop",
    "letterbox",
    "transforms_from_boxes",
    "transforms_from_landmarks",
    "transforms_from_quads",
    "warp",
]
