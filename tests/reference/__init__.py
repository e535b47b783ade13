"""Every operator in plain NumPy, sharing no code with the library.

Maps are NCHW and hold real values; `dequantize` and `quantize` convert. Boxes are (K, 5).
"""

from .align import multiscale_roi_align, ps_roi_align, pyramid_levels, roi_align
from .detection import decode_boxes, detect
from .numbers import dequantize, quantize
from .overlap import batched_nms, nms
from .pooling import ps_roi_pool, roi_pool, roi_pool_backward
from .priors import prior_box

__all__ = [
    "batched_nms",
    "decode_boxes",
    "dequantize",
    "detect",
    "multiscale_roi_align",
    "nms",
    "prior_box",
    "ps_roi_align",
    "ps_roi_pool",
    "pyramid_levels",
    "quantize",
    "roi_align",
    "roi_pool",
    "roi_pool_backward",
]
