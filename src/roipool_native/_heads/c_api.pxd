# csrc/heads/, which documents these.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint8_t

from .._boxes.c_detect cimport rp_anchor_values, rp_level, rp_selection
from .._core.c_api cimport rp_backend, rp_interrupt


cdef extern from "heads/head.h" nogil:
    enum:
        RP_MAX_HEAD_LEVELS, RP_MAX_SIDE_BINS

    ctypedef enum rp_head_boxes:
        RP_HEAD_CXCYWH, RP_HEAD_XYXY, RP_HEAD_ANCHOR, RP_HEAD_EXP, RP_HEAD_SIDES, RP_HEAD_PRIOR

    ctypedef enum rp_head_points:
        RP_POINTS_DECODED, RP_POINTS_FROM_CELL, RP_POINTS_FROM_PRIOR

    ctypedef struct rp_head_level:
        rp_anchor_values boxes, labels, extras
        ptrdiff_t point_stride
        float stride
        const float *anchor_sizes
        const float *exponentials

    ctypedef struct rp_head:
        const rp_level *grids
        const rp_head_level *levels
        float unit[2]
        rp_head_boxes box_rule
        bint box_logits
        ptrdiff_t bins
        float offset
        bint rotated, angle_logit
        float angle_zero, angle_gain
        rp_head_points point_rule
        ptrdiff_t points, point_size
        float point_gain, point_offset

    ctypedef struct rp_frame_map:
        float padding[2]
        float gain[2]
        ptrdiff_t size[2]
        bint clip

    bint rp_activation_is_doubtful(const rp_selection *)
    void rp_read_box_values(const rp_head *head, int64_t anchor, float *values)
    void rp_decode_head_boxes(const rp_head *, const int64_t *, ptrdiff_t, float *)
    void rp_read_head_labels(const rp_head *, const int64_t *, ptrdiff_t, int64_t *, float *)
    void rp_place_head_boxes(
        const rp_head *, const rp_frame_map *, const float *, const int64_t *, ptrdiff_t,
        float *, float *, float *,
    )
    void rp_decode_keypoints(
        const rp_head *, const rp_frame_map *, const int64_t *, ptrdiff_t, float *
    )


cdef extern from "heads/masks.h" nogil:
    ctypedef struct rp_mask_patch:
        ptrdiff_t corner[2]
        ptrdiff_t size[2]
        uint8_t *pixels

    ctypedef struct rp_head_masks:
        const rp_head *head
        const rp_frame_map *frame
        rp_anchor_values prototypes
        ptrdiff_t channels
        ptrdiff_t map_size[2]
        ptrdiff_t input_size[2]
        const int64_t *anchors
        rp_mask_patch *patches
        ptrdiff_t count

    void rp_measure_head_masks(const rp_head_masks *, const float *)
    size_t rp_head_masks_scratch(const rp_head_masks *)
    void rp_make_head_masks(const rp_head_masks *, rp_backend, void *, rp_interrupt *)
