"""The detector families that `Decoder` knows by name."""

from __future__ import annotations

from dataclasses import replace

from .forms import TASKS, Family, Form

_YOLOV5 = Family(
    "yolov5",
    [
        Form("joined: 4+obj+C", "cxcywh"),
        Form("level: 4+obj+C", "anchor"),
        Form("grid: 4+obj+C", "anchor", logits=True),
    ],
    anchors=[
        [(10, 13), (16, 30), (33, 23)],
        [(30, 61), (62, 45), (59, 119)],
        [(116, 90), (156, 198), (373, 326)],
    ],
)
_YOLOV7 = replace(
    _YOLOV5,
    name="yolov7",
    anchors=[
        [(12, 16), (19, 36), (40, 28)],
        [(36, 75), (76, 55), (72, 146)],
        [(142, 110), (192, 243), (459, 401)],
    ],
)
_YOLOX = Family(
    "yolox",
    [
        Form("joined: 4+obj+C", "exp"),
        Form("level: 4+obj+C", "exp"),
        Form("level: 4; obj; C", "exp"),
    ],
)
_YOLOV6 = Family(
    "yolov6",
    [
        Form("joined: 4+obj+C", "cxcywh"),
        Form("level: 4; C; [sum]", "sides"),
        Form("level: 68; C; [sum]", "sides"),
    ],
)
_YOLOV8 = Family(
    "yolov8",
    [
        Form("joined: 4+C+X", "cxcywh"),
        Form("joined: 4; C", "cxcywh"),
        Form("level: 64; C; [sum]; X", "sides"),
        Form("level: 64+C; joined: X", "sides", logits=True),
    ],
    tasks=TASKS,
    keypoint_coding=(2, 0),
    sigmoid_angle=True,
    anchors_last=True,
)
_END_TO_END = [
    Form("free: 4+score+class+X", "xyxy", tasks=("detect", "pose", "segment")),
    Form("free: 4+score+class+X", "cxcywh", tasks=("obb",)),
    Form("joined: 4+C+X", None),
    Form("joined: 4; C", "xyxy"),
]
_YOLOV10 = Family(
    "yolov10",
    [*_END_TO_END, Form("level: 64; C; [sum]", "sides")],
    anchors_last=True,
    end_to_end=True,
)
_YOLO26 = Family(
    "yolo26",
    [
        *_END_TO_END,
        Form("level: 4; C; X", "sides", logits=True),
        Form("level: 4; C; sum; X", "sides"),
    ],
    tasks=TASKS,
    keypoint_coding=(1, 0.5),
    anchors_last=True,
    end_to_end=True,
)
_PICODET = Family("picodet", [Form("level: 32; C", "sides"), Form("joined: C+32", "sides")])


def _scrfd_anchors_per_cell(levels: int) -> int:
    return 1 if levels == 5 else 2


_SCRFD = Family(
    "scrfd",
    [Form("level: 4; C; [X]", "sides")],
    anchors_per_cell=_scrfd_anchors_per_cell,
    offset=0,
    num_classes=1,
    keypoint_shape=(5, 2),
)
_YUNET = Family(
    "yunet",
    [Form("level: 4; obj; C; X", "exp")],
    num_classes=1,
    keypoint_shape=(5, 2),
    geometric_mean=True,
)
_RETINAFACE = Family(
    "retinaface",
    [Form("joined: 4; bg+C; X", "prior"), Form("level: 4; bg+C; X", "prior", logits=True)],
    anchors=[[(16, 16), (32, 32)], [(64, 64), (128, 128)], [(256, 256), (512, 512)]],
    num_classes=1,
    keypoint_shape=(5, 2),
)
_DETR = Family(
    "detr", [Form("free: 4; C+bg", "cxcywh", logits=True)], normalized=True, end_to_end=True
)
_RTDETR = Family(
    "rtdetr",
    [
        Form("free: 4; C", "cxcywh", logits=True),
        Form("free: 4+C", "cxcywh"),
        Form("free: 4+score+class", "cxcywh"),
    ],
    normalized=True,
    end_to_end=True,
)

FAMILIES = {
    family.name: family
    for family in (
        _YOLOV5,
        _YOLOV6,
        _YOLOV7,
        replace(_YOLOV5, name="yolov7_tiny"),
        _YOLOV8,
        _YOLOV10,
        replace(_YOLOV8, name="yolo11"),
        _YOLO26,
        _YOLOX,
        _PICODET,
        replace(_PICODET, name="nanodet_plus", offset=0),
        _SCRFD,
        _YUNET,
        _RETINAFACE,
        _DETR,
        _RTDETR,
    )
}
