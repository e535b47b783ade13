/* One walk over a region's boxes, for a few tiles of neighbouring channels. */
#ifndef RP_PASS_H
#define RP_PASS_H

#include "ahead.h"
#include "stage.h"
#include "tables.h"

typedef struct {
    rp_region region;
    ptrdiff_t count;
    char *tiles[MOST_TILES];
    slice x[MOST_TILES], out[MOST_TILES], argmax[MOST_TILES];
    slice last_channels; /* of the map, where they complete the first tile: see stream_cells */
} pass;

INLINE void repack_row(const run *r, const pass *of, ptrdiff_t n, patch p, char *lines) {
    const slice *x = of->x + n;
    /* Leftovers in the unused lanes could be subnormal, which some CPUs multiply slowly. */
    if (x->channels < LINE_FLOATS && r->on_tiles == SUM_F32)
        memset(lines, 0, (size_t)p.cells * LINE);
    read_patch(x, p, lines, r->lookahead);
    if (of->out[n].seam)
        read_patch(&of->last_channels, p, lines + x->channels * x->size, r->lookahead);
    if (r->job->x.type != RP_F32)
        enter_lanes(r->job->x.type, r->on_tiles, r->job->op->input_zero, lines, p.cells);
}

/* Brings the rows [start, stop) of the map into the tiles. */
NOINLINE void fill_slots(const run *r, const pass *p, ptrdiff_t start, ptrdiff_t stop) {
    const rp_region *region = &p->region;
    ptrdiff_t pitch = region->slot_lines * LINE, ring = region->slots * pitch;
    ptrdiff_t slot = (start - region->top) % region->slots * pitch;
    for (ptrdiff_t row = start; row < stop; row++, slot = slot + pitch < ring ? slot + pitch : 0) {
        rp_span span = r->w.spans[row - region->top];
        patch cells = {region->image, row * r->job->x.width + span.low, span.high - span.low};
        for (ptrdiff_t n = 0; n < p->count && cells.cells > 0; n++) {
            char *column = p->tiles[n] + (span.low - region->left) * LINE;
            repack_row(r, p, n, cells, column + slot);
            if (has_maxima(region))
                build_tables(r->on_tiles, region, column, slot, cells.cells);
        }
    }
}

/* For a box that no tile can hold: each tap's row is repacked when its turn comes. */
NOINLINE void stage_oversized(const run *r, const pass *p, ptrdiff_t n, const rp_box *box,
                              band rows, ptrdiff_t offset) {
    band filled = filled_rows(box, rows);
    for (ptrdiff_t i = filled.start; i < filled.stop; i++)
        for (ptrdiff_t t = 0; t < box->y.length; t++) {
            const rp_tap *tap = bin_taps(&box->y, i) + t;
            ptrdiff_t cell = (box->y.low + tap->cell) * r->job->x.width + box->x.low;
            repack_row(r, p, n, (patch){box->image, cell, axis_cells(&box->x)}, r->w.tiles);
            reduce_rows(r, box,
                        (bin_rows){.taps = tap,
                                   .length = 1,
                                   .rows = 1,
                                   .cells = {r->w.tiles, 0},
                                   .offset = row_offset(r, box, rows, i, offset),
                                   .resume = t > 0,
                                   .last = t + 1 == box->y.length});
        }
}

/* The distance for fetch_output, where the slice's planes have as many lines as are staged; else 0.
 * They may lie across one line more, so the first is fetched here. */
INLINE uintptr_t distance_to_output(const run *r, const slice *out, patch bins, ptrdiff_t offset) {
    if (!FETCHES_OUTPUT || !r->fetching || out->channels * out->plane_bytes != bins.cells * LINE)
        return 0;
    __builtin_prefetch(patch_start(out, bins));
    return bytes_to(patch_start(out, bins), r->w.staged + offset) + LINE - 1;
}

/* Where a bin is a whole line of a large output, the loop that finds it can stream it out. Memory
 * then works while the core does. */
INLINE bool skips_staging(const run *r, const pass *p) {
    if (!r->streaming || p->region.oversized || whole_lines(p->out, p->count) < p->count)
        return false;
    if (r->job->argmax.data)
        return whole_lines(p->argmax, p->count) == p->count;
    return MANY_VARIANTS && has_maxima(&p->region) && p->count > 1 && !r->job->op->requantize;
}

NOINLINE void stream_box(const run *r, const pass *p, const rp_box *box) {
    const band rows = {0, r->job->out.height};
    const patch bins = band_patch(r, box, rows);
    const ptrdiff_t pixel = p->out->pixel_bytes, to_row = r->job->out.width * pixel;
    if (!r->job->argmax.data) {
        lookup all = lookup_of(box, rows_on_tile(&p->region, p->tiles[0], box, rows),
                               (strided){patch_start(p->out, bins), to_row});
        all.tiles = p->count;
        all.tile_bytes = p->tiles[1] - p->tiles[0];
        all.to_bin = pixel;
        stream_from_tables(r->on_tiles, &all);
        return;
    }
    for (ptrdiff_t n = 0; n < p->count; n++)
        scan_rows(r, box, rows_on_tile(&p->region, p->tiles[n], box, rows),
                  (scan_target){patch_start(p->out + n, bins), patch_start(p->argmax + n, bins),
                                pixel, to_row, true});
}

/* The usual pass turns one tile into whole float32 planes of the output, a box in one band. Told so
 * by a constant, the loops below drop their tests for everything else. */
INLINE bool is_usual(const run *r, const pass *p, ptrdiff_t band_rows) {
    return p->count == 1 && !p->region.oversized && band_rows >= r->job->out.height &&
           !r->job->argmax.data && r->job->out.type == RP_F32 && is_planar(p->out) &&
           p->out->channels == LINE_FLOATS;
}

INLINE void pool_band(bool usual, const run *r, const pass *p, const rp_box *box, band rows,
                      fetcher *ahead) {
    fetch_ahead(ahead);
    const patch bins = band_patch(r, box, rows);
    const slice planes = float_planes(p->out, bins.cells), *out = usual ? &planes : p->out;
    staging staged = {{r->w.staged, LINE}, bins.cells * LINE, usual ? 1 : p->count};
    for (ptrdiff_t n = 0, offset = 0; n < staged.count; n++, offset += staged.step) {
        if (!usual && r->streaming)
            prepare_to_stream(out + n, bins);
        if (!usual && p->region.oversized)
            stage_oversized(r, p, n, box, rows, offset);
        else
            stage(r, &p->region, p->tiles[n], box, rows, offset,
                  distance_to_output(r, out + n, bins, offset));
        if (box->has_empty_bins)
            stage_empty_bins(r, box, rows, offset);
        if (!usual && (!has_maxima(&p->region) || r->on_tiles != MAX_I16)) /* see store_bin */
            staged.lines.pitch = convert_staged(r, r->on_tiles, offset, bins.cells);
    }
    fetch_ahead(ahead);
    if (usual && r->streaming)
        stream_patch(out, bins, staged.lines, r->w.outgoing);
    else if (usual)
        write_patch(out, bins, staged.lines);
    else
        emit(r, out, bins, staged);
    if (!usual && r->job->argmax.data)
        emit(r, p->argmax, bins, (staging){{r->w.places, LINE}, staged.step, p->count});
}

/* Boxes are not visited in the order of their plans, and thousands of plans do not stay in L2. */
INLINE void prefetch_plans(const rp_workspace *w, ptrdiff_t position) {
    const rp_box *next = box_in_order(w, position);
    prefetch_bytes((const char *)next->y.taps, 2 * LINE);
    prefetch_bytes((const char *)next->x.taps, 2 * LINE);
    prefetch_bytes((const char *)box_in_order(w, position + 1), 2 * LINE);
}

/* In a large output the boxes tend to lie on different pages, and a core can look up several pages
 * in the time of one. */
enum { BOXES_AT_ONCE = FETCHES_IN_BURSTS ? 8 : 1 };

INLINE void prepare_boxes_to_stream(const run *r, const pass *p, ptrdiff_t position) {
    const ptrdiff_t bins = r->job->out.height * r->job->out.width;
    const slice planes = float_planes(p->out, bins);
    if ((position - p->region.start) % BOXES_AT_ONCE == 0)
        for (ptrdiff_t i = position; i < least(position + BOXES_AT_ONCE, p->region.stop); i++)
            prepare_to_stream(&planes, (patch){box_in_order(&r->w, i)->row, 0, bins});
}

INLINE void visit_boxes(bool usual, const run *r, const pass *p, ptrdiff_t band_rows) {
    const ptrdiff_t height = r->job->out.height;
    const bool unstaged = !usual && skips_staging(r, p);
    fetcher ahead = {
        .x = p->x, .region = &p->region, .spans = r->w.spans, .width = r->job->x.width};
    ptrdiff_t filled = p->region.oversized ? PTRDIFF_MAX : p->region.top;
    for (ptrdiff_t position = p->region.start; position < p->region.stop; position++) {
        const rp_box *box = box_in_order(&r->w, position);
        if (position + 2 < p->region.stop)
            prefetch_plans(&r->w, position + 1);
        if (filled < box->y.high) {
            fill_slots(r, p, filled, box->y.high);
            filled = box->y.high;
            if (r->fetching_map)
                fetch_beyond(&ahead, filled);
        }
        if (usual && r->streaming)
            prepare_boxes_to_stream(r, p, position);
        if (usual)
            pool_band(true, r, p, box, (band){0, height}, &ahead);
        else if (unstaged && !box->has_empty_bins)
            stream_box(r, p, box);
        else
            for (ptrdiff_t row = 0; row < height; row += band_rows)
                pool_band(false, r, p, box, (band){row, least(row + band_rows, height)}, &ahead);
    }
}

NOINLINE void run_pass(const run *r, const pass *p) {
    ptrdiff_t band_rows =
        most(least(r->w.staged_lines, STAGED_LINES) / (p->count * r->job->out.width), 1);
    if (is_usual(r, p, band_rows))
        visit_boxes(true, r, p, band_rows);
    else
        visit_boxes(false, r, p, band_rows);
}

#endif
