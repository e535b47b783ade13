/* A route is one way to pool a box. Each box takes the cheapest that can take it.
 *
 * The float routes add the same terms in the same order, so the choice among them may depend on the
 * window and on the other boxes. The long and bytes routes round in their own ways, so they cost
 * nothing and take a box by its own shape alone. */
#ifndef RP_POOLING_ROUTE_H
#define RP_POOLING_ROUTE_H

#include "loops.h"
#include "workspace.h"

/* The state of a run over one window, which every route shares. */
typedef struct {
    const rp_job *job;
    rp_interrupt *interrupt;
    rp_range channels;
    rp_workspace w;
    rp_loops loops;
    reduction on_tiles;      /* on the map's own type, where a loop has lanes for that */
    reduction on_floats;     /* once it has been widened */
    ptrdiff_t line_channels; /* in a line of on_tiles */
    ptrdiff_t cached_lines;  /* in this thread's share of L2 */
    bool large_output;       /* it will have left the cache before anything reads it */
    /* Of the batch of boxes: */
    ptrdiff_t boxes;
    float crowding; /* their area, over that of the images that they may be on */
} rp_run;

typedef struct {
    const char *name;
    /* Whether it can take any box of this job, and whether it can take this one: null if always. */
    bool (*suits)(const rp_run *r);
    bool (*takes)(const rp_run *r, const rp_box *box);
    /* About how many NEON instructions it would spend on the box. Null stands for 0. */
    float (*cost)(const rp_run *r, const rp_box *box);
    /* Pools the first `count` boxes of the workspace's order, which it may rearrange. */
    void (*run)(const rp_run *r, ptrdiff_t count);
} rp_route;

extern const rp_route rp_long_route, rp_bytes_route, rp_singles_route, rp_tiles_route,
    rp_direct_route, rp_rows_route, rp_points_route, rp_planes_route, rp_samples_route;

/* Plans as many of `rows` as the workspace holds, pools them, and moves their start on. */
rp_status rp_pool_batch(rp_run *r, rp_range *rows);

INLINE bool has_taps(const rp_box *box) { return box->y.length > 0; }
INLINE float box_area(const rp_box *box) {
    return (float)axis_cells(&box->y) * (float)axis_cells(&box->x);
}
INLINE float box_bins(const rp_box *box) {
    return (float)(axis_bins(&box->y) * axis_bins(&box->x));
}

/* How many visits to a box cover the window, if each takes `channels`. */
INLINE float visits(const rp_run *r, ptrdiff_t channels) {
    return (float)ceil_div(range_size(r->channels), channels);
}

/* Whether the job is a maximum or a sum for each channel, and nothing else. */
INLINE bool is_plain(const rp_job *job) {
    return !job->argmax.data && !job->op->position_sensitive;
}

/* The rows of a band of bins that have taps. They may be none, with start beyond stop. */
INLINE rp_range filled_rows(const rp_box *box, rp_range band) {
    return (rp_range){most(band.start, box->y.start), least(band.stop, box->y.stop)};
}

/* A box's first cell, in a channel. */
INLINE const char *box_corner(const rp_tensor *x, const rp_box *box, ptrdiff_t channel) {
    return channel_at(x, box->image, channel) + box->y.low * x->row_stride +
           box->x.low * x->cell_stride;
}

#endif
