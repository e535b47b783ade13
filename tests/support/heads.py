"""Made-up outputs for every way in which a known family is exported, and what they should give."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from reference import heads as reference
from reference.heads import Rules

import roipool_native as rp

DTYPES = [np.float32, np.float16, np.uint8, np.int8, np.uint16, np.int16, np.float64]
THRESHOLDS = {"score_threshold": 0.3, "iou_threshold": 0.5}
YOLOV5_ANCHORS = np.reshape(
    [10, 13, 16, 30, 33, 23, 30, 61, 62, 45, 59, 119, 116, 90, 156, 198, 373, 326], (3, 3, 2)
)
YOLOV7_ANCHORS = np.reshape(
    [12, 16, 19, 36, 40, 28, 36, 75, 76, 55, 72, 146, 142, 110, 192, 243, 459, 401], (3, 3, 2)
)
FACE_ANCHORS = np.repeat([16, 32, 64, 128, 256, 512], 2).reshape(3, 2, 2)
ROLES = {"b": "boxes", "o": "objectness", "s": "scores", "u": "sum", "x": "extras", "l": "labels"}


@dataclass
class Export:
    """`outputs` has a word for each: its shape, a colon, and a letter of ROLES for each part."""

    family: str
    outputs: str
    rules: Rules
    box_values: int = 4
    extras: int = 0
    classes: int | None = None  # if the family fixes it
    slots: int = 1
    anchors: object = None
    keywords: dict = field(default_factory=dict)


def _anchored(family, outputs, rules, anchors):
    return Export(family, outputs, rules, slots=3, anchors=anchors)


def _face(family, outputs, rules, slots, anchors=None):
    rules.point_size = 2
    return Export(family, outputs, rules, 4, 10 * ("x" in outputs), 1, slots, anchors)


def _task(task, family, outputs, rules, box_values=4, **keywords):
    extras = {"pose": 15, "segment": 8, "obb": 1}[task]
    keywords.update(task=task, **({"keypoint_shape": (5, 3)} if task == "pose" else {}))
    return Export(family, outputs, rules, box_values, extras, keywords=keywords)


_MAPS = "map:b map:s map:x"
EXPORTS = {
    "yolov5_joined": _anchored("yolov5", "table:bos", Rules("cxcywh"), None),
    "yolov5_maps": _anchored("yolov5", "map:bos", Rules("anchor"), YOLOV5_ANCHORS),
    "yolov7_grids": _anchored("yolov7", "grid:bos", Rules("anchor", "sigmoid"), YOLOV7_ANCHORS),
    "yolov7_tiny": _anchored("yolov7_tiny", "level:bos", Rules("anchor"), YOLOV5_ANCHORS),
    "yolox_joined": Export("yolox", "table:bos", Rules("exp")),
    "yolox_maps": Export("yolox", "map:bos", Rules("exp")),
    "yolox_split": Export("yolox", "map:b map:o map:s", Rules("exp")),
    "yolov6_joined": Export("yolov6", "table:bos", Rules("cxcywh")),
    "yolov6_maps": Export("yolov6", "map:b map:s", Rules("sides")),
    "yolov6_bins": Export("yolov6", "map:b map:s map:u", Rules("sides"), 68),
    "yolov8_joined": Export("yolov8", "columns:bs", Rules("cxcywh")),
    "yolov8_cut": Export(
        "yolo11",
        "columns:b columns:s",
        Rules("cxcywh", normalized=True),
        keywords={"normalized": True},
    ),
    "yolov8_maps": Export("yolov8", "map:b map:s map:u", Rules("sides"), 64),
    "yolov8_bare": Export("yolov8", "map:bs", Rules("sides", "sigmoid"), 64),
    "pose_joined": _task("pose", "yolov8", "columns:bsx", Rules("cxcywh", keypoints="decoded")),
    "pose_maps": _task("pose", "yolov8", _MAPS, Rules("sides", keypoints=(2, 0)), 64),
    "pose_bare": _task(
        "pose", "yolov8", "map:bs points:x", Rules("sides", "sigmoid", keypoints="decoded"), 64
    ),
    "segment_joined": _task("segment", "yolov8", "columns:bsx", Rules("cxcywh")),
    "segment_maps": _task("segment", "yolov8", _MAPS, Rules("sides"), 64),
    "segment_bare": _task("segment", "yolov8", "map:bs columns:x", Rules("sides", "sigmoid"), 64),
    "obb_joined": _task("obb", "yolov8", "columns:bsx", Rules("cxcywh", angle="radians")),
    "obb_maps": _task("obb", "yolov8", _MAPS, Rules("sides", angle="logit"), 64),
    "obb_bare": _task(
        "obb", "yolov8", "map:bs columns:x", Rules("sides", "sigmoid", angle="probability"), 64
    ),
    "yolov10_rows": Export("yolov10", "free:bsl", Rules("xyxy")),
    "yolov10_maps": Export("yolov10", "map:b map:s", Rules("sides"), 64),
    "yolo26_joined": Export("yolo26", "columns:bs", Rules("xyxy"), keywords={"box_format": "xyxy"}),
    "yolo26_cut": Export("yolo26", "columns:b columns:s", Rules("xyxy")),
    "yolo26_summed": Export("yolo26", "map:b map:s map:u", Rules("sides")),
    "yolo26_pose": _task("pose", "yolo26", _MAPS, Rules("sides", "sigmoid", keypoints=(1, 0.5))),
    "yolo26_obb": _task("obb", "yolo26", _MAPS, Rules("sides", "sigmoid", angle="radians")),
    "yolo26_obb_rows": _task("obb", "yolo26", "free:bslx", Rules("cxcywh", angle="radians")),
    "yolo26_segment_rows": _task("segment", "yolo26", "free:bslx", Rules("xyxy")),
    "picodet": Export("picodet", "level:b level:s", Rules("sides"), 32),
    "nanodet_plus": Export("nanodet_plus", "table:sb", Rules("sides", offset=0), 32),
    "scrfd": _face("scrfd", "level:b level:s", Rules("sides", offset=0), 2),
    "scrfd_maps": _face("scrfd", _MAPS, Rules("sides", offset=0, keypoints=(1, 0)), 2),
    "yunet": _face(
        "yunet",
        "level:b level:o level:s level:x",
        Rules("exp", geometric_mean=True, keypoints=(1, 0)),
        1,
    ),
    "retinaface": _face(
        "retinaface",
        "table:b table:s table:x",
        Rules("prior", background=0, keypoints="prior"),
        2,
        FACE_ANCHORS,
    ),
    "retinaface_maps": _face(
        "retinaface", _MAPS, Rules("prior", "softmax", 0, keypoints="prior"), 2, FACE_ANCHORS
    ),
    "detr": Export("detr", "free:b free:s", Rules("cxcywh", "softmax", -1, normalized=True)),
    "rtdetr": Export("rtdetr", "free:b free:s", Rules("cxcywh", "sigmoid", normalized=True)),
    "rtdetr_packed": Export("rtdetr", "free:bs", Rules("cxcywh", normalized=True)),
}


def _values(rng, export, size, count, classes, firing):
    """Real values of every part, with `firing` anchors that are likely to pass the threshold."""
    rules, rows = export.rules, "l" in export.outputs.split(":")[-1]
    boxes = rng.uniform(0.2, 0.8, (count, export.box_values))
    if export.box_values > 4:
        boxes = rng.normal(0, 2, boxes.shape)
    elif rules.boxes == "sides":
        boxes *= 4
    elif rules.boxes in ("cxcywh", "xyxy"):
        boxes[:, 2:] = boxes[:, 2:] / 2 + boxes[:, :2] * (rules.boxes == "xyxy")
        boxes *= 1 if rules.normalized else np.tile(size[::-1], 2)
    scores = rng.uniform(0.001, 0.02, (count, 1 if rows else classes))
    anchors = rng.choice(count, firing)
    scores[anchors, rng.choice(scores.shape[1], firing)] = rng.uniform(0.5, 0.99, firing)
    scores[anchors[::4], 0] = rng.uniform(0.5, 0.99, len(anchors[::4]))
    objectness = rng.uniform(0.4, 0.99, (count, 1))
    if rules.background is not None:
        place = 0 if rules.background == 0 else classes
        scores = np.insert(scores, place, 1 - scores.max(1), axis=1)
    if rules.activation == "softmax":
        scores = np.log(scores) + rng.normal(0, 1, (count, 1))
    elif rules.activation:
        scores, objectness = (np.log(p / (1 - p)) for p in (scores, objectness))
    return {
        "b": boxes,
        "o": objectness,
        "s": scores,
        "u": scores.sum(1, keepdims=True),
        "x": rng.normal(0, 1, (count, export.extras)),
        "l": rng.integers(0, classes, (count, 1)).astype(float),
    }


def stored(values, dtype):
    """Return the values in `dtype`, their quant, and what they then stand for."""
    if np.dtype(dtype).kind == "f":
        return values.astype(dtype), None, values.astype(dtype).astype(float)
    limits, low = np.iinfo(dtype), min(values.min(), 0)
    scale = float(np.float32((max(values.max(), 0) - low) / (limits.max - limits.min)))
    zero = int(limits.min - round(low / scale))
    whole = (np.rint(values / scale) + zero).clip(limits.min, limits.max)
    return whole.astype(dtype), (scale, zero), (whole - zero) * scale


def _shaped(table, kind, cells, slots, layout):
    if kind == "map":
        table = table.reshape(*cells, -1)
        table = table.transpose(2, 0, 1) if layout == "NCHW" else table
    elif kind == "grid":
        table = table.reshape(*cells, slots, -1).transpose(2, 0, 1, 3)
    elif kind in ("columns", "points"):
        table = table.T if kind == "columns" else table.T.reshape(-1, 3, len(table))
    return table.copy()[None]


class Scene(NamedTuple):
    export: Export
    size: tuple
    outputs: list
    quants: list
    roles: list
    head: dict
    cells: list

    def decoder(self, **keywords):
        keywords = {**THRESHOLDS, **self.export.keywords, "quants": self.quants, **keywords}
        return rp.Decoder(self.export.family, self.size, **keywords)

    def expected(self, **keywords):
        keywords = {**THRESHOLDS, **keywords}
        return reference.decode(self.head, self.export.rules, self.size, self.cells, **keywords)

    def shuffled(self, rng):
        order = rng.permutation(len(self.outputs))
        lists = {name: getattr(self, name) for name in ("outputs", "quants", "roles")}
        return self._replace(**{name: [items[i] for i in order] for name, items in lists.items()})


def make_scene(
    rng, export, size=(64, 96), classes=5, dtypes=(np.float32,), layout="NCHW", firing=12, edit=None
):
    """Each output takes one of `dtypes`. `edit` may change the real values first."""
    strides, free = (8, 16, 32), export.outputs.startswith("free")
    grids = [(-(-size[0] // stride), -(-size[1] // stride)) for stride in strides]
    ends = np.cumsum([0] + [rows * columns * export.slots for rows, columns in grids])
    values = _values(rng, export, size, 50 if free else ends[-1], export.classes or classes, firing)
    if edit:
        edit(values)
    outputs, head = [], {}
    for word in export.outputs.split():
        kind, parts = word.split(":")
        table = np.hstack([values[part] for part in parts])
        role = "rows" if "l" in parts else "packed" if len(parts) > 1 else ROLES[parts]
        spans = zip(grids, ends, ends[1:]) if kind in ("map", "grid", "level") else [(0, 0, None)]
        for cells, start, stop in spans:
            dtype = dtypes[rng.integers(len(dtypes))]
            raw, quant, table[start:stop] = stored(table[start:stop], dtype)
            outputs.append((_shaped(raw, kind, cells, export.slots, layout), quant, role))
        widths = np.cumsum([values[part].shape[1] for part in parts])
        head.update(zip(map(ROLES.get, parts), np.split(table, widths, axis=1)))
    if export.keywords.get("task") == "segment":
        cells = -(-size[0] // 4), -(-size[1] // 4)
        table = rng.normal(0, 1, (cells[0] * cells[1], export.extras))
        raw, quant, real = stored(table, dtypes[rng.integers(len(dtypes))])
        outputs.append((_shaped(raw, "map", cells, 1, layout), quant, "prototypes"))
        head["prototypes"] = real.T.reshape(-1, *cells)
    cells = reference.grid(size, strides, export.slots, export.anchors)
    return Scene(export, size, *map(list, zip(*outputs)), head, cells)


def assert_objects(objects, expected):
    """Near ties may go either way, so objects are paired by anchor and class."""
    assert (np.diff(objects.scores) <= 0).all()
    ours = objects[np.lexsort((objects.classes, objects.anchors))]
    order = np.lexsort((expected["classes"], expected["anchors"]))
    for name in "anchors", "classes", "scores", "boxes", "keypoints", "rotated_boxes":
        got = getattr(ours, name)
        assert (got is None) == (name not in expected), name
        if got is not None:
            want, atol = expected[name][order], 1e-5 if name == "scores" else 0.005
            assert (got.shape, got.dtype) == (want.shape, "i8" if want.dtype.kind == "i" else "f4")
            assert np.allclose(got, want, 1e-6, atol, equal_nan=True), (name, got, want)
    assert (ours.masks is None) == ("mask_logits" not in expected)
    if ours.masks is not None:
        logits, masks = expected["mask_logits"][order], np.asarray(ours.masks)
        inside = reference.inside(ours.boxes, logits.shape[1:])
        assert masks.shape == logits.shape
        assert not (masks & ~inside).any()
        assert (masks == (logits > 0))[inside & (np.abs(logits) > 1e-3)].all()


def assert_same(objects, others):
    for name, value in vars(objects).items():
        other = getattr(others, name)
        assert (value is None) == (other is None), name
        assert value is None or np.array_equal(value, other), name
