"""Run ONNX's own node cases for NonMaxSuppression and RoiAlign on every backend.

The cases are read from the `onnx` package, so this needs the peers' environment:

    python tests/peers/onnx_node_cases.py
"""

import importlib
import sys

import numpy as np
import onnx
from onnx.backend.test.case import node as node_cases

import roipool_native as rp


def non_max_suppression(boxes, scores, limit, iou_threshold, score_threshold, center_point_box=0):
    """Return rows of (image, class, box). Which axis comes first does not change an overlap."""
    rows = [
        (image, label, index)
        for image, label in np.ndindex(scores.shape[:2])
        for index in rp.nms(
            boxes[image],
            scores[image, label],
            iou_threshold.item(),
            score_threshold=score_threshold.item(),
            max_output=limit.item(),
            box_format="cxcywh" if center_point_box else "corners",
        )
    ]
    return np.array(rows, np.int64).reshape(-1, 3)


def roi_align(
    x,
    boxes,
    images,
    coordinate_transformation_mode=b"half_pixel",
    mode=b"avg",
    output_height=1,
    output_width=1,
    sampling_ratio=0,
    spatial_scale=1.0,
):
    return rp.roi_align(
        x,
        np.column_stack([images, boxes]),
        (output_height, output_width),
        spatial_scale,
        sampling_ratio,
        coordinate_transformation_mode == b"half_pixel",
        **({"reduce": "onnx_max"} if mode == b"max" else {}),
    )


OPERATORS = {"NonMaxSuppression": non_max_suppression, "RoiAlign": roi_align}


def cases_of(operator):
    """Importing an operator's module records its cases. `collect_testcases` would make them all."""
    importlib.import_module(f"{node_cases.__name__}.{operator.lower()}")
    return [c for c in node_cases._NodeTestCases if c.model.graph.node[0].op_type == operator]


def agrees(case):
    (node,) = case.model.graph.node
    attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    for inputs, (expected,) in case.data_sets:
        actual = OPERATORS[node.op_type](*inputs, **attributes)
        if actual.shape != expected.shape or not np.allclose(
            actual, expected, case.rtol, case.atol
        ):
            return False
    return True


def main():
    failures = 0
    for operator in OPERATORS:
        cases = cases_of(operator)
        if not cases:
            sys.exit(f"onnx {onnx.__version__} has no cases for {operator}")
        for backend in rp.available_backends():
            with rp.use_backend(backend):
                wrong = [case.name for case in cases if not agrees(case)]
            print(
                f"{operator} on {backend}: {len(cases) - len(wrong)} of {len(cases)} agree", *wrong
            )
            failures += len(wrong)
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
