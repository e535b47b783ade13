"""The suites for overlap and suppression."""

from functools import partial

import numpy as np

import roipool_native as rp

from . import peers
from .checks import on_scalar
from .harness import Array, Contender, Figure, Options, Table
from .workloads import detections

IOU = 0.5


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


TABLES = [
    Table(
        "nms",
        "nms at IoU 0.5, by number of boxes",
        {str(count): partial(_nms, count) for count in (100, 1000, 6000)},
        [
            Figure("times faster than onnxruntime", ("onnxruntime",), worst=(1,)),
            Figure("the same, many boxes", ("onnxruntime",), worst=(2.5,), cases=("1000", "6000")),
        ],
    ),
]
