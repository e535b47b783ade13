"""Run torchvision's Mask R-CNN and MobileNet Faster R-CNN as a board with an NPU would.

Each model is split into its networks, which run in onnxruntime, and two_stage.py does the rest.
The weights are seeded, so nothing is downloaded. `make mask-rcnn` runs this. It fails unless the
proposals, boxes and masks equal torchvision's.
"""

from __future__ import annotations

import io
import sys
import warnings
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnxruntime
import torch
from torchvision.models import detection
from two_stage import rcnn

# In pixels and in probability. The two runtimes round their convolutions differently.
BOX_TOLERANCE, SCORE_TOLERANCE = 0.01, 1e-4


class Backbone(torch.nn.Module):  # type: ignore[misc]  # torch is not type-checked here
    """The feature pyramid with the region proposal network's convolutions."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.pyramid, self.head = model.backbone, model.rpn.head

    def forward(self, image: torch.Tensor) -> list[torch.Tensor]:
        maps = list(self.pyramid(image).values())
        logits, deltas = self.head(maps)
        return [*maps, *logits, *deltas]


def in_onnxruntime(module: Any, *shape: int) -> Callable[[Any], Any]:
    """Export a network of one input, whose first axis may vary, and return its call."""
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the tracer
        torch.onnx.export(
            module.eval(),
            (torch.zeros(shape),),
            file,
            input_names=["x"],
            dynamic_axes={"x": {0: "count"}},
            dynamo=False,
        )
    session = onnxruntime.InferenceSession(file.getvalue())
    return lambda x: session.run(None, {"x": x})


def split(model: Any, input_shape: tuple[int, ...], scales: list[float]) -> SimpleNamespace:
    """Return the networks and settings that `rcnn` needs. Nothing in them uses torch."""
    heads, rpn = model.roi_heads, model.rpn
    sizes = rpn.anchor_generator.sizes
    levels, run_backbone = len(sizes), in_onnxruntime(Backbone(model), *input_shape)

    def backbone(image: Any) -> tuple[Any, Any, Any]:
        outputs = run_backbone(image)
        return outputs[: len(scales)], outputs[levels : 2 * levels], outputs[2 * levels :]

    def head(first: Any, second: Any, side: int) -> Callable[[Any], Any]:
        return in_onnxruntime(torch.nn.Sequential(first, second), 1, 256, side, side)

    return SimpleNamespace(
        backbone=backbone,
        box_head=head(heads.box_head, heads.box_predictor, 7),
        mask_head=heads.has_mask() and head(heads.mask_head, heads.mask_predictor, 14),
        min_side=model.transform.min_size[-1],
        max_side=model.transform.max_size,
        sizes=sizes,
        scales=scales,
        proposal_keywords={"score_threshold": rpn.score_thresh},
    )


def seeded(make: Callable[..., Any], image: torch.Tensor) -> Any:
    """Return a model with random weights that are scaled so that its outputs vary."""
    torch.manual_seed(0)
    model = make(weights=None, weights_backbone=None, num_classes=21, min_size=320, max_size=640)
    model.eval()

    def spread(layer: Any, deviation: float) -> Any:
        def rescale(_layer: Any, _inputs: Any, output: torch.Tensor) -> torch.Tensor:
            gain = deviation / output.std()
            layer.weight *= gain
            layer.bias *= gain
            handle.remove()
            return output * gain

        handle = layer.register_forward_hook(rescale)

    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.train().momentum = 1  # the run below sets its statistics
            layer.bias += 1  # or the random layers amplify rounding errors a thousandfold
    spread(model.rpn.head.cls_logits, 2)
    spread(model.rpn.head.bbox_pred, 0.3)
    spread(model.roi_heads.box_predictor.cls_score, 2)
    spread(model.roi_heads.box_predictor.bbox_pred, 1)
    if model.roi_heads.has_mask():
        spread(model.roi_heads.mask_predictor.mask_fcn_logits, 3)
    model([image])
    return model.eval()


def adopt(tensors: list[torch.Tensor], arrays: list[Any]) -> list[torch.Tensor]:
    """Return the arrays in place of the tensors, which they must equal but for rounding."""
    adopted = [torch.from_numpy(array) for array in arrays]
    torch.testing.assert_close(adopted, tensors, rtol=0, atol=0.01)
    return adopted


def match(name: str, ours: Any, theirs: Any) -> Any:
    """Return the row of `theirs` for each of `ours`. Rows with nearly equal scores may swap."""
    gaps = np.abs(ours[:, None] - theirs).max(axis=2)
    rows, gap = gaps.argmin(axis=1), max(gaps.min(axis=0).max(), gaps.min(axis=1).max())
    print(f"  {name}: {len(ours)} against torchvision's {len(theirs)}, within {gap:.1g} pixels")
    if len(ours) != len(theirs) or not gap <= BOX_TOLERANCE:
        sys.exit(f"the {name} differ")
    return rows


def compare(make: Callable[..., Any], scales: list[float], frame: Any) -> None:
    print(make.__name__)
    image = torch.from_numpy(frame).permute(2, 0, 1) / 255
    model = seeded(make, image)
    networks = split(model, model.transform([image])[0].tensors.shape, scales)
    backbone, outputs, proposals = networks.backbone, list[Any](), list[Any]()

    def recorded(image: Any) -> Any:
        outputs.extend(backbone(image))
        return outputs

    networks.backbone = recorded
    regions, found, masks = rcnn(frame, networks)

    # Among a thousand proposals, the two runtimes' rounding would tip one over some threshold. So
    # torchvision goes on from onnxruntime's first-stage outputs, once they are seen to be its own.
    model.rpn.head.register_forward_hook(lambda _, __, own: tuple(map(adopt, own, outputs[1:])))
    model.rpn.register_forward_hook(lambda _, __, result: proposals.append(result[0][0].numpy()))
    theirs = {name: tensor.numpy() for name, tensor in model([image])[0].items()}

    match("proposals", regions.boxes, proposals[0])
    rows = match(
        "boxes and classes",
        np.c_[found.boxes, found.classes],
        np.c_[theirs["boxes"], theirs["labels"]],
    )
    gap = np.abs(found.scores - theirs["scores"][rows]).max()
    print(f"  scores: within {gap:.1g}")
    if not gap <= SCORE_TOLERANCE:
        sys.exit("the scores differ")
    if masks is not None:
        values = theirs["masks"][rows, 0]
        differing = np.asarray(masks) != (values > 0.5)
        print(f"  masks: {(values > 0.5).sum():,} pixels set, {differing.sum()} differ")
        if np.abs(values[differing] - 0.5).max(initial=0) > 10 * SCORE_TOLERANCE:
            sys.exit("the masks differ in pixels that are not at the threshold")


def main() -> None:
    rng = np.random.default_rng(0)
    blocks = rng.integers(0, 200, (15, 21, 3), np.uint8).repeat(25, axis=0).repeat(25, axis=1)
    frame = blocks + rng.integers(0, 56, blocks.shape, np.uint8)
    frame = frame[:, :507]  # resized to 432.6, which torchvision floors
    with torch.no_grad():
        compare(detection.maskrcnn_resnet50_fpn, [1 / 4, 1 / 8, 1 / 16, 1 / 32], frame)
        compare(detection.fasterrcnn_mobilenet_v3_large_fpn, [1 / 32, 1 / 32], frame)


if __name__ == "__main__":
    main()
