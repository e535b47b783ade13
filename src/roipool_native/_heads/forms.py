"""The notation in which a family of detectors is declared."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._core import arguments
from .._core.arguments import FLOAT32_MAX, brief
from ._pipeline import MAX_BINS

TASKS = ("detect", "pose", "segment", "obb")
BOX_FORMATS = ("cxcywh", "xyxy")
BOX_RULES = (*BOX_FORMATS, "anchor", "exp", "sides", "prior")
ROLES = ("boxes", "objectness", "scores", "sum", "extras", "prototypes", "rows", "packed")

# What each term holds. A number stands for that many box values.
_HOLDS = {
    "obj": "objectness",
    "C": "scores",
    "bg": "scores",
    "score": "scores",
    "class": "labels",
    "sum": "sum",
    "X": "extras",
}
_TERM = "|".join([r"[1-9]\d*", *_HOLDS])
_OUTPUT = re.compile(rf"(?:(level|grid|joined|free):)?(\[)?((?:{_TERM})(?:\+(?:{_TERM}))*)(?(2)\])")


def holds(term: str) -> str:
    return "boxes" if term.isdigit() else _HOLDS[term]


def checked_keypoint_shape(value: Any) -> tuple[int, int]:
    parts = [arguments.integer("keypoint_shape", part, 1) for part in arguments.items(value)]
    if len(parts) != 2 or parts[1] not in (2, 3):
        raise ValueError(f"keypoint_shape must be (K, 2) or (K, 3), got {brief(value)}")
    return parts[0], parts[1]


class Output(NamedTuple):
    """One output of a form, or one for each level."""

    scope: str
    terms: tuple[str, ...]
    optional: bool = False

    @property
    def by_level(self) -> bool:
        return self.scope in ("level", "grid")

    @property
    def role(self) -> str:
        if self.scope == "prototypes":
            return "prototypes"
        contents = {holds(term) for term in self.terms}
        return "rows" if "labels" in contents else "packed" if len(contents) > 1 else contents.pop()


class Form:
    """One way in which a family's networks are exported.

    Parameters
    ----------
    outputs : str
        Such as ``"level: 4; obj; C"``. ``;`` parts outputs, ``+`` joins values in one, and
        ``[ ]`` marks an optional output. A scope holds until the next one: ``level`` (a map or a
        table for each stride), ``grid`` (the same, shaped (B, H, W, values)), ``joined`` (one
        table of all anchors) or ``free`` (a table of any length). The values are a number of box
        values, ``obj``, ``C`` classes, ``bg`` (a background beside them, which makes the
        activation a softmax), ``score`` with ``class``, an unread ``sum``, and the task's ``X``.
    boxes : {"cxcywh", "xyxy", "anchor", "exp", "sides", "prior"} or None
        How the box values are decoded. None leaves it to the caller's ``box_format``.
    logits : bool
        Whether the scores are usually not activated.
    tasks : sequence of str, optional
        The tasks that are exported like this; by default all. Without ``X``, only "detect".

    Examples
    --------
    >>> rp.Form("level: 4; obj; C", "exp")
    Form('level: 4; obj; C', 'exp')
    """

    def __init__(
        self,
        outputs: str,
        boxes: str | None,
        *,
        logits: bool = False,
        tasks: Sequence[str] | None = None,
    ) -> None:
        self.text = outputs
        self.outputs = _parse(outputs)
        self.boxes = arguments.choice("boxes", boxes, (*BOX_RULES, None))
        self.logits = arguments.flag("logits", logits)
        self.terms = [term for output in self.outputs for term in output.terms]
        has_extras = any("X" in output.terms and not output.optional for output in self.outputs)
        possible = TASKS if has_extras else ("detect",)
        self.tasks = [arguments.choice("tasks", task, possible) for task in tasks or possible]
        self.box_values = next(int(term) for term in self.terms if term.isdigit())
        if self.box_values % 4 or self.box_values > (4 * MAX_BINS if boxes == "sides" else 4):
            raise ValueError(
                f"a box has 4 values, or for 'sides' 4 times up to {MAX_BINS}, got {outputs!r}"
            )
        if boxes is None and any(output.by_level for output in self.outputs):
            raise ValueError("box_format is not for level outputs, so their boxes cannot be None")
        if self.free and boxes not in (*BOX_FORMATS, None):
            raise ValueError(f"free outputs have no grid, so their boxes cannot be {boxes!r}")

    @property
    def free(self) -> bool:
        return self.outputs[0].scope == "free"

    def __repr__(self) -> str:
        return f"Form({self.text!r}, {self.boxes!r}{', logits=True' * self.logits})"


def _parse(text: str) -> tuple[Output, ...]:
    if not isinstance(text, str):
        raise TypeError(f"outputs must be a string such as 'level: 4+obj; C', got {brief(text)}")
    outputs: list[Output] = []
    for part in "".join(text.split()).split(";"):
        found = _OUTPUT.fullmatch(part)
        if not found or not (found[1] or outputs):
            raise ValueError(f"cannot read {part!r} in {text!r}, which is like 'level: 4+obj; C'")
        scope = found[1] or outputs[-1].scope
        outputs.append(Output(scope, tuple(found[3].split("+")), bool(found[2])))

    terms = ["4" if term.isdigit() else term for output in outputs for term in output.terms]
    scores = [[term for term in output.terms if holds(term) == "scores"] for output in outputs]
    needed = {holds(term) for output in outputs if not output.optional for term in output.terms}
    if not (
        len(set(terms)) == len(terms)
        and {"boxes", "scores"} <= needed
        and [run for run in scores if run] in ([["C"]], [["C", "bg"]], [["bg", "C"]], [["score"]])
        and ("bg" not in terms or re.search(r"C\s*\+\s*bg|bg\s*\+\s*C", text))
        and not {"bg", "obj"} <= set(terms)
        and ("score" in terms) == ("labels" in needed) == ("class" in terms)
        and len({output.scope == "free" for output in outputs}) == 1
    ):
        raise ValueError(
            "a form needs box values and one of C, C+bg, bg+C and score with class; no term may "
            f"come twice, nor obj with bg, nor free outputs with others; got {text!r}"
        )
    return tuple(outputs)


@dataclass(frozen=True)
class Family:
    """A family of detectors, for a `Decoder` to take in place of a name.

    Parameters
    ----------
    name : str
    forms : sequence of Form
    anchors : sequence, shape (levels, B, 2), optional
        The usual widths and heights, for the box rules "anchor" and "prior".
    anchors_per_cell : int or callable
        B for a family without `anchors`, or a function from the number of levels to B.
    offset : float
        Where in its cell an anchor lies, for the box rule "sides".
    tasks : sequence of str
    num_classes, keypoint_shape : optional
        Where all of the family's networks have the same. ``X`` is then those keypoints.
    keypoint_coding : (float, float)
        (gain, offset): a keypoint of a level is at ``(gain * v + cell + offset) * stride``.
    sigmoid_angle : bool
        Whether an angle beside "sides" is ``(sigmoid(v) - 0.25) * pi`` and not ``v``.
    anchors_last : bool
        Whether joined tables are usually (values, anchors).
    normalized : bool
        Whether decoded boxes are usually fractions of the input.
    geometric_mean : bool
        Whether a score is the square root of objectness times class.
    end_to_end : bool
        Whether the networks can do without NMS.

    Examples
    --------
    >>> fcos = rp.Family("fcos", [rp.Form("level: 4; obj; C", "sides", logits=True)])
    >>> decoder = rp.Decoder(fcos, 640, score_threshold=0.3, iou_threshold=0.6)
    """

    name: str
    forms: Sequence[Form]
    anchors: Sequence[Sequence[Sequence[float]]] | None = None
    anchors_per_cell: int | Callable[[int], int] = 1
    offset: float = 0.5
    tasks: Sequence[str] = ("detect",)
    num_classes: int | None = None
    keypoint_shape: tuple[int, int] | None = None
    keypoint_coding: tuple[float, float] = (1, 0)
    sigmoid_angle: bool = False
    anchors_last: bool = False
    normalized: bool = False
    geometric_mean: bool = False
    end_to_end: bool = False

    def __post_init__(self) -> None:
        listed = isinstance(self.forms, (list, tuple))
        if not (listed and self.forms and all(isinstance(form, Form) for form in self.forms)):
            raise TypeError(f"forms must be a list of Form, got {brief(self.forms)}")
        if not callable(self.anchors_per_cell):
            arguments.integer("anchors_per_cell", self.anchors_per_cell, 1)
        arguments.real("offset", self.offset, -FLOAT32_MAX, FLOAT32_MAX)
        for task in self.tasks:
            arguments.choice("each of tasks", task, TASKS)
        if self.num_classes is not None:
            arguments.integer("num_classes", self.num_classes, 1)
        if self.keypoint_shape is not None:
            object.__setattr__(self, "keypoint_shape", checked_keypoint_shape(self.keypoint_shape))
        if len(arguments.items(self.keypoint_coding)) != 2:
            raise ValueError(f"keypoint_coding must be a pair, got {brief(self.keypoint_coding)}")
        for number in self.keypoint_coding:
            arguments.real("keypoint_coding", number, -FLOAT32_MAX, FLOAT32_MAX)
        if self.geometric_mean and not all("obj" in form.terms for form in self.forms):
            raise ValueError("geometric_mean needs obj in every form")
