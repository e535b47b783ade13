#include "regions.h"

/* The fixed cost of repacking a row, in cells. */
enum { ROW_OVERHEAD = 4 };
/* The narrowest stripe, in boxes, and the boxes a row that earn another sort. */
enum { STRIPE_BOXES = 3, BOXES_A_ROW = 4 };

/* A ring as wide as the map may not fit in the cache, so boxes are dealt by their left edge into
 * stripes. Stripes repack their overlap twice, which sets a floor under their width. */
static ptrdiff_t stripe_width(const rp_run *run, ptrdiff_t count) {
    const rp_workspace *w = &run->w;
    ptrdiff_t tallest = 1, widest = 1;
    for (ptrdiff_t i = 0; i < count; i++) {
        tallest = most(tallest, axis_cells(&box_in_order(w, i)->y));
        widest = most(widest, axis_cells(&box_in_order(w, i)->x));
    }
    return most(run->cached_lines / tallest - widest, STRIPE_BOXES * widest);
}

rp_region_walk rp_order_regions(const rp_run *run, ptrdiff_t count) {
    const rp_workspace *w = &run->w;
    if (count > 1) {
        ptrdiff_t stripes = ceil_div(run->job->x.width, stripe_width(run, count));
        ptrdiff_t stripe = ceil_div(run->job->x.width, stripes);
        /* Where many boxes end on each row, neighbours find each other's cells in the cache, which
         * wins on the `dense` workload. */
        if (count > BOXES_A_ROW * run->job->x.height)
            SORT_BOXES(w, count, box->x.low + box->x.high);
        SORT_BOXES(w, count, box->y.high);
        /* Should this key wrap around, regions only get smaller: each also compares images. */
        SORT_BOXES(w, count, box->image * stripes + box->x.low / stripe);
    }
    return (rp_region_walk){.stop = count};
}

/* At least a block of the transpose, which wins on `one_cell` of the `sweep` suite. */
static rp_range columns_to_repack(const rp_run *run, const rp_box *box) {
    const rp_tensor *x = &run->job->x;
    const ptrdiff_t shortest = x->block == 1 ? run->loops.block_side[type_size(x->type)] : 1;
    ptrdiff_t high = least(most(box->x.high, box->x.low + shortest), run->job->x.width);
    return (rp_range){clamp(high - shortest, 0, box->x.low), high};
}

static rp_range span_union(rp_range a, rp_range b) {
    return (rp_range){least(a.start, b.start), most(a.stop, b.stop)};
}

/* Measures the region of the boxes [start, stop), and returns whether they gain by sharing it. */
static bool measure(const rp_run *run, ptrdiff_t start, ptrdiff_t stop, rp_region *region) {
    const rp_workspace *w = &run->w;
    const rp_range nothing = {INT32_MAX, 0};
    rp_range rows = nothing, columns = nothing;
    ptrdiff_t slots = 1, apart = 0, together = 0;
    for (ptrdiff_t i = start; i < stop; i++) {
        const rp_axis *y = &box_in_order(w, i)->y;
        if (y->length)
            rows = span_union(rows, (rp_range){y->low, y->high});
        slots = most(slots, axis_cells(y));
    }
    ptrdiff_t top = least(rows.start, rows.stop), height = rows.stop - top;
    for (ptrdiff_t r = 0; r < height; r++)
        w->spans[r] = nothing;
    for (ptrdiff_t i = start; i < stop; i++) {
        const rp_box *box = box_in_order(w, i);
        rp_range span = columns_to_repack(run, box);
        for (ptrdiff_t r = box->y.low - top; r < box->y.high - top; r++)
            w->spans[r] = span_union(w->spans[r], span);
        apart += axis_cells(&box->y) * (span.stop - span.start + ROW_OVERHEAD);
    }
    for (ptrdiff_t r = 0; r < height; r++) {
        columns = span_union(columns, w->spans[r]);
        together += most(w->spans[r].stop - w->spans[r].start + ROW_OVERHEAD, 0);
    }
    /* An odd pitch spreads the rows of a bin over the cache's sets. */
    ptrdiff_t slot_lines = most(columns.stop - columns.start, 0) | 1;
    *region = (rp_region){.start = start,
                          .stop = stop,
                          .image = box_in_order(w, start)->image,
                          .top = top,
                          .left = columns.start,
                          .slots = slots,
                          .slot_lines = slot_lines,
                          .table_lines = slot_lines,
                          .row_lines = slot_lines,
                          .cells = together,
                          .oversized = (int64_t)slots * slot_lines > w->tile_lines};
    return !region->oversized && together <= apart;
}

static void turn_rows_into_slots(const rp_workspace *w, const rp_region *region) {
    int32_t slots = (int32_t)region->slots;
    for (ptrdiff_t i = region->start; i < region->stop; i++) {
        const rp_axis *y = &box_in_order(w, i)->y;
        int32_t first = (int32_t)(y->low - region->top) % slots;
        for (ptrdiff_t t = 0, taps = axis_taps(y); t < taps; t++) {
            int32_t slot = first + y->taps[t].cell;
            y->taps[t].cell = slot < slots ? slot : slot - slots;
        }
    }
}

static bool same_stripe(const rp_workspace *w, ptrdiff_t a, ptrdiff_t b) {
    return pair_key(w->order[a]) == pair_key(w->order[b]) &&
           box_in_order(w, a)->image == box_in_order(w, b)->image;
}

bool rp_next_region(const rp_run *run, rp_region_walk *walk, rp_region *region) {
    const rp_workspace *w = &run->w;
    ptrdiff_t start = walk->next, stop = start + 1;
    if (start == walk->stop)
        return false;
    while (start >= walk->alone_until && stop < walk->stop && same_stripe(w, start, stop))
        stop++;
    if (!measure(run, start, stop, region) && stop > start + 1) {
        walk->alone_until = stop;
        measure(run, start, start + 1, region);
    }
    if (!region->oversized)
        turn_rows_into_slots(w, region);
    rp_consider_tables(run, region);
    walk->next = region->stop;
    return true;
}

/* `plain` is for one tile of floats from planes, which wins on the `few` workload. */
INLINE void fill_slots(bool plain, const rp_run *r, const rp_region *region, const slice *x,
                       ptrdiff_t count, rp_range rows, ptrdiff_t lookahead) {
    const ptrdiff_t pitch = region->slot_lines * LINE, ring = tile_bytes(region);
    const rp_range *spans = r->w.spans - region->top;
    char *const tiles = r->w.tiles - region->left * LINE;
    ptrdiff_t slot = (rows.start - region->top) % region->slots * pitch;
    char *first = patch_start(x, (patch){region->image, rows.start, 0, 0});
    for (ptrdiff_t row = rows.start; row < rows.stop;
         row++, slot = slot + pitch < ring ? slot + pitch : 0, first += x->tensor->row_stride) {
        const patch p = {region->image, row, spans[row].start, range_size(spans[row])};
        for (ptrdiff_t n = 0; n < count && p.cells > 0; n++) {
            char *column = tiles + n * ring + p.column * LINE;
            if (plain)
                r->loops.floats_to_lines((strided){first + p.column * 4, x->tensor->plane_stride},
                                         column + slot, p.cells, lookahead);
            else
                read_into_lanes(&r->loops, x + n, r->on_tiles, r->job->op->input_zero, p,
                                column + slot, lookahead);
            if (region->has_tables)
                r->loops.build_tables[r->on_tiles](column + slot,
                                                   column + (slot ? slot : ring) - pitch,
                                                   region->table_lines * LINE, p.cells);
        }
    }
}

void rp_fill_slots(const rp_run *r, const rp_region *region, const slice *x, ptrdiff_t count,
                   rp_range rows, ptrdiff_t lookahead) {
    const rp_tensor *t = x->tensor;
    if (count == 1 && t->block == 1 &&
        fills_lines(&r->loops, x->size, t->plane_stride, x->channels, t->width))
        fill_slots(true, r, region, x, 1, rows, lookahead);
    else
        fill_slots(false, r, region, x, count, rows, lookahead);
}
