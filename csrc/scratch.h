/* The scratch of the gradient, of NMS and of score selection. */
#ifndef RP_SCRATCH_H
#define RP_SCRATCH_H

#include "sort.h"

/* Bins that the gradient reads at a time. */
enum { GRADIENT_BINS = 128 };

typedef struct {
    float *sums; /* (cells, channels) */
    char *values, *places;
    ptrdiff_t channels;
} rp_gradient_memory;

/* The kept boxes of one group are [start, start + count) in each array of rp_nms_memory. */
typedef struct {
    uint32_t start, count;
} rp_shelf;

typedef struct {
    rp_pair *order, *spare;
    rp_shelf *shelves;
    float *x1, *y1, *x2, *y2, *area;
    uint32_t *index;
} rp_nms_memory;

typedef struct {
    rp_pair *candidates, *spare;
    float *floors, *peaks, *totals; /* of each anchor, for softmax */
} rp_select_memory;

rp_gradient_memory rp_lay_out_gradient(const rp_gradient *job, arena *memory);
rp_nms_memory rp_lay_out_nms(const rp_nms *job, arena *memory);
rp_select_memory rp_lay_out_select(const rp_selection *job, ptrdiff_t capacity, arena *memory);

#endif
