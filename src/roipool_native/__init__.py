"""Region operators for object detection on NumPy arrays, with NEON, AVX2 and scalar kernels."""

from . import ascend
from ._boxes.decode import decode_boxes
from ._boxes.detect import Detections, detect
from ._boxes.nms import batched_nms, nms, nms_rotated, soft_nms
from ._boxes.overlap import box_iou, box_iou_rotated
from ._boxes.paste import paste_masks
from ._boxes.priors import anchor_boxes, prior_box
from ._boxes.proposals import Proposals, proposals
from ._core._cpu import VERSION as _VERSION
from ._core.backends import available_backends, backend, use_backend
from ._core.masks import Masks
from ._core.placement import Placement
from ._frames.sample import crop, letterbox, warp
from ._frames.transforms import (
    transforms_from_boxes,
    transforms_from_landmarks,
    transforms_from_quads,
)
from ._heads.decoder import Decoder
from ._heads.forms import Family, Form
from ._heads.objects import Objects
from ._pooling.align import multiscale_roi_align, roi_align
from ._pooling.crop import crop_and_resize
from ._pooling.gradient import roi_align_backward, roi_pool_backward
from ._pooling.info import ROIAlignInfo, ROIPoolingInfo
from ._pooling.kernels import ROIAlignKernel, ROIPoolingKernel
from ._pooling.layouts import from_nc1hwc0, to_nc1hwc0
from ._pooling.pool import roi_pool
from ._pooling.position_sensitive import ps_roi_align, ps_roi_pool
from ._pooling.rotated import roi_align_rotated
from ._pooling.scheduler import schedule
from ._pooling.window import ThreadInfo, Window

__version__ = _VERSION
__all__ = [
    "Decoder",
    "Detections",
    "Family",
    "Form",
    "Masks",
    "Objects",
    "Placement",
    "Proposals",
    "ROIAlignInfo",
    "ROIAlignKernel",
    "ROIPoolingInfo",
    "ROIPoolingKernel",
    "ThreadInfo",
    "Window",
    "anchor_boxes",
    "ascend",
    "available_backends",
    "backend",
    "batched_nms",
    "box_iou",
    "box_iou_rotated",
    "crop",
    "crop_and_resize",
    "decode_boxes",
    "detect",
    "from_nc1hwc0",
    "letterbox",
    "multiscale_roi_align",
    "nms",
    "nms_rotated",
    "paste_masks",
    "prior_box",
    "proposals",
    "ps_roi_align",
    "ps_roi_pool",
    "roi_align",
    "roi_align_backward",
    "roi_align_rotated",
    "roi_pool",
    "roi_pool_backward",
    "schedule",
    "soft_nms",
    "to_nc1hwc0",
    "transforms_from_boxes",
    "transforms_from_landmarks",
    "transforms_from_quads",
    "use_backend",
    "warp",
]

# Pickles and reprs name a class by its module, and the private ones may move.
for _public in map(globals().get, __all__):
    if isinstance(_public, type):
        _public.__module__ = __name__
