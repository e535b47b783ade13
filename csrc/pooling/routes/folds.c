/* The direct route: the two folds, on a channels-last or blocked map where it lies. It wins on the
 * NHWC workloads, but for max pooling of the crowded ones. */
#include "direct.h"

INLINE ptrdiff_t lane_size(const rp_run *r) { return LINE / r->line_channels; }

static ptrdiff_t narrowest(const rp_run *r, const rp_box *box) {
    const rp_type type = r->job->out.type;
    if (!has_float_lanes(r->on_tiles))
        return r->job->op->requantize ? 0 : r->line_channels;
    return type == RP_F32 || (type == RP_F16 && box->x.length <= MOST_FOLDED) ? LINE_FLOATS : 0;
}

static void pool_row(const rp_run *r, const rp_box *box, ptrdiff_t row, const rp_strip *s,
                     const rp_target *target) {
    const rp_tap *taps = bin_taps(&box->y, row);
    const ptrdiff_t length = distinct_taps(taps, box->y.length), size = lane_size(r);
    if (has_unused_columns(r, s, &box->x)) {
        rp_strip part;
        for (ptrdiff_t tap = 0, offset; rp_next_columns(r, s, &box->x, &tap, &part, &offset);)
            rp_fold_strip(r, r->on_tiles, &part, taps, length, r->w.tiles + offset * size);
    } else {
        rp_fold_strip(r, r->on_tiles, s, taps, length, r->w.tiles);
    }

    void (*across)(const rp_fold *) =
        target->size < size ? r->loops.sum_to_halves : r->loops.fold[second_pass(r->on_tiles)];
    const ptrdiff_t unit = s->unit, width = strip_width(s), whole = width / unit;
    if (whole * unit < width) { /* first, since in staged lines it overshoots */
        rp_fold f = fold_across(r, box, s, target, size,
                                target->staged ? whole * unit : width - unit, unit, 1);
        across(&f);
    }
    if (whole) {
        rp_fold f = fold_across(r, box, s, target, size, 0, unit, whole);
        across(&f);
    }
}

static void run(const rp_run *r, ptrdiff_t count) {
    rp_pool_directly(
        r, &(rp_direct){r->line_channels, lane_size(r), r->on_tiles, narrowest, pool_row}, count);
}

/* Making keys for each tap would cost more than repacking. */
static bool suits(const rp_run *r) {
    return is_plain(r->job) && r->job->x.block > 1 && r->on_tiles != MAX_KEYS;
}

static bool takes(const rp_run *r, const rp_box *box) { return (void)r, has_taps(box); }

/* Instructions for each of these; a tap and a staged bin are of one line. */
enum { ROW = 300, BIN = 12, TAP = 6, HALF_TAP = 10, BYTE_TAP = 22, STAGED_BIN = 20 };

static float cost(const rp_run *r, const rp_box *box) {
    const rp_tensor *x = &r->job->x;
    const ptrdiff_t channels = range_size(r->channels), width = least(channels, x->block);
    const float lines = (float)channels / (float)r->line_channels;
    const float bin_lines = visits(r, width) * (float)ceil_div(width, r->line_channels);
    const float columns = (float)least(axis_cells(&box->x), 2 * axis_taps(&box->x));
    const float tap = lane_size(r) == type_size(x->type) ? TAP
                      : x->type == RP_F16                ? HALF_TAP
                                                         : BYTE_TAP;
    const ptrdiff_t fewest = narrowest(r, box);
    const bool staged = !fewest || least(width, r->job->out.block) < fewest;
    const float down = (columns * lines + 1) * tap * (float)box->y.length;
    const float bin = BIN + bin_lines * (TAP * (float)box->x.length + (staged ? STAGED_BIN : 0));
    return (float)axis_bins(&box->y) * (ROW + down + (float)axis_bins(&box->x) * bin);
}

const rp_route rp_direct_route = {"direct", suits, takes, cost, run};
