/* Max pooling on a tile that has tables of maxima: see maxima.h. A bin then has about a quarter of
 * the taps, and takes one pass instead of two folds. */
#ifndef RP_LOOKUP_H
#define RP_LOOKUP_H

#include "fold.h"
#include "pooling/regions.h"

/* Up to this many taps a side, the loop over them is unrolled. */
enum { FEW_TAPS = 3 };

/* Some rows of a box's bins. They are staged, a line each; or else they are streamed into a
 * channels-last output, where the lines of several tiles lie side by side. */
typedef struct {
    const rp_tap *rows;
    ptrdiff_t row_length, row_count;
    const rp_axis *x;
    const char *cells; /* slot 0, at the box's first column */
    ptrdiff_t row_bytes;
    char *to;
    ptrdiff_t to_row;
    uintptr_t output_distance;           /* if staged */
    ptrdiff_t tiles, tile_bytes, to_bin; /* if streamed */
} lookup;

/* A bin is finished in one go here, so a float16 can be flipped back while it is in registers. */
INLINE void store_bin(reduction r, bool streamed, char *to, group peak, uintptr_t output_distance) {
    if (r == MAX_I16)
        peak = group_keys_to_halves(peak);
    if (streamed) {
        group_stream(to, peak);
    } else {
        group_store(to, peak);
        fetch_output(to, output_distance);
    }
}

INLINE group few_taps(reduction r, int height, int width, const char *const *rows,
                      const ptrdiff_t *columns) {
    group peak;
    UNROLL for (int j = 0; j < width; j++) {
        group cells[FEW_TAPS];
        UNROLL for (int i = 0; i < height; i++) cells[i] = group_load(rows[i] + columns[j]);
        peak = j ? combine(r, peak, cells[0], vec_splat(0)) : cells[0];
        UNROLL for (int i = 1; i < height; i++) peak = combine(r, peak, cells[i], vec_splat(0));
    }
    return peak;
}

/* For a bin of any size. Two rows go at once, to keep two chains of maxima in flight. */
INLINE group many_taps(reduction r, const lookup *b, const char *cells, const rp_tap *columns,
                       ptrdiff_t width) {
    const vec unused = vec_splat(0);
    group upper_peak =
        group_load(cells + b->rows->cell * b->row_bytes + (ptrdiff_t)columns->cell * LINE);
    group lower_peak = upper_peak;
    for (ptrdiff_t i = 0; i < b->row_length; i += 2) {
        const char *upper = cells + b->rows[i].cell * b->row_bytes;
        const char *lower = cells + b->rows[least(i + 1, b->row_length - 1)].cell * b->row_bytes;
        for (const rp_tap *column = columns; column < columns + width; column++) {
            ptrdiff_t offset = (ptrdiff_t)column->cell * LINE;
            upper_peak = combine(r, upper_peak, group_load(upper + offset), unused);
            lower_peak = combine(r, lower_peak, group_load(lower + offset), unused);
        }
    }
    return combine(r, upper_peak, lower_peak, unused);
}

/* `height` and `width` are the numbers of taps, or 0 where they are not constants. */
INLINE void look_up_bins(reduction r, bool streamed, int height, int width, const lookup *job) {
    lookup b = *job;
    const ptrdiff_t taps = width ? width : b.x->length, to_bin = streamed ? b.to_bin : LINE;
    const rp_tap *first = b.x->taps, *end = first + axis_bins(b.x) * taps;
    for (; b.row_count > 0;
         b.row_count--, b.rows += height ? height : b.row_length, b.to += b.to_row) {
        const char *rows[FEW_TAPS];
        UNROLL for (int i = 0; i < height; i++) rows[i] = b.cells + b.rows[i].cell * b.row_bytes;
        char *to = b.to;
        const rp_tap *columns = first;
        do {
            ptrdiff_t offsets[FEW_TAPS], n = 0;
            UNROLL for (int j = 0; j < width; j++) offsets[j] = (ptrdiff_t)columns[j].cell * LINE;
            do {
                group peak = width ? few_taps(r, height, width, rows, offsets)
                                   : many_taps(r, &b, b.cells + n * b.tile_bytes, columns, taps);
                store_bin(r, streamed, to + n * LINE, peak, b.output_distance);
                UNROLL for (int j = 0; j < width; j++) offsets[j] += b.tile_bytes;
            } while (streamed && ++n < b.tiles);
            to += to_bin;
        } while ((columns += taps) < end);
    }
}

INLINE void look_up_as(reduction r, bool streamed, const lookup *b) {
    if (most(b->row_length, b->x->length) > FEW_TAPS) {
        look_up_bins(r, streamed, 0, 0, b);
        return;
    }
    switch ((b->row_length - 1) * FEW_TAPS + b->x->length - 1) {
    case 0: look_up_bins(r, streamed, 1, 1, b); break;
    case 1: look_up_bins(r, streamed, 1, 2, b); break;
    case 2: look_up_bins(r, streamed, 1, 3, b); break;
    case 3: look_up_bins(r, streamed, 2, 1, b); break;
    case 4: look_up_bins(r, streamed, 2, 2, b); break;
    case 5: look_up_bins(r, streamed, 2, 3, b); break;
    case 6: look_up_bins(r, streamed, 3, 1, b); break;
    case 7: look_up_bins(r, streamed, 3, 2, b); break;
    default: look_up_bins(r, streamed, 3, 3, b); break;
    }
}

NOINLINE void stage_from_tables(reduction r, const lookup *b) {
    WITH_CONSTANT_MAXIMUM(r, look_up_as, false, b);
}

NOINLINE void stream_from_tables(reduction r, const lookup *b) {
    if (MANY_VARIANTS) /* it is not called otherwise */
        WITH_CONSTANT_MAXIMUM(r, look_up_as, true, b);
}

#endif
