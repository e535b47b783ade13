/* Box geometry for the operators that are not separable: where each sample lies, and which four
 * cells it reads. An upright box is a rotated one about the origin, with an angle of 0. */
#ifndef RP_POOLING_GRID_H
#define RP_POOLING_GRID_H

#include "bins.h"

typedef struct {
    rp_bin_samples u, v; /* of the first bin: along the box's own x and y */
    float cos, sin, x, y;
    float share; /* of a sample in its bin, with the gain */
} rp_grid;

/* Top left, top right, bottom left and bottom right. Off the map, the weights are 0. */
typedef struct {
    union {
        struct {
            int32_t top, bottom, left, right; /* top is -1 off the map */
        };
        int32_t offsets[4]; /* in bytes, once the cells are lines */
    };
    float weights[4];
} rp_sample;

/* The most samples that are added in float32. */
enum { SHORT_BIN = 64 };

INLINE int64_t bin_samples(const rp_grid *g) { return (int64_t)g->u.count * g->v.count; }

/* As rp_plan_box. The box's axes get no taps, but their cells, and a length of 1 if there are any.
 */
rp_status rp_plan_grid(const rp_job *job, ptrdiff_t row, rp_grid *grid, rp_box *box);

/* Places every sample of some bins, which are counted row by row. */
void rp_place_bins(const rp_job *job, const rp_grid *g, rp_range bins, rp_sample *to);

/* A bin can have billions of samples off the map. These give its rows of samples that may be on the
 * map, then the same of the samples in one such row, and place some of those. */
rp_range rp_rows_near_map(const rp_job *job, const rp_grid *g, ptrdiff_t bin);
rp_range rp_samples_near_map(const rp_job *job, const rp_grid *g, ptrdiff_t bin, ptrdiff_t row);
void rp_place_samples(const rp_job *job, const rp_grid *g, ptrdiff_t bin, ptrdiff_t row,
                      rp_range samples, rp_sample *to);

#endif
