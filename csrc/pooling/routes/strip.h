/* Folding the map where it lies, down its rows, without repacking it. */
#ifndef RP_POOLING_ROUTES_STRIP_H
#define RP_POOLING_ROUTES_STRIP_H

#include "pooling/route.h"

/* Some channels of a box's columns, and how loops that take `unit` elements a step cover them.
 *
 * If the channels are most of each cell, a row is one flat run, unwanted elements included.
 * Otherwise the steps go from cell to cell, or from plane to plane, and it takes several walks.
 * Walk w starts w units on, both in the map and in the folded row. */
typedef struct {
    ptrdiff_t channel, channels;
    ptrdiff_t planes, width; /* there are several planes only if the channels are whole blocks */
    ptrdiff_t unit, from_step;
    ptrdiff_t to_step, cell_pitch; /* in elements of the folded row */
    bool flat;
    /* Set by aim_strip: */
    const char *from;
    ptrdiff_t walks, steps;
} rp_strip;

/* The strip of as many of `channels` as lie together and, for boxes of up to `columns`, fit the
 * tiles' memory once each element has become `lane_size` bytes. A unit is then at most two lines.
 */
rp_strip rp_plan_strip(const rp_run *r, rp_range channels, ptrdiff_t columns, ptrdiff_t unit,
                       ptrdiff_t lane_size);

/* Points a strip at some columns, given where the first has the strip's first channel. */
INLINE void aim_strip(rp_strip *s, const char *from, ptrdiff_t columns) {
    s->from = from;
    if (s->flat) {
        s->steps = ceil_div((columns - 1) * s->cell_pitch + s->channels, s->unit);
    } else if (s->planes == 1) {
        s->steps = columns;
    } else {
        s->walks = ceil_div(columns * s->width, s->unit);
        s->to_step = s->walks * s->unit;
    }
}

/* Where a box's samples are far apart, most of its columns are never used. Skipping them wins on
 * `large_map_whole` of the `sweep_int8` suite. */
INLINE bool has_unused_columns(const rp_strip *s, const rp_axis *x) {
    enum { SKIPPED_UNITS = 3 }; /* for each bin, which pay for starting on more parts */
    return (axis_cells(x) - axis_taps(x)) * s->cell_pitch >
               axis_bins(x) * SKIPPED_UNITS * s->unit &&
           s->planes == 1;
}

/* Points a strip at the adjacent columns that the taps from `*tap` on use, moves `*tap` past those
 * taps, and returns the first column. `from` is at the box's first. */
INLINE ptrdiff_t aim_at_used_columns(rp_strip *s, const char *from, ptrdiff_t cell_stride,
                                     const rp_tap **tap, const rp_tap *end) {
    const int32_t first = (*tap)->cell;
    int32_t last = first;
    while (++*tap < end && (uint32_t)((*tap)->cell - last) <= 1)
        last = (*tap)->cell;
    aim_strip(s, from + first * cell_stride, last + 1 - first);
    return first;
}

/* Runs a fold whose `from` is the map, in the lanes of `lanes`. A step is read whole, but never
 * from beyond the map's end. `last_row` is the largest cell of any tap. */
void rp_fold_map(const rp_run *r, reduction lanes, rp_fold *f, ptrdiff_t last_row);

/* Folds one row of bins, from `length` of its taps, into the tiles' memory. */
void rp_fold_strip(const rp_run *r, reduction lanes, const rp_strip *s, const rp_tap *taps,
                   ptrdiff_t length, char *to);

/* Copies the line at `p`, or as much of it as the map has. */
INLINE const char *last_line(const rp_tensor *x, const char *p, char *line) {
    return memcpy(memset(line, 0, LINE), p, (size_t)least(x->end - p, LINE));
}

#endif
