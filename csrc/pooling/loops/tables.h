/* Building a tile's tables of maxima, and max pooling on them: see routes/regions.h. A bin then has
 * about a quarter of the taps, and takes one pass instead of two folds. */
#ifndef RP_POOLING_LOOPS_TABLES_H
#define RP_POOLING_LOOPS_TABLES_H

#include "reduce.h"

INLINE void build_tables(reduction first, char *slot, const char *slot_above, ptrdiff_t table_bytes,
                         ptrdiff_t count) {
    const vec unused = vec_splat(0);
    const reduction r = second_pass(first);
    group here = begin(first, group_load(slot), unused);
    for (; count > 0; count--, slot += LINE, slot_above += LINE) {
        group above = group_load(slot_above), both_above = group_load(slot_above + table_bytes);
        group right = group_load(slot + LINE);
        finish_loads();
        right = begin(first, right, unused);
        group both = combine(r, here, right, unused);
        if (first != r)
            group_store(slot, here);
        group_store(slot + table_bytes, both);
        group_store(slot + 2 * table_bytes, combine(r, here, above, unused));
        group_store(slot + 3 * table_bytes, combine(r, both, both_above, unused));
        here = right;
    }
}

/* Up to this many taps a side, the loop over them is unrolled, which halves the `vgg16` workload.
 */
enum { FEW_TAPS = 3 };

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

/* For a bin of any size. Two rows go at once, to keep two chains of maxima in flight: that wins on
 * `whole_map` of the `sweep` suite. */
INLINE group many_taps(reduction r, const rp_band *b, const char *cells, const rp_tap *columns,
                       ptrdiff_t width) {
    const vec unused = vec_splat(0);
    group upper_peak = group_load(cells + b->rows->cell * b->row_bytes + columns->cell);
    group lower_peak = upper_peak;
    for (ptrdiff_t i = 0; i < b->row_length; i += 2) {
        const char *upper = cells + b->rows[i].cell * b->row_bytes;
        const char *lower = cells + b->rows[least(i + 1, b->row_length - 1)].cell * b->row_bytes;
        for (const rp_tap *column = columns; column < columns + width; column++) {
            ptrdiff_t offset = column->cell;
            upper_peak = combine(r, upper_peak, group_load(upper + offset), unused);
            lower_peak = combine(r, lower_peak, group_load(lower + offset), unused);
        }
    }
    return combine(r, upper_peak, lower_peak, unused);
}

/* `height` and `width` are the numbers of taps, or 0 where they are not constants. */
INLINE void look_up_bins(reduction r, bool several_tiles, int height, int width,
                         const rp_band *job) {
    rp_band b = *job;
    const ptrdiff_t taps = width ? width : b.x->length;
    const rp_tap *first = b.x->taps, *end = first + axis_bins(b.x) * taps;
    for (; b.row_count > 0;
         b.row_count--, b.rows += height ? height : b.row_length, b.to += b.to_row) {
        const char *rows[FEW_TAPS];
        UNROLL for (int i = 0; i < height; i++) rows[i] = b.cells + b.rows[i].cell * b.row_bytes;
        char *to = b.to;
        const rp_tap *columns = first;
        do {
            ptrdiff_t offsets[FEW_TAPS], n = 0;
            UNROLL for (int j = 0; j < width; j++) offsets[j] = columns[j].cell;
            do {
                group peak = width ? few_taps(r, height, width, rows, offsets)
                                   : many_taps(r, &b, b.cells + n * b.tile_bytes, columns, taps);
                group_store(to + n * LINE, r == MAX_KEYS ? group_keys_to_halves(peak) : peak);
                UNROLL for (int j = 0; j < width; j++) offsets[j] += b.tile_bytes;
            } while (several_tiles && ++n < b.tiles);
            to = stepped(to, b.to_bin);
        } while ((columns += taps) < end);
    }
}

INLINE void look_up_as(reduction r, bool several_tiles, const rp_band *b) {
    if (most(b->row_length, b->x->length) > FEW_TAPS)
        look_up_bins(r, several_tiles, 0, 0, b);
    else
        WITH_CONSTANT(height, b->row_length, 1, FEW_TAPS,
                      WITH_CONSTANT(width, b->x->length, 1, FEW_TAPS,
                                    look_up_bins(r, several_tiles, height, width, b)));
}

#define DEFINE_TABLES(r)                                                                           \
    static void build_##r(char *slot, const char *above, ptrdiff_t table_bytes, ptrdiff_t cells) { \
        build_tables(r, slot, above, table_bytes, cells);                                          \
    }                                                                                              \
    static void look_up_##r(const rp_band *b) {                                                    \
        WITH_CONSTANT(several, b->tiles > 1, 0, 1, look_up_as(second_pass(r), several, b));        \
    }

#endif
