# csrc/boxes/, which documents these.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t

from .._core.c_api cimport rp_backend


cdef extern from "boxes/suppress.h" nogil:
    ctypedef struct rp_nms:
        const float *boxes
        const float *scores
        const int64_t *groups
        ptrdiff_t count, group_count, max_output
        double iou_threshold
        float score_threshold
        int64_t *kept
        int64_t *leaders

    ctypedef struct rp_overlap_table:
        ptrdiff_t (*nms)(const rp_nms *, void *) noexcept nogil

    const rp_overlap_table *rp_overlap_for(rp_backend)
    size_t rp_nms_scratch(const rp_nms *)
