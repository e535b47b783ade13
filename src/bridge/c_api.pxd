# csrc/roipool.h, which documents these.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint8_t


cdef extern from "roipool.h" nogil:
    const char *RP_VERSION

    ctypedef enum rp_type:
        RP_F32, RP_F16, RP_U8, RP_I8, RP_F64, RP_LONG_DOUBLE
        RP_U16, RP_I16, RP_U32, RP_I32, RP_U64, RP_I64

    ctypedef enum rp_rule:
        RP_CAFFE, RP_ACL, RP_ALIGN, RP_AVERAGE

    ctypedef enum rp_fault:
        RP_OK, RP_BAD_IMAGE, RP_BAD_CORNER, RP_FAR_CORNER, RP_NO_ROOM

    ctypedef enum rp_activation:
        RP_IDENTITY, RP_SIGMOID, RP_SOFTMAX

    ctypedef enum rp_box_form:
        RP_XYXY, RP_XYWH, RP_CXCYWH, RP_EXP, RP_LINEAR

    ctypedef struct rp_tensor:
        char *data
        rp_type type
        ptrdiff_t count, channels, height, width, block

    ctypedef struct rp_matrix:
        const char *data
        rp_type type
        ptrdiff_t rows, columns, row_stride, column_stride

    ctypedef struct rp_window:
        ptrdiff_t roi_start, roi_stop, channel_start, channel_stop

    ctypedef struct rp_crew:
        ptrdiff_t taken, channels

    ctypedef struct rp_pyramid:
        int level, first_level, last_level
        float canonical_scale, canonical_level

    ctypedef struct rp_operator:
        rp_rule rule
        float scale, gain
        int sampling_ratio, input_zero, output_zero
        bint aligned, position_sensitive, requantize
        rp_pyramid pyramid
        uint8_t table[256]

    ctypedef struct rp_job:
        const rp_operator *op
        rp_tensor x, out, argmax
        rp_matrix rois

    ctypedef struct rp_status:
        rp_fault fault
        ptrdiff_t row
        double value

    ctypedef struct rp_gradient:
        rp_tensor out, grad, argmax
        const int64_t *images

    ctypedef struct rp_nms:
        const float *boxes
        const float *scores
        const int64_t *groups
        ptrdiff_t count, group_count, max_output
        double iou_threshold
        float score_threshold
        int64_t *kept
        int64_t *leaders

    ctypedef struct rp_selection:
        rp_matrix scores
        float scale, threshold
        int zero
        rp_activation activation
        ptrdiff_t background
        bint multi_label

    ctypedef struct rp_prior_grid:
        ptrdiff_t rows, columns, shape_count
        const float *shapes
        float image[2]
        float step[2]
        float offset
        bint clip

    ctypedef struct rp_coding:
        rp_matrix values
        float scale
        int zero
        rp_box_form form
        bint y_first
        const float *priors
        const float *variances
        ptrdiff_t variance_step

    ctypedef struct rp_backend:
        const char *name
        rp_status (*pool)(const rp_job *, rp_window, int, rp_crew *, void *) noexcept nogil
        void (*gradient)(const rp_gradient *, ptrdiff_t, ptrdiff_t, void *) noexcept nogil
        ptrdiff_t (*nms)(const rp_nms *, void *) noexcept nogil
        ptrdiff_t (*select)(const rp_selection *, ptrdiff_t, void *) noexcept nogil

    const rp_backend *rp_backend_at(int)
    rp_status rp_check_boxes(const rp_job *, rp_window, double *)
    size_t rp_pool_scratch(const rp_job *)
    size_t rp_gradient_scratch(const rp_gradient *)
    size_t rp_nms_scratch(const rp_nms *)
    size_t rp_select_scratch(const rp_selection *, ptrdiff_t)
    void rp_read_candidates(const rp_selection *, void *, ptrdiff_t, int64_t *, int64_t *, float *)
    void rp_prior_boxes(const rp_prior_grid *, float *)
    void rp_decode_boxes(const rp_coding *, const int64_t *, ptrdiff_t, float *)


cdef extern from "base.h":
    void reuse_scratch(void *scratch, size_t bytes)


cdef extern from "<fenv.h>" nogil:
    ctypedef struct fenv_t:
        pass

    int fegetenv(fenv_t *)
    int fesetenv(const fenv_t *)
