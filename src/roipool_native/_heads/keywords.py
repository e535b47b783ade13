"""Checks of `Decoder`'s keywords. Each returns them in a plain form."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

import numpy as np

from .._core import arguments, arrays
from .._core.arguments import brief
from .._core.types import Floats
from ._pipeline import MAX_LEVELS
from .forms import TASKS, Family, checked_keypoint_shape
from .shapes import MAP_AXES, USUAL_STRIDES, Head

T = TypeVar("T")

MAX_OUTPUTS = 64
MAX_INPUT_SIDE = 16384
_USUAL_POSE = (17, 3)


def _side(name: str, value: Any) -> int:
    return arguments.integer(name, value, 1, MAX_INPUT_SIDE)


def _at_most(name: str, value: Any, most: int) -> list[Any]:
    """The items of a sequence, which is measured before it is copied."""
    listed = isinstance(value, (list, tuple, range)) or (
        isinstance(value, np.ndarray) and value.ndim > 0
    )
    if listed and len(value) > most:
        raise ValueError(f"{name} may have at most {most} entries, got {len(value)}")
    return arguments.items(value)


def anchor_sizes(family: Family, anchors: Any) -> Floats | None:
    """The caller's anchors, or else the family's."""
    if anchors is None:
        anchors = family.anchors
    elif not any(form.boxes in ("anchor", "prior") for form in family.forms):
        raise ValueError(f"{family.name} has no anchors: leave them out")
    if anchors is None:
        return None
    sizes = arrays.dense_floats("anchors", anchors)
    if sizes.ndim != 3 or sizes.shape[2] != 2 or not sizes.size:
        raise ValueError(f"anchors must have shape (levels, B, 2), got {sizes.shape}")
    if not (np.isfinite(sizes).all() and sizes.min() > 0):
        raise ValueError("anchors must be finite and positive widths and heights, in pixels")
    return sizes.copy()


def _stride(value: Any) -> int:
    """Models often keep their strides as floats."""
    number = arguments.real("strides", value)
    return _side("strides", int(number) if number.is_integer() else number)


def _strides(strides: Any, anchor_levels: int | None) -> tuple[tuple[int, ...], ...]:
    choices: tuple[tuple[int, ...], ...] = USUAL_STRIDES
    if strides is not None:
        given = tuple(map(_stride, _at_most("strides", strides, MAX_LEVELS)))
        if not given or list(given) != sorted(set(given)):
            raise ValueError(f"strides must rise, from the finest level's, got {brief(strides)}")
        choices = (given,)
    fitting = tuple(choice for choice in choices if anchor_levels in (None, len(choice)))
    if not fitting:
        raise ValueError(f"anchors has {anchor_levels} levels, so give as many strides")
    return fitting


def _keypoint_shape(family: Family, task: str, value: Any) -> tuple[int, int] | None:
    if value is None:
        return family.keypoint_shape or (_USUAL_POSE if task == "pose" else None)
    shape = checked_keypoint_shape(_at_most("keypoint_shape", value, 2))
    if family.keypoint_shape not in (None, shape):
        raise ValueError(f"{family.name}'s keypoint_shape is {family.keypoint_shape}, got {shape}")
    if task != "pose" and not family.keypoint_shape:
        raise ValueError(f"keypoint_shape is for task='pose', got task={task!r}")
    return shape


def checked_head(
    family: Family,
    input_size: Any,
    task: Any,
    num_classes: Any,
    keypoint_shape: Any,
    strides: Any,
    anchors: Any,
    layout: Any,
) -> tuple[Head, Floats | None]:
    """What bears on the outputs' shapes, and the anchors' sizes."""
    task = arguments.choice("task", task, TASKS)
    arguments.choice(f"{family.name}'s task", task, family.tasks)
    if num_classes is not None:
        num_classes = arguments.integer("num_classes", num_classes, 1)
    elif task == "pose" and keypoint_shape is None:
        num_classes = 1
    sizes = anchor_sizes(family, anchors)
    head = Head(
        family=family,
        input_size=arguments.pair("input_size", input_size, _side),
        task=task,
        num_classes=family.num_classes or num_classes,
        keypoint_shape=_keypoint_shape(family, task, keypoint_shape),
        strides=_strides(strides, None if anchors is None or sizes is None else len(sizes)),
        slots=None if sizes is None else sizes.shape[1],
        layout=arguments.choice("layout", layout, (*MAP_AXES, None)),
    )
    return head, sizes


class PerOutput(Generic[T]):
    """A keyword with an entry for each output: in a list, or by name for a dict."""

    def __init__(self, name: str, value: Any, check: Callable[[str, Any], T | None]) -> None:
        self.name, self.given, self.by_name = name, value is not None, isinstance(value, Mapping)
        if self.by_name and len(value) > MAX_OUTPUTS:
            raise ValueError(f"{name} may have at most {MAX_OUTPUTS} entries, got {len(value)}")
        pairs = value.items() if self.by_name else enumerate(_at_most(name, value, MAX_OUTPUTS))
        self.entries = {key: check(f"{name}[{key!r}]", entry) for key, entry in pairs}

    def for_outputs(self, keys: list[Any], by_name: bool) -> list[T | None]:
        if self.given and self.by_name != by_name:
            kind = f"a dict with the keys {brief(keys)}" if by_name else "a list"
            raise ValueError(f"outputs is {kind}, so {self.name} must be one too")
        if self.given and not by_name and len(self.entries) != len(keys):
            raise ValueError(
                f"{self.name} must have an entry for each of the {len(keys)} outputs "
                f"(None for none), got {len(self.entries)}"
            )
        unknown = [key for key in self.entries if key not in keys] if self.given else []
        if unknown:
            raise ValueError(f"{self.name} names {brief(unknown)}, but the outputs are {keys}")
        return [self.entries.get(key) for key in keys]
