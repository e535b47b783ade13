"""Region operators for object detection on NumPy arrays, with NEON, AVX2 and scalar kernels."""

from . import _core, ascend
from ._align import multiscale_roi_align, roi_align
from ._backends import available_backends, backend, use_backend
from ._decode import decode_boxes
from ._detect import Detections, detect
from ._gradient import roi_pool_backward
from ._info import ROIAlignInfo, ROIPoolingInfo
from ._kernels import ROIAlignKernel, ROIPoolingKernel
from ._layouts import from_nc1hwc0, to_nc1hwc0
from ._nms import batched_nms, nms
from ._pool import roi_pool
from ._position_sensitive import ps_roi_align, ps_roi_pool
from ._priors import prior_box
from ._scheduler import schedule
from ._window import ThreadInfo, Window

__version__ = _core.VERSION

__all__ = [
    "Detections",
    "ROIAlignInfo",
    "ROIAlignKernel",
    "ROIPoolingInfo",
    "ROIPoolingKernel",
    "ThreadInfo",
    "Window",
    "ascend",
    "available_backends",
    "backend",
    "batched_nms",
    "decode_boxes",
    "detect",
    "from_nc1hwc0",
    "multiscale_roi_align",
    "nms",
    "prior_box",
    "ps_roi_align",
    "ps_roi_pool",
    "roi_align",
    "roi_pool",
    "roi_pool_backward",
    "schedule",
    "to_nc1hwc0",
    "use_backend",
]
