/* How arrays are described to C.
 *
 * The caller vouches for shapes and buffer sizes. The contents of a buffer are never trusted: they
 * may be hostile, and another thread may be rewriting them. */
#ifndef RP_CORE_TENSOR_H
#define RP_CORE_TENSOR_H

#include "core/base.h"

/* Features and scores have one of the first four types; boxes may have any. */
typedef enum {
    RP_F32,
    RP_F16,
    RP_U8,
    RP_I8,
    RP_F64,
    RP_LONG_DOUBLE,
    RP_U16,
    RP_I16,
    RP_U32,
    RP_I32,
    RP_U64,
    RP_I64,
} rp_type;

/* A (count, channels / block, height, width, block) array. That one form is NCHW when block is 1,
 * NHWC when block is the channel count, and NC1HWC0 otherwise.
 *
 * The channels of a block are adjacent, and so are the cells of a row when block is 1. Any other
 * axis of an input may be padded, and a single channel may have a block of 2 to that end. An output
 * is dense. Strides are in bytes, and not negative. */
typedef struct {
    char *data;
    rp_type type;
    ptrdiff_t count, channels, height, width, block;
    ptrdiff_t image_stride, plane_stride, row_stride, cell_stride;
    const char *end; /* just past the last element */
} rp_tensor;

/* A two-dimensional array with any strides, in bytes, and any alignment. */
typedef struct {
    const char *data;
    rp_type type;
    ptrdiff_t rows, columns, row_stride, column_stride;
} rp_matrix;

INLINE bool has_dense_rows(const rp_tensor *t) {
    return t->row_stride == t->width * t->cell_stride;
}

#endif
