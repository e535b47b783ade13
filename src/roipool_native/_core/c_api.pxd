# csrc/core/, which documents these.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t


cdef extern from "core/tensor.h" nogil:
    ctypedef enum rp_type:
        RP_F32, RP_F16, RP_U8, RP_I8, RP_F64, RP_LONG_DOUBLE
        RP_U16, RP_I16, RP_U32, RP_I32, RP_U64, RP_I64

    ctypedef struct rp_tensor:
        char *data
        rp_type type
        ptrdiff_t count, channels, height, width, block
        ptrdiff_t image_stride, plane_stride, row_stride, cell_stride
        const char *end

    ctypedef struct rp_matrix:
        const char *data
        rp_type type
        ptrdiff_t rows, columns, row_stride, column_stride


cdef extern from "core/cpu.h" nogil:
    ctypedef enum rp_backend:
        RP_SCALAR, RP_AVX2, RP_NEON, RP_NEON_V82

    bint rp_cpu_has(rp_backend)


cdef extern from "core/interrupt.h" nogil:
    ctypedef struct rp_interrupt:
        int (*poll)() except -1 nogil
        int64_t work
        bint raised


cdef extern from "core/arena.h" nogil:
    void reuse_scratch(void *scratch, size_t bytes)
