# csrc/boxes/, which documents these.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t

from .._core.c_api cimport rp_backend, rp_matrix


cdef extern from "boxes/candidates.h" nogil:
    ctypedef enum rp_activation:
        RP_IDENTITY, RP_SIGMOID, RP_SOFTMAX

    ctypedef struct rp_selection:
        rp_matrix scores
        float scale, threshold
        int zero
        rp_activation activation
        ptrdiff_t background
        bint multi_label

    ctypedef struct rp_scan_table:
        ptrdiff_t (*select)(const rp_selection *, ptrdiff_t, void *) noexcept nogil

    const rp_scan_table *rp_scan_for(rp_backend)
    size_t rp_select_scratch(const rp_selection *, ptrdiff_t)
    void rp_read_candidates(const rp_selection *, void *, ptrdiff_t, int64_t *, int64_t *, float *)


cdef extern from "boxes/priors.h" nogil:
    ctypedef struct rp_prior_grid:
        ptrdiff_t rows, columns, shape_count
        const float *shapes
        float image[2]
        float step[2]
        float offset
        bint clip

    void rp_prior_boxes(const rp_prior_grid *, float *)


cdef extern from "boxes/decode.h" nogil:
    ctypedef enum rp_box_form:
        RP_XYXY, RP_XYWH, RP_CXCYWH, RP_EXP, RP_LINEAR

    ctypedef struct rp_coding:
        rp_matrix values
        float scale
        int zero
        rp_box_form form
        bint y_first
        const float *priors
        const float *variances
        ptrdiff_t variance_step

    void rp_decode_boxes(const rp_coding *, const int64_t *, ptrdiff_t, float *)
