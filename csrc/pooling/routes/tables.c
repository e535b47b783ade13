/* Deciding whether a region gets tables of maxima, and rewriting its taps for them. */
#include "regions.h"

/* Lines loaded and stored to build the tables of one cell, and how much dearer a line is when the
 * tables overflow the cache. */
enum { LINES_TO_BUILD = 6, UNCACHED = 3 };

INLINE ptrdiff_t paired_length(const rp_axis *axis) { return (axis->length + 1) / 2; }

static bool tables_pay(const rp_run *r, const rp_region *region) {
    const int64_t lines = (int64_t)TABLES * region->slots * region->table_lines;
    if (!takes_maximum(r->job->op) || r->job->argmax.data || lines > r->w.tile_lines)
        return false;
    int64_t without = 0, with = LINES_TO_BUILD * region->cells;
    for (ptrdiff_t i = region->start; i < region->stop; i++) {
        const rp_axis *y = &box_in_order(&r->w, i)->y, *x = &box_in_order(&r->w, i)->x;
        without += axis_bins(y) * (axis_cells(x) * (y->length + 1) + axis_taps(x));
        with += axis_bins(y) * paired_length(y) * axis_bins(x) * paired_length(x);
    }
    return with * (lines > r->cached_lines ? UNCACHED : 1) < without;
}

/* Rewrites an axis so that a tap stands for two neighbouring cells, unless its bin has only one.
 *
 * A table keeps a pair's maximum at the pair's first cell or, if `at_second`, at its second. The
 * new tap is that cell's index times `scale`, plus `to_table`. The last pair of an odd bin overlaps
 * the one before it. No tap is overwritten before it has been read. */
INLINE void pair_taps(rp_axis *axis, bool at_second, int32_t scale, int32_t to_table) {
    const ptrdiff_t length = axis->length, pairs = paired_length(axis);
    rp_tap *to = axis->taps;
    for (const rp_tap *from = to, *end = from + axis_taps(axis); from < end; from += length) {
        const int32_t cells = from[length - 1].place - from[0].place + 1, paired = cells > 1;
        const rp_tap *kept = from + (paired && at_second), last = kept[cells - 1 - paired];
        for (ptrdiff_t t = 0; t < pairs; t++, to++) {
            *to = 2 * t < cells - 2 ? kept[2 * t] : last;
            to->cell = scale * to->cell + paired * to_table;
        }
    }
    axis->length = (int32_t)pairs;
}

void rp_consider_tables(const rp_run *r, rp_region *region) {
    enum { HALVES = 2, SECOND_HALF = 1 };
    if (!(region->has_tables = tables_pay(r, region)))
        return;
    region->slot_lines *= TABLES;
    region->row_lines = region->slot_lines / HALVES;
    for (ptrdiff_t i = region->start; i < region->stop; i++) {
        rp_box *box = box_in_order(&r->w, i);
        pair_taps(&box->y, true, HALVES, SECOND_HALF);
        pair_taps(&box->x, false, LINE, (int32_t)region->table_lines * LINE);
    }
}
