/* The route for weighted sums that read few of a box's cells, or other channels in each bin. It
 * wins on the position-sensitive suites and on `crops`. */
#include "pooling/emit.h"

/* The channels of the map that `channels` of the output's read, in image 0. */
static rp_lanes lanes_of(const rp_run *r, ptrdiff_t channel, ptrdiff_t channels) {
    const rp_tensor *x = &r->job->x, *out = &r->job->out;
    const ptrdiff_t spread = r->job->op->position_sensitive ? out->height * out->width : 1;
    rp_lanes from = {.type = x->type,
                     .zero = r->job->op->input_zero,
                     .first = channel_at(x, 0, channel * spread),
                     .end = x->end,
                     .row_bytes = x->row_stride,
                     .cell_bytes = x->cell_stride,
                     .bin_bytes = spread > 1 ? channel_at(x, 0, 1) - x->data : 0,
                     .adjacent = true};
    for (int i = 1; i < channels; i++) {
        from.lanes[i] = channel_at(x, 0, (channel + i) * spread) - from.first;
        from.adjacent &= from.lanes[i] == i * type_size(x->type);
    }
    return from;
}

/* `origin` is the offset from `from->first` to cell (0, 0) of the box's image, for bin 0. */
INLINE void stage_points(const rp_run *r, const rp_lanes *from, ptrdiff_t origin, const rp_box *box,
                         rp_range band, ptrdiff_t pitch) {
    ptrdiff_t width = r->job->out.width, columns = axis_cells(&box->x);
    ptrdiff_t corner = origin + box->y.low * from->row_bytes + box->x.low * from->cell_bytes;
    ptrdiff_t reach = (columns - 1) * from->cell_bytes +
                      (axis_bins(&box->x) - 1) * from->bin_bytes +
                      r->loops.vector_floats * type_size(from->type);
    rp_points s = {.columns = box->x.taps,
                   .row_count = box->y.length,
                   .column_count = box->x.length,
                   .bins = axis_bins(&box->x),
                   .to.pitch = pitch};
    const rp_range filled = filled_rows(box, band);
    for (ptrdiff_t i = filled.start; i < filled.stop; i++) {
        s.rows = bin_taps(&box->y, i);
        s.cells = from->first + (corner + (i * width + box->x.start) * from->bin_bytes);
        s.to.data = r->w.staged + ((i - band.start) * width + box->x.start) * pitch;
        /* A whole vector at one of the last cells would pass the end of the buffer. */
        bool whole = from->adjacent &&
                     s.rows[s.row_count - 1].cell * from->row_bytes + reach <= from->end - s.cells;
        r->loops.sum_points(from, &s, whole);
    }
}

/* Pools the rows `all` of some boxes. */
static void pool_boxes(const rp_run *r, const rp_lanes *from, ptrdiff_t image_stride,
                       ptrdiff_t skipped, const slice *to, rp_range all, rp_range boxes) {
    const ptrdiff_t pitch = to->channels * (ptrdiff_t)sizeof(float),
                    row_bytes = r->job->out.width * pitch;
    const ptrdiff_t band_rows = most(least(r->w.staged_lines, FOLDED_LINES) * LINE / row_bytes, 1);
    for (ptrdiff_t position = boxes.start; position < boxes.stop; position++) {
        const rp_box *box = box_in_order(&r->w, position);
        EACH_PART (band, all.start, all.stop, band_rows) {
            const patch p = band_patch(r, box, band);
            stage_points(r, from, box->image * image_stride - skipped, box, band, pitch);
            if (box->has_empty_bins)
                rp_fill_empty_bins(r, box, band, (strided){r->w.staged, row_bytes}, pitch, pitch,
                                   0);
            convert_staged(r, SUM_F32, ceil_div(p.cells * pitch, LINE));
            write_patch(&r->loops, to, p, (strided){r->w.staged, to->channels * to->size});
        }
    }
}

/* Position-sensitive boxes of one image may read its cells more than once. This first gathers the
 * channels of some rows of bins into the tiles' memory, a vector a cell, which wins on
 * `light_head`. It returns false if that would not pay or fit. */
static bool pool_gathered(const rp_run *r, const rp_lanes *from, const slice *to, rp_range boxes) {
    const rp_tensor *x = &r->job->x, *out = &r->job->out;
    const ptrdiff_t size = r->loops.vector_floats * (ptrdiff_t)sizeof(float),
                    cells = x->height * x->width;
    ptrdiff_t band_rows = r->w.tile_lines * LINE / size / cells / out->width, taps = 0;
    for (ptrdiff_t position = boxes.start; position < boxes.stop; position++)
        taps += box_in_order(&r->w, position)->y.length *
                (ptrdiff_t)box_in_order(&r->w, position)->x.length;
    if (band_rows == 0 || taps < cells)
        return false;
    const ptrdiff_t plane = cells * size;
    band_rows = clamp(r->cached_lines * LINE / plane / out->width, 1, band_rows);

    const char *image = from->first + box_in_order(&r->w, boxes.start)->image * x->image_stride;
    const rp_lanes gathered = {.type = RP_F32,
                               .first = r->w.tiles,
                               .end = r->w.tiles + r->w.tile_lines * LINE,
                               .lanes = {0, 4, 8, 12, 16, 20, 24, 28},
                               .row_bytes = x->width * size,
                               .cell_bytes = size,
                               .bin_bytes = plane,
                               .adjacent = true};
    /* The rows whose cells are one run in memory. */
    const ptrdiff_t rows = x->block == 1 && has_dense_rows(x) ? x->height : 1;
    EACH_PART (band, 0, out->height, band_rows) {
        const ptrdiff_t first = band.start * out->width;
        for (ptrdiff_t y = 0; y < x->height; y += rows)
            for (ptrdiff_t bin = first; bin < band.stop * out->width; bin++)
                r->loops.gather(from, image + bin * from->bin_bytes + y * x->row_stride,
                                r->w.tiles + (bin - first) * plane + y * gathered.row_bytes,
                                rows * x->width);
        pool_boxes(r, &gathered, 0, first * plane, to, band, boxes);
    }
    return true;
}

/* A run of boxes goes through all the channels before the next starts. Position-sensitive boxes run
 * by image, to share gathered cells. Channels-last ones run in fours, whose cells stay in L1. */
static ptrdiff_t end_of_run(const rp_run *r, ptrdiff_t start, ptrdiff_t stop) {
    if (!r->job->op->position_sensitive)
        return r->job->x.block > r->loops.vector_floats ? least(start + 4, stop) : stop;
    ptrdiff_t end = start + 1;
    while (end < stop && box_in_order(&r->w, end)->image == box_in_order(&r->w, start)->image)
        end++;
    return end;
}

static void run(const rp_run *r, ptrdiff_t count) {
    const rp_job *job = r->job;
    SORT_BOXES(&r->w, count, box->image);
    for (rp_range boxes = {0, 0}; boxes.stop < count;) {
        boxes = (rp_range){boxes.stop, end_of_run(r, boxes.stop, count)};
        EACH_PART (channels, r->channels.start, r->channels.stop, r->loops.vector_floats) {
            const slice to = slice_of(&job->out, channels);
            const rp_lanes from = lanes_of(r, channels.start, to.channels);
            if (!job->op->position_sensitive || !pool_gathered(r, &from, &to, boxes))
                pool_boxes(r, &from, job->x.image_stride, 0, &to, (rp_range){0, job->out.height},
                           boxes);
        }
    }
}

static bool suits(const rp_run *r) { return r->on_tiles == SUM_F32; }

/* Instructions for each of these, on one vector of channels. */
enum { VISIT = 200, BIN = 10, TAP = 7, WIDENING = 2 };
#define SCATTERED_LANE 2.25f

static float cost(const rp_run *r, const rp_box *box) {
    const ptrdiff_t lanes = r->loops.vector_floats, block = r->job->x.block;
    const bool adjacent = block > 1 && block >= least(range_size(r->channels), lanes);
    const float taps = (float)axis_taps(&box->y) * (float)axis_taps(&box->x);
    const float tap = TAP + (r->job->x.type == RP_F32 ? 0 : WIDENING) +
                      (adjacent ? 0 : SCATTERED_LANE * (float)lanes);
    return visits(r, lanes) * (VISIT + taps * tap + BIN * box_bins(box));
}

const rp_route rp_points_route = {"points", suits, NULL, cost, run};
