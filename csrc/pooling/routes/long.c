/* Sums of so many taps that float32 would drift. Columns are folded down some rows at a time, as on
 * the other routes, and the rest is added in float64. It wins on the `growth` suite. */
#include "pooling/emit.h"
#include "strip.h"

/* The most taps that are added in float32. */
enum { LONG_SUM = 64 };

INLINE double sum_across(const rp_tap *taps, ptrdiff_t length, const float *folded,
                         ptrdiff_t pitch) {
    /* Several, so that each need not wait for the last: see `align_large_bins`, in cycles. */
    double sums[4] = {0};
    ptrdiff_t t = 0;
    for (; t + 4 <= length; t += 4) {
        UNROLL for (int i = 0; i < 4; i++) sums[i] +=
            taps[t + i].weight * folded[taps[t + i].cell * pitch];
    }
    for (; t < length; t++)
        sums[0] += taps[t].weight * folded[taps[t].cell * pitch];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* Adds a strip's share of some bins of a row to `sums`, which is (bins, the strip's channels). */
static void add_bins(const rp_run *r, const rp_box *box, ptrdiff_t row, rp_range bins,
                     const rp_strip *s, double *sums) {
    const rp_tap *rows = bin_taps(&box->y, row);
    const ptrdiff_t length = distinct_taps(rows, box->y.length), channels = s->channels;
    for (ptrdiff_t t = 0; t < length; t += LONG_SUM) {
        rp_fold_strip(r, SUM_F32, s, rows + t, least(LONG_SUM, length - t), r->w.tiles);
        double *sum = sums;
        for (ptrdiff_t bin = bins.start; bin < bins.stop; bin++) {
            const rp_tap *columns = bin_taps(&box->x, bin);
            const ptrdiff_t count = distinct_taps(columns, box->x.length);
            for (ptrdiff_t c = 0; c < channels; c++)
                *sum++ += sum_across(columns, count, (float *)r->w.tiles + c, s->cell_pitch);
        }
    }
}

/* A position-sensitive bin has a channel of its own, so there is nothing to fold together. */
static double sum_bin(const rp_run *r, const rp_box *box, ptrdiff_t row, ptrdiff_t bin,
                      ptrdiff_t channel) {
    const rp_tensor *x = &r->job->x, *out = &r->job->out;
    const char *cells = box_corner(x, box, (channel * out->height + row) * out->width + bin);
    const rp_tap *rows = bin_taps(&box->y, row), *columns = bin_taps(&box->x, bin);
    const ptrdiff_t height = distinct_taps(rows, box->y.length),
                    width = distinct_taps(columns, box->x.length);
    double total = 0;
    for (ptrdiff_t i = 0; i < height; i++) {
        const char *line = cells + rows[i].cell * x->row_stride;
        double sum = 0;
        for (ptrdiff_t j = 0; j < width; j++)
            sum += columns[j].weight * read_value(x->type, line + columns[j].cell * x->cell_stride);
        total += rows[i].weight * sum;
    }
    return total;
}

static void pool_row(const rp_run *r, const rp_box *box, ptrdiff_t row, const rp_strip *s) {
    const rp_range bins = {box->x.start, box->x.stop}, band = {row, row + 1};
    const ptrdiff_t channels = s->channels, count = r->job->out.width * channels;
    double *sums = memset(r->w.outgoing, 0, (size_t)count * sizeof(double));
    if (!bin_is_empty(&box->y, row) && !r->job->op->position_sensitive)
        add_bins(r, box, row, bins, s, sums + bins.start * channels);
    else if (!bin_is_empty(&box->y, row))
        for (ptrdiff_t i = bins.start * channels; i < bins.stop * channels; i++)
            sums[i] = sum_bin(r, box, row, i / channels, s->channel + i % channels);

    for (ptrdiff_t i = 0; i < ceil_div(count, LINE_FLOATS) * LINE_FLOATS; i++)
        ((float *)r->w.staged)[i] = i < count ? (float)sums[i] : 0;
    convert_staged(r, SUM_F32, ceil_div(count, LINE_FLOATS));
    slice to = slice_of(&r->job->out, (rp_range){s->channel, s->channel + channels});
    write_patch(&r->loops, &to, band_patch(r, box, band),
                (strided){r->w.staged, channels * to.size});
}

static void run(const rp_run *r, ptrdiff_t count) {
    /* A plane at a time, unless a cell has several channels. */
    EACH_PART (all, r->channels.start, r->channels.stop, least(r->job->x.block, LINE_FLOATS))
        for (ptrdiff_t position = 0; position < count; position++) {
            const rp_box *box = box_in_order(&r->w, position);
            for (rp_range left = all; range_size(left) > 0;) {
                rp_strip s =
                    rp_plan_strip(r, left, axis_cells(&box->x), LINE_FLOATS, sizeof(float));
                aim_strip(&s, box_corner(&r->job->x, box, s.channel), axis_cells(&box->x));
                for (ptrdiff_t row = 0; row < r->job->out.height; row++)
                    pool_row(r, box, row, &s);
                left.start += s.channels;
            }
        }
}

static bool suits(const rp_run *r) { return r->on_tiles == SUM_F32; }

static bool takes(const rp_run *r, const rp_box *box) {
    return (void)r, box->y.length > LONG_SUM || box->x.length > LONG_SUM;
}

const rp_route rp_long_route = {"long", suits, takes, NULL, run};
