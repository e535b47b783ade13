# csrc/pooling/pooling.h, which documents these.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint8_t

from .._core.c_api cimport rp_backend, rp_interrupt, rp_matrix, rp_tensor, rp_type


cdef extern from "core/elements.h" nogil:
    double read_value(rp_type, const char *)


cdef extern from "pooling/pooling.h" nogil:
    ctypedef enum rp_rule:
        RP_CAFFE, RP_ACL, RP_AVERAGE, RP_ALIGN, RP_ROTATED, RP_CROP_BILINEAR, RP_CROP_NEAREST

    ctypedef enum rp_reduce:
        RP_MEAN, RP_MAX, RP_ONNX_MAX

    ctypedef enum rp_fault:
        RP_OK, RP_BAD_IMAGE, RP_BAD_CORNER, RP_BAD_ANGLE, RP_FAR_CORNER, RP_NO_ROOM

    ctypedef struct rp_window:
        ptrdiff_t roi_start, roi_stop, channel_start, channel_stop

    ctypedef struct rp_pyramid:
        int level, first_level, last_level
        float canonical_scale, canonical_level

    ctypedef struct rp_operator:
        rp_rule rule
        rp_reduce reduce
        float scale_y, scale_x, gain, fill
        int sampling_ratio, input_zero, output_zero
        bint aligned, position_sensitive, requantize
        rp_pyramid pyramid
        uint8_t table[256]

    ctypedef struct rp_job:
        rp_backend backend
        unsigned forced_route
        const rp_operator *op
        rp_tensor x, out, argmax
        rp_matrix rois

    ctypedef struct rp_status:
        rp_fault fault
        ptrdiff_t row
        double value
        unsigned routes

    rp_status rp_pool(const rp_job *, rp_window, int, void *, rp_interrupt *)
    rp_status rp_align_gradient(
        const rp_job *, const int64_t *, const int64_t *, rp_window, void *, rp_interrupt *
    )
    bint is_separable(const rp_operator *)
    void rp_pool_gradient(const rp_job *, const int64_t *, const int64_t *, rp_window, void *)
    const char *rp_route_name(int)
    rp_status rp_check_boxes(const rp_job *, rp_window, double *)
    size_t rp_pool_scratch(const rp_job *)
    size_t rp_gradient_scratch(const rp_job *)
