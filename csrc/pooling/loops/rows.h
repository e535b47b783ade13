/* The route for channels that cannot fill a vector, and for boxes too large to be worth repacking.
 *
 * The first fold runs along the rows of the map itself, whatever channels they interleave. Up to
 * 16 rows of bins are then transposed into the lanes, so the second fold has full vectors too. */
#ifndef RP_ROWS_H
#define RP_ROWS_H

#include "emit.h"
#include "fold.h"

/* Bytes from the cells of a band to those of the next, or after the last to the next block's. */
INLINE ptrdiff_t next_visit(const run *r, const rp_box *box, band rows) {
    const rp_tensor *x = &r->job->x;
    if (rows.stop >= box->y.stop)
        return plane_bytes(x);
    ptrdiff_t first = most(rows.start, box->y.start);
    return (bin_taps(&box->y, rows.stop)->cell - bin_taps(&box->y, first)->cell) * x->width *
           pixel_bytes(x);
}

/* Stages a band of one channel block: line j * block + c holds column j of channel c. */
static void stage_rows(const run *r, const rp_box *box, band rows, ptrdiff_t channel) {
    const rp_tensor *x = &r->job->x;
    band filled = filled_rows(box, rows);
    if (filled.start >= filled.stop)
        return;
    ptrdiff_t steps = row_lines(r->job, box), pixel = pixel_bytes(x), block = x->block;
    strided folded = {r->w.tiles, steps * LINE};
    char *turned = folded.data + LINE_FLOATS * folded.pitch;
    fold_map(r->on_floats, x->type,
             &(fold){.taps = bin_taps(&box->y, filled.start),
                     .length = box->y.length,
                     .bins = filled.stop - filled.start,
                     .steps = steps,
                     .from = channel_at(x, box->image, channel) +
                             (box->y.low * x->width + box->x.low) * pixel,
                     .from_cell = x->width * pixel,
                     .to = element_at(folded, filled.start - rows.start, 0, 0),
                     .to_bin = folded.pitch,
                     .map_end = x->data + x->count * image_bytes(x),
                     .lookahead = next_visit(r, box, rows),
                     .zero = r->job->op->input_zero});
    /* Rounding up to whole blocks brings along lanes and lines that nothing uses. */
    ptrdiff_t side = block_side(sizeof(float));
    any_to_lines(sizeof(float), folded, turned, ceil_div(filled.stop - rows.start, side) * side,
                 ceil_div(axis_cells(&box->x) * block, side) * side);
    /* After the transpose, it is the box's columns that run down. */
    fold_down(second_pass(r->on_floats), &(fold){.taps = box->x.taps,
                                                 .length = box->x.length,
                                                 .bins = axis_bins(&box->x),
                                                 .steps = block,
                                                 .from = turned,
                                                 .from_cell = block * LINE,
                                                 .to = r->w.staged + box->x.start * block * LINE,
                                                 .to_bin = block * LINE});
}

static void emit_rows(const run *r, const rp_box *box, band rows, ptrdiff_t channel) {
    const rp_tensor *out = &r->job->out;
    ptrdiff_t block = r->job->x.block, size = type_size(out->type), count = rows.stop - rows.start;
    for (ptrdiff_t c = 0; c < block; c++)
        fill_empty_bins(r, box, rows, (strided){r->w.staged + c * LINE, sizeof(float)},
                        block * LINE, sizeof(float), 0);
    ptrdiff_t line = convert_staged(r, r->on_floats, 0, out->width * block);

    ptrdiff_t first = most(channel, r->window.channel_start);
    ptrdiff_t stop = least(channel + block, r->window.channel_stop);
    /* An output in the map's own blocks takes all the channels in one transpose. */
    ptrdiff_t together = out->block == block && stop - first == block ? block : 1;
    for (ptrdiff_t c = first; c < stop; c += together) {
        slice to = slice_of(out, c, together);
        patch p = band_patch(r, box, rows);
        strided lines = {r->w.staged + (c - channel) * line, together == 1 ? line * block : line};
        bool direct = out->block == together;
        strided planes = {direct ? patch_start(&to, p) : r->w.outgoing,
                          out->width * together * size};
        lines_to_planes(size, planes, lines, count, out->width * together);
        if (!direct)
            write_patch(&to, p, (strided){r->w.outgoing, size});
    }
}

/* Leftovers in the unused lanes could be subnormal, which some CPUs multiply slowly. */
static void clear_lanes(const run *r, ptrdiff_t start, ptrdiff_t stop) {
    ptrdiff_t widest = 0;
    for (ptrdiff_t position = start; position < stop; position++)
        widest = most(widest, row_lines(r->job, box_in_order(&r->w, position)));
    memset(r->w.tiles, 0, (size_t)(2 * LINE_FLOATS * widest) * LINE);
}

static void pool_along_rows(const run *r, ptrdiff_t start, ptrdiff_t stop) {
    const rp_job *job = r->job;
    if (r->on_floats == SUM_F32)
        clear_lanes(r, start, stop);
    ptrdiff_t channel = r->window.channel_start - lane_in_block(&job->x, r->window.channel_start);
    for (; channel < r->window.channel_stop; channel += job->x.block)
        for (ptrdiff_t position = start; position < stop; position++)
            for (ptrdiff_t row = 0; row < job->out.height; row += LINE_FLOATS) {
                band rows = {row, least(row + LINE_FLOATS, job->out.height)};
                stage_rows(r, box_in_order(&r->w, position), rows, channel);
                emit_rows(r, box_in_order(&r->w, position), rows, channel);
            }
}

#endif
