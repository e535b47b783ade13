/* Planning a batch of boxes: their bins, the route that each takes, and the order of the work. */
#ifndef RP_PLAN_H
#define RP_PLAN_H

#include "workspace.h"

/* The routes give the same finite results, so the choice may depend on the window and on the other
 * boxes. */
typedef enum {
    ROUTE_TILES,  /* vectors across channels, on a repacked region of the map */
    ROUTE_ROWS,   /* vectors along the map's rows: few channels, or large boxes that share little */
    ROUTE_POINTS, /* straight from the cells: sparse samples, and position-sensitive channels */
    ROUTE_PLANES, /* vectors along the rows of map and output alike: small boxes in NCHW */
    ROUTES,
} rp_route;

/* A float32 sum of more taps than this needs compensation, which ROUTE_POINTS provides. */
enum { LONG_SUM = 64 };

INLINE bool has_long_sums(const rp_box *box) {
    return box->y.length > LONG_SUM || box->x.length > LONG_SUM;
}

/* What the planner needs to know of the backend and the window. */
typedef struct {
    ptrdiff_t channels, tile_channels, vector_floats, cached_lines;
    ptrdiff_t shortest_span; /* of a row that can be repacked with vectors */
    float shuffle_cost;
    bool large_output; /* it will have left the cache before anything reads it */
} rp_machine;

/* Route r has the boxes order[starts[r] .. starts[r + 1]), given by the pairs' payloads. */
typedef struct {
    ptrdiff_t starts[ROUTES + 1];
    ptrdiff_t next_row;
} rp_batch;

/* Plans as many of the rows [start, stop) as the workspace holds. */
rp_status rp_plan_batch(const rp_job *job, const rp_machine *machine, const rp_workspace *w,
                        ptrdiff_t start, ptrdiff_t stop, rp_batch *batch);

INLINE rp_box *box_in_order(const rp_workspace *w, ptrdiff_t position) {
    return w->boxes + pair_payload(w->order[position]);
}

/* The lines that ROUTE_ROWS needs for one row of a box. */
INLINE ptrdiff_t row_lines(const rp_job *job, const rp_box *box) {
    return ceil_div(axis_cells(&box->x) * job->x.block, LINE_FLOATS);
}

/* Whether a box is a bilinear crop of a camera frame that kernels/resize.h may be able to take. */
INLINE bool can_resize(const rp_job *job, const rp_box *box) {
    return job->x.type == RP_U8 && job->op->input_zero == 0 && !job->op->position_sensitive &&
           job->x.block <= NARROW_BLOCK && box->y.length == 2 && box->x.length == 2 &&
           axis_cells(&box->x) <= 4 * axis_bins(&box->x);
}

/* ROUTE_PLANES cuts a box's columns of bins into strips, each as wide as a vector. */
enum { MOST_STRIP_VECTORS = 4, MOST_STRIP_TAPS = 8 };

/* A row's last four bins overlap the four before them. */
INLINE ptrdiff_t quad_start(const rp_axis *x, ptrdiff_t bin) { return least(bin, x->stop - QUAD); }

/* The cells that a strip reads, from the box's first on. */
typedef struct {
    ptrdiff_t cell, vectors;
} strip_extent;

INLINE strip_extent extent_of_strip(const rp_axis *x, ptrdiff_t first, ptrdiff_t bins) {
    ptrdiff_t low = PTRDIFF_MAX, high = 0;
    for (ptrdiff_t bin = quad_start(x, first); bin < least(first + bins, x->stop); bin++) {
        low = least(low, bin_taps(x, bin)[0].cell);
        high = most(high, bin_taps(x, bin)[x->length - 1].cell + 1);
    }
    return (strip_extent){low, ceil_div(high - low, bins)};
}

#endif
