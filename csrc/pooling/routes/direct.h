/* What the two routes share that read a channels-last or blocked map where it lies.
 *
 * Each row of bins is folded down into one row, with all its channels, and then across. The rows
 * are visited from the top of the map down, whatever their boxes, so the map streams through once.
 */
#ifndef RP_POOLING_ROUTES_DIRECT_H
#define RP_POOLING_ROUTES_DIRECT_H

#include "strip.h"

/* Where a row of bins goes: the output itself, or else staged lines with room to spare. */
typedef struct {
    char *to; /* the first bin that has taps */
    ptrdiff_t to_bin, to_plane, size;
    bool staged;
} rp_target;

typedef struct {
    ptrdiff_t unit, lane_size; /* of the strips: see rp_plan_strip */
    /* Staged bins are in these lanes, or else, for REDUCTIONS, already in the output's type. */
    reduction staged_lanes;
    /* The fewest adjacent channels that `pool_row` can write without overshooting; 0 for never. */
    ptrdiff_t (*narrowest)(const rp_run *r, const rp_box *box);
    void (*pool_row)(const rp_run *r, const rp_box *box, ptrdiff_t row, const rp_strip *s,
                     const rp_target *target);
} rp_direct;

void rp_pool_directly(const rp_run *r, const rp_direct *how, ptrdiff_t count);

/* The fold across a strip, for `unit` channels from the start of each plane. */
INLINE rp_fold fold_across(const rp_run *r, const rp_box *box, const rp_strip *s,
                           const rp_target *target, ptrdiff_t lane_size, ptrdiff_t first,
                           ptrdiff_t unit, ptrdiff_t units) {
    const bool planes = s->planes > 1;
    return (rp_fold){.taps = box->x.taps,
                     .length = box->x.length,
                     .bins = axis_bins(&box->x),
                     .steps = planes ? s->planes : units,
                     .from = r->w.tiles + first * lane_size,
                     .from_cell = s->cell_pitch * lane_size,
                     .from_step = (planes ? s->to_step : unit) * lane_size,
                     .to = target->to + first * target->size,
                     .to_bin = target->to_bin,
                     .to_step = planes ? target->to_plane : unit * target->size};
}

/* The adjacent channels of a strip. */
INLINE ptrdiff_t strip_width(const rp_strip *s) {
    return s->planes > 1 ? s->cell_pitch : s->channels;
}

#endif
