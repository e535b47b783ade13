/* The route for weighted sums that read few of a box's cells, or other channels in each bin. */
#ifndef RP_POINTS_H
#define RP_POINTS_H

#include "emit.h"
#include "resize.h"

/* The channels of the map that `channels` of the output's read, in image 0. */
static source source_of(const run *r, ptrdiff_t channel, ptrdiff_t channels) {
    const rp_tensor *x = &r->job->x, *out = &r->job->out;
    ptrdiff_t spread = r->job->op->position_sensitive ? out->height * out->width : 1;
    source from = {.type = x->type,
                   .zero = r->job->op->input_zero,
                   .first = channel_at(x, 0, channel * spread),
                   .end = x->data + x->count * image_bytes(x),
                   .row_bytes = x->width * pixel_bytes(x),
                   .pixel_bytes = pixel_bytes(x),
                   .bin_bytes = spread > 1 ? channel_at(x, 0, 1) - x->data : 0};
    for (int i = 1; i < VEC_FLOATS && i < channels; i++)
        from.lanes[i] = channel_at(x, 0, (channel + i) * spread) - from.first;
    from.adjacent = from.lanes[channels - 1] == (channels - 1) * type_size(x->type);
    return from;
}

/* `origin` is the offset from the source's first cell to the box's image, less any bins that the
 * source lacks. */
INLINE void stage_points(const run *r, const source *from, ptrdiff_t origin, const rp_box *box,
                         band rows, ptrdiff_t pitch) {
    ptrdiff_t width = r->job->out.width, columns = axis_cells(&box->x);
    ptrdiff_t corner = origin + box->y.low * from->row_bytes + box->x.low * from->pixel_bytes;
    ptrdiff_t reach = (columns - 1) * from->pixel_bytes +
                      (axis_bins(&box->x) - 1) * from->bin_bytes +
                      VEC_FLOATS * type_size(from->type);
    sampling s = {.columns = box->x.taps,
                  .row_count = box->y.length,
                  .column_count = box->x.length,
                  .bins = axis_bins(&box->x),
                  .to.pitch = pitch};
    band filled = filled_rows(box, rows);
    /* With a few taps to a line, it pays to fetch all of the rows that the next bins will read. */
    bool dense = from->adjacent && !from->bin_bytes && 2 * reach < s.bins * LINE;
    for (ptrdiff_t i = filled.start; i < filled.stop; i++) {
        s.rows = bin_taps(&box->y, i);
        s.cells = from->first + (corner + (i * width + box->x.start) * from->bin_bytes);
        s.to.data = r->w.staged + ((i - rows.start) * width + box->x.start) * pitch;
        if (dense && i + 1 < box->y.stop)
            for (ptrdiff_t t = s.row_count; t < 2 * s.row_count; t++)
                prefetch_bytes(s.cells + s.rows[t].cell * from->row_bytes, reach);
        /* A whole vector at one of the last cells would pass the end of the buffer. */
        bool whole = from->adjacent &&
                     s.rows[s.row_count - 1].cell * from->row_bytes + reach <= from->end - s.cells;
        sum_row_of_bins(has_long_sums(box) ? COMPENSATED : whole ? ADJACENT : SCATTERED, from, &s);
    }
}

/* Pools the rows `all` of the boxes at some positions of the order. */
static void pool_boxes_at_points(const run *r, const source *from, ptrdiff_t image_step,
                                 ptrdiff_t skipped, const slice *to, band all, rp_span boxes) {
    ptrdiff_t pitch = to->channels * (ptrdiff_t)sizeof(float),
              row_bytes = r->job->out.width * pitch;
    ptrdiff_t band_rows = most(least(r->w.staged_lines, FOLDED_LINES) * LINE / row_bytes, 1);
    for (ptrdiff_t position = boxes.low; position < boxes.high; position++) {
        const rp_box *box = box_in_order(&r->w, position);
        resizer table =
            can_resize(r->job, box) ? plan_resize(r, from, box, to->channels) : (resizer){0};
        for (ptrdiff_t row = all.start; row < all.stop; row += band_rows) {
            band rows = {row, least(row + band_rows, all.stop)};
            patch p = band_patch(r, box, rows);
            if (table.first)
                stage_resized(r, &table, box, rows, pitch,
                              to->pixel_bytes == pitch ? bytes_to(patch_start(to, p), r->w.staged)
                                                       : 0);
            else
                stage_points(r, from, box->image * image_step - skipped, box, rows, pitch);
            fill_empty_bins(r, box, rows, (strided){r->w.staged, row_bytes}, pitch, pitch, 0);
            convert_staged(r, SUM_F32, 0, ceil_div(p.cells * pitch, LINE));
            write_patch(to, p, (strided){r->w.staged, to->channels * to->size});
        }
    }
}

/* For position-sensitive boxes of one image that read its cells more than once: gathers the lanes
 * of some rows of bins into the tiles' memory first. Returns false if that would not pay or fit. */
static bool pool_gathered(const run *r, source from, const slice *to, rp_span boxes) {
    const rp_tensor *x = &r->job->x, *out = &r->job->out;
    const ptrdiff_t size = sizeof(vec), cells = x->height * x->width, plane = cells * size;
    ptrdiff_t taps = 0, band_rows = r->w.tile_lines * LINE / plane / out->width;
    for (ptrdiff_t position = boxes.low; position < boxes.high; position++)
        taps += box_in_order(&r->w, position)->y.length *
                (ptrdiff_t)box_in_order(&r->w, position)->x.length;
    if (band_rows == 0 || taps < cells)
        return false;
    band_rows = clamp(r->machine.cached_lines * LINE / plane / out->width, 1, band_rows);

    const char *image = from.first + box_in_order(&r->w, boxes.low)->image * image_bytes(x);
    source gathered = {
        .type = RP_F32,
        .first = r->w.tiles,
        .end = r->w.tiles + r->w.tile_lines * LINE,
        .row_bytes = x->width * size,
        .pixel_bytes = size,
        .bin_bytes = plane,
        .adjacent = true,
    };
    for (int i = 0; i < VEC_FLOATS; i++)
        gathered.lanes[i] = i * (ptrdiff_t)sizeof(float);
    ptrdiff_t stretch = x->block == 1 ? cells : x->width; /* of cells that are near in memory */
    for (ptrdiff_t row = 0; row < out->height; row += band_rows) {
        band rows = {row, least(row + band_rows, out->height)};
        ptrdiff_t first = row * out->width;
        for (ptrdiff_t cell = 0; cell < cells; cell += stretch)
            for (ptrdiff_t bin = first; bin < rows.stop * out->width; bin++)
                gather_cells(&from, image + bin * from.bin_bytes + cell * from.pixel_bytes,
                             r->w.tiles + (bin - first) * plane + cell * size, stretch);
        pool_boxes_at_points(r, &gathered, 0, first * plane, to, rows, boxes);
    }
    return true;
}

/* Where a run of boxes ends that should go through all the channels together. Position-sensitive
 * boxes come in order of image. Where a cell's channels are near each other, a few boxes fit in L1.
 */
static int32_t end_of_run(const run *r, ptrdiff_t start, ptrdiff_t stop) {
    if (!r->job->op->position_sensitive)
        return (int32_t)(r->job->x.block > VEC_FLOATS ? least(start + 4, stop) : stop);
    ptrdiff_t end = start + 1;
    while (end < stop && box_in_order(&r->w, end)->image == box_in_order(&r->w, start)->image)
        end++;
    return (int32_t)end;
}

static void pool_at_points(const run *r, ptrdiff_t start, ptrdiff_t stop) {
    const rp_job *job = r->job;
    for (rp_span boxes = {0, (int32_t)start}; boxes.high < stop;) {
        boxes = (rp_span){boxes.high, end_of_run(r, boxes.high, stop)};
        for (ptrdiff_t c = r->window.channel_start; c < r->window.channel_stop; c += VEC_FLOATS) {
            slice to = slice_of(&job->out, c, least(VEC_FLOATS, r->window.channel_stop - c));
            source from = source_of(r, c, to.channels);
            if (!job->op->position_sensitive || !pool_gathered(r, from, &to, boxes))
                pool_boxes_at_points(r, &from, image_bytes(&job->x), 0, &to,
                                     (band){0, job->out.height}, boxes);
        }
    }
}

#endif
