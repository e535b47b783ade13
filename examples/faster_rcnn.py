"""Put multiscale_roi_align in place of the box pooler of torchvision's Faster R-CNN FPN.

`make faster-rcnn` runs this. It fails unless the box head's outputs agree.
"""

import torch
from torchvision.models.detection import fasterrcnn_resnet50_fpn

import roipool_native as rp


class BoxPooler(torch.nn.Module):  # type: ignore[misc]  # torch is not type-checked here
    """For inference only: no gradient flows through it."""

    def forward(
        self, features: dict[str, torch.Tensor], boxes: list[torch.Tensor], _image_sizes: object
    ) -> torch.Tensor:
        maps = [features[name] for name in "0123"]
        scales = [1 / 4, 1 / 8, 1 / 16, 1 / 32]
        return torch.from_numpy(rp.multiscale_roi_align(maps, boxes, 7, scales, sampling_ratio=2))


def main() -> None:
    torch.manual_seed(0)
    model = fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None).eval()
    images = [torch.rand(3, 480, 640), torch.rand(3, 400, 600)]
    outputs = []
    model.roi_heads.box_head.register_forward_hook(lambda _, __, output: outputs.append(output))

    with torch.no_grad():
        model(images)
        model.roi_heads.box_roi_pool = BoxPooler()
        model(images)

    theirs, ours = outputs
    largest, gap = theirs.abs().max().item(), (ours - theirs).abs().max().item()
    print(f"box head on {len(ours)} proposals: values up to {largest:.3g}, largest gap {gap:.3g}")
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-5 * largest)


if __name__ == "__main__":
    main()
