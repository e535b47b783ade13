/* The one route of the operators that are not separable: rotated boxes, and maxima of samples.
 *
 * A line's worth of a region's channels is repacked into a tile, as on the tiles route. If samples
 * are too sparse for that, or the box too large, the four cells of each are gathered instead. Both
 * ways run the same loop on the same values, so the choice never changes a result. */
#include "pooling/emit.h"
#include "regions.h"

/* Repacking this many cells costs about as much as gathering for one sample. */
enum { CELLS_A_SAMPLE = 6 };
/* For `interrupted`: the work of a sample, and of a cell or a bin, on one line of channels. */
enum { SAMPLE_WORK = 4, LINE_WORK = 1 };

/* One walk over a region's boxes. The line before the tile is zeros, for samples off the map. */
typedef struct {
    rp_region region;
    bool tiled;
    slice x, out;
} pass;

INLINE const rp_grid *grid_of(const rp_run *r, const rp_box *box) {
    return r->w.grids + (box - r->w.boxes);
}

INLINE ptrdiff_t bin_count(const rp_run *r) { return r->job->out.height * r->job->out.width; }

/* How many samples of a box are placed once for all the channels: all of them, or none. */
static ptrdiff_t kept_samples(const rp_run *r, const rp_box *box) {
    const int64_t each = bin_samples(grid_of(r, box));
    if (!has_taps(box) || each > SHORT_BIN || each * bin_count(r) > r->w.sample_room)
        return 0;
    return (ptrdiff_t)each * bin_count(r);
}

/* Turns the cells of some samples into offsets in the tile. */
static void point_into_tile(const rp_region *region, const rp_box *box, rp_sample *s,
                            ptrdiff_t count) {
    const int32_t slots = (int32_t)region->slots, pitch = (int32_t)region->slot_lines * LINE;
    const int32_t first = (int32_t)(box->y.low - region->top) % slots - box->y.low;
    const int32_t before = (int32_t)region->left;
    for (; count > 0; count--, s++) {
        if (s->top < 0) {
            s->offsets[0] = s->offsets[1] = s->offsets[2] = s->offsets[3] = -LINE;
            continue;
        }
        const int32_t upper = s->top + first, lower = s->bottom + first;
        const int32_t top = (upper < slots ? upper : upper - slots) * pitch;
        const int32_t bottom = (lower < slots ? lower : lower - slots) * pitch;
        const int32_t left = (s->left - before) * LINE, right = (s->right - before) * LINE;
        s->offsets[0] = top + left;
        s->offsets[1] = top + right;
        s->offsets[2] = bottom + left;
        s->offsets[3] = bottom + right;
    }
}

INLINE void gather_as(ptrdiff_t size, const rp_run *r, const pass *p, rp_sample *samples,
                      ptrdiff_t count) {
    const rp_tensor x = r->job->x;
    const ptrdiff_t channels = p->x.channels, bytes = LINE_FLOATS * size;
    const char *first = p->x.first + p->region.image * x.image_stride;
    const bool adjacent = p->x.before + channels * size <= x.block * size;
    char *const lines = r->w.folded;
    for (ptrdiff_t n = 0; n < count; n++) {
        const rp_sample s = samples[n];
        UNROLL for (int c = 0; c < 4; c++) samples[n].offsets[c] = (int32_t)(4 * n + c) * LINE;
        if (s.top < 0) {
            memset(lines + 4 * n * LINE, 0, 4 * LINE);
            continue;
        }
        for (int c = 0; c < 4; c++) {
            const ptrdiff_t row = c & 2 ? s.bottom : s.top, column = c & 1 ? s.right : s.left;
            const char *cell = first + row * x.row_stride + column * x.cell_stride;
            char *line = lines + (4 * n + c) * LINE;
            if (x.block == 1 && channels > 1)
                for (ptrdiff_t i = 0; i < channels; i++)
                    memcpy(line + i * size, cell + i * x.plane_stride, (size_t)size);
            else if (adjacent && bytes <= x.end - cell)
                memcpy(line, cell, (size_t)bytes);
            else
                read_patch(&r->loops, &p->x, (patch){p->region.image, row, column, 1}, line, 0);
        }
    }
}

/* Makes a line for each of some bins, from at most SHORT_BIN samples that were just placed. */
static void reduce_placed(const rp_run *r, const pass *p, const rp_box *box, rp_sample *samples,
                          ptrdiff_t length, ptrdiff_t bins, char *to) {
    _Static_assert(4 * SHORT_BIN <= FOLDED_LINES, "the gathered cells must fit");
    const ptrdiff_t count = length * bins;
    if (p->tiled) {
        point_into_tile(&p->region, box, samples, count);
    } else {
        WITH_CONSTANT(power, p->x.size / 2, 0, 2, gather_as(1 << power, r, p, samples, count));
        if (p->x.size < 4)
            r->loops.enter_lanes(r->job->x.type, SUM_F32, r->job->op->input_zero, r->w.folded,
                                 4 * count);
    }
    r->loops.reduce_samples(r->job->op->reduce, p->tiled ? r->w.tiles : r->w.folded, samples,
                            length, bins, to);
    interrupted(r->interrupt, count * SAMPLE_WORK);
}

/* A bin of many samples is reduced some at a time, and those results combined in float64. */
typedef struct {
    rp_sample samples[SHORT_BIN];
    ptrdiff_t waiting;
    int64_t reduced;
    double totals[LINE_FLOATS];
} long_bin;

static void reduce_waiting(const rp_run *r, const pass *p, const rp_box *box, long_bin *b) {
    float part[LINE_FLOATS];
    reduce_placed(r, p, box, b->samples, b->waiting, 1, (char *)part);
    for (int i = 0; i < LINE_FLOATS; i++)
        if (r->job->op->reduce == RP_MEAN)
            b->totals[i] += part[i];
        else if (!b->reduced || part[i] > b->totals[i])
            b->totals[i] = part[i];
    b->reduced += b->waiting;
    b->waiting = 0;
}

static void pool_long_bin(const rp_run *r, const pass *p, const rp_box *box, ptrdiff_t bin,
                          float *to) {
    const rp_grid *g = grid_of(r, box);
    const rp_range rows = rp_rows_near_map(r->job, g, bin);
    long_bin b;
    b.waiting = 0;
    b.reduced = 0;
    memset(b.totals, 0, sizeof b.totals);
    for (ptrdiff_t row = rows.start; row < rows.stop && !interrupted(r->interrupt, SAMPLE_WORK);
         row++)
        for (rp_range left = rp_samples_near_map(r->job, g, bin, row);
             range_size(left) > 0 && !r->interrupt->raised;) {
            const ptrdiff_t count = least(range_size(left), SHORT_BIN - b.waiting);
            rp_place_samples(r->job, g, bin, row, (rp_range){left.start, left.start + count},
                             b.samples + b.waiting);
            left.start += count;
            if ((b.waiting += count) == SHORT_BIN)
                reduce_waiting(r, p, box, &b);
        }
    if (b.waiting)
        reduce_waiting(r, p, box, &b);
    /* The samples that were passed over are 0, which a maximum may prefer. */
    const bool at_least_zero = r->job->op->reduce != RP_MEAN && b.reduced < bin_samples(g);
    for (int i = 0; i < LINE_FLOATS; i++)
        to[i] = at_least_zero && b.totals[i] < 0 ? 0 : (float)b.totals[i];
}

/* Stages some bins of a box whose samples are placed anew for each line of channels. */
static void place_and_reduce(const rp_run *r, const pass *p, const rp_box *box, rp_range bins) {
    const rp_grid *g = grid_of(r, box);
    const bool is_long = bin_samples(g) > SHORT_BIN;
    const ptrdiff_t together = is_long ? 1 : SHORT_BIN / (ptrdiff_t)bin_samples(g);
    for (ptrdiff_t bin = bins.start; bin < bins.stop && !r->interrupt->raised; bin += together) {
        const rp_range some = {bin, least(bin + together, bins.stop)};
        char *to = r->w.staged + (bin - bins.start) * LINE;
        if (is_long) {
            pool_long_bin(r, p, box, bin, (float *)to);
        } else {
            rp_sample samples[SHORT_BIN];
            rp_place_bins(r->job, g, some, samples);
            reduce_placed(r, p, box, samples, (ptrdiff_t)bin_samples(g), range_size(some), to);
        }
    }
}

/* `kept` is null unless the box's samples are there already. */
static void pool_box(const rp_run *r, const pass *p, const rp_box *box, const rp_sample *kept) {
    const ptrdiff_t height = r->job->out.height, width = r->job->out.width;
    const ptrdiff_t band_rows = most(least(r->w.staged_lines, STAGED_LINES) / width, 1);
    for (ptrdiff_t row = 0; row < height; row += band_rows) {
        const patch bins = band_patch(r, box, (rp_range){row, least(row + band_rows, height)});
        if (kept) {
            const ptrdiff_t length = (ptrdiff_t)bin_samples(grid_of(r, box));
            r->loops.reduce_samples(r->job->op->reduce, r->w.tiles, kept + row * width * length,
                                    length, bins.cells, r->w.staged);
            interrupted(r->interrupt, bins.cells * length * LINE_WORK);
        } else if (has_taps(box)) {
            place_and_reduce(r, p, box, (rp_range){row * width, row * width + bins.cells});
        } else {
            memset(r->w.staged, 0, (size_t)bins.cells * LINE);
        }
        if (interrupted(r->interrupt, bins.cells * LINE_WORK))
            return;
        emit(r, &p->out, bins, (strided){r->w.staged, convert_staged(r, SUM_F32, bins.cells)});
    }
}

static bool tile_pays(const rp_run *r, const rp_region *region) {
    float samples = 0;
    for (ptrdiff_t position = region->start; position < region->stop; position++)
        samples += (float)bin_samples(grid_of(r, box_in_order(&r->w, position)));
    return !region->oversized && tile_bytes(region) < INT32_MAX &&
           (float)region->cells <= CELLS_A_SAMPLE * samples * (float)bin_count(r);
}

static void pool_region(const rp_run *r, pass *p) {
    const rp_region *region = &p->region;
    p->tiled = tile_pays(r, region);
    const bool keeps = p->tiled && range_size(r->channels) > LINE_FLOATS;
    EACH_PART (channels, r->channels.start, r->channels.stop, LINE_FLOATS) {
        p->x = slice_of(&r->job->x, channels);
        p->out = slice_of(&r->job->out, channels);
        ptrdiff_t filled = p->tiled ? region->top : PTRDIFF_MAX;
        rp_sample *samples = r->w.samples;
        for (ptrdiff_t i = region->start; i < region->stop && !r->interrupt->raised; i++) {
            const rp_box *box = box_in_order(&r->w, i);
            const ptrdiff_t kept = keeps ? kept_samples(r, box) : 0;
            if (filled < box->y.high) {
                rp_fill_slots(r, region, &p->x, 1, (rp_range){filled, box->y.high},
                              r->job->x.row_stride);
                interrupted(r->interrupt, (box->y.high - filled) * region->slot_lines * LINE_WORK);
                filled = box->y.high;
            }
            if (kept && channels.start == r->channels.start) {
                rp_place_bins(r->job, grid_of(r, box), (rp_range){0, bin_count(r)}, samples);
                point_into_tile(region, box, samples, kept);
            }
            pool_box(r, p, box, kept ? samples : NULL);
            samples += kept;
        }
    }
}

static void run(const rp_run *r, ptrdiff_t count) {
    pass p;
    memset(r->w.tiles - LINE, 0, LINE);
    memset(r->w.folded, 0, 4 * SHORT_BIN * LINE);
    rp_region_walk walk = rp_order_regions(r, count);
    while (walk.next < count) {
        /* A region ends where there is no room for more samples. */
        ptrdiff_t room = range_size(r->channels) > LINE_FLOATS ? r->w.sample_room : PTRDIFF_MAX;
        for (walk.stop = walk.next; walk.stop < count; walk.stop++)
            if ((room -= kept_samples(r, box_in_order(&r->w, walk.stop))) < 0)
                break;
        while (rp_next_region(r, &walk, &p.region))
            pool_region(r, &p);
    }
}

static bool suits(const rp_run *r) { return !is_separable(r->job->op); }

const rp_route rp_samples_route = {"samples", suits, NULL, NULL, run};
