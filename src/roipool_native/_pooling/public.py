from .align import multiscale_roi_align, roi_align
from .crop import crop_and_resize
from .gradient import roi_align_backward, roi_pool_backward
from .info import ROIAlignInfo, ROIPoolingInfo
from .kernels import ROIAlignKernel, ROIPoolingKernel
from .layouts import from_nc1hwc0, to_nc1hwc0
from .pool import roi_pool
from .position_sensitive import ps_roi_align, ps_roi_pool
from .rotated import roi_align_rotated
from .scheduler import schedule
from .window import ThreadInfo, Window

__all__ = [
    "ROIAlignInfo",
    "ROIAlignKernel",
    "ROIPoolingInfo",
    "ROIPoolingKernel",
    "ThreadInfo",
    "Window",
    "crop_and_resize",
    "from_nc1hwc0",
    "multiscale_roi_align",
    "ps_roi_align",
    "ps_roi_pool",
    "roi_align",
    "roi_align_backward",
    "roi_align_rotated",
    "roi_pool",
    "roi_pool_backward",
    "schedule",
    "to_nc1hwc0",
]
