"""What a `Decoder` finds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.arguments import brief
from .._core.masks import Masks
from .._core.types import Floats, Indices

_PRINTED = 10


@dataclass(eq=False, repr=False)
class Objects:
    """The objects in one image, by falling score.

    An index, a slice, a list of indices or a boolean mask selects some of them, again as
    `Objects`: ``objects[objects.classes == 0]``.

    Attributes
    ----------
    boxes : ndarray of float32, shape (n, 4)
        Corners (x1, y1, x2, y2), in pixels. For rotated boxes, the upright box around each.
    scores : ndarray of float32, shape (n,)
    classes : ndarray of int64, shape (n,)
    anchors : ndarray of int64, shape (n,)
        Each object's row in the head, counted by level, row, column and place in the cell.
    keypoints : ndarray of float32, shape (n, K, 2 or 3), or None
        (x, y), and the visibility if the head has it.
    rotated_boxes : ndarray of float32, shape (n, 5), or None
        (cx, cy, w, h, angle), in radians from +x towards +y.
    masks : Masks or None

    Examples
    --------
    >>> rows = np.float32([[10, 10, 50, 90, 0.9, 0], [60, 20, 80, 40, 0.5, 16]])
    >>> objects = rp.Decoder("yolo26", 640, score_threshold=0.25)(rows)
    >>> objects[objects.classes == 16]
    Objects: 1
      class  score       x1       y1       x2       y2
         16  0.500     60.0     20.0     80.0     40.0
    """

    boxes: Floats
    scores: Floats
    classes: Indices
    anchors: Indices
    keypoints: Floats | None = None
    rotated_boxes: Floats | None = None
    masks: Masks | None = None

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: Any) -> Objects:
        rows = np.arange(len(self))[index]
        if rows.ndim > 1:
            raise IndexError(
                f"Objects takes an index, a slice, indices or a boolean mask, got {brief(index)}"
            )
        return self._take(rows.reshape(-1))

    def __iter__(self) -> Iterator[Objects]:
        return map(self._take, np.arange(len(self))[:, None])

    def _take(self, rows: Indices) -> Objects:
        return Objects(
            self.boxes[rows],
            self.scores[rows],
            self.classes[rows],
            self.anchors[rows],
            None if self.keypoints is None else self.keypoints[rows],
            None if self.rotated_boxes is None else self.rotated_boxes[rows],
            None if self.masks is None else self.masks[rows],
        )

    def __repr__(self) -> str:
        names = ("keypoints", "rotated_boxes", "masks")
        extras = "".join(f", with {name}" for name in names if getattr(self, name) is not None)
        lines = [f"Objects: {len(self)}{extras}"]
        if len(self):
            lines.append("  class  score       x1       y1       x2       y2")
        for label, score, box in zip(self.classes[:_PRINTED], self.scores, self.boxes):
            lines.append(f"{label:7d} {score:6.3f}" + "".join(f" {value:8.1f}" for value in box))
        if len(self) > _PRINTED:
            lines.append(f"  and {len(self) - _PRINTED} more")
        return "\n".join(lines)
