"""The shapes that a form's outputs have, for one input size and choice of strides."""

from __future__ import annotations

from typing import NamedTuple

from .._core import arguments
from .forms import Family, Output

USUAL_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (8, 16, 32, 64, 128))

# The axes of an output. A map's "channel" counts slots (the anchors of a cell) and then values; a
# table's "anchor" counts rows, columns and slots.
MAP_AXES = {"NCHW": ("channel", "row", "column"), "NHWC": ("row", "column", "channel")}
TABLE_AXES = ("anchor", "value")
GRID_AXES = ("slot", "row", "column", "value")
POINT_AXES = ("point", "coordinate", "anchor")


class Level(NamedTuple):
    stride: float
    rows: int
    columns: int
    slots: int

    @property
    def anchors(self) -> int:
        return self.rows * self.columns * self.slots


class Head(NamedTuple):
    """What the caller has said about the network, as far as it bears on shapes."""

    family: Family
    input_size: tuple[int, int]
    task: str
    num_classes: int | None
    keypoint_shape: tuple[int, int] | None
    strides: tuple[tuple[int, ...], ...]  # the choices
    slots: int | None  # if anchors give it
    layout: str | None

    def level(self, stride: float, slots: int) -> Level:
        height, width = self.input_size
        return Level(stride, int(-(-height // stride)), int(-(-width // stride)), slots)

    def levels(self, strides: tuple[int, ...]) -> tuple[Level, ...]:
        slots = self.slots or self.family.anchors_per_cell
        if callable(slots):
            slots = arguments.integer("anchors_per_cell", slots(len(strides)), 1)
        return tuple(self.level(stride, slots) for stride in strides)

    def prototype_level(self) -> Level:
        return self.level(self.strides[0][0] / 2, 1)

    @property
    def extras(self) -> int | None:
        """X, or None if only the prototypes can tell."""
        if self.keypoint_shape:
            return self.keypoint_shape[0] * self.keypoint_shape[1]
        return None if self.task == "segment" else int(self.task == "obb")

    def outputs(self, declared: tuple[Output, ...]) -> list[Output]:
        """A form's outputs as this task has them."""
        if self.task == "segment":
            return [*declared, Output("prototypes", ("X",))]
        kept = [
            o._replace(terms=tuple(t for t in o.terms if t != "X" or self.extras)) for o in declared
        ]
        return [output for output in kept if output.terms]

    def axes(self, output: Output, layout: str, transposed: bool) -> list[tuple[str, ...]]:
        """The kinds of shape that an output may have."""
        if output.scope == "joined":
            table = TABLE_AXES[::-1] if transposed != self.family.anchors_last else TABLE_AXES
            points = self.family.anchors_last and self.keypoint_shape and output.terms == ("X",)
            return [table, POINT_AXES] if points else [table]
        kinds: dict[str, list[tuple[str, ...]]] = {
            "level": [MAP_AXES[layout], TABLE_AXES[::-1] if transposed else TABLE_AXES],
            "grid": [GRID_AXES],
            "free": [TABLE_AXES],
            "prototypes": [MAP_AXES[layout]],
        }
        return kinds[output.scope]


def term_width(term: str, classes: int, extras: int) -> int:
    return int(term) if term.isdigit() else {"C": classes, "X": extras}.get(term, 1)


def shape_of(axes: tuple[str, ...], level: Level, values: int, point_size: int) -> tuple[int, ...]:
    sizes = {
        "row": level.rows,
        "column": level.columns,
        "slot": level.slots,
        "anchor": level.anchors,
        "value": values,
        "channel": level.slots * values,
        "point": values // point_size,
        "coordinate": point_size,
    }
    return tuple(sizes[axis] for axis in axes)


def without_leading_ones(shape: tuple[int, ...]) -> tuple[int, ...]:
    while shape[:1] == (1,):
        shape = shape[1:]
    return shape
