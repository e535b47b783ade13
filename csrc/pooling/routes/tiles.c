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

/* What stays the same from one box of a pass to the next is filled in once. */
typedef struct {
    rp_band band;
    rp_fold down, across;
    void (*fold_down)(const rp_fold *), (*fold_across)(const rp_fold *);
} reducer;

/* Folds as many rows at a time as keep the folded lines in L1. With `last` unset, more taps of
 * these rows will follow. */
INLINE void fold_rows(reducer *z, const rp_axis *x, const char *cells, const rp_tap *taps,
                      ptrdiff_t length, ptrdiff_t rows, char *to, bool last) {
    const ptrdiff_t width = axis_cells(x),
                    together = rows * width > FOLDED_LINES ? most(FOLDED_LINES / width, 1) : rows;
    z->down.taps = taps;
    z->down.length = length;
    z->down.steps = width;
    z->down.from = cells;
    z->across.taps = x->taps;
    z->across.length = x->length;
    z->across.bins = axis_bins(x);
    z->across.to = to;
    z->across.from_step = z->down.to_bin = width * LINE;
    for (;;) {
        z->across.steps = z->down.bins = least(together, rows);
        z->fold_down(&z->down);
        if (last)
            z->fold_across(&z->across);
        if ((rows -= together) <= 0)
            return;
        z->down.taps += together * length;
        z->across.to += together * z->across.to_step;
    }
}

/* For a box that no tile can hold: each tap's row is repacked when its turn comes. */
NOINLINE void reduce_oversized(const rp_run *r, const pass *p, ptrdiff_t n, const rp_box *box,
                               reducer z) {
    rp_band *one = &z.band;
    const ptrdiff_t rows = one->row_count;
    one->row_length = one->row_count = 1;
    one->cells = r->w.tiles;
    z.down.from_cell = one->row_bytes = 0;
    for (ptrdiff_t i = 0; i < rows; i++, one->to += one->to_row, one->places += one->to_row)
        for (ptrdiff_t t = 0; t < box->y.length; t++, one->rows++) {
            patch cells = {box->image, box->y.low + one->rows->cell, box->x.low,
                           axis_cells(&box->x)};
            read_into_lanes(&r->loops, p->x + n, r->on_tiles, r->job->op->input_zero, cells,
                            r->w.tiles, p->lookahead);
            z.down.resume = one->resume = t > 0;
            if (r->job->argmax.data)
                r->loops.scan(one);
            else
                fold_rows(&z, &box->x, one->cells, one->rows, 1, 1, one->to,
                          t + 1 == box->y.length);
        }
}

/* The usual box has no empty bins, fits a tile and the staged lines, and wants no argmax. Told so
 * by a constant, the functions below drop their tests for all of that: 5% of the 7x7 NCHW
 * workloads. */
INLINE void reduce_band(bool usual, const rp_run *r, const pass *p, ptrdiff_t n, const rp_box *box,
                        rp_range band, reducer *z, char *to, char *places) {
    const rp_range filled = usual ? (rp_range){0, band.stop} : filled_rows(box, band);
    const ptrdiff_t skipped =
        usual ? 0 : (filled.start - band.start) * z->band.to_row + box->x.start * z->band.to_bin;
    const rp_tap *taps = usual ? box->y.taps : bin_taps(&box->y, filled.start);
    const char *cells = r->w.tiles + n * p->tile_bytes + (box->x.low - p->region.left) * LINE;
    if (!p->region.has_tables && (usual || (!p->region.oversized && !r->job->argmax.data))) {
        fold_rows(z, &box->x, cells, taps, box->y.length, range_size(filled), to + skipped, true);
        return;
    }
    rp_band *b = &z->band;
    b->rows = taps;
    b->row_length = box->y.length;
    b->row_count = range_size(filled);
    b->x = &box->x;
    b->cells = cells;
    b->to = to + skipped;
    b->places = places + skipped;
    if (usual || p->region.has_tables)
        r->loops.look_up[r->on_tiles](b);
    else if (p->region.oversized)
        reduce_oversized(r, p, n, box, *z);
    else
        r->loops.scan(b);
}

/* Makes a band of bins from a tile or, if they have tables, from several. Each is `bytes` of a bin.
 */
NOINLINE void make_band(const rp_run *r, const pass *p, ptrdiff_t n, const rp_box *box,
                        rp_range band, reducer *z, char *to, char *places, ptrdiff_t bytes) {
    if (range_size(filled_rows(box, band)) > 0)
        reduce_band(false, r, p, n, box, band, z, to, places);
    if (!box->has_empty_bins)
        return;
    const rp_band *b = &z->band;
    rp_fill_empty_bins(r, box, band, (strided){to, b->to_row}, b->to_bin, b->tiles * bytes,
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

INLINE bool sums_to_halves(const rp_run *r) {
    return r->on_tiles == SUM_F32 && r->job->out.type == RP_F16;
}

INLINE void pool_box_in_place(const rp_run *r, const pass *p, const rp_box *box, reducer *z) {
    const rp_range all = {0, r->job->out.height};
    const ptrdiff_t image = box->row * r->job->out.image_stride;
    const bool usual = !box->has_empty_bins && !p->region.oversized && !r->job->argmax.data;
    for (ptrdiff_t n = 0; n < p->unstaged; n += z->band.tiles) {
        char *to = p->out[n].first + image;
        if (usual)
            reduce_band(true, r, p, n, box, all, z, to, to);
        else
            make_band(r, p, n, box, all, z, to,
                      r->job->argmax.data ? p->argmax[n].first + image : to,
                      p->out->channels * p->out->size);
    }
}

NOINLINE void pool_box_staged(const rp_run *r, const pass *p, ptrdiff_t n, const rp_box *box,
                              ptrdiff_t band_rows, reducer *z) {
    EACH_PART (band, 0, r->job->out.height, band_rows) {
        const patch bins = band_patch(r, box, band);
        strided lines = {r->w.staged, LINE};
        make_band(r, p, n, box, band, z, r->w.staged,
                  r->job->argmax.data ? r->w.places : r->w.staged, LINE);
        if (!needs_no_conversion(r, &p->region))
            lines.pitch = convert_staged(r, r->on_tiles, bins.cells);
        emit(r, p->out + n, bins, lines);
        if (r->job->argmax.data)
            emit(r, p->argmax + n, bins, (strided){r->w.places, LINE});
    }
}

/* Boxes are not visited in the order of their plans, and thousands of plans do not stay in L2.
 * Fetching them early wins on the `dense` workload. */
enum { CACHED_PLANS = 256 };

INLINE void prefetch_plans(const rp_workspace *w, ptrdiff_t position) {
    const rp_box *next = box_in_order(w, position);
    prefetch_bytes((const char *)next->y.taps, 2 * LINE);
    prefetch_bytes((const char *)next->x.taps, 2 * LINE);
    prefetch_bytes((const char *)box_in_order(w, position + 1), 2 * LINE);
}

static reducer reducer_for(const rp_run *r, const pass *p, ptrdiff_t to_bin, ptrdiff_t to_row) {
    const ptrdiff_t row_bytes = p->region.row_lines * LINE;
    return (reducer){
        .band = {.row_bytes = row_bytes,
                 .to_bin = to_bin,
                 .to_row = to_row,
                 .tiles = 1,
                 .tile_bytes = p->tile_bytes,
                 .map_width = (int32_t)r->job->x.width},
        .down = {.from_cell = row_bytes, .from_step = LINE, .to = r->w.folded, .to_step = LINE},
        .across = {.from = r->w.folded, .from_cell = LINE, .to_bin = to_bin, .to_step = to_row},
        .fold_down = r->loops.fold[r->on_tiles],
        .fold_across = r->loops.fold[second_pass(r->on_tiles)]};
}

NOINLINE void run_pass(const rp_run *r, const pass *p) {
    const rp_tensor *out = &r->job->out;
    const ptrdiff_t band_rows = most(least(r->w.staged_lines, STAGED_LINES) / out->width, 1),
                    bins = out->height * out->width;
    const ptrdiff_t stop = p->region.stop, last_prefetch = r->boxes > CACHED_PLANS ? stop - 2 : 0;
    const bool usual = p->count == 1 && out->block == 1 && band_rows >= out->height &&
                       !p->region.oversized && !r->job->argmax.data &&
                       needs_no_conversion(r, &p->region);
    reducer staged = reducer_for(r, p, LINE, out->width * LINE), in_place;
    if (p->unstaged) {
        in_place = reducer_for(r, p, out->cell_stride, out->row_stride);
        in_place.band.tiles = p->region.has_tables ? p->unstaged : 1;
        in_place.fold_across = sums_to_halves(r) ? r->loops.sum_to_halves : in_place.fold_across;
    }
    ptrdiff_t filled = p->region.oversized ? PTRDIFF_MAX : p->region.top;
    for (ptrdiff_t position = p->region.start; position < stop; position++) {
        const rp_box *box = box_in_order(&r->w, position);
        if (position < last_prefetch)
            prefetch_plans(&r->w, position + 1);
        if (filled < box->y.high) {
            rp_fill_slots(r, &p->region, p->x, p->count, (rp_range){filled, box->y.high},
                          p->lookahead);
            filled = box->y.high;
        }
        if (usual && !box->has_empty_bins) {
            reduce_band(true, r, p, 0, box, (rp_range){0, out->height}, &staged, r->w.staged,
                        r->w.staged);
            emit_planes(r, p->out, p->out->first + box->row * out->image_stride, bins,
                        (strided){r->w.staged, LINE});
            continue;
        }
        const ptrdiff_t unstaged =
            box->x.length > MOST_FOLDED && sums_to_halves(r) ? 0 : p->unstaged;
        if (unstaged)
            pool_box_in_place(r, p, box, &in_place);
        for (ptrdiff_t n = unstaged; n < p->count; n++)
            pool_box_staged(r, p, n, box, band_rows, &staged);
    }
}

/* Whether each pass ends within a line of a large output, as it does where malloc put the array.
 * That line then goes to memory twice. */
INLINE bool splits_lines(const rp_run *r) {
    const rp_tensor *out = &r->job->out;
    return r->large_output && out->block > r->line_channels &&
           ((uintptr_t)out->data | (uintptr_t)out->cell_stride) % LINE;
}

/* Where channels are adjacent in memory, several tiles a pass make longer runs of reads and writes.
 * For a large output that is worth missing L2, but tables of maxima are read so often that they may
 * overflow it only twofold, unless shorter passes would split more lines: see the `traffic` suite.
 */
static ptrdiff_t tiles_a_pass(const rp_run *r, const rp_region *region) {
    const ptrdiff_t full = r->line_channels, tile_lines = region->slots * region->slot_lines;
    ptrdiff_t room = r->w.tile_lines;
    if (r->job->x.block <= full && r->job->out.block <= full)
        return 1;
    if (!r->large_output || r->job->out.block <= full)
        room = least(room, r->cached_lines / 2);
    else if (region->has_tables && !splits_lines(r))
        room = least(room, 2 * most(r->cached_lines, tile_lines));
    return clamp(room / tile_lines, 1, MOST_TILES);
}

/* Adds some channels to a pass, as its next tile. */
static void add_tile(const rp_run *r, pass *p, rp_range channels) {
    const rp_job *job = r->job;
    const ptrdiff_t n = p->count++;
    p->x[n] = slice_of(&job->x, channels);
    p->out[n] = slice_of(&job->out, channels);
    if (job->argmax.data)
        p->argmax[n] = slice_of(&job->argmax, channels);
    const slice *out = p->out + n;
    const ptrdiff_t bytes = r->line_channels * out->size;
    /* Bins are stored directly only as whole lines that follow the other tiles' in the output. */
    if (p->unstaged == n && (needs_no_conversion(r, &p->region) || sums_to_halves(r)) &&
        out->channels == r->line_channels && out->before + bytes <= job->out.block * out->size &&
        out->first - p->out->first == n * bytes &&
        (!job->argmax.data || job->argmax.block == job->out.block))
        p->unstaged++;
}

static void run(const rp_run *r, ptrdiff_t count) {
    const ptrdiff_t row_stride = most(r->job->x.row_stride, 1);
    pass p;
    p.lookahead = ceil_div(LOOKAHEAD, row_stride) * row_stride;
    for (rp_region_walk walk = rp_order_regions(r, count); rp_next_region(r, &walk, &p.region);) {
        const ptrdiff_t tiles = tiles_a_pass(r, &p.region);
        p.tile_bytes = p.region.oversized ? 0 : tile_bytes(&p.region);
        EACH_PART (all, r->channels.start, r->channels.stop, tiles * r->line_channels) {
            p.count = p.unstaged = 0;
            EACH_PART (channels, all.start, all.stop, r->line_channels)
                add_tile(r, &p, channels);
            run_pass(r, &p);
        }
    }
}

static bool suits(const rp_run *r) { return !r->job->op->position_sensitive; }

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

/* Tables that overflow L2 go to memory and back. Unless the output is twice that traffic, a map
 * that can be read in place should be. */
INLINE bool wastes_traffic(const rp_run *r) {
    const rp_tensor *x = &r->job->x, *out = &r->job->out;
    const float cells = (float)least(x->count, r->boxes) * (float)x->height * (float)x->width;
    const float spilled_lines = 2 * TABLES * cells; /* written, and read back */
    return splits_lines(r) && x->block > r->line_channels && takes_maximum(r->job->op) &&
           (float)r->boxes * (float)(out->height * out->width) < 2 * spilled_lines;
}

static float cost(const rp_run *r, const rp_box *box) {
    if (wastes_traffic(r))
        return FLT_MAX;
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
                  (has_float_lanes(r->on_tiles) && type_size(r->job->out.type) == 1);
    return visits(r, r->line_channels) *
           (VISIT + own * repack + reduce + (staged ? STAGED_BIN * bins : 0));
}

const rp_route rp_tiles_route = {"tiles", suits, NULL, cost, run};
