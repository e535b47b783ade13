#include "direct.h"

#include "pooling/emit.h"

/* Staged bins have this many bytes of lanes at most, and as many again to be overshot. */
enum { STAGED_BYTES = 2 * LINE };
/* A task is a box's position, and the first of some rows of its bins. */
enum { ROW_BITS = 12 };

static void pool_rows(const rp_run *r, const rp_direct *how, const rp_box *box, rp_range band,
                      const rp_strip *s, rp_target target, ptrdiff_t to_row) {
    const rp_range filled = filled_rows(box, band);
    const strided rows = {target.to, to_row};
    target.to = element_at(rows, filled.start - band.start, box->x.start, target.to_bin);
    for (ptrdiff_t row = filled.start; row < filled.stop; row++, target.to += to_row)
        how->pool_row(r, box, row, s, &target);
    if (!box->has_empty_bins)
        return;
    int empty = how->staged_lanes == REDUCTIONS ? r->job->op->output_zero
                                                : empty_byte(r, how->staged_lanes);
    for (ptrdiff_t plane = 0; plane < s->planes; plane++)
        rp_fill_empty_bins(r, box, band, (strided){rows.data + plane * target.to_plane, to_row},
                           target.to_bin, strip_width(s) * target.size, empty);
}

/* Whether a step may spill into the next bin or plane, which is written after it. A fold of many
 * taps comes back to each. */
INLINE bool may_overshoot(const rp_direct *how, const rp_box *box) {
    return how->staged_lanes == REDUCTIONS || box->x.length <= MOST_FOLDED;
}

static void pool_staged(const rp_run *r, const rp_direct *how, const rp_box *box, rp_range all,
                        const rp_strip *s) {
    const rp_tensor *out = &r->job->out;
    const ptrdiff_t out_size = type_size(out->type), size = LINE / how->unit;
    const bool packed = s->planes == 1 && s->channels < how->unit && may_overshoot(how, box);
    const ptrdiff_t pitch =
        packed ? s->channels : (ceil_div(s->channels, how->unit) + (s->planes > 1)) * how->unit;
    const rp_target target = {r->w.staged, pitch * size, strip_width(s) * size, size, true};
    const ptrdiff_t to_row = out->width * target.to_bin,
                    band_rows = r->w.staged_lines * LINE / to_row;
    for (ptrdiff_t row = all.start; row < all.stop; row += band_rows) {
        const rp_range band = {row, least(row + band_rows, all.stop)};
        const patch bins = band_patch(r, box, band);
        pool_rows(r, how, box, band, s, target, to_row);
        if (how->staged_lanes != REDUCTIONS)
            convert_staged(r, how->staged_lanes, ceil_div(range_size(band) * to_row, LINE));
        for (ptrdiff_t c = 0; c < s->channels; c += LINE / out_size) {
            slice to = slice_of(out, s->channel + c, least(LINE / out_size, s->channels - c));
            write_patch(&r->loops, &to, bins,
                        (strided){r->w.staged + c * out_size, pitch * out_size});
        }
    }
}

static void pool_band(const rp_run *r, const rp_direct *how, const rp_box *box, rp_range band,
                      rp_range channels) {
    const rp_tensor *out = &r->job->out;
    const ptrdiff_t narrowest = how->narrowest(r, box), size = type_size(out->type);
    while (range_size(channels) > 0) {
        rp_strip s = rp_plan_strip(r, box, channels, how->unit, how->lane_size);
        const ptrdiff_t width = strip_width(&s), lane = lane_in_block(out, s.channel);
        const bool adjacent = lane + s.channels <= out->block;
        if (narrowest && width >= narrowest && (adjacent || (lane == 0 && width == out->block))) {
            char *to = channel_at(out, box->row, s.channel) + band.start * out->row_stride;
            rp_target target = {to, out->cell_stride, adjacent ? width * size : out->plane_stride,
                                size, false};
            pool_rows(r, how, box, band, &s, target, out->row_stride);
        } else {
            const ptrdiff_t most_staged = width < how->unit && !may_overshoot(how, box)
                                              ? width
                                              : STAGED_BYTES / LINE * how->unit;
            if (s.channels > most_staged)
                s = rp_plan_strip(r, box, (rp_range){s.channel, s.channel + most_staged}, how->unit,
                                  how->lane_size);
            pool_staged(r, how, box, band, &s);
        }
        channels.start += s.channels;
    }
}

/* Rows of the map that the tasks near one place in the order read. */
enum { LIVE_ROWS = 5 };

/* Pools some boxes row by row. If the live rows would not stay in the cache, it goes through them
 * several times, for some of the channels each time. */
static void pool_by_rows(const rp_run *r, const rp_direct *how, rp_range boxes) {
    const rp_tensor *x = &r->job->x;
    const ptrdiff_t height = r->job->out.height;
    ptrdiff_t count = 0;
    for (ptrdiff_t position = boxes.start; position < boxes.stop; position++) {
        const rp_box *box = box_in_order(&r->w, position);
        const uint32_t top = (uint32_t)box->image * (uint32_t)x->height + (uint32_t)box->y.low;
        for (ptrdiff_t row = 0; row < height; row++) {
            const rp_tap *first = bin_taps(&box->y, clamp(row, box->y.start, box->y.stop - 1));
            r->w.tasks[count++] =
                pair_of(top + (uint32_t)first->cell, (uint32_t)(position << ROW_BITS | row));
        }
    }
    rp_sort(r->w.tasks, r->w.tasks + count, count);

    const ptrdiff_t run = 4 * LINE / type_size(x->type), all = range_size(r->channels);
    const float live_runs = LIVE_ROWS * (float)x->width * fminf(r->crowding, 1);
    const ptrdiff_t passes =
        (ptrdiff_t)ceilf(live_runs * (float)(4 * all) / (float)(run * r->cached_lines));
    const ptrdiff_t together = ceil_div(ceil_div(all, most(passes, 1)), run) * run;
    for (ptrdiff_t c = r->channels.start; c < r->channels.stop; c += together)
        for (ptrdiff_t i = 0; i < count; i++) {
            const ptrdiff_t task = pair_payload(r->w.tasks[i]), row = task % (1 << ROW_BITS);
            pool_band(r, how, box_in_order(&r->w, task >> ROW_BITS), (rp_range){row, row + 1},
                      (rp_range){c, least(c + together, r->channels.stop)});
        }
}

void rp_pool_directly(const rp_run *r, const rp_direct *how, ptrdiff_t count) {
    const rp_tensor *x = &r->job->x, *out = &r->job->out;
    /* Whole boxes cost less, where the order does not matter or the output wants long runs of bins.
     */
    const bool cached = x->image_stride * least(x->count, count) <= r->cached_lines * LINE / 2;
    if (cached || r->crowding < 0.25f || out->block < 16) {
        for (ptrdiff_t position = 0; position < count; position++)
            pool_band(r, how, box_in_order(&r->w, position), (rp_range){0, out->height},
                      r->channels);
        return;
    }
    const ptrdiff_t together = r->w.task_room / out->height;
    for (ptrdiff_t first = 0; first < count; first += together)
        pool_by_rows(r, how, (rp_range){first, least(first + together, count)});
}
