/* Reducing one box on one tile into staged bins, by whichever loop its operator and region call
 * for. */
#ifndef RP_STAGE_H
#define RP_STAGE_H

#include "argmax.h"
#include "emit.h"
#include "lookup.h"

/* Some rows of a box's bins: their row taps, the cells that those name, and where the bins go. */
typedef struct {
    const rp_tap *taps;
    ptrdiff_t length, rows;
    strided cells;             /* from slot 0, at the box's first column */
    ptrdiff_t offset;          /* of the first bin within the staged lines */
    uintptr_t output_distance; /* see fetch_output */
    bool resume, last; /* whether other taps of these rows came before, and whether none follow */
} bin_rows;

INLINE void scan_rows(const run *r, const rp_box *box, bin_rows y, scan_target to) {
    scan_for_argmax(&(scan){.rows = y.taps,
                            .row_length = y.length,
                            .row_count = y.rows,
                            .tile = y.cells.data,
                            .row_bytes = y.cells.pitch,
                            .x = &box->x,
                            .map_width = (int32_t)r->job->x.width,
                            .to = to,
                            .resume = y.resume});
}

INLINE void fold_rows(const run *r, const rp_box *box, bin_rows y) {
    ptrdiff_t width = axis_cells(&box->x);
    fold_down(r->on_tiles, &(fold){.taps = y.taps,
                                   .length = y.length,
                                   .bins = y.rows,
                                   .steps = width,
                                   .from = y.cells.data,
                                   .from_cell = y.cells.pitch,
                                   .to = r->w.folded,
                                   .to_bin = width * LINE,
                                   .resume = y.resume});
    if (y.last)
        fold_across(r->on_tiles, &(fold){.taps = box->x.taps,
                                         .length = box->x.length,
                                         .bins = axis_bins(&box->x),
                                         .steps = y.rows,
                                         .from = r->w.folded,
                                         .from_step = width * LINE,
                                         .to = r->w.staged + y.offset,
                                         .to_step = r->job->out.width * LINE,
                                         .output_distance = y.output_distance});
}

/* Folds as many rows at a time as keep the folded lines in L1. */
INLINE void reduce_rows(const run *r, const rp_box *box, bin_rows y) {
    const ptrdiff_t width = axis_cells(&box->x), rows = y.rows;
    if (r->job->argmax.data) {
        scan_rows(r, box, y,
                  (scan_target){r->w.staged + y.offset, r->w.places + y.offset, LINE,
                                r->job->out.width * LINE, false});
        return;
    }
    if (y.rows * width > FOLDED_LINES)
        y.rows = most(FOLDED_LINES / width, 1);
    for (ptrdiff_t left = rows; left > 0; left -= y.rows) {
        y.rows = least(y.rows, left);
        fold_rows(r, box, y);
        y.taps += y.rows * y.length;
        y.offset += y.rows * r->job->out.width * LINE;
    }
}

/* The offset of a row's first bin with taps, in a band that is staged from `offset` on. */
INLINE ptrdiff_t row_offset(const run *r, const rp_box *box, band rows, ptrdiff_t row,
                            ptrdiff_t offset) {
    return offset + ((row - rows.start) * r->job->out.width + box->x.start) * LINE;
}

INLINE bin_rows rows_on_tile(const rp_region *region, char *tile, const rp_box *box, band filled) {
    return (bin_rows){
        .taps = bin_taps(&box->y, filled.start),
        .length = box->y.length,
        .rows = filled.stop - filled.start,
        .cells = {tile + (box->x.low - region->left) * LINE, region->row_lines * LINE},
        .last = true};
}

INLINE lookup lookup_of(const rp_box *box, bin_rows y, strided to) {
    return (lookup){.rows = y.taps,
                    .row_length = y.length,
                    .row_count = y.rows,
                    .x = &box->x,
                    .cells = y.cells.data,
                    .row_bytes = y.cells.pitch,
                    .to = to.data,
                    .to_row = to.pitch,
                    .output_distance = y.output_distance};
}

/* Stages a band from `offset` on, out of a tile that holds all of the box's rows. */
INLINE void stage(const run *r, const rp_region *region, char *tile, const rp_box *box, band rows,
                  ptrdiff_t offset, uintptr_t output_distance) {
    band filled = filled_rows(box, rows);
    if (filled.start >= filled.stop)
        return;
    bin_rows y = rows_on_tile(region, tile, box, filled);
    y.offset = row_offset(r, box, rows, filled.start, offset);
    y.output_distance = output_distance;
    if (has_maxima(region)) {
        lookup bins =
            lookup_of(box, y, (strided){r->w.staged + y.offset, r->job->out.width * LINE});
        stage_from_tables(r->on_tiles, &bins);
    } else {
        reduce_rows(r, box, y);
    }
}

NOINLINE void stage_empty_bins(const run *r, const rp_box *box, band rows, ptrdiff_t offset) {
    ptrdiff_t row_bytes = r->job->out.width * LINE;
    int nothing = has_float_lanes(r->on_tiles) ? 0 : r->job->op->input_zero;
    fill_empty_bins(r, box, rows, (strided){r->w.staged + offset, row_bytes}, LINE, LINE, nothing);
    if (r->job->argmax.data)
        fill_empty_bins(r, box, rows, (strided){r->w.places + offset, row_bytes}, LINE, LINE, -1);
}

#endif
