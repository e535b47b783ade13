# csrc/boxes/, which documents these.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t

from .._core.c_api cimport rp_interrupt, rp_matrix
from .c_detect cimport rp_box_loops


cdef extern from "boxes/nms.h" nogil:
    ctypedef enum rp_overlap_rule:
        RP_IOU, RP_ROTATED_IOU, RP_PROBIOU

    ctypedef struct rp_nms:
        rp_overlap_rule rule
        const void *boxes
        const void *scores
        bint boxes_f64, scores_f64, eager_trees
        const int64_t *groups
        ptrdiff_t count, group_count, max_output
        double iou_threshold, score_threshold
        int64_t *kept
        int64_t *leaders

    ctypedef struct rp_soft_nms:
        rp_nms nms
        double sigma
        float *kept_scores

    size_t rp_nms_scratch(const rp_nms *)
    ptrdiff_t rp_suppress(const rp_nms *, const rp_box_loops *, void *scratch, rp_interrupt *)
    size_t rp_soft_nms_scratch(const rp_soft_nms *)
    ptrdiff_t rp_suppress_softly(
        const rp_soft_nms *, const rp_box_loops *, void *scratch, rp_interrupt *
    )


cdef extern from "boxes/overlap.h" nogil:
    ctypedef struct rp_box_rows:
        const void *data
        bint f64
        ptrdiff_t count

    ctypedef enum rp_row_format:
        RP_FROM_XYWH, RP_FROM_CXCYWH, RP_FROM_CORNERS

    void rp_to_xyxy(rp_box_rows, rp_row_format, void *corners)
    bint rp_mostly_inverted(const void *corners, bint f64, ptrdiff_t count)
    ptrdiff_t rp_first_beyond(const void *values, bint f64, ptrdiff_t count, double limit)
    void rp_box_iou(rp_box_rows, rp_box_rows, float *out, ptrdiff_t pitch, const rp_box_loops *)


cdef extern from "boxes/rotated.h" nogil:
    void rp_box_iou_rotated(rp_box_rows, rp_box_rows, float *out, ptrdiff_t pitch)


cdef extern from "boxes/paste.h" nogil:
    ctypedef struct rp_paste:
        ptrdiff_t side, padding
        ptrdiff_t image[2]
        float scale, zero, threshold
        bint sigmoid

    void rp_paste_window(const rp_paste *, const float *box, int64_t *window)
    size_t rp_paste_scratch(const rp_paste *)
    void rp_paste_mask(
        const rp_paste *, const rp_matrix *mask, const float *box, const rp_matrix *patch,
        void *scratch, rp_interrupt *,
    )
