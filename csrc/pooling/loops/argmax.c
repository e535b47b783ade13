/* Maxima together with their places. The first maximum in row-major order wins, so this reduces
 * along each row first, where fold.h starts down the columns. */
#include "pooling/loops.h"
#include "simd.h"

/* Where nothing is above -FLT_MAX, the place means nothing. */
typedef struct {
    group value, place;
} maximum;

/* Of equal values, `first` wins. */
INLINE maximum higher(maximum first, maximum second) {
    EACH_VEC (i) {
        vec above = vec_above(second.value.val[i], first.value.val[i]);
        first.place.val[i] = vec_select(above, second.place.val[i], first.place.val[i]);
        first.value.val[i] = vec_max(first.value.val[i], second.value.val[i]);
    }
    return first;
}

INLINE maximum cell_at(const char *cells, rp_tap column) {
    return (maximum){group_load(cells + (ptrdiff_t)column.cell * LINE),
                     group_of(vec_splat_int(column.place))};
}

/* The highest of one bin's cells on one row of the map. */
INLINE maximum scan_row(const rp_band *s, rp_tap row, const rp_tap *columns, ptrdiff_t length) {
    const char *cells = s->cells + row.cell * s->row_bytes;
    maximum best = cell_at(cells, columns[0]);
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
INLINE void scan_column(const rp_band *s, const rp_tap *columns, ptrdiff_t length,
                        ptrdiff_t offset) {
    const rp_tap *rows = s->rows;
    int32_t scanned = rows->place;
    maximum latest = scan_row(s, *rows, columns, length);
    for (ptrdiff_t i = 0; i < s->row_count; i++, rows += s->row_length, offset += s->to_row) {
        if (rows->place != scanned)
            latest = scan_row(s, *rows, columns, length);
        maximum best = latest;
        if (s->resume)
            best =
                higher((maximum){group_load(s->to + offset), group_load(s->places + offset)}, best);
        scanned = rows[s->row_length - 1].place;
        for (const rp_tap *row = rows; row->place != scanned;) { /* which leaves out the padding */
            latest = scan_row(s, *++row, columns, length);
            best = higher(best, latest);
        }
        EACH_VEC (v) {
            vec found = vec_above(best.value.val[v], vec_splat(-FLT_MAX));
            best.place.val[v] = vec_select(found, best.place.val[v], vec_splat_int(-1));
        }
        group_store(s->to + offset, best.value);
        group_store(s->places + offset, best.place);
    }
}

enum { MOST_HELD_COLUMNS = 5 };

/* `width` is the number of column taps, or 0 if that is not a constant. Holding a few in registers
 * wins on the `argmax` suite. */
INLINE void scan_bins(int width, const rp_band *job) {
    /* Copies, which the stores cannot alias. */
    const rp_band s = *job;
    rp_tap held[MOST_HELD_COLUMNS];
    const ptrdiff_t length = width ? width : s.x->length;
    const rp_tap *columns = s.x->taps;
    for (ptrdiff_t bin = 0, bins = axis_bins(s.x); bin < bins; bin++, columns += length) {
        UNROLL for (int t = 0; t < width; t++) held[t] = columns[t];
        scan_column(&s, width ? held : columns, length, bin * s.to_bin);
    }
}

static void scan_for_argmax(const rp_band *s) {
    if (s->x->length < 2 || s->x->length > MOST_HELD_COLUMNS)
        scan_bins(0, s);
    else
        WITH_CONSTANT(width, s->x->length, 2, MOST_HELD_COLUMNS, scan_bins(width, s));
}

void PER_BACKEND(rp_init_argmax)(rp_loops *loops) { loops->scan = scan_for_argmax; }
