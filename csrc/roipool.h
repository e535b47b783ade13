/* The C interface. Nothing here allocates, starts a thread or knows about Python.
 *
 * The caller vouches for shapes and buffer sizes. The contents of a buffer are never trusted: they
 * may be hostile, and another thread may be rewriting them. The exceptions are rp_nms.groups and
 * the rows of rp_decode_boxes: they are used as indices, so they must be valid and private. */
#ifndef RP_ROIPOOL_H
#define RP_ROIPOOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

/* A dense (count, channels / block, height, width, block) array. That one form is NCHW when block
 * is 1, NHWC when block is the channel count, and NC1HWC0 otherwise. */
typedef struct {
    char *data;
    rp_type type;
    ptrdiff_t count, channels, height, width, block;
} rp_tensor;

/* A two-dimensional array with any strides, in bytes, and any alignment. */
typedef struct {
    const char *data;
    rp_type type;
    ptrdiff_t rows, columns, row_stride, column_stride;
} rp_matrix;

/* Half-open ranges of boxes and of output channels. */
typedef struct {
    ptrdiff_t roi_start, roi_stop, channel_start, channel_stop;
} rp_window;

/* Threads that pool one window together. They must agree on every argument but the scratch, and on
 * the floating-point environment, and the boxes must not change. Otherwise they stay in bounds, but
 * may leave part of the window unwritten. */
typedef struct {
    ptrdiff_t taken;    /* pieces of the work, 0 at first */
    ptrdiff_t channels; /* in a piece, on the routes that have no tiles */
} rp_crew;

/* How a box is cut into bins. The first two take a maximum, the others a weighted sum. */
typedef enum { RP_CAFFE, RP_ACL, RP_ALIGN, RP_AVERAGE } rp_rule;

/* The place of a map in a feature pyramid. A job skips the boxes of the other levels. */
typedef struct {
    int level, first_level, last_level;
    float canonical_scale, canonical_level;
} rp_pyramid;

typedef struct {
    rp_rule rule;
    float scale;
    int sampling_ratio;
    bool aligned, position_sensitive;
    rp_pyramid pyramid;
    /* 8-bit values enter a sum as gain * (q - input_zero) and leave it as rint(v) + output_zero. */
    int input_zero, output_zero;
    float gain;
    /* 8-bit maxima pass through `table`, indexed by their bits, if `requantize` is set. */
    bool requantize;
    uint8_t table[256];
} rp_operator;

typedef struct {
    const rp_operator *op;
    rp_tensor x, out, argmax; /* argmax.data is null unless wanted; its elements are int32 */
    rp_matrix rois;           /* rows of (image, x1, y1, x2, y2) or (x1, y1, x2, y2) */
} rp_job;

typedef enum { RP_OK, RP_BAD_IMAGE, RP_BAD_CORNER, RP_FAR_CORNER, RP_NO_ROOM } rp_fault;

/* What is wrong with which box. */
typedef struct {
    rp_fault fault;
    ptrdiff_t row;
    double value;
} rp_status;

typedef struct {
    rp_tensor out, grad, argmax;
    const int64_t *images; /* of each row of grad */
} rp_gradient;

typedef struct {
    const float *boxes, *scores; /* (count, 4) corners and (count) */
    const int64_t *groups;       /* each in [0, group_count), or null for one group */
    ptrdiff_t count, group_count, max_output;
    double iou_threshold;
    float score_threshold; /* NaN for none */
    int64_t *kept;         /* room for min(count, max_output) indices */
    int64_t *leaders;      /* null, or per box the index of the kept box whose cluster it is in */
} rp_nms;

typedef enum { RP_IDENTITY, RP_SIGMOID, RP_SOFTMAX } rp_activation;

/* Scores to threshold. The matrix is (anchors, classes), with fewer than 2^32 elements. */
typedef struct {
    rp_matrix scores;
    float scale;
    int zero;
    rp_activation activation;
    float threshold;
    ptrdiff_t background; /* -1 for none */
    bool multi_label;
} rp_selection;

/* Everything that is compiled once per instruction set. */
typedef struct {
    const char *name;
    /* `sharers` is the number of threads that share the cache. `crew` may be null. */
    rp_status (*pool)(const rp_job *job, rp_window window, int sharers, rp_crew *crew,
                      void *scratch);
    void (*gradient)(const rp_gradient *job, ptrdiff_t channel_start, ptrdiff_t channel_stop,
                     void *scratch);
    /* Returns how many boxes it kept. */
    ptrdiff_t (*nms)(const rp_nms *job, void *scratch);
    /* Returns how many candidates it left in the scratch for rp_read_candidates. A count above
     * `capacity` means that they did not fit, and is the capacity to ask for. */
    ptrdiff_t (*select)(const rp_selection *job, ptrdiff_t capacity, void *scratch);
} rp_backend;

/* The backends that this CPU can run, fastest first; null past the last. */
const rp_backend *rp_backend_at(int index);

/* Checks the boxes of a window and adds to `work` about how many values they read and write. */
rp_status rp_check_boxes(const rp_job *job, rp_window window, double *work);

/* Scratch needs no alignment. */
size_t rp_pool_scratch(const rp_job *job);
size_t rp_gradient_scratch(const rp_gradient *job);
size_t rp_nms_scratch(const rp_nms *job);
size_t rp_select_scratch(const rp_selection *job, ptrdiff_t capacity);

/* Copies out the best `count` candidates of a selection, by falling score. */
void rp_read_candidates(const rp_selection *job, void *scratch, ptrdiff_t count, int64_t *anchors,
                        int64_t *classes, float *scores);

/* Pairs are (x, y). `shapes` holds the (width, height) of each prior of a cell. */
typedef struct {
    ptrdiff_t rows, columns, shape_count;
    const float *shapes;
    float image[2], step[2], offset;
    bool clip;
} rp_prior_grid;

void rp_prior_boxes(const rp_prior_grid *grid, float *boxes);

/* What a box's four numbers are. The last two forms are deltas from a prior. */
typedef enum { RP_XYXY, RP_XYWH, RP_CXCYWH, RP_EXP, RP_LINEAR } rp_box_form;

/* A box is the first four columns of a row of `values`, each as scale * (value - zero). */
typedef struct {
    rp_matrix values;
    float scale;
    int zero;
    rp_box_form form;
    bool y_first;
    const float *priors, *variances; /* rows of four, for the forms that have them */
    ptrdiff_t variance_step;         /* 0 when all boxes share one row of variances, else 4 */
} rp_coding;

/* Writes the corners of `count` rows: those that `rows` lists, or else the first. */
void rp_decode_boxes(const rp_coding *coding, const int64_t *rows, ptrdiff_t count, float *boxes);

#endif
