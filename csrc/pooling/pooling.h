/* The C interface of the pooling operators. */
#ifndef RP_POOLING_POOLING_H
#define RP_POOLING_POOLING_H

#include "core/cpu.h"
#include "core/interrupt.h"
#include "core/tensor.h"

/* Half-open ranges of boxes and of output channels. */
typedef struct {
    ptrdiff_t roi_start, roi_stop, channel_start, channel_stop;
} rp_window;

/* How a box is cut into bins. RP_CAFFE and RP_ACL take the maximum of a run of whole cells, and
 * RP_AVERAGE its mean. The rest take samples. The two crops are crop_and_resize's methods, and
 * their scales are the map's sides less 1. */
typedef enum {
    RP_CAFFE,
    RP_ACL,
    RP_AVERAGE,
    RP_ALIGN,
    RP_ROTATED,
    RP_CROP_BILINEAR,
    RP_CROP_NEAREST,
} rp_rule;

/* What RoIAlign makes of a bin's samples. ONNX's maximum is of the cells times their weights. */
typedef enum { RP_MEAN, RP_MAX, RP_ONNX_MAX } rp_reduce;

/* The place of a map in a feature pyramid. A job skips the boxes of the other levels. With a
 * canonical_scale of 0 there is no pyramid. */
typedef struct {
    int level, first_level, last_level;
    float canonical_scale, canonical_level;
} rp_pyramid;

typedef struct {
    rp_rule rule;
    rp_reduce reduce;
    float scale_y, scale_x;
    int sampling_ratio;
    bool aligned, position_sensitive;
    rp_pyramid pyramid;
    /* 8-bit values enter a sum as gain * (q - input_zero) and leave it as rint(v) + output_zero. */
    int input_zero, output_zero;
    float gain;
    float fill; /* v for the bins of a crop that are off the map */
    /* 8-bit maxima pass through `table`, indexed by their bits, if `requantize` is set. */
    bool requantize;
    uint8_t table[256];
} rp_operator;

typedef struct {
    rp_backend backend;
    unsigned forced_route; /* for tests: 0, or the bit of a route that takes all that it can */
    const rp_operator *op;
    rp_tensor x, out, argmax; /* argmax.data is null unless wanted; its elements are int32 */
    /* Rows of (x1, y1, x2, y2), or if rotated of (x, y, width, height, angle). The image comes
     * first, if there is a column for it. */
    rp_matrix rois;
} rp_job;

typedef enum {
    RP_OK,
    RP_BAD_IMAGE,
    RP_BAD_CORNER,
    RP_BAD_ANGLE,
    RP_FAR_CORNER,
    RP_NO_ROOM
} rp_fault;

/* What is wrong with which box, if anything. */
typedef struct {
    rp_fault fault;
    ptrdiff_t row;
    double value;
    unsigned routes; /* from rp_pool: a bit for each route that ran */
} rp_status;

/* Checks the boxes of a window and adds to `work` about how many values they read and write. */
rp_status rp_check_boxes(const rp_job *job, rp_window window, double *work);

/* Scratch needs no alignment. */
size_t rp_pool_scratch(const rp_job *job);
size_t rp_gradient_scratch(const rp_job *job);

/* `sharers` is the number of threads that share the cache. Only operators that are not separable,
 * of which a single box can take any time, poll `interrupt`. */
rp_status rp_pool(const rp_job *job, rp_window window, int sharers, void *scratch,
                  rp_interrupt *interrupt);

/* These run a job backwards: they read `out` and write `x`. A window's rows are here images of `x`.
 * Image i has the boxes rows[starts[i] .. starts[i + 1]), which are used as indices, so they must
 * be valid and private. The gradient of RoIAlign takes the scratch of rp_pool. */
void rp_pool_gradient(const rp_job *job, const int64_t *rows, const int64_t *starts,
                      rp_window window, void *scratch);
rp_status rp_align_gradient(const rp_job *job, const int64_t *rows, const int64_t *starts,
                            rp_window window, void *scratch, rp_interrupt *interrupt);

/* Whether a bin can be reduced along one axis and then along the other. */
INLINE bool is_separable(const rp_operator *op) {
    return op->rule != RP_ROTATED && op->reduce == RP_MEAN;
}

/* The names of the routes, counted from 0; null past the last. */
const char *rp_route_name(int route);

#endif
