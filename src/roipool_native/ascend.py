"""The RoiPooling operator of Huawei's GraphEngine, with its tensor formats.

No Ascend device was compared. The bins are Caffe's; docs/conventions.md lists where a device is
known to differ.
"""

from ._pooling.ascend import pack_rois, roi_pooling

__all__ = ["pack_rois", "roi_pooling"]
