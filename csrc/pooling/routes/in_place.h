/* What the two routes share that read a channels-last or blocked map where it lies.
 *
 * Each row of bins is folded down into one row, with all its channels, and then across. The rows
 * are visited from the top of the map down, whatever their boxes, so the map streams through once.
 */
#ifndef RP_POOLING_ROUTES_IN_PLACE_H
#define RP_POOLING_ROUTES_IN_PLACE_H

#include "strip.h"

/* Where rows of bins go: the output itself, or else staged lines with room to spare. */
typedef struct {
    ptrdiff_t to_row, to_bin, to_plane, size;
    bool staged;
} rp_target;

typedef struct {
    ptrdiff_t unit, lane_size; /* of the strips: see rp_plan_strip */
    reduction staged_lanes;
    /* Whether it can write a strip in the output's type, and nothing beyond it. */
    bool (*stores_exactly)(const rp_run *r, const rp_strip *s);
    /* Pools rows that have taps. `to` is where the first bin with taps goes. */
    void (*pool_rows)(const rp_run *r, const rp_box *box, rp_range rows, const rp_strip *s,
                      const rp_target *target, char *to);
} rp_in_place;

void rp_pool_in_place(const rp_run *r, const rp_in_place *how, ptrdiff_t count);

/* The fold across a strip, in steps of `unit` channels or else of planes. It lacks `to`. */
INLINE rp_fold fold_across(const rp_run *r, const rp_box *box, const rp_strip *s,
                           const rp_target *target, ptrdiff_t lane_size, ptrdiff_t unit) {
    const bool planes = s->planes > 1;
    return (rp_fold){.taps = box->x.taps,
                     .length = box->x.length,
                     .bins = axis_bins(&box->x),
                     .steps = planes ? s->planes : most(s->width / unit, 1),
                     .from = r->w.tiles,
                     .from_cell = s->cell_pitch * lane_size,
                     .from_step = (planes ? s->to_step : unit) * lane_size,
                     .to_bin = target->to_bin,
                     .to_step = planes ? target->to_plane : unit * target->size};
}

#endif
