"""From a detector's raw outputs to objects."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping, Sequence, ValuesView
from typing import Any, NamedTuple

import numpy as np

from .._boxes._overlap import suppress
from .._core import arguments
from .._core._buffers import real_array
from .._core.arguments import brief
from .._core.backends import selected
from .._core.masks import Masks
from .._core.placement import Placement
from .._core.quant import as_quant, is_quantized, quant_for
from .._core.types import Array, ArrayLike, DType, Quant, Size
from ._pipeline import Outputs, Pipeline
from .binding import Overrides, Rules, bind_levels, rules_for
from .families import FAMILIES
from .forms import BOX_FORMATS, ROLES, Family
from .keywords import MAX_OUTPUTS, PerOutput, checked_head
from .misreading import Checks
from .objects import Objects
from .reading import Found, Reading, describe, describe_place, recognise

_Pair = tuple[int, int]

_MAX_SCORES = 2**31 - 1
# A mask's logits are floats, whose bytes must fit a 32-bit size.
_MAX_PROTOTYPE_CELLS = 2**28
_REMEMBERED_READINGS = 64
_ROTATED_RULES = {"probiou": "probiou", "polygon": "rotated"}


class _Plan(NamedTuple):
    """All that follows from one set of names, shapes and types."""

    names: tuple[Any, ...] | None
    found: list[Found]
    dtypes: list[DType]
    reading: Reading
    rules: Rules
    checks: Checks
    pipeline: Pipeline


class Decoder:
    """Turn the raw outputs of a detector into `Objects`, one image a call.

    Outputs are recognised by their shapes, once for each set of them, and are read where they lie:
    in any order, NCHW or NHWC, floats or 8- and 16-bit integers. ``repr(decoder)`` shows how the
    last ones were read. Several threads may call one decoder.

    Parameters
    ----------
    family : str or Family
        "yolov5", "yolov6", "yolov7", "yolov7_tiny", "yolov8", "yolov10", "yolo11", "yolo26",
        "yolox", "picodet", "nanodet_plus", "scrfd", "yunet", "retinaface", "detr" or "rtdetr".
    input_size : int or (int, int)
        The network's (height, width).
    score_threshold : float
        A score must exceed this.
    iou_threshold : float, optional
        As for `nms`. Only yolov10, yolo26, detr and rtdetr can do without.
    task : {"detect", "pose", "segment", "obb"}
        The last three are for yolov8, yolo11 and yolo26.
    num_classes : int, optional
        Needed only where shapes leave it open.
    keypoint_shape : (int, int), optional
        (K, 2) or (K, 3), for "pose". Without it a pose is (17, 3) and, by default, one class.
    activated : bool, optional
        Whether scores are probabilities and not logits, if the export differs from the usual one.
    normalized : bool, optional
        Whether decoded boxes and keypoints are fractions of the input. By default only those of
        detr and rtdetr are.
    box_format : {"cxcywh", "xyxy"}, optional
        For joined outputs whose boxes the network has decoded, in place of the family's rule.
    strides : sequence of int, optional
        Rising. By default (8, 16, 32), that with 64, and that with 128 too are tried.
    anchors : array_like, shape (levels, B, 2), optional
        Widths and heights in pixels, for yolov5, yolov7 and retinaface.
    layout : {"NCHW", "NHWC"}, optional
        Needed only where shapes leave it open.
    roles : list or dict, optional
        Likewise. For each output None, "boxes", "objectness", "scores", "sum", "extras",
        "prototypes", "rows" or "packed".
    quants : list or dict, optional
        For each output its (scale, zero_point), or None if it holds floats. Like `roles`, a dict
        by name if the outputs are one.
    multi_label : bool
        Make every class of an anchor a candidate, and not only its best.
    class_agnostic : bool
        Let boxes of different classes suppress each other.
    max_detections : int, optional
    rotated_nms : {"probiou", "polygon"}
        For "obb": Ultralytics' rule, or the exact overlap of `nms_rotated`.
    clip : bool
        Clamp boxes and keypoints to the frame, or without a placement to the input.

    Examples
    --------
    >>> output = np.zeros((1, 84, 8400), np.float32)
    >>> output[0, :4, 7], output[0, 4 + 16, 7] = (320, 320, 100, 50), 0.9
    >>> decoder = rp.Decoder("yolov8", 640, score_threshold=0.25, iou_threshold=0.45)
    >>> decoder(output, rp.Placement((720, 1280), 640))
    Objects: 1
      class  score       x1       y1       x2       y2
         16  0.900    540.0    310.0    740.0    410.0
    """

    def __init__(
        self,
        family: str | Family,
        input_size: Size,
        *,
        score_threshold: float,
        iou_threshold: float | None = None,
        task: str = "detect",
        num_classes: int | None = None,
        keypoint_shape: Sequence[int] | None = None,
        activated: bool | None = None,
        normalized: bool | None = None,
        box_format: str | None = None,
        strides: Sequence[int] | None = None,
        anchors: ArrayLike | None = None,
        layout: str | None = None,
        roles: Sequence[str | None] | Mapping[Any, str | None] | None = None,
        quants: Sequence[Quant | None] | Mapping[Any, Quant | None] | Quant | None = None,
        multi_label: bool = False,
        class_agnostic: bool = False,
        max_detections: int | None = None,
        rotated_nms: str = "probiou",
        clip: bool = False,
    ) -> None:
        if not isinstance(family, Family):
            family = FAMILIES[arguments.choice("family", family, FAMILIES)]
        self._head, sizes = checked_head(
            family, input_size, task, num_classes, keypoint_shape, strides, anchors, layout
        )
        self._given = Overrides(
            None if activated is None else arguments.flag("activated", activated),
            None if normalized is None else arguments.flag("normalized", normalized),
            arguments.choice("box_format", box_format, (*BOX_FORMATS, None)),
            sizes,
        )
        self._score_threshold = arguments.real("score_threshold", score_threshold)
        if iou_threshold is not None:
            iou_threshold = arguments.real("iou_threshold", iou_threshold, 0, 1)
        elif not family.end_to_end:
            raise ValueError(f"{family.name} needs NMS: give an iou_threshold, such as 0.45")
        self._iou_threshold = iou_threshold
        self._roles = PerOutput("roles", roles, _role)
        self._quants = PerOutput("quants", [quants] if _is_pair(quants) else quants, as_quant)
        self._multi_label = arguments.flag("multi_label", multi_label)
        self._class_agnostic = arguments.flag("class_agnostic", class_agnostic)
        self._max_detections = arguments.limit("max_detections", max_detections)
        rotated = _ROTATED_RULES[arguments.choice("rotated_nms", rotated_nms, _ROTATED_RULES)]
        self._overlap = rotated if self._head.task == "obb" else "iou"
        self._clip = arguments.flag("clip", clip)
        self._plans: dict[object, _Plan] = {}
        self._last: _Plan | None = None

    def __call__(
        self,
        outputs: Sequence[ArrayLike] | Mapping[Any, ArrayLike] | ArrayLike,
        placement: Placement | None = None,
    ) -> Objects:
        """Decode one image's outputs: a list of arrays, a dict of them, or a lone array.

        With the `placement` that `letterbox` gave, results are in the frame's pixels, and masks
        have its size. The outputs are not written to, and no reference to them is kept.
        """
        frame = self._frame(placement)
        names, values = _named(outputs)
        plan = self._last
        held = plan.pipeline.hold(values) if plan and plan.names == names else None
        if not (plan and held):
            keys = range(len(values)) if names is None else names
            arrays = [real_array(f"outputs[{key!r}]", value) for key, value in zip(keys, values)]
            plan = self._last = self._plan(names, arrays)
            native = [array.astype(dtype, copy=False) for array, dtype in zip(arrays, plan.dtypes)]
            held = plan.pipeline.hold(native)
            if not held:
                raise ValueError("an output changed its shape during the call")
        held.set_frame(*frame, self._clip)
        return self._decode(plan, held, frame[0])

    def _frame(self, placement: Placement | None) -> tuple[_Pair, _Pair, _Pair]:
        """The frame's size, the picture's, and the padding before it."""
        size = self._head.input_size
        if placement is None:
            return size, size, (0, 0)
        if not isinstance(placement, Placement):
            raise TypeError(f"placement must be a Placement, got {brief(placement)}")
        if placement.input_size != size:
            raise ValueError(
                f"the placement's input_size is {placement.input_size}, but the decoder's is {size}"
            )
        return placement.frame_size, placement.picture_size, placement.padding

    def _plan(self, names: tuple[Any, ...] | None, arrays: list[Array]) -> _Plan:
        key = names, *[(array.shape, array.dtype) for array in arrays]
        plan = self._plans.get(key)
        if plan is None:
            if len(self._plans) >= _REMEMBERED_READINGS:
                self._plans = {}
            plan = self._plans[key] = self._new_plan(names, arrays)
        return plan

    def _new_plan(self, names: tuple[Any, ...] | None, arrays: list[Array]) -> _Plan:
        head, by_name = self._head, names is not None
        keys = list(range(len(arrays)) if names is None else names)
        dtypes = [array.dtype.newbyteorder("=") for array in arrays]
        for name, dtype in zip(keys, dtypes):
            if not (is_quantized(dtype) or dtype.char in "efd"):
                raise TypeError(
                    f"outputs[{name!r}] must hold floats, or integers of 8 or 16 bits, got {dtype}"
                )
        found = [
            Found(f"[{name!r}]", array.shape, role)
            for name, array, role in zip(keys, arrays, self._roles.for_outputs(keys, by_name))
        ]
        reading = recognise(head, found)
        rules = rules_for(head, reading, self._given)
        quants = [
            quant_for(f"quants[{name!r}]", quant, dtype)
            for name, quant, dtype in zip(keys, self._quants.for_outputs(keys, by_name), dtypes)
        ]
        anchors = sum(level.anchors for level in reading.levels)
        arguments.integer("the number of scores", anchors * rules.columns, 0, _MAX_SCORES)

        cells = head.prototype_level()
        if head.task == "segment":
            arguments.integer("the cells of a prototype", cells.anchors, 0, _MAX_PROTOTYPE_CELLS)
        levels = bind_levels(reading, rules, self._given.anchors, dtypes, quants)
        checks = Checks(head, self._given, rules, reading.by_level)
        checks.quants(levels)
        pipeline = Pipeline(
            [array.shape for array in arrays],
            dtypes,
            levels,
            rules,
            head.input_size,
            (reading.extras, cells.rows, cells.columns),
            self._score_threshold,
            self._multi_label,
        )
        return _Plan(names, found, dtypes, reading, rules, checks, pipeline)

    def _decode(self, plan: _Plan, outputs: Outputs, frame_size: _Pair) -> Objects:
        backend, rules = selected.backend, plan.rules
        plan.checks.first_scores(outputs)
        boxes, classes = outputs.candidates(backend)

        groups, group_count = None, 1
        if self._iou_threshold is not None and not self._class_agnostic:
            groups, group_count = classes, rules.columns
            if plan.reading.classes is None:
                labels, places = np.unique(classes, return_inverse=True)
                groups, group_count = places.astype(np.int64), len(labels) or 1
        kept = suppress(
            backend,
            boxes,
            None,
            groups,
            group_count,
            1.0 if self._iou_threshold is None else self._iou_threshold,
            math.nan,
            self._max_detections,
            None,
            self._overlap,
        )

        fields, reach = outputs.keep(kept)
        objects = Objects(*fields)
        if len(boxes):
            plan.checks.candidates(outputs, reach[0])
        if len(kept):
            plan.checks.kept(objects.scores.item(0), reach)
        if rules.points:
            objects.keypoints = outputs.keypoints(objects.anchors)
        if self._head.task == "segment":
            objects.masks = Masks(
                *outputs.masks(backend, objects.anchors, objects.boxes), frame_size
            )
        return objects

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_plans": {}, "_last": None}

    def __repr__(self) -> str:
        head, plan = self._head, self._last
        call = (
            f"Decoder({head.family.name!r}, {head.input_size}, task={head.task!r}, "
            f"score_threshold={self._score_threshold}, iou_threshold={self._iou_threshold})"
        )
        if plan is None:
            return call
        rules = plan.rules
        lines = [
            call,
            f"reads {describe(plan.reading)}",
            f"boxes: {rules.boxes}{', normalized' * rules.normalized}; scores: "
            + (f"logits, by {rules.activation}" if rules.activation else "probabilities"),
        ]
        for array, dtype, place in zip(plan.found, plan.dtypes, plan.reading.places):
            lines.append(
                f"{array.name} {dtype} {array.shape}: {describe_place(plan.reading, place)}"
            )
        return "\n  ".join(lines)


def _role(name: str, value: Any) -> str | None:
    return arguments.choice(name, value, (*ROLES, None))


def _is_pair(quants: Any) -> bool:
    """Whether this is a lone output's (scale, zero_point), and not a list of such."""
    return (
        isinstance(quants, (tuple, list)) and bool(quants) and isinstance(quants[0], numbers.Real)
    )


def _named(outputs: Any) -> tuple[tuple[Any, ...] | None, Sequence[Any]]:
    """The outputs' names, if they have any, and their values."""
    if isinstance(outputs, np.ndarray):
        return None, (outputs,)
    listed = isinstance(outputs, (list, tuple, ValuesView))
    if not (listed or isinstance(outputs, Mapping)):
        return None, (outputs,)
    if not 0 < len(outputs) <= MAX_OUTPUTS:
        raise ValueError(f"outputs must be 1 to {MAX_OUTPUTS} arrays, got {len(outputs)}")
    return (None, tuple(outputs)) if listed else (tuple(outputs), tuple(outputs.values()))
