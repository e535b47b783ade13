/* Max pooling on a tile that also holds the maxima of every 1x2, 2x1 and 2x2 block of cells. A bin
 * then has about a quarter of the taps, and takes one pass instead of two folds. */
#ifndef RP_PAIRS_H
#define RP_PAIRS_H

#include "fold.h"
#include "regions.h"

/* Completes a slot of which `count` cells have just been repacked. */
INLINE void pair_cells_as(reduction r, char *slot, const char *slot_above, ptrdiff_t table_bytes,
                          ptrdiff_t count) {
    const vec unused = vec_splat(0);
    const reduction first = r == MAX_F32 ? RAW_F32 : r;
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

/* Up to this many taps a side, the loop over them is unrolled. */
enum { FEW_PAIRS = 3 };

/* Some rows of a box's bins. */
typedef struct {
    const rp_tap *rows;
    ptrdiff_t row_length, row_count;
    const rp_axis *x;
    const char *cells; /* slot 0, at the box's first column */
    ptrdiff_t row_bytes;
    char *to;
    ptrdiff_t to_row;
    uintptr_t output_distance;
} paired_bins;

/* A bin is finished in one go here, so a float16 can be flipped back while it is in registers. */
INLINE void store_bin(reduction r, char *to, group peak, uintptr_t output_distance) {
    group_store(to, r == MAX_I16 ? group_keys_to_halves(peak) : peak);
    fetch_output(to, output_distance);
}

INLINE void pool_few_pairs(reduction r, int height, int width, const paired_bins *job) {
    paired_bins b = *job;
    const rp_tap *first = b.x->taps, *end = first + axis_bins(b.x) * width;
    for (; b.row_count > 0; b.row_count--, b.rows += height, b.to += b.to_row) {
        const char *rows[FEW_PAIRS];
        UNROLL for (int i = 0; i < height; i++) rows[i] = b.cells + b.rows[i].cell * b.row_bytes;
        char *to = b.to;
        const rp_tap *columns = first;
        do {
            group peak;
            UNROLL for (int j = 0; j < width; j++) {
                group cells[FEW_PAIRS];
                UNROLL for (int i = 0; i < height; i++) cells[i] =
                    group_load(rows[i] + (ptrdiff_t)columns[j].cell * LINE);
                peak = j ? combine(r, peak, cells[0], vec_splat(0)) : cells[0];
                UNROLL for (int i = 1; i < height; i++) peak =
                    combine(r, peak, cells[i], vec_splat(0));
            }
            store_bin(r, to, peak, b.output_distance);
            to += LINE;
        } while ((columns += width) < end);
    }
}

/* For bins of any size. Two rows go at once, to keep two chains of maxima in flight. */
INLINE void pool_many_pairs(reduction r, const paired_bins *job) {
    paired_bins b = *job;
    const vec unused = vec_splat(0);
    const ptrdiff_t width = b.x->length;
    const rp_tap *first = b.x->taps, *end = first + axis_taps(b.x);
    for (; b.row_count > 0; b.row_count--, b.rows += b.row_length, b.to += b.to_row) {
        char *to = b.to;
        for (const rp_tap *columns = first; columns < end; columns += width, to += LINE) {
            group upper_peak =
                group_load(b.cells + b.rows->cell * b.row_bytes + (ptrdiff_t)columns->cell * LINE);
            group lower_peak = upper_peak;
            for (ptrdiff_t i = 0; i < b.row_length; i += 2) {
                const char *upper = b.cells + b.rows[i].cell * b.row_bytes;
                const char *lower =
                    b.cells + b.rows[least(i + 1, b.row_length - 1)].cell * b.row_bytes;
                for (const rp_tap *column = columns; column < columns + width; column++) {
                    ptrdiff_t offset = (ptrdiff_t)column->cell * LINE;
                    upper_peak = combine(r, upper_peak, group_load(upper + offset), unused);
                    lower_peak = combine(r, lower_peak, group_load(lower + offset), unused);
                }
            }
            store_bin(r, to, combine(r, upper_peak, lower_peak, unused), b.output_distance);
        }
    }
}

INLINE void pool_pairs_as(reduction r, const paired_bins *b) {
    if (most(b->row_length, b->x->length) > FEW_PAIRS) {
        pool_many_pairs(r, b);
        return;
    }
    switch ((b->row_length - 1) * FEW_PAIRS + b->x->length - 1) {
    case 0: pool_few_pairs(r, 1, 1, b); break;
    case 1: pool_few_pairs(r, 1, 2, b); break;
    case 2: pool_few_pairs(r, 1, 3, b); break;
    case 3: pool_few_pairs(r, 2, 1, b); break;
    case 4: pool_few_pairs(r, 2, 2, b); break;
    case 5: pool_few_pairs(r, 2, 3, b); break;
    case 6: pool_few_pairs(r, 3, 1, b); break;
    case 7: pool_few_pairs(r, 3, 2, b); break;
    default: pool_few_pairs(r, 3, 3, b); break;
    }
}

NOINLINE void pair_cells(reduction r, char *slot, const char *slot_above, ptrdiff_t table_bytes,
                         ptrdiff_t count) {
    WITH_CONSTANT_MAXIMUM(r, pair_cells_as, slot, slot_above, table_bytes, count);
}

NOINLINE void pool_pairs(reduction r, const paired_bins *b) {
    WITH_CONSTANT_MAXIMUM(r, pool_pairs_as, b);
}

#endif
