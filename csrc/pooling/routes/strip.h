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
    const char *from; /* the box's first cell */
    ptrdiff_t channel, channels;
    ptrdiff_t planes; /* more than 1 only if the channels are whole blocks */
    ptrdiff_t unit, walks, steps, from_step;
    ptrdiff_t to_step, cell_pitch; /* in elements of the folded row */
    bool flat;
} rp_strip;

/* The strip of as many of `channels` as lie together and fit the tiles' memory, once each element
 * has become `lane_size` bytes. A unit is then at most two lines. */
rp_strip rp_plan_strip(const rp_run *r, const rp_box *box, rp_range channels, ptrdiff_t unit,
                       ptrdiff_t lane_size);

/* Where a box's samples are far apart, most of its columns are never used. This gives, call by
 * call, the parts of a strip that are, each with its offset in the folded row. `*tap` starts at 0.
 */
bool rp_next_columns(const rp_run *r, const rp_strip *whole, const rp_axis *x, ptrdiff_t *tap,
                     rp_strip *part, ptrdiff_t *offset);

INLINE bool has_unused_columns(const rp_run *r, const rp_strip *s, const rp_axis *x) {
    enum { SKIPPED_BYTES = 4 * LINE }; /* which pay for the start of another part */
    return s->planes == 1 &&
           (axis_cells(x) - axis_taps(x)) *
                   least(r->job->x.cell_stride, s->cell_pitch * type_size(r->job->x.type)) >
               axis_bins(x) * SKIPPED_BYTES;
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
