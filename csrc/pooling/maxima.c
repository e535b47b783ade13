#include "maxima.h"

INLINE int32_t cells_in_bin(const rp_tap *taps, ptrdiff_t length) {
    return taps[length - 1].place - taps[0].place + 1;
}

/* The taps that a bin needs when one can stand for `size` cells. A shorter bin keeps its own. */
INLINE ptrdiff_t grouped_length(const rp_axis *axis, int32_t size) {
    ptrdiff_t length = ceil_div(axis->length, size);
    for (ptrdiff_t bin = axis->start; bin < axis->stop && length < size - 1; bin++) {
        int32_t cells = cells_in_bin(bin_taps(axis, bin), axis->length);
        length = most(length, cells < size ? cells : 0);
    }
    return length;
}

/* Compares the lines that each way loads and stores. Tables that overflow the cache cost more. */
rp_tables rp_choose_tables(const rp_job *job, const rp_machine *machine, const rp_workspace *w,
                           const rp_region *region) {
    ptrdiff_t lines = region->slots * region->table_lines;
    if (!takes_maximum(job->op) || job->argmax.data || STACKED * lines > w->tile_lines)
        return PLAIN_CELLS;
    ptrdiff_t plain = 0, stacked = 3 * region->cells, paired = 6 * region->cells;
    for (ptrdiff_t i = region->start; i < region->stop; i++) {
        const rp_axis *y = &box_in_order(w, i)->y, *x = &box_in_order(w, i)->x;
        plain += axis_bins(y) * (axis_cells(x) * (y->length + 1) + axis_taps(x));
        stacked += axis_bins(y) * grouped_length(y, STACK_ROWS) * axis_taps(x);
        paired += axis_bins(y) * grouped_length(y, 2) * axis_bins(x) * grouped_length(x, 2);
    }
    stacked *= STACKED * lines > machine->cached_lines ? 3 : 1;
    paired *= PAIRED * lines > machine->cached_lines ? 3 : 1;
    if (PAIRED * lines <= w->tile_lines && paired < least(plain, stacked))
        return PAIRED;
    return stacked < plain ? STACKED : PLAIN_CELLS;
}

/* Rewrites an axis so that a tap stands for `size` cells. It is the tap of the cell at `name` among
 * them, times `scale`, moved on by `to_table`. No tap is overwritten before it has been read. */
INLINE void group_taps(rp_axis *axis, int32_t size, int32_t name, int32_t scale, int32_t to_table) {
    const ptrdiff_t length = axis->length, groups = grouped_length(axis, size);
    rp_tap *to = axis->taps;
    for (const rp_tap *from = to, *end = from + axis_taps(axis); from < end; from += length) {
        const int32_t cells = cells_in_bin(from, length), whole = cells >= size;
        const int32_t step = whole ? size : 1;
        const rp_tap *named = from + whole * name, last = named[cells - step];
        for (ptrdiff_t t = 0; t < groups; t++, to++) {
            *to = step * t < cells - step ? named[step * t] : last;
            to->cell = scale * to->cell + whole * to_table;
        }
    }
    axis->length = (int32_t)groups;
}

void rp_use_tables(const rp_workspace *w, rp_region *region) {
    enum { HALVES = 2, SECOND_HALF = 1 };
    region->slot_lines *= region->tables;
    region->row_lines = region->slot_lines / HALVES;
    for (ptrdiff_t i = region->start; i < region->stop; i++) {
        rp_box *box = box_in_order(w, i);
        if (region->tables == STACKED) {
            group_taps(&box->y, STACK_ROWS, STACK_ROWS - 1, HALVES, SECOND_HALF);
        } else {
            group_taps(&box->y, 2, 1, HALVES, SECOND_HALF);
            group_taps(&box->x, 2, 0, 1, (int32_t)region->table_lines);
        }
    }
}
