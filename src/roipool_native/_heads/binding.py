"""From a reading to what C needs: which rules apply, and where each level's values lie."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core.types import DType, Floats, Quant
from .forms import BOX_FORMATS, Family, holds
from .reading import Place, Reading
from .shapes import Head, Level, term_width

# A table of exponentials spans 256 steps of the scale. Up to this one, float32 holds their sums.
_MOST_TABLED_SCALE = 0.6

# (axis, multiple): so many strides of an array's axis, which is counted from the last.
Step = tuple[int, int]


class Source(NamedTuple):
    """Where some values of a level's anchors lie in an array, whatever its strides."""

    array: int
    quant: Quant
    # To the first value and the first anchor; then to the next row, column, slot, value and point.
    steps: tuple[Step, ...]


class BoundLevel(NamedTuple):
    level: Level
    sources: dict[str, Source]
    anchor_sizes: Floats | None
    exponentials: Floats | None


class Overrides(NamedTuple):
    """The caller's keywords that replace a form's own rules. None leaves the rule."""

    activated: bool | None
    normalized: bool | None
    box_format: str | None
    anchors: Floats | None


class Rules(NamedTuple):
    boxes: str
    bins: int
    offset: float
    normalized: bool
    activation: str | None
    columns: int  # of the scores, with the background
    background: int  # its column, or -1
    geometric_mean: bool
    points: str | None  # "decoded", "cell" or "prior"
    point_shape: tuple[int, int]
    point_coding: tuple[float, float]
    angle: tuple[bool, float, float] | None  # whether it is a logit, its zero and its gain


def rules_for(head: Head, reading: Reading, given: Overrides) -> Rules:
    family, form = head.family, reading.form
    boxes = _box_rule(family, reading, given)
    logits = form.logits if given.activated is None else not given.activated
    classes, background = reading.classes or 1, -1
    if "bg" in form.terms:
        background = 0 if form.terms.index("bg") < form.terms.index("C") else classes
    extras_by_level = any(p.output.by_level and "X" in p.output.terms for p in reading.places)

    points = None
    if head.keypoint_shape and reading.extras:
        if form.boxes == "prior":
            points = "prior"
        else:
            points = "cell" if extras_by_level or form.boxes in ("exp", "anchor") else "decoded"
    angle = None
    if head.task == "obb":
        squashed = family.sigmoid_angle and boxes == "sides"
        angle = (extras_by_level, 0.25, math.pi) if squashed else (False, 0.0, 1.0)

    return Rules(
        boxes=boxes,
        bins=form.box_values // 4,
        offset=family.offset,
        normalized=family.normalized if given.normalized is None else given.normalized,
        activation=None if not logits else "sigmoid" if background < 0 else "softmax",
        columns=classes + (background >= 0),
        background=background,
        geometric_mean=family.geometric_mean,
        points=points,
        point_shape=head.keypoint_shape or (0, 0),
        point_coding=family.keypoint_coding,
        angle=angle,
    )


def _box_rule(family: Family, reading: Reading, given: Overrides) -> str:
    form = reading.form
    if form.box_values > 4 or reading.by_level:
        for keyword in ("box_format", "normalized"):
            if getattr(given, keyword) is not None:
                raise ValueError(
                    f"{keyword} is for boxes that the network has decoded, but these outputs "
                    f"are {family.name}'s '{form.text}': leave it out"
                )
    rule = given.box_format or form.boxes
    if rule is None:
        raise ValueError(
            f"{family.name}'s '{form.text}' needs box_format: 'cxcywh' for a one-to-many export, "
            "'xyxy' for an end-to-end one that was cut before its top-k"
        )
    if given.normalized and rule not in BOX_FORMATS:
        raise ValueError(
            f"normalized is for boxes that the network has decoded; if this {family.name} does "
            "that, give box_format too"
        )
    if {rule, form.boxes} & {"anchor", "prior"} and (
        given.anchors is None or len(given.anchors) != len(reading.levels)
    ):
        raise ValueError(
            f"these outputs have {len(reading.levels)} levels, for which {family.name} has no "
            f"default: give anchors, of shape ({len(reading.levels)}, {reading.levels[0].slots}, 2)"
        )
    return rule


def _source(
    array: int, quant: Quant, place: Place, level: Level, start: Step, point_size: int
) -> Source:
    """`start` is the first value and the first anchor."""
    axis = {name: index - len(place.axes) for index, name in enumerate(place.axes)}
    value = next(axis[name] for name in ("value", "channel", "coordinate") if name in axis)
    if "anchor" in axis:
        anchor = axis["anchor"]
        row, column, slot = (
            (anchor, level.columns * level.slots),
            (anchor, level.slots),
            (anchor, 1),
        )
    else:
        anchor, row, column = axis["row"], (axis["row"], 1), (axis["column"], 1)
        slot = (axis["slot"], 1) if "slot" in axis else (value, place.values)
    point = (axis["point"], 1) if "point" in axis else (value, point_size)
    steps = (value, start[0]), (anchor, start[1]), row, column, slot, (value, 1), point
    return Source(array, quant, steps)


def _exponentials(dtype: DType, scale: float) -> Floats | None:
    if dtype.itemsize > 1 or scale > _MOST_TABLED_SCALE:
        return None
    values = np.arange(256, dtype=np.uint8).view(dtype).astype(np.float64)
    table: Floats = np.exp((values - values.mean()) * scale).astype(np.float32)
    return table


def bind_levels(
    reading: Reading,
    rules: Rules,
    anchors: Floats | None,
    dtypes: Sequence[DType],
    quants: Sequence[Quant],
) -> list[BoundLevel]:
    levels = reading.levels
    if reading.form.boxes in (*BOX_FORMATS, None) and not reading.by_level:
        # No rule asks for an anchor's cell, and one long row is quicker to scan.
        levels, anchors = (Level(1, 1, sum(level.anchors for level in levels), 1),), None
    bound, first_anchor = [], 0
    for number, level in enumerate(levels):
        sources: dict[str, Source] = {}
        for index, place in enumerate(reading.places):
            if place.level not in (None, number):
                continue
            prototypes = place.output.role == "prototypes"
            start = 0, first_anchor if place.output.scope == "joined" else 0
            for term in place.output.terms:
                source = _source(index, quants[index], place, level, start, rules.point_shape[1])
                sources.setdefault("prototypes" if prototypes else holds(term), source)
                start = start[0] + term_width(term, reading.classes or 0, reading.extras), start[1]
        boxes = sources["boxes"]
        table = _exponentials(dtypes[boxes.array], boxes.quant[0]) if rules.bins > 1 else None
        sizes = anchors[number] if anchors is not None and number < len(anchors) else None
        bound.append(BoundLevel(level, sources, sizes, table))
        first_anchor += level.anchors
    return bound
