# csrc/boxes/, which documents these.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint32_t

from .._core.c_api cimport rp_backend, rp_interrupt, rp_matrix, rp_type


cdef extern from "boxes/loops.h" nogil:
    ctypedef struct rp_box_loops:
        pass

    const rp_box_loops *rp_box_loops_for(rp_backend backend)


cdef extern from "boxes/anchor_values.h" nogil:
    ctypedef struct rp_anchor_values:
        const char *data
        rp_type type
        float scale
        int zero
        ptrdiff_t row_stride, column_stride, slot_stride, value_stride

    ctypedef struct rp_anchor_place:
        ptrdiff_t level, row, column, slot

    const char *anchor_at(const rp_anchor_values *values, rp_anchor_place place)
    double real_value(const rp_anchor_values *values, const char *p)


cdef extern from "boxes/selection.h" nogil:
    const double RP_LARGEST_PROBABILITY

    ctypedef struct rp_level:
        ptrdiff_t rows, columns, slots
        rp_anchor_values scores, objectness

    ctypedef enum rp_activation:
        RP_IDENTITY, RP_SIGMOID, RP_SOFTMAX

    ctypedef struct rp_selection:
        const rp_level *levels
        ptrdiff_t level_count, classes
        rp_activation activation
        ptrdiff_t background
        double threshold
        const double *class_thresholds
        bint multi_label, geometric_mean, rank_by_logit
        ptrdiff_t limit

    rp_anchor_place place_of_anchor(const rp_level *levels, uint32_t anchor)
    size_t rp_select_scratch(const rp_selection *job, ptrdiff_t capacity)
    ptrdiff_t rp_select(
        const rp_selection *job, const rp_box_loops *loops, ptrdiff_t capacity, void *scratch,
        rp_interrupt *interrupt,
    )
    void rp_read_candidates(
        const rp_selection *job, ptrdiff_t capacity, void *scratch, ptrdiff_t start,
        ptrdiff_t stop, int64_t *anchors, int64_t *classes, float *scores, double *ranks,
    )


cdef extern from "boxes/decode.h" nogil:
    ctypedef enum rp_box_form:
        RP_XYXY, RP_CORNERS, RP_XYWH, RP_CXCYWH, RP_EXP, RP_LINEAR

    ctypedef struct rp_coding:
        rp_anchor_values values
        ptrdiff_t rows, columns, slots
        bint by_class
        ptrdiff_t missing_class
        rp_box_form form
        bint y_first
        rp_matrix priors, variances
        rp_box_form prior_form
        bint prior_y_first, finishes
        double gain[2]
        double extent[2]
        double min_size

    ctypedef struct rp_box_counts:
        ptrdiff_t upright, inverted, near, far

    void rp_decode_boxes(
        const rp_coding *coding, const int64_t *anchors, const int64_t *classes, ptrdiff_t count,
        bint in_float64, void *boxes, rp_box_counts *counts,
    )


cdef extern from "boxes/priors.h" nogil:
    ctypedef struct rp_prior_grid:
        ptrdiff_t rows, columns, shape_count
        const float *shapes
        float image[2]
        float step[2]
        float offset
        bint clip

    void rp_prior_boxes(const rp_prior_grid *grid, float *boxes)
