/* The gradient of RoIAlign: its two folds, transposed, on the same taps.
 *
 * A line of channels of some rows of one image is summed at a time, in the tiles' memory. Each cell
 * adds its terms in the order of the boxes and their bins, however the job is divided. */
#include "route.h"
#include "slice.h"

typedef struct {
    const rp_job *job;
    const int64_t *rows; /* of the boxes, by image */
    rp_interrupt *interrupt;
    rp_workspace w;
    rp_loops loops;
    rp_range planned; /* the positions in `rows` of the workspace's boxes */
} gradient;

/* Plans as many of `positions` as the workspace holds, unless it holds them already. */
static rp_status plan(gradient *g, rp_range positions) {
    rp_status status = {.fault = RP_OK};
    if (g->planned.start == positions.start && range_size(g->planned) > 0)
        return status;
    const ptrdiff_t limit = least(range_size(positions), g->w.box_room);
    ptrdiff_t count = 0;
    for (ptrdiff_t taps = 0; count < limit && taps <= g->w.tap_room - most_box_taps(g->job);) {
        rp_box *box = g->w.boxes + count;
        status = rp_plan_box(g->job, (ptrdiff_t)g->rows[positions.start + count++], g->w.draft,
                             g->w.taps + taps, box);
        if (status.fault)
            return status;
        taps += axis_taps(&box->y) + axis_taps(&box->x);
        const rp_tensor *grad = &g->job->out;
        if (interrupted(g->interrupt,
                        axis_cells(&box->y) + axis_cells(&box->x) +
                            (grad->height + grad->width) * most(g->job->op->sampling_ratio, 2)))
            break;
    }
    g->planned = (rp_range){positions.start, positions.start + count};
    return status;
}

static void stage_bins(const gradient *g, const slice *grad, const rp_box *box, rp_range band,
                       ptrdiff_t lookahead) {
    const rp_tensor *t = grad->tensor;
    const ptrdiff_t rows = has_dense_rows(t) ? range_size(band) : 1;
    for (ptrdiff_t row = band.start; row < band.stop; row += rows)
        read_into_lanes(&g->loops, grad, SUM_F32, 0, (patch){box->row, row, 0, rows * t->width},
                        g->w.staged + (row - band.start) * t->width * LINE, lookahead);
}

INLINE bool misses(const rp_axis *y, ptrdiff_t bin, rp_range cells) {
    const rp_tap *taps = bin_taps(y, bin);
    return taps[y->length - 1].cell < cells.start || taps[0].cell >= cells.stop;
}

/* Adds a box's share to the sums of some rows of the map. */
static void spread_box(const gradient *g, const slice *grad, const rp_box *box, rp_range rows,
                       ptrdiff_t lookahead) {
    const rp_axis *y = &box->y, *x = &box->x;
    const ptrdiff_t width = axis_cells(x), bin_row = g->job->out.width * LINE;
    const ptrdiff_t map_row = g->job->x.width * LINE;
    const ptrdiff_t together =
        most(least(g->w.staged_lines * LINE / bin_row, FOLDED_LINES / width), 1);
    const rp_range cells = {rows.start - y->low, rows.stop - y->low};
    rp_range bins = {y->start, y->stop};
    while (range_size(bins) > 0 && misses(y, bins.start, cells))
        bins.start++;
    while (range_size(bins) > 0 && misses(y, bins.stop - 1, cells))
        bins.stop--;
    for (ptrdiff_t bin = bins.start; bin < bins.stop; bin += together) {
        const ptrdiff_t count = least(together, bins.stop - bin);
        if (interrupted(g->interrupt, count * (axis_taps(x) + width * y->length) / 2))
            return;
        stage_bins(g, grad, box, (rp_range){bin, bin + count}, lookahead);
        memset(g->w.folded, 0, (size_t)(count * width) * LINE);
        g->loops.spread(&(rp_spread){.taps = x->taps,
                                     .length = x->length,
                                     .bins = axis_bins(x),
                                     .steps = count,
                                     .cells = {0, width},
                                     .from = g->w.staged + x->start * LINE,
                                     .from_bin = LINE,
                                     .from_step = bin_row,
                                     .to = g->w.folded,
                                     .to_cell = LINE,
                                     .to_step = width * LINE});
        g->loops.spread(&(rp_spread){.taps = bin_taps(y, bin),
                                     .length = y->length,
                                     .bins = count,
                                     .steps = width,
                                     .cells = cells,
                                     .from = g->w.folded,
                                     .from_bin = width * LINE,
                                     .from_step = LINE,
                                     .to = g->w.tiles + x->low * LINE,
                                     .to_cell = map_row,
                                     .to_step = LINE});
    }
}

static rp_status sum_rows(gradient *g, ptrdiff_t image, rp_range positions, rp_range rows,
                          rp_range channels) {
    const rp_tensor *x = &g->job->x;
    const slice grad = slice_of(&g->job->out, channels);
    const slice out = slice_of(x, channels);
    const patch cells = {image, rows.start, 0, range_size(rows) * x->width};
    memset(g->w.tiles, 0, (size_t)cells.cells * LINE);
    for (; range_size(positions) > 0 && !g->interrupt->raised; positions.start = g->planned.stop) {
        const rp_status status = plan(g, positions);
        if (status.fault)
            return status;
        const rp_box *last = g->w.boxes + range_size(g->planned) - 1;
        for (const rp_box *box = g->w.boxes; box <= last; box++)
            if (box->y.low < rows.stop && box->y.high > rows.start)
                spread_box(g, &grad, box, rows,
                           (box[box < last].row - box->row) * grad.tensor->image_stride);
    }
    if (!interrupted(g->interrupt, 2 * cells.cells)) {
        const ptrdiff_t pitch =
            g->loops.leave_lanes(x->type, SUM_F32, 0, NULL, g->w.tiles, cells.cells);
        write_patch(&g->loops, &out, cells, (strided){g->w.tiles, pitch});
    }
    return (rp_status){.fault = RP_OK};
}

rp_status rp_align_gradient(const rp_job *job, const int64_t *rows, const int64_t *starts,
                            rp_window window, void *scratch, rp_interrupt *interrupt) {
    arena memory = arena_over(scratch);
    gradient g = {
        .job = job, .rows = rows, .interrupt = interrupt, .w = rp_lay_out_workspace(job, &memory)};
    rp_init_loops(job->backend, &g.loops);
    const ptrdiff_t height = job->x.height, band_rows = g.w.tile_lines / job->x.width;
    for (ptrdiff_t image = window.roi_start; image < window.roi_stop; image++)
        EACH_PART (channels, window.channel_start, window.channel_stop, LINE_FLOATS)
            EACH_PART (band, 0, height, band_rows) {
                const rp_range positions = {(ptrdiff_t)starts[image], (ptrdiff_t)starts[image + 1]};
                const rp_status status = sum_rows(&g, image, positions, band, channels);
                if (status.fault || interrupt->raised)
                    return status;
            }
    return (rp_status){.fault = RP_OK};
}
