/* Maxima together with their places. The first maximum in row-major order wins, so this cannot
 * reduce the rows first as fold.h does. */
#ifndef RP_ARGMAX_H
#define RP_ARGMAX_H

#include "bins.h"
#include "group.h"

/* Some rows of a tile, and the row of bins that they belong to. */
typedef struct {
    const rp_tap *rows;
    ptrdiff_t row_count;
    const char *tile; /* at the box's first column */
    ptrdiff_t row_bytes;
    const rp_axis *x;
    int32_t map_width;
    char *values, *places; /* a line for each bin of x */
    bool resume;           /* they hold the result of the rows above */
} scan;

/* `width` is the number of column taps, or 0 if that is not a constant. */
INLINE void scan_bins(int width, const scan *job) {
    const scan s = *job;
    const ptrdiff_t length = width ? width : s.x->length;
    /* The padding of the rows is cheap to leave out: it is the same for the whole row of bins. */
    const rp_tap *last = s.rows + (s.rows[s.row_count - 1].place - s.rows[0].place);
    const rp_tap *columns = s.x->taps;
    for (ptrdiff_t bin = 0, bins = axis_bins(s.x); bin < bins; bin++, columns += length) {
        char *value_line = s.values + bin * LINE, *place_line = s.places + bin * LINE;
        group best = s.resume ? group_load(value_line) : group_of(vec_splat(-FLT_MAX));
        group place = s.resume ? group_load(place_line) : group_of(vec_splat_int(-1));
        const rp_tap *row = s.rows;
        do {
            const char *cells = s.tile + row->cell * s.row_bytes;
            vec before_row = vec_splat_int((row->place - 1) * s.map_width - 1);
            for (ptrdiff_t t = 0; t < length; t++) {
                group g = group_load(cells + (ptrdiff_t)columns[t].cell * LINE);
                vec here = vec_add_int(before_row, vec_splat_int(columns[t].place));
                EACH_VEC (i) {
                    place.val[i] = vec_select(vec_above(g.val[i], best.val[i]), here, place.val[i]);
                    best.val[i] = vec_max(best.val[i], g.val[i]);
                }
            }
        } while (row++ < last);
        group_store(value_line, best);
        group_store(place_line, place);
    }
}

NOINLINE void scan_for_argmax(const scan *s) {
    switch (s->x->length) {
    case 2: scan_bins(2, s); break;
    case 3: scan_bins(3, s); break;
    case 4: scan_bins(4, s); break;
    case 5: scan_bins(5, s); break;
    default: scan_bins(0, s); break;
    }
}

#endif
