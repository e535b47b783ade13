#include "in_place.h"

#include "pooling/emit.h"

/* Staged bins have at most this many lines of lanes. */
enum { STAGED_UNITS = 4 };
/* A task is a box's position, and a row of its bins. */
enum { ROW_BITS = 12 };
/* Rows of the map that the tasks near one place in the order read, and the lines of channels that
 * they should have at least. */
enum { LIVE_ROWS = 5, RUN_LINES = 4 };
/* With less crowding than this, boxes share too few cells for their order to matter. */
#define SHARED_CELLS 0.25f

/* One walk over the boxes, for the channels of a strip. */
typedef struct {
    const rp_in_place *how;
    rp_strip strip;
    rp_target target;
    const char *x; /* the first channel's first cell */
    char *out;
} pass;

NOINLINE void fill_empty_bins(const rp_run *r, const pass *p, const rp_box *box, rp_range band,
                              char *to) {
    const rp_target *t = &p->target;
    const reduction lanes = p->how->staged_lanes;
    const int empty = lanes == NO_LANES ? r->job->op->output_zero : empty_byte(r, lanes);
    for (ptrdiff_t plane = 0; plane < p->strip.planes; plane++)
        rp_fill_empty_bins(r, box, band, (strided){to + plane * t->to_plane, t->to_row}, t->to_bin,
                           p->strip.width * t->size, empty);
}

INLINE void pool_band(const rp_run *r, pass *p, const rp_box *box, rp_range band, char *to) {
    const rp_tensor *x = &r->job->x;
    const rp_target *t = &p->target;
    const rp_range rows = filled_rows(box, band);
    aim_strip(&p->strip,
              p->x + box->image * x->image_stride + box->y.low * x->row_stride +
                  box->x.low * x->cell_stride,
              axis_cells(&box->x));
    if (range_size(rows) > 0)
        p->how->pool_rows(r, box, rows, &p->strip, t,
                          to + (rows.start - band.start) * t->to_row + box->x.start * t->to_bin);
    if (box->has_empty_bins)
        fill_empty_bins(r, p, box, band, to);
}

NOINLINE void pool_staged(const rp_run *r, pass *p, const rp_box *box, rp_range all) {
    const rp_tensor *out = &r->job->out;
    const ptrdiff_t size = type_size(out->type), channels = p->strip.channels, line = LINE / size;
    const ptrdiff_t first = p->strip.channel,
                    band_rows = r->w.staged_lines * LINE / p->target.to_row;
    EACH_PART (band, all.start, all.stop, band_rows) {
        pool_band(r, p, box, band, r->w.staged);
        const ptrdiff_t bytes = out->width * p->target.to_bin;
        for (ptrdiff_t i = 1; i < range_size(band) && bytes < p->target.to_row; i++)
            memmove(r->w.staged + i * bytes, r->w.staged + i * p->target.to_row, (size_t)bytes);
        if (p->how->staged_lanes != NO_LANES)
            convert_staged(r, p->how->staged_lanes,
                           ceil_div(range_size(band) * p->target.to_row, LINE));
        EACH_PART (some, first, first + channels, line) {
            const slice to = slice_of(out, some);
            write_patch(&r->loops, &to, band_patch(r, box, band),
                        (strided){r->w.staged + (some.start - first) * size, channels * size});
        }
    }
}

INLINE void pool_task(const rp_run *r, pass *p, const rp_box *box, rp_range band) {
    if (p->target.staged)
        pool_staged(r, p, box, band);
    else
        pool_band(r, p, box, band,
                  p->out + box->row * r->job->out.image_stride + band.start * p->target.to_row);
}

static pass plan_pass(const rp_run *r, const rp_in_place *how, rp_range channels,
                      ptrdiff_t columns) {
    const rp_tensor *out = &r->job->out;
    pass p = {.how = how,
              .strip = rp_plan_strip(r, channels, columns, how->unit, how->lane_size),
              .x = channel_at(&r->job->x, 0, channels.start),
              .out = channel_at(out, 0, channels.start)};
    const ptrdiff_t lane = lane_in_block(out, channels.start), width = p.strip.width;
    const bool adjacent = lane + p.strip.channels <= out->block;
    if (how->stores_exactly(r, &p.strip) && (adjacent || (lane == 0 && width == out->block))) {
        const ptrdiff_t size = type_size(out->type);
        p.target = (rp_target){out->row_stride, out->cell_stride,
                               adjacent ? width * size : out->plane_stride, size, false};
        return p;
    }
    channels.stop = least(channels.stop, channels.start + STAGED_UNITS * how->unit);
    p.strip = rp_plan_strip(r, channels, columns, how->unit, how->lane_size);
    const ptrdiff_t size = LINE / how->unit, to_bin = p.strip.channels * size;
    /* Bytes may be made a column of bins at a time, so a row must not overshoot into the next. */
    const ptrdiff_t gap =
        how->staged_lanes == NO_LANES && !how->stores_exactly(r, &p.strip) ? LINE / 4 : 0;
    p.target = (rp_target){out->width * to_bin + gap, to_bin, p.strip.width * size, size, true};
    return p;
}

/* Lists the rows of some boxes by the first row of the map that each reads, and counts them. */
static ptrdiff_t order_rows(const rp_run *r, rp_range boxes) {
    ptrdiff_t count = 0;
    for (ptrdiff_t position = boxes.start; position < boxes.stop; position++) {
        const rp_box *box = box_in_order(&r->w, position);
        const uint32_t top =
            (uint32_t)box->image * (uint32_t)r->job->x.height + (uint32_t)box->y.low;
        for (ptrdiff_t row = 0; row < r->job->out.height; row++) {
            const rp_tap *first = bin_taps(&box->y, clamp(row, box->y.start, box->y.stop - 1));
            r->w.tasks[count++] =
                pair_of(top + (uint32_t)first->cell, (uint32_t)(position << ROW_BITS | row));
        }
    }
    rp_sort(r->w.tasks, r->w.tasks + count, count);
    return count;
}

/* The most channels for which the live rows stay in the cache, in whole runs. */
static ptrdiff_t cached_channels(const rp_run *r) {
    const rp_tensor *x = &r->job->x;
    const ptrdiff_t run = RUN_LINES * LINE / type_size(x->type),
                    runs = ceil_div(range_size(r->channels), run);
    const float lines = RUN_LINES * LIVE_ROWS * (float)x->width * fminf(r->crowding, 1);
    const ptrdiff_t passes =
        (ptrdiff_t)fminf(ceilf(lines * (float)runs / (float)r->cached_lines), (float)runs);
    return ceil_div(runs, most(passes, 1)) * run;
}

void rp_pool_in_place(const rp_run *r, const rp_in_place *how, ptrdiff_t count) {
    const rp_tensor *x = &r->job->x, *out = &r->job->out;
    ptrdiff_t columns = 1;
    for (ptrdiff_t position = 0; position < count; position++)
        columns = most(columns, axis_cells(&box_in_order(&r->w, position)->x));
    /* Whole boxes cost less, where the order does not matter or the output wants long runs of bins.
     */
    const bool by_rows = x->image_stride * least(x->count, count) > r->cached_lines * LINE / 2 &&
                         r->crowding > SHARED_CELLS && out->block >= LINE_FLOATS;
    const ptrdiff_t together = by_rows ? r->w.task_room / out->height : count;
    const ptrdiff_t most_channels = by_rows ? cached_channels(r) : range_size(r->channels);
    for (ptrdiff_t first = 0; first < count; first += together) {
        const ptrdiff_t tasks =
            by_rows ? order_rows(r, (rp_range){first, least(first + together, count)}) : count;
        for (ptrdiff_t c = r->channels.start; c < r->channels.stop;) {
            pass p = plan_pass(r, how, (rp_range){c, least(c + most_channels, r->channels.stop)},
                               columns);
            for (ptrdiff_t i = 0; i < tasks; i++) {
                const uint32_t task =
                    by_rows ? pair_payload(r->w.tasks[i]) : (uint32_t)i << ROW_BITS;
                const ptrdiff_t row = task % (1 << ROW_BITS);
                pool_task(r, &p, box_in_order(&r->w, task >> ROW_BITS),
                          (rp_range){row, by_rows ? row + 1 : out->height});
            }
            c += p.strip.channels;
        }
    }
}
