/* The general route: repack a line's worth of a region's channels into a tile, pool every box of
 * the region on it with vectors across the channels, and write each result out. It wins on the
 * large NCHW workloads. */
#include "pooling/emit.h"
#include "regions.h"

/* Prefetches go at least this many bytes ahead, to the same columns of a later row. */
enum { LOOKAHEAD = 384 };

/* One walk over a region's boxes, for a few tiles of neighbouring channels. */
typedef struct {
    rp_region region;
    ptrdiff_t count, tile_bytes, lookahead;
    ptrdiff_t unstaged; /* the first tiles, whose bins are lines of the output as they are */
    slice x[MOST_TILES], out[MOST_TILES], argmax[MOST_TILES];
} pass;

INLINE void repack_row(const rp_run *r, const pass *p, ptrdiff_t n, patch cells, char *lines) {
    /* Leftovers in the unused lanes could be subnormal, which some CPUs multiply slowly. */
    if (p->x[n].channels < LINE_FLOATS && r->on_tiles == SUM_F32)
        memset(lines, 0, (size_t)cells.cells * LINE);
    read_patch(&r->loops, p->x + n, cells, lines, p->lookahead);
    if (r->job->x.type != RP_F32)
        r->loops.enter_lanes(r->job->x.type, r->on_tiles, r->job->op->input_zero, lines,
                             cells.cells);
}

/* Brings some rows of the map into the tiles. */
NOINLINE void fill_slots(const rp_run *r, const pass *p, rp_range rows) {
    const rp_region *region = &p->region;
    const ptrdiff_t pitch = region->slot_lines * LINE, ring = region->slots * pitch;
    ptrdiff_t slot = (rows.start - region->top) % region->slots * pitch;
    for (ptrdiff_t row = rows.start; row < rows.stop;
         row++, slot = slot + pitch < ring ? slot + pitch : 0) {
        const rp_range span = r->w.spans[row - region->top];
        const patch cells = {region->image, row, span.start, range_size(span)};
        for (ptrdiff_t n = 0; n < p->count && cells.cells > 0; n++) {
            char *column = r->w.tiles + n * p->tile_bytes + (span.start - region->left) * LINE;
            repack_row(r, p, n, cells, column + slot);
            if (region->has_tables)
                r->loops.build_tables[r->on_tiles](column + slot,
                                                   column + (slot ? slot : ring) - pitch,
                                                   region->table_lines * LINE, cells.cells);
        }
    }
}

/* Folds as many rows at a time as keep the folded lines in L1. With `last` unset, more taps of
 * these rows will follow. */
INLINE void fold_band(const rp_run *r, const rp_band *b, bool last) {
    const ptrdiff_t width = axis_cells(b->x);
    rp_fold down = {b->rows, b->row_length, b->row_count, width, b->cells, b->row_bytes,
                    LINE,    r->w.folded,   width * LINE, LINE,  b->resume};
    rp_fold across = {b->x->taps,   b->x->length, axis_bins(b->x), 0,         r->w.folded, LINE,
                      width * LINE, b->to,        b->to_bin,       b->to_row, false};
    if (down.bins * width > FOLDED_LINES)
        down.bins = most(FOLDED_LINES / width, 1);
    for (ptrdiff_t left = b->row_count; left > 0; left -= down.bins) {
        across.steps = down.bins = least(down.bins, left);
        r->loops.fold[r->on_tiles](&down);
        if (last)
            r->loops.fold[second_pass(r->on_tiles)](&across);
        down.taps += down.bins * down.length;
        across.to += down.bins * b->to_row;
    }
}

/* For a box that no tile can hold: each tap's row is repacked when its turn comes. */
NOINLINE void reduce_oversized(const rp_run *r, const pass *p, ptrdiff_t n, const rp_box *box,
                               const rp_band *all) {
    rp_band one = *all;
    one.row_length = one.row_count = 1, one.cells = r->w.tiles, one.row_bytes = 0;
    for (ptrdiff_t i = 0; i < all->row_count; i++, one.to += one.to_row, one.places += one.to_row)
        for (ptrdiff_t t = 0; t < all->row_length; t++, one.rows++) {
            patch cells = {box->image, box->y.low + one.rows->cell, box->x.low,
                           axis_cells(&box->x)};
            repack_row(r, p, n, cells, r->w.tiles);
            one.resume = t > 0;
            if (r->job->argmax.data)
                r->loops.scan(&one);
            else
                fold_band(r, &one, t + 1 == all->row_length);
        }
}

/* Makes a band of bins from some tiles; several only if they have tables. `b` says where the band's
 * first bin goes. */
INLINE void reduce_band(const rp_run *r, const pass *p, ptrdiff_t n, const rp_box *box,
                        rp_range band, rp_band *b) {
    const rp_range filled = filled_rows(box, band);
    char *values = b->to, *places = b->places;
    if (range_size(filled) > 0) {
        const ptrdiff_t skipped =
            (filled.start - band.start) * b->to_row + box->x.start * b->to_bin;
        b->to += skipped, b->places += skipped;
        b->rows = bin_taps(&box->y, filled.start), b->row_length = box->y.length;
        b->row_count = range_size(filled), b->x = &box->x;
        b->cells = r->w.tiles + n * p->tile_bytes + (box->x.low - p->region.left) * LINE;
        if (p->region.has_tables)
            r->loops.look_up[r->on_tiles](b);
        else if (p->region.oversized)
            reduce_oversized(r, p, n, box, b);
        else if (r->job->argmax.data)
            r->loops.scan(b);
        else
            fold_band(r, b, true);
    }
    if (!box->has_empty_bins)
        return;
    rp_fill_empty_bins(r, box, band, (strided){values, b->to_row}, b->to_bin, b->tiles * LINE,
                       empty_byte(r, r->on_tiles));
    if (r->job->argmax.data)
        rp_fill_empty_bins(r, box, band, (strided){places, b->to_row}, b->to_bin, LINE, -1);
}

/* Whether bins leave their loop in the output's type. look_up turns keys back by itself. */
INLINE bool needs_no_conversion(const rp_run *r, const rp_region *region) {
    if (has_float_lanes(r->on_tiles))
        return r->job->out.type == RP_F32;
    return !r->job->op->requantize && (r->on_tiles != MAX_KEYS || region->has_tables);
}

INLINE void pool_box_in_place(const rp_run *r, const pass *p, const rp_box *box, rp_band *b) {
    const rp_range all = {0, r->job->out.height};
    const patch bins = band_patch(r, box, all);
    b->tiles = p->region.has_tables ? p->unstaged : 1;
    b->to_bin = r->job->out.cell_stride, b->to_row = r->job->out.row_stride;
    for (ptrdiff_t n = 0; n < p->unstaged; n += b->tiles) {
        b->places = b->to = patch_start(p->out + n, bins);
        if (r->job->argmax.data)
            b->places = patch_start(p->argmax + n, bins);
        reduce_band(r, p, n, box, all, b);
    }
}

INLINE void pool_box_staged(const rp_run *r, const pass *p, ptrdiff_t n, const rp_box *box,
                            ptrdiff_t band_rows, rp_band *b) {
    const ptrdiff_t height = r->job->out.height;
    b->tiles = 1, b->to_bin = LINE, b->to_row = r->job->out.width * LINE;
    for (ptrdiff_t row = 0; row < height; row += band_rows) {
        const rp_range band = {row, least(row + band_rows, height)};
        const patch bins = band_patch(r, box, band);
        strided lines = {r->w.staged, LINE};
        b->places = r->job->argmax.data ? r->w.places : r->w.staged, b->to = r->w.staged;
        reduce_band(r, p, n, box, band, b);
        if (!needs_no_conversion(r, &p->region))
            lines.pitch = convert_staged(r, r->on_tiles, bins.cells);
        emit(r, p->out + n, bins, lines);
        if (r->job->argmax.data)
            emit(r, p->argmax + n, bins, (strided){r->w.places, LINE});
    }
}

/* Boxes are not visited in the order of their plans, and thousands of plans do not stay in L2. */
INLINE void prefetch_plans(const rp_workspace *w, ptrdiff_t position) {
    const rp_box *next = box_in_order(w, position);
    prefetch_bytes((const char *)next->y.taps, 2 * LINE);
    prefetch_bytes((const char *)next->x.taps, 2 * LINE);
    prefetch_bytes((const char *)box_in_order(w, position + 1), 2 * LINE);
}

NOINLINE void run_pass(const rp_run *r, const pass *p) {
    const ptrdiff_t band_rows = most(least(r->w.staged_lines, STAGED_LINES) / r->job->out.width, 1);
    rp_band b = {.row_bytes = p->region.row_lines * LINE,
                 .tile_bytes = p->tile_bytes,
                 .map_width = (int32_t)r->job->x.width};
    ptrdiff_t filled = p->region.oversized ? PTRDIFF_MAX : p->region.top;
    for (ptrdiff_t position = p->region.start; position < p->region.stop; position++) {
        const rp_box *box = box_in_order(&r->w, position);
        if (position + 2 < p->region.stop)
            prefetch_plans(&r->w, position + 1);
        if (filled < box->y.high) {
            fill_slots(r, p, (rp_range){filled, box->y.high});
            filled = box->y.high;
        }
        if (p->unstaged)
            pool_box_in_place(r, p, box, &b);
        for (ptrdiff_t n = p->unstaged; n < p->count; n++)
            pool_box_staged(r, p, n, box, band_rows, &b);
    }
}

/* Where channels are adjacent in memory, several tiles a pass make longer runs of reads and writes.
 * For a large output that is worth missing L2, but tables of maxima are read so often that they may
 * overflow it only twofold. */
static ptrdiff_t tiles_a_pass(const rp_run *r, const rp_region *region) {
    const ptrdiff_t full = r->line_channels, tile_lines = region->slots * region->slot_lines;
    ptrdiff_t room = r->w.tile_lines;
    if (r->job->x.block <= full && r->job->out.block <= full)
        return 1;
    if (!r->large_output || r->job->out.block <= full)
        room = least(room, r->cached_lines / 2);
    else if (region->has_tables)
        room = least(room, 2 * most(r->cached_lines, tile_lines));
    return clamp(room / tile_lines, 1, MOST_TILES);
}

/* Adds the channels from `channel` on to a pass, as its next tile. */
static void add_tile(const rp_run *r, pass *p, ptrdiff_t channel) {
    const rp_job *job = r->job;
    const ptrdiff_t n = p->count++, channels = least(r->line_channels, r->channels.stop - channel);
    p->x[n] = slice_of(&job->x, channel, channels);
    p->out[n] = slice_of(&job->out, channel, channels);
    if (job->argmax.data)
        p->argmax[n] = slice_of(&job->argmax, channel, channels);
    if (p->unstaged == n && needs_no_conversion(r, &p->region) && is_whole_line(p->out + n) &&
        p->out[n].first - p->out->first == n * LINE &&
        (!job->argmax.data || job->argmax.block == job->out.block))
        p->unstaged++;
}

static void run(const rp_run *r, ptrdiff_t count) {
    const ptrdiff_t row_stride = most(r->job->x.row_stride, 1);
    pass p;
    p.lookahead = ceil_div(LOOKAHEAD, row_stride) * row_stride;
    for (rp_region_walk walk = rp_order_regions(r, count); rp_next_region(r, &walk, &p.region);) {
        const ptrdiff_t tiles = tiles_a_pass(r, &p.region);
        p.tile_bytes = p.region.oversized ? 0 : p.region.slots * p.region.slot_lines * LINE;
        for (ptrdiff_t channel = r->channels.start; channel < r->channels.stop;) {
            for (p.count = p.unstaged = 0; p.count < tiles && channel < r->channels.stop;
                 channel += r->line_channels)
                add_tile(r, &p, channel);
            run_pass(r, &p);
        }
    }
}

static bool suits(const rp_run *r) { return !r->job->op->position_sensitive; }
static bool takes(const rp_run *r, const rp_box *box) { return (void)r, (void)box, true; }

/* Instructions for each of these, on one tile. */
enum {
    VISIT = 200,
    REPACKED_ROW = 60,
    TRANSPOSED_CELL = 26,
    COPIED_CELL = 14,
    TABLES_OF_CELL = 30,
    TAP = 6,
    STAGED_BIN = 20,
};

static float cost(const rp_run *r, const rp_box *box) {
    const rp_axis *y = &box->y, *x = &box->x;
    const float width = (float)axis_cells(x), bins = box_bins(box);
    /* The part of the box's cells that no other box has already repacked. */
    const float own =
        r->crowding > 1 && box_area(box) <= (float)r->w.tile_lines ? 1 / r->crowding : 1;
    float repack = (float)axis_cells(y) *
                   (REPACKED_ROW + width * (r->job->x.block == 1 ? TRANSPOSED_CELL : COPIED_CELL));
    float reduce = TAP * (float)axis_bins(y) * (width * (float)y->length + (float)axis_taps(x));
    if (takes_maximum(r->job->op)) {
        float pairs = (float)((y->length + 1) / 2) * (float)((x->length + 1) / 2);
        reduce = fminf(reduce, TABLES_OF_CELL * own * box_area(box) + TAP * pairs * bins);
    }
    bool staged = r->job->out.block < r->line_channels ||
                  (has_float_lanes(r->on_tiles) && r->job->out.type != RP_F32);
    return visits(r, r->line_channels) *
           (VISIT + own * repack + reduce + (staged ? STAGED_BIN * bins : 0));
}

const rp_route rp_tiles_route = {"tiles", suits, takes, cost, run};
