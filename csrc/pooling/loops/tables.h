/* Building a tile's tables of maxima, a slot at a time. maxima.h says what they hold. */
#ifndef RP_TABLES_H
#define RP_TABLES_H

#include "fold.h"
#include "pooling/maxima.h"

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

INLINE void stack_cells_as(reduction r, char *slot, const ptrdiff_t *to_above,
                           ptrdiff_t table_bytes, ptrdiff_t count) {
    const vec unused = vec_splat(0);
    const reduction first = r == MAX_F32 ? RAW_F32 : r;
    const char *above[STACK_ROWS - 1];
    UNROLL for (int i = 0; i < STACK_ROWS - 1; i++) above[i] = slot + to_above[i];
    for (; count > 0; count--, slot += LINE) {
        group peak = group_load(slot), rows[STACK_ROWS - 1];
        UNROLL for (int i = 0; i < STACK_ROWS - 1; i++) {
            rows[i] = group_load(above[i]);
            above[i] = stepped(above[i], LINE);
        }
        finish_loads();
        peak = begin(first, peak, unused);
        if (first != r)
            group_store(slot, peak);
        UNROLL for (int i = 0; i < STACK_ROWS - 1; i++) peak = combine(r, peak, rows[i], unused);
        group_store(slot + table_bytes, peak);
    }
}

NOINLINE void pair_cells(reduction r, char *slot, const char *slot_above, ptrdiff_t table_bytes,
                         ptrdiff_t count) {
    WITH_CONSTANT_MAXIMUM(r, pair_cells_as, slot, slot_above, table_bytes, count);
}

NOINLINE void stack_cells(reduction r, char *slot, const ptrdiff_t *to_above, ptrdiff_t table_bytes,
                          ptrdiff_t count) {
    WITH_CONSTANT_MAXIMUM(r, stack_cells_as, slot, to_above, table_bytes, count);
}

/* Completes the slot `slot` bytes from `first`, where `count` cells have just been repacked. */
INLINE void build_tables(reduction r, const rp_region *region, char *first, ptrdiff_t slot,
                         ptrdiff_t count) {
    const ptrdiff_t pitch = region->slot_lines * LINE, ring = region->slots * pitch;
    ptrdiff_t to_above[STACK_ROWS - 1];
    for (ptrdiff_t i = 0, above = slot; i < STACK_ROWS - 1; i++) {
        above = (above ? above : ring) - pitch;
        to_above[i] = above - slot;
    }
    first += slot;
    if (region->tables == PAIRED)
        pair_cells(r, first, first + *to_above, region->table_lines * LINE, count);
    else
        stack_cells(r, first, to_above, region->table_lines * LINE, count);
}

#endif
