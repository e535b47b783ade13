/* Prior boxes. */
#ifndef RP_BOXES_PRIORS_H
#define RP_BOXES_PRIORS_H

#include "core/base.h"

/* Pairs are (x, y). `shapes` holds the (width, height) of each prior of a cell. */
typedef struct {
    ptrdiff_t rows, columns, shape_count;
    const float *shapes;
    float image[2], step[2], offset;
    bool clip;
} rp_prior_grid;

void rp_prior_boxes(const rp_prior_grid *grid, float *boxes);

#endif
