"""The tables for RoIAlign's maxima and gradient, rotated RoIAlign and crop_and_resize."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import roipool_native as rp

from . import peers
from .checks import on_scalar
from .harness import Array, Contender, Figure, Options, Table
from .overlap import IMAGE, _boxes, _corners, _near

SIZE, SCALE, SAMPLES = 7, 1 / 16, 2


def _scene(options: Options) -> tuple[np.random.Generator, Array, Array, Array]:
    """Return a generator, features, boxes as (cx, cy, w, h), and the same as `rois`."""
    rng = np.random.default_rng(0)
    channels, count = (32, 30) if options.quick else (256, 300)
    x, boxes = rng.random((1, channels, 50, 76), np.float32), _boxes(rng, count)
    return rng, x, boxes, np.insert(_corners(boxes), 0, 0, axis=1)


def _ours(name: str, call: Callable[..., Array], out: Array) -> Contender:
    run = partial(call, out=out, threads=1)
    return Contender(name, run, partial(_near, on_scalar(run).copy(), 1e-4), out)


def _maximum(reduce: str, options: Options) -> list[Contender]:
    _, x, _, rois = _scene(options)
    out = np.empty((len(rois), x.shape[1], SIZE, SIZE), np.float32)
    align = partial(rp.roi_align, x, rois, SIZE, SCALE, SAMPLES, True, reduce=reduce)
    contenders = [_ours("ours", align, out)]
    if reduce == "onnx_max" and "onnxruntime" in options.peers:
        inputs = {"x": x, "boxes": rois[:, 1:].copy(), "images": np.zeros(len(rois), np.int64)}
        attributes: dict[str, Any] = {"output_height": SIZE, "output_width": SIZE, "mode": "max"}
        session = peers.onnx_session(
            "RoiAlign",
            inputs,
            np.float32,
            spatial_scale=SCALE,
            sampling_ratio=SAMPLES,
            **attributes,
        )
        theirs = partial(session.run, ["y"], inputs)
        contenders.append(Contender("onnxruntime", theirs, lambda y: contenders[0].check(y[0])))
    return contenders


def _backward(options: Options) -> list[Contender]:
    rng, x, _, rois = _scene(options)
    grad = rng.random((len(rois), x.shape[1], SIZE, SIZE), np.float32)
    backward = partial(rp.roi_align_backward, grad, rois, x.shape, SCALE, SAMPLES, True)
    contenders = [_ours("ours", backward, x)]
    if "torchvision" in options.peers:
        peers.load("torchvision")
        torch = import_module("torch")
        arguments = *map(torch.from_numpy, (grad, rois)), SCALE, SIZE, SIZE, *x.shape, SAMPLES, True
        theirs = partial(torch.ops.torchvision._roi_align_backward, *arguments)
        check = partial(_near, on_scalar(backward), 1e-3)
        contenders.append(Contender("torchvision", theirs, check))
    return contenders


def _rotated(options: Options) -> list[Contender]:
    rng, x, boxes, rois = _scene(options)
    turned = np.column_stack([boxes, rng.uniform(-np.pi, np.pi, len(boxes))]).astype(np.float32)
    out = np.empty((len(rois), x.shape[1], SIZE, SIZE), np.float32)
    return [
        _ours("ours", partial(rp.roi_align_rotated, x, turned, SIZE, SCALE, SAMPLES), out),
        _ours("roi_align", partial(rp.roi_align, x, rois, SIZE, SCALE, SAMPLES, True), out),
    ]


def _crop(options: Options) -> list[Contender]:
    _, x, _, rois = _scene(options)
    x, fractions = x.transpose(0, 2, 3, 1).copy(), rois / np.array([1, *IMAGE[::-1] * 2], "f4")
    out = np.empty((len(rois), 14, 14, x.shape[3]), np.float32)
    return [
        _ours("ours", partial(rp.crop_and_resize, x, fractions, 14, layout="NHWC"), out),
        _ours("roi_align", partial(rp.roi_align, x, rois, 14, SCALE, 1, True, layout="NHWC"), out),
    ]


TABLES = [
    Table(
        "regions",
        "RoIAlign's maxima and gradient, for 300 boxes on 256 channels",
        {
            "max": partial(_maximum, "max"),
            "onnx_max": partial(_maximum, "onnx_max"),
            "roi_align_backward": _backward,
        },
        [Figure("times faster than the peer", ("onnxruntime", "torchvision"))],
    ),
    Table(
        "regions",
        "beside roi_align with the same boxes and number of samples",
        {"roi_align_rotated": _rotated, "crop_and_resize": _crop},
        [Figure("times the cost of roi_align", ("ours",), "roi_align")],
    ),
]
