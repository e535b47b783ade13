/* The main route: repack a line's worth of channels of a region into a tile, pool every box of the
 * region on it with vectors across the channels, and write each result out. */
#ifndef RP_TILES_H
#define RP_TILES_H

#include "argmax.h"
#include "emit.h"
#include "fold.h"
#include "regions.h"

typedef struct {
    const rp_region *region;
    char *lines;
    ptrdiff_t channel, channels;
} tile;

static void repack_row(const run *r, const tile *t, ptrdiff_t row, rp_span span, char *lines) {
    const rp_tensor *x = &r->job->x;
    patch p = {t->region->image, t->channel, t->channels, row * x->width + span.low,
               span.high - span.low};
    /* Leftovers in the unused lanes could be subnormal, which some CPUs multiply slowly. */
    if (r->on_tiles == SUM_F32 && t->channels < LINE_FLOATS)
        memset(lines, 0, (size_t)p.cells * LINE);
    read_patch(x, p, lines);
    enter_lanes(x->type, r->on_tiles, r->job->op->input_zero, lines, p.cells);
}

/* Some taps of each row of a band, and where their cells are. */
typedef struct {
    const rp_tap *taps;
    ptrdiff_t length, rows;
    const char *cells; /* slot 0, at the box's first column */
    ptrdiff_t slot_bytes;
    bool resume, last; /* whether other taps of these rows came before, and whether none follow */
} row_taps;

/* `offset` is that of the first bin within the staged lines. */
INLINE void scan_rows(const run *r, const rp_box *box, row_taps y, ptrdiff_t offset) {
    for (ptrdiff_t i = 0; i < y.rows; i++, offset += r->job->out.width * LINE)
        scan_for_argmax(&(scan){.rows = y.taps + i * y.length,
                                .row_count = y.length,
                                .tile = y.cells,
                                .slot_bytes = y.slot_bytes,
                                .x = &box->x,
                                .map_width = (int32_t)r->job->x.width,
                                .values = r->w.staged + offset,
                                .places = r->w.places + offset,
                                .resume = y.resume});
}

INLINE void fold_rows(const run *r, const rp_box *box, row_taps y, ptrdiff_t offset) {
    ptrdiff_t width = axis_cells(&box->x);
    fold_lines(r->on_tiles, &(fold){.taps = y.taps,
                                    .length = y.length,
                                    .bins = y.rows,
                                    .steps = width,
                                    .from = y.cells,
                                    .from_cell = y.slot_bytes,
                                    .from_step = LINE,
                                    .to = r->w.folded,
                                    .to_bin = width * LINE,
                                    .to_step = LINE,
                                    .resume = y.resume});
    if (y.last)
        fold_lines(r->on_tiles, &(fold){.taps = box->x.taps,
                                        .length = box->x.length,
                                        .bins = axis_bins(&box->x),
                                        .steps = y.rows,
                                        .from = r->w.folded,
                                        .from_cell = LINE,
                                        .from_step = width * LINE,
                                        .to = r->w.staged + offset,
                                        .to_bin = LINE,
                                        .to_step = r->job->out.width * LINE});
}

INLINE void reduce_rows(const run *r, const rp_box *box, row_taps y, ptrdiff_t staged_row) {
    ptrdiff_t offset = (staged_row * r->job->out.width + box->x.start) * LINE;
    if (r->job->argmax.data)
        scan_rows(r, box, y, offset);
    else
        fold_rows(r, box, y, offset);
}

/* For a box that no tile can hold: each tap's row is repacked when its turn comes. */
NOINLINE void stage_oversized(const run *r, const tile *t, const rp_box *box, band rows) {
    band filled = filled_rows(box, rows);
    for (ptrdiff_t i = filled.start; i < filled.stop; i++)
        for (ptrdiff_t n = 0; n < box->y.length; n++) {
            rp_tap tap = bin_taps(&box->y, i)[n];
            repack_row(r, t, box->y.low + tap.cell, (rp_span){box->x.low, box->x.high}, t->lines);
            row_taps y = {&tap, 1, 1, t->lines, 0, n > 0, n + 1 == box->y.length};
            reduce_rows(r, box, y, i - rows.start);
        }
}

INLINE void stage(const run *r, const tile *t, const rp_box *box, band rows) {
    band filled = filled_rows(box, rows);
    ptrdiff_t width = axis_cells(&box->x), at_once = filled.stop - filled.start;
    if (at_once <= 0)
        return;
    if (at_once * width > FOLDED_LINES)
        at_once = most(FOLDED_LINES / width, 1);
    for (ptrdiff_t i = filled.start; i < filled.stop; i += at_once) {
        row_taps y = {.taps = bin_taps(&box->y, i),
                      .length = box->y.length,
                      .rows = least(at_once, filled.stop - i),
                      .cells = t->lines + (box->x.low - t->region->left) * LINE,
                      .slot_bytes = t->region->slot_lines * LINE,
                      .last = true};
        reduce_rows(r, box, y, i - rows.start);
    }
}

INLINE void pool_box_on_tile(const run *r, const tile *t, const rp_box *box, ptrdiff_t band_rows) {
    const rp_job *job = r->job;
    ptrdiff_t row_bytes = job->out.width * LINE;
    int nothing = has_float_lanes(r->on_tiles) ? 0 : job->op->input_zero;
    for (ptrdiff_t start = 0; start < job->out.height; start += band_rows) {
        band rows = {start, least(start + band_rows, job->out.height)};
        if (t->region->oversized)
            stage_oversized(r, t, box, rows);
        else
            stage(r, t, box, rows);
        patch p = band_patch(r, box, rows, t->channel, t->channels);
        fill_empty_bins(r, box, rows, (strided){r->w.staged, row_bytes}, LINE, LINE, nothing);
        emit(r, &job->out, p, (strided){r->w.staged, convert_staged(r, r->on_tiles, p.cells)});
        if (job->argmax.data) {
            fill_empty_bins(r, box, rows, (strided){r->w.places, row_bytes}, LINE, LINE, -1);
            emit(r, &job->argmax, p, (strided){r->w.places, LINE});
        }
    }
}

static void pool_region_on_tiles(const run *r, const rp_region *region, const tile *tiles,
                                 int count) {
    ptrdiff_t row = region->top, slot = 0, band_rows = r->w.staged_lines / r->job->out.width;
    for (ptrdiff_t position = region->start; position < region->stop; position++) {
        const rp_box *box = box_in_order(&r->w, position);
        for (; row < box->y.high && !region->oversized; row++) {
            rp_span span = r->w.spans[row - region->top];
            ptrdiff_t line = slot * region->slot_lines + span.low - region->left;
            for (int n = 0; n < count && span.low < span.high; n++)
                repack_row(r, tiles + n, row, span, tiles[n].lines + line * LINE);
            slot = slot + 1 < region->slots ? slot + 1 : 0;
        }
        for (int n = 0; n < count; n++)
            pool_box_on_tile(r, tiles + n, box, band_rows);
    }
}

/* A narrow first tile lets all the others stream whole lines into a channels-last output. */
static ptrdiff_t first_tile_channels(const run *r) {
    const rp_tensor *out = &r->job->out;
    ptrdiff_t size = type_size(out->type), full = r->machine.tile_channels;
    if (!r->streaming || pixel_bytes(out) % LINE || out->block <= 2 * full || full * size != LINE)
        return full;
    return full - (ptrdiff_t)((uintptr_t)channel_at(out, 0, r->window.channel_start) % LINE) / size;
}

static void pool_on_tiles(const run *r, ptrdiff_t boxes) {
    rp_region_walk walk = rp_order_regions(r->job, &r->machine, &r->w, boxes);
    rp_region region;
    while (rp_next_region(r->job, &r->machine, &r->w, &walk, &region)) {
        /* Where channels are adjacent in memory, several tiles a visit make longer runs. */
        ptrdiff_t lines = region.slots * region.slot_lines, at_once = 1;
        if (r->job->x.block > r->machine.tile_channels ||
            r->job->out.block > r->machine.tile_channels)
            at_once = clamp(least(r->machine.cached_lines, r->w.tile_lines) / lines, 1, MOST_TILES);
        ptrdiff_t channel = r->window.channel_start, channels = first_tile_channels(r);
        while (channel < r->window.channel_stop) {
            tile tiles[MOST_TILES];
            int count = 0;
            for (; count < at_once && channel < r->window.channel_stop; count++) {
                channels = least(channels, r->window.channel_stop - channel);
                tiles[count] =
                    (tile){&region, r->w.tiles + count * lines * LINE, channel, channels};
                channel += channels;
                channels = r->machine.tile_channels;
            }
            pool_region_on_tiles(r, &region, tiles, count);
        }
    }
}

#endif
