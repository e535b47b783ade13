# csrc/frames/frames.h, which documents these.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint8_t

from .._core.c_api cimport rp_backend, rp_type


cdef extern from "frames/frames.h" nogil:
    enum:
        RP_MAX_FRAME_SIDE, RP_MAX_IMAGE_SIDE

    ctypedef struct rp_plane:
        const uint8_t *data
        ptrdiff_t height, width, channels
        ptrdiff_t pair_stride, row_stride, pixel_stride, channel_stride
        int y_shift, x_shift

    ctypedef struct rp_yuv_matrix:
        int black
        float luma, first_a, green_a, green_b, third_b

    ctypedef struct rp_frame:
        rp_plane planes[3]
        ptrdiff_t plane_count
        rp_yuv_matrix matrix

    ctypedef struct rp_images:
        char *data
        rp_type type
        bint planar
        ptrdiff_t height, width, channels
        float mean[3]
        float gain[3]
        float fill[3]
        int zero_point

    ctypedef struct rp_rect:
        ptrdiff_t top, left, height, width

    ctypedef struct rp_frame_job:
        rp_frame frame
        rp_images out
        const double *regions
        bint warps
        rp_rect picture

    size_t rp_frame_scratch(const rp_frame_job *job)
    void rp_sample_frame(
        const rp_frame_job *job, ptrdiff_t first, ptrdiff_t end, rp_backend backend, void *scratch
    )
    bint rp_invert_transform(const double *matrix, ptrdiff_t rows, double *inverse)
