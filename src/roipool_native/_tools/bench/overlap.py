"""The suites for overlap and suppression."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import roipool_native as rp

from . import peers
from .checks import on_scalar
from .harness import Array, Call, Contender, Figure, Options, Table
from .workloads import detections

IOU, SOFT_SCORE, SIGMA = 0.5, 0.05, 0.5
IMAGE = (800, 1216)


def _nms(count: int, options: Options) -> list[Contender]:
    boxes, scores = detections(count)
    run = partial(rp.nms, boxes, scores, IOU)
    check = partial(np.array_equal, on_scalar(run))
    contenders = [Contender("ours", run, check)]
    if "onnxruntime" in options.peers:
        inputs: dict[str, Array] = {
            "boxes": boxes[None],
            "scores": scores[None, None],
            "limit": np.array([count], np.int64),
            "iou": np.array([IOU], np.float32),
        }
        session = peers.onnx_session("NonMaxSuppression", inputs, np.int64)
        run = partial(session.run, ["y"], inputs)  # the output's size is not known in advance
        contenders.append(Contender("onnxruntime", run, lambda got: check(got[0][:, 2])))
    return contenders


def _boxes(rng: np.random.Generator, count: int) -> Array:
    """Return (cx, cy, w, h), with sides log-uniform from 32 to 400, wholly within the image."""
    sides = np.exp(rng.uniform(np.log(32), np.log(400), (count, 2)))
    return np.hstack([sides / 2 + rng.random((count, 2)) * (IMAGE[::-1] - sides), sides])


def _corners(boxes: Array) -> Array:
    centres, halves = boxes[:, :2], boxes[:, 2:4] / 2
    return np.hstack([centres - halves, centres + halves]).astype(np.float32)


def _clusters() -> tuple[Array, Array]:
    """Return 20 noisy copies of each of 50 rotated boxes, and their scores."""
    rng = np.random.default_rng(0)
    boxes = np.column_stack([_boxes(rng, 50), rng.uniform(-np.pi, np.pi, 50)]).repeat(20, axis=0)
    boxes[:, :2] += rng.normal(0, 0.08, (1000, 2)) * boxes[:, 2:4]
    boxes[:, 2:4] *= np.exp(rng.normal(0, 0.1, (1000, 2)))
    boxes[:, 4] += rng.normal(0, 0.05, 1000)
    return rng.permutation(boxes).astype(np.float32), rng.uniform(0.05, 1, 1000).astype(np.float32)


def _near(expected: Array, tolerance: float, got: Any) -> bool:
    got = np.asarray(got)
    return got.shape == expected.shape and bool(np.allclose(got, expected, 0, tolerance))


def _tensors(*arrays: Array) -> list[Any]:
    return [import_module("torch").from_numpy(array) for array in arrays]


def _box_iou(options: Options) -> list[Contender]:
    boxes = _corners(_clusters()[0]).round()
    run = partial(rp.box_iou, boxes, boxes, threads=1)
    check = partial(_near, on_scalar(run), 0)
    contenders = [Contender("ours", run, check)]
    if "torchvision" in options.peers:
        theirs = partial(peers.load("torchvision").ops.box_iou, *_tensors(boxes, boxes))
        contenders.append(Contender("torchvision", theirs, check))
    return contenders


def _box_iou_rotated(options: Options) -> list[Contender]:
    boxes = _clusters()[0]
    run = partial(rp.box_iou_rotated, boxes, boxes[:100], threads=1)
    check = partial(_near, on_scalar(run), 1e-4)
    contenders = [Contender("ours", run, check)]
    if "torchvision" in options.peers:
        rows = np.column_stack([boxes[:, :4], -np.degrees(boxes[:, 4])])
        box_iou = peers.load("torchvision").ops.box_iou
        theirs = partial(box_iou, *_tensors(rows, rows[:100]), fmt="cxcywhr")
        contenders.append(Contender("torchvision", theirs, check))
    return contenders


def _nms_rotated(options: Options) -> list[Contender]:
    boxes, scores = _clusters()
    run = partial(rp.nms_rotated, boxes, scores, IOU)
    expected = on_scalar(run)
    contenders = [Contender("ours", run, partial(np.array_equal, expected))]

    def is_close(kept: Array) -> bool:
        """OpenCV also removes any box that lies wholly within another, so it keeps fewer."""
        return bool(np.isin(kept, expected).mean() > 0.8 and len(kept) > len(expected) / 2)

    if "opencv" in options.peers:
        rects = [((x, y), (w, h), float(np.degrees(t))) for x, y, w, h, t in boxes.tolist()]
        theirs = partial(peers.load("opencv").dnn.NMSBoxesRotated, rects, scores, 0, IOU)
        contenders.append(Contender("opencv", theirs, is_close))
    return contenders


def _openvino_soft_nms(boxes: Array, scores: Array) -> Call:
    ov = peers.load("openvino")
    inputs = [boxes[None], scores[None, None]]
    parameters = [ov.opset9.parameter(array.shape, array.dtype) for array in inputs]
    limits = np.int64(len(boxes)), np.float32(1), np.float32(SOFT_SCORE), np.float32(SIGMA / 2)
    node = ov.opset9.non_max_suppression(*parameters, *map(ov.opset9.constant, limits))
    settings = {
        "INFERENCE_NUM_THREADS": 1,
        "INFERENCE_PRECISION_HINT": "f32",
        "ENABLE_CPU_PINNING": False,
    }
    model = ov.compile_model(ov.Model(node.outputs(), parameters), "CPU", settings)
    return partial(model.create_infer_request().infer, inputs, share_inputs=True)


def _soft_nms(options: Options) -> list[Contender]:
    rotated, scores = _clusters()
    boxes = _corners(rotated).round()  # OpenCV takes only whole numbers
    run = partial(rp.soft_nms, boxes, scores, sigma=SIGMA, score_threshold=SOFT_SCORE)
    check = partial(_near, on_scalar(run)[1], 1e-5)
    contenders = [Contender("ours", run, lambda got: check(got[1]))]
    if "opencv" in options.peers:
        rects = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).astype(np.int32)
        soft = peers.load("opencv").dnn.softNMSBoxes
        theirs = partial(soft, rects, scores, SOFT_SCORE, 0, sigma=SIGMA)
        contenders.append(Contender("opencv", theirs, lambda got: check(got[0])))
    if "openvino" in options.peers:
        infer = _openvino_soft_nms(boxes, scores)
        contenders.append(Contender("openvino", infer, lambda got: check(got[1][:, 2])))
    return contenders


def _paste_masks(options: Options) -> list[Contender]:
    rng = np.random.default_rng(0)
    masks, boxes = rng.random((30, 1, 28, 28), np.float32), _corners(_boxes(rng, 30))
    run = partial(rp.paste_masks, masks, boxes, IMAGE, activation=None, threads=1)
    values = on_scalar(partial(run, threshold=None))
    contenders = [Contender("ours", run, partial(np.array_equal, values > 0.5))]
    if "torchvision" in options.peers:
        paste = peers.load("torchvision").models.detection.roi_heads.paste_masks_in_image
        theirs = partial(paste, *_tensors(masks, boxes), IMAGE)
        contenders.append(Contender("torchvision", theirs, lambda v: _near(values, 1e-4, v[:, 0])))
    return contenders


def _apart(count: int) -> Array:
    """Return (cx, cy, w, h, angle) on a grid, in any order. No two touch, upright or turned."""
    rng = np.random.default_rng(0)
    cells = np.column_stack(np.divmod(rng.permutation(count), int(count**0.5)))
    rows = np.column_stack([20 * cells, rng.uniform(4, 14, (count, 2)), rng.uniform(0, 3, count)])
    return rows.astype(np.float32)


def _padded(count: int) -> Array:
    boxes = _corners(_apart(count))
    boxes[count // 10 :] = 0
    return boxes


def _mixed(count: int) -> Array:
    """Among the small boxes are a hundred of any size up to the scene's, and ten far from it."""
    boxes = _apart(count)
    boxes[:100, 2:4] *= np.geomspace(2, count**0.5, 100)[:, None]
    boxes[100:110, :4] *= 1e9
    return _corners(boxes)


def _growth(
    suppress: Callable[[Array, Array], Array], scene: Callable[[int], Array], options: Options
) -> list[Contender]:
    contenders, usual = [], 1000 if options.quick else 10_000
    for name, count in ("usual", usual), ("ten times", 10 * usual):
        run = partial(suppress, scene(count), np.linspace(1, 0.1, count, dtype=np.float32))
        contenders.append(Contender(name, run, partial(np.array_equal, on_scalar(run))))
    return contenders


def _upright(count: int) -> Array:
    return _corners(_apart(count))


_GROWTH: dict[str, tuple[Callable[[Array, Array], Array], Callable[[int], Array]]] = {
    "nms_apart": (partial(rp.nms, iou_threshold=IOU), _upright),
    "nms_threshold_0": (partial(rp.nms, iou_threshold=0), _upright),
    "nms_padded": (partial(rp.nms, iou_threshold=IOU), _padded),
    "nms_mixed_sizes": (partial(rp.nms, iou_threshold=IOU), _mixed),
    "nms_rotated_apart": (partial(rp.nms_rotated, iou_threshold=IOU), _apart),
    "soft_nms_apart": (lambda boxes, scores: rp.soft_nms(boxes, scores)[0], _upright),
}

TABLES = [
    Table(
        "nms",
        "nms at IoU 0.5, by number of boxes",
        {str(count): partial(_nms, count) for count in (100, 1000, 6000)},
        [Figure("times faster than onnxruntime", ("onnxruntime",))],
    ),
    Table(
        "regions",
        "overlap of 1,000 boxes, and pasting 30 masks",
        {"box_iou": _box_iou, "box_iou_rotated": _box_iou_rotated, "paste_masks": _paste_masks},
        [Figure("times faster than torchvision", ("torchvision",))],
    ),
    Table(
        "regions",
        "rotated and soft NMS of 1,000 boxes",
        {"nms_rotated": _nms_rotated, "soft_nms": _soft_nms},
        [Figure("times faster than the fastest peer", ("opencv", "openvino"))],
    ),
    Table(
        "growth",
        "suppression of boxes that are nearly all kept",
        {name: partial(_growth, *case) for name, case in _GROWTH.items()},
        [Figure("times the cost, for ten times the boxes", ("ten times",), "usual")],
    ),
]
