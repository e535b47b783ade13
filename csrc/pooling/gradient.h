/* The scratch of the gradient of max pooling. */
#ifndef RP_POOLING_GRADIENT_H
#define RP_POOLING_GRADIENT_H

#include "core/arena.h"
#include "pooling.h"

/* Bins that the gradient reads at a time. */
enum { GRADIENT_BINS = 128 };

typedef struct {
    float *sums; /* (cells, channels) */
    char *values, *places;
    ptrdiff_t channels;
} rp_gradient_memory;

rp_gradient_memory rp_lay_out_gradient(const rp_gradient *job, arena *memory);

#endif
