/* Maxima together with their places. The first maximum in row-major order wins, so this reduces
 * along each row first, where fold.h starts down the columns. */
#ifndef RP_ARGMAX_H
#define RP_ARGMAX_H

#include "pooling/bins.h"
#include "simd.h"

/* Where bins go: a line of values and a line of places each. */
typedef struct {
    char *values, *places;
    ptrdiff_t to_bin, to_row;
    bool streamed; /* they are aligned lines of the outputs themselves */
} scan_target;

/* Some rows of a box's bins. */
typedef struct {
    const rp_tap *rows;
    ptrdiff_t row_length, row_count;
    const char *tile; /* at the box's first column */
    ptrdiff_t row_bytes;
    const rp_axis *x;
    int32_t map_width;
    scan_target to;
    bool resume; /* the lines hold the result of the map's rows above */
} scan;

/* Where nothing is above -FLT_MAX, the place means nothing. */
typedef struct {
    group value, place;
} summit;

/* Of equal values, `first` wins. */
INLINE summit higher(summit first, summit second) {
    EACH_VEC (i) {
        vec above = vec_above(second.value.val[i], first.value.val[i]);
        first.place.val[i] = vec_select(above, second.place.val[i], first.place.val[i]);
        first.value.val[i] = vec_max(first.value.val[i], second.value.val[i]);
    }
    return first;
}

INLINE summit cell_at(const char *cells, rp_tap column) {
    return (summit){group_load(cells + (ptrdiff_t)column.cell * LINE),
                    group_of(vec_splat_int(column.place))};
}

/* The highest of one bin's cells on one row of the map. */
INLINE summit scan_row(const scan *s, rp_tap row, const rp_tap *columns, ptrdiff_t length) {
    const char *cells = s->tile + row.cell * s->row_bytes;
    summit best = cell_at(cells, columns[0]);
    EACH_VEC (i)
        best.value.val[i] = vec_max(vec_splat(-FLT_MAX), best.value.val[i]);
    for (ptrdiff_t t = 1; t < length; t++)
        best = higher(best, cell_at(cells, columns[t]));
    vec before_row = vec_splat_int((row.place - 1) * s->map_width - 1);
    EACH_VEC (i)
        best.place.val[i] = vec_add_int(best.place.val[i], before_row);
    return best;
}

/* Goes down one column of bins, where each mostly starts on the row that ended the one before. */
INLINE void scan_column(const scan *s, const rp_tap *columns, ptrdiff_t length, ptrdiff_t offset) {
    const rp_tap *rows = s->rows;
    int32_t scanned = rows->place;
    summit latest = scan_row(s, *rows, columns, length);
    for (ptrdiff_t i = 0; i < s->row_count; i++, rows += s->row_length, offset += s->to.to_row) {
        if (rows->place != scanned)
            latest = scan_row(s, *rows, columns, length);
        summit best = latest;
        if (s->resume)
            best = higher(
                (summit){group_load(s->to.values + offset), group_load(s->to.places + offset)},
                best);
        scanned = rows[s->row_length - 1].place;
        for (const rp_tap *row = rows; row->place != scanned;) { /* which leaves out the padding */
            latest = scan_row(s, *++row, columns, length);
            best = higher(best, latest);
        }
        EACH_VEC (v) {
            vec found = vec_above(best.value.val[v], vec_splat(-FLT_MAX));
            best.place.val[v] = vec_select(found, best.place.val[v], vec_splat_int(-1));
        }
        if (s->to.streamed) {
            group_stream(s->to.values + offset, best.value);
            group_stream(s->to.places + offset, best.place);
        } else {
            group_store(s->to.values + offset, best.value);
            group_store(s->to.places + offset, best.place);
        }
    }
}

enum { MOST_HELD_COLUMNS = 5 };

/* `width` is the number of column taps, or 0 if that is not a constant. */
INLINE void scan_bins(int width, const scan *job) {
    /* Copies, which the stores cannot alias. */
    const scan s = *job;
    rp_tap held[MOST_HELD_COLUMNS];
    const ptrdiff_t length = width ? width : s.x->length;
    const rp_tap *columns = s.x->taps;
    for (ptrdiff_t bin = 0, bins = axis_bins(s.x); bin < bins; bin++, columns += length) {
        UNROLL for (int t = 0; t < width; t++) held[t] = columns[t];
        scan_column(&s, width ? held : columns, length, bin * s.to.to_bin);
    }
}

NOINLINE void scan_for_argmax(const scan *s) {
    switch (MANY_VARIANTS ? s->x->length : 0) {
    case 2: scan_bins(2, s); break;
    case 3: scan_bins(3, s); break;
    case 4: scan_bins(4, s); break;
    case 5: scan_bins(5, s); break;
    default: scan_bins(0, s); break;
    }
}

#endif
