"""Recognising a network's outputs by their shapes.

Given the strides, a form and the optional outputs, the number of values in all the outputs fixes
the number of classes. Every wanted shape is then known, and outputs are matched by shape alone.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .forms import Form, Output
from .shapes import MAP_AXES, Head, Level, shape_of, term_width, without_leading_ones

# With one value each, these are taken in the form's order.
_EXCHANGEABLE = ("objectness", "scores", "sum")


class Found(NamedTuple):
    """An array that the network gave."""

    name: str
    shape: tuple[int, ...]
    role: str | None


class Place(NamedTuple):
    """What an array holds."""

    output: Output
    level: int | None  # None unless the output is by level
    axes: tuple[str, ...]
    shape: tuple[int, ...]
    values: int  # of an anchor


class Reading(NamedTuple):
    form: Form
    levels: tuple[Level, ...]  # free outputs are one level of one row
    classes: int | None  # None where the rows name their class
    extras: int
    places: tuple[Place, ...]  # one for each array

    @property
    def by_level(self) -> bool:
        return any(place.output.by_level for place in self.places)

    @property
    def layout(self) -> str | None:
        used = {place.axes for place in self.places}
        return next((layout for layout, axes in MAP_AXES.items() if axes in used), None)


def recognise(head: Head, found: Sequence[Found]) -> Reading:
    """Return the one reading of the outputs, or raise an error that says what would settle it."""
    for transposed in (False, True):
        readings = list({_meaning(r): r for r in _readings(head, found, transposed)}.values())
        if len(readings) == 1:
            return readings[0]
        if readings:
            raise ValueError(_too_many(head, found, readings))
    raise ValueError(_none(head, found))


def _meaning(reading: Reading) -> object:
    """Leave out what makes no difference, such as whether a map of one row is a table."""
    return reading.form, tuple(
        (
            place.output,
            place.level,
            place.values,
            tuple(
                axis in ("anchor", "row", "column", "slot")
                for axis, size in zip(place.axes, place.shape)
                if size != 1
            ),
        )
        for place in reading.places
    )


def _grids(head: Head, form: Form, found: Sequence[Found]) -> list[tuple[Level, ...]]:
    if form.free:
        lengths = {(1, 1, *array.shape)[-2] for array in found}
        return [(Level(1, 1, length, 1),) for length in sorted(lengths)]
    return [head.levels(strides) for strides in head.strides]


def _readings(head: Head, found: Sequence[Found], transposed: bool) -> Iterator[Reading]:
    shapes = [without_leading_ones(array.shape) for array in found]
    for form in head.family.forms:
        if head.task not in form.tasks:
            continue
        choices = [(o, None) if o.optional else (o,) for o in head.outputs(form.outputs)]
        for levels, chosen in itertools.product(
            _grids(head, form, found), itertools.product(*choices)
        ):
            outputs = [output for output in chosen if output]
            if sum(len(levels) if output.by_level else 1 for output in outputs) != len(found):
                continue
            for classes, extras in _counts(head, outputs, levels, shapes):
                bare = Reading(form, levels, classes, extras, ())
                for places in _places(head, bare, outputs, set(shapes), transposed):
                    for match in _matches(places, shapes, [array.role for array in found]):
                        yield bare._replace(places=match)


def _counts(
    head: Head, outputs: list[Output], levels: tuple[Level, ...], shapes: list[tuple[int, ...]]
) -> Iterator[tuple[int | None, int]]:
    """The numbers of classes and of extra values that would account for every value."""
    # Counting an empty axis as 1 lets free outputs of no rows tell their width.
    total = sum(math.prod(size or 1 for size in shape) for shape in shapes)
    anchors = sum(level.anchors for level in levels) or 1
    terms = [term for output in outputs if output.role != "prototypes" for term in output.terms]
    if head.extras is None:
        options = sorted({1, *itertools.chain(*shapes)} - {0})
    else:
        options = [head.extras * ("X" in terms)]
    for extras in options:
        prototypes = extras * head.prototype_level().anchors * (head.task == "segment")
        values, rest = divmod(total - prototypes, anchors)
        classes = values - sum(term_width(term, 0, extras) for term in terms)
        if rest == 0 and "C" not in terms and classes == 0:
            yield None, extras
        elif rest == 0 and "C" in terms and classes > 0 and head.num_classes in (None, classes):
            yield classes, extras


def _places(
    head: Head,
    reading: Reading,
    outputs: list[Output],
    shapes: set[tuple[int, ...]],
    transposed: bool,
) -> Iterator[list[Place]]:
    """Every choice of a layout and kinds of shape that wants only shapes that were found."""
    whole = Level(1, 1, sum(level.anchors for level in reading.levels), 1)
    point_size = head.keypoint_shape[1] if head.keypoint_shape else 1

    def places_of(output: Output, axes: tuple[str, ...]) -> list[Place]:
        values = sum(term_width(t, reading.classes or 0, reading.extras) for t in output.terms)
        spans: Sequence[tuple[int | None, Level]] = (
            list(enumerate(reading.levels))
            if output.by_level
            else [(None, head.prototype_level() if output.role == "prototypes" else whole)]
        )
        return [
            Place(output, index, axes, shape_of(axes, level, values, point_size), values)
            for index, level in spans
        ]

    for layout in [head.layout] if head.layout else MAP_AXES:
        kinds = [
            [
                places
                for places in (places_of(o, axes) for axes in head.axes(o, layout, transposed))
                if all(without_leading_ones(place.shape) in shapes for place in places)
            ]
            for o in outputs
        ]
        for chosen in itertools.product(*kinds):
            yield list(itertools.chain(*chosen))


def _matches(
    places: list[Place], shapes: list[tuple[int, ...]], roles: list[str | None]
) -> list[tuple[Place, ...]]:
    """Give each array a place of its shape and role. Of several ways to, return two."""
    vacant = defaultdict(list)
    for place in places:
        vacant[without_leading_ones(place.shape)].append(place)
    given: dict[int, Place] = {}
    for index in sorted(range(len(shapes)), key=lambda index: roles[index] is None):
        fitting = [p for p in vacant[shapes[index]] if roles[index] in (None, p.output.role)]
        if not fitting:
            return []
        given[index] = fitting[0]
        vacant[shapes[index]].remove(fitting[0])

    match = [given[index] for index in range(len(shapes))]
    for i, j in itertools.combinations(range(len(match)), 2):
        a, b = match[i], match[j]
        if (
            shapes[i] == shapes[j]
            and roles[i] in (None, b.output.role)
            and roles[j] in (None, a.output.role)
            and not (
                a.level == b.level
                and all(p.values == 1 and p.output.role in _EXCHANGEABLE for p in (a, b))
            )
        ):
            return [tuple(match), tuple({**given, i: b, j: a}[k] for k in range(len(match)))]
    return [tuple(match)]


def describe(reading: Reading) -> str:
    """One line on the head as a whole."""
    parts = []
    if reading.classes is not None:
        parts.append(f"{reading.classes} class{'es' * (reading.classes != 1)}")
    parts.append(f"{sum(level.anchors for level in reading.levels)} anchors")
    if not reading.form.free:
        parts.append(f"strides {tuple(level.stride for level in reading.levels)}")
    if reading.layout:
        parts.append(reading.layout)
    return f"'{reading.form.text}' with {', '.join(parts)}"


def describe_place(reading: Reading, place: Place) -> str:
    output = place.output
    contents = f" ({'+'.join(output.terms)})" if len(output.terms) > 1 else ""
    where = "" if place.level is None else f" at stride {reading.levels[place.level].stride}"
    return output.role + contents + where


def _listed(found: Sequence[Found]) -> str:
    return ", ".join(
        f"{array.name} {array.shape}" + (f" as {array.role!r}" if array.role else "")
        for array in found
    )


def _too_many(head: Head, found: Sequence[Found], readings: list[Reading]) -> str:
    layouts = {reading.layout for reading in readings} - {None}
    counts = {reading.classes for reading in readings}
    levels = readings[0].levels
    ways = list(dict.fromkeys(map(describe, readings)))
    if len(layouts) > 1:
        remedy = "give layout='NCHW' or layout='NHWC'"
    elif head.num_classes is None and len(counts) > 1:
        remedy = "give num_classes"
    elif readings[0].by_level and len({(level.rows, level.columns) for level in levels}) < len(
        levels
    ):
        remedy = (
            "two levels have the same rows and columns at this input_size, which roles cannot "
            "settle; leave the coarser one's outputs out, and give the others' strides"
        )
    else:
        ways = [
            ", ".join(describe_place(reading, place) for place in reading.places)
            for reading in readings
        ]
        example = [place.output.role for place in readings[0].places]
        remedy = f"give roles, one for each output; for the first reading they are {example}"
    return (
        f"these outputs can be read as {head.family.name} in more than one way: {remedy}\n"
        f"found: {_listed(found)}\n" + "\n".join(f"could be: {way}" for way in ways[:4])
    )


def _wanted(head: Head, output: Output, slots: int) -> str:
    values = "+".join(output.terms)
    names = {
        "row": "H",
        "column": "W",
        "slot": str(slots),
        "anchor": {"level": "H*W" + f"*{slots}" * (slots > 1), "free": "Q"}.get(output.scope, "A"),
        "value": values,
        "channel": values if slots == 1 else f"{slots}*({values})",
        "point": "K",
        "coordinate": "D",
    }
    if output.role == "prototypes":
        level = head.prototype_level()
        names.update(row=str(level.rows), column=str(level.columns))
    axes = head.axes(output, head.layout or "NCHW", False)[0]
    shape = f"({', '.join(names[axis] for axis in axes)})"
    return f"[{shape}]" if output.optional else shape


def _none(head: Head, found: Sequence[Found]) -> str:
    lines = [
        f"these outputs fit no form of {head.family.name} with task={head.task!r} and "
        f"input_size={head.input_size}",
        f"found: {_listed(found)}",
    ]
    grids = [head.levels(strides) for strides in head.strides]
    forms = [form for form in head.family.forms if head.task in form.tasks]
    for form in forms:
        shapes = [
            _wanted(head, output, grids[0][0].slots) + " a level" * output.by_level
            for output in head.outputs(form.outputs)
        ]
        lines.append(f"wanted: {', '.join(shapes)}")
    for levels in grids * any(not form.free for form in forms):
        lines.append(
            f"with strides {tuple(level.stride for level in levels)}: "
            f"(H, W) = {', '.join(str((level.rows, level.columns)) for level in levels)} "
            f"and A = {sum(level.anchors for level in levels)}"
        )
    lines.append(
        f"C is {head.num_classes or 'the number of classes'}"
        + f", X is {head.extras or 'the number of prototypes'}" * (head.extras != 0)
        + ", and outputs are those of one image. Check family, input_size, task, strides, "
        "num_classes, keypoint_shape, anchors, layout and roles."
    )
    return "\n".join(lines)
