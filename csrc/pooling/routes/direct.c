/* The direct route: the two folds, on a channels-last or blocked map where it lies. It wins on the
 * NHWC workloads, but for max pooling of the crowded ones. */
#include "in_place.h"

INLINE ptrdiff_t lane_size(const rp_run *r) { return LINE / r->line_channels; }

/* Whether a fold's result can be stored in the output as it is, or as float16. */
INLINE bool converts(const rp_run *r) {
    return has_float_lanes(r->on_tiles) ? type_size(r->job->out.type) > 1 : !r->job->op->requantize;
}

static bool stores_exactly(const rp_run *r, const rp_strip *s) {
    return converts(r) && s->width >= s->unit;
}

NOINLINE void fold_used_columns(const rp_run *r, const rp_box *box, const rp_strip *s,
                                const rp_tap *taps, ptrdiff_t length) {
    rp_strip part = *s;
    for (const rp_tap *tap = box->x.taps, *end = tap + axis_taps(&box->x); tap < end;) {
        const ptrdiff_t column =
            aim_at_used_columns(&part, s->from, r->job->x.cell_stride, &tap, end);
        rp_fold_strip(r, r->on_tiles, &part, taps, length,
                      r->w.tiles + column * s->cell_pitch * lane_size(r));
    }
}

static void pool_rows(const rp_run *r, const rp_box *box, rp_range rows, const rp_strip *s,
                      const rp_target *target, char *to) {
    const ptrdiff_t size = lane_size(r), unit = s->unit;
    /* Channels that do not fill a line get one that overlaps the one before. */
    const ptrdiff_t last = s->width > unit && s->width % unit ? s->width - unit : 0;
    const bool sparse = has_unused_columns(s, &box->x);
    void (*const across)(const rp_fold *) =
        target->size < size ? r->loops.sum_to_halves : r->loops.fold[second_pass(r->on_tiles)];
    rp_fold f = fold_across(r, box, s, target, size, unit);
    const rp_tap *taps = bin_taps(&box->y, rows.start);
    for (ptrdiff_t left = range_size(rows); left > 0;
         left--, taps += box->y.length, to += target->to_row) {
        const ptrdiff_t length = distinct_taps(taps, box->y.length);
        if (sparse)
            fold_used_columns(r, box, s, taps, length);
        else
            rp_fold_strip(r, r->on_tiles, s, taps, length, r->w.tiles);
        f.to = to;
        across(&f);
        if (last) {
            rp_fold rest = f;
            rest.from += last * size;
            rest.to += last * target->size;
            rest.steps = s->planes;
            across(&rest);
        }
    }
}

static void run(const rp_run *r, ptrdiff_t count) {
    const ptrdiff_t unit = r->line_channels;
    rp_pool_in_place(r, &(rp_in_place){unit, lane_size(r), r->on_tiles, stores_exactly, pool_rows},
                     count);
}

/* Making keys for each tap would cost more than repacking. */
static bool suits(const rp_run *r) {
    return is_plain(r->job) && r->job->x.block > 1 && r->on_tiles != MAX_KEYS;
}

/* A fold of more taps goes over its results again, so they can be neither narrowed nor overshot. */
static bool takes(const rp_run *r, const rp_box *box) {
    const ptrdiff_t unit = r->line_channels;
    const bool whole_lines = (r->channels.start | r->channels.stop | r->job->x.block) % unit == 0;
    return has_taps(box) && (box->x.length <= MOST_FOLDED ||
                             (whole_lines && type_size(r->job->out.type) == lane_size(r)));
}

/* Instructions for each of these; a tap and a staged bin are of one line. */
enum { ROW = 220, BIN = 12, TAP = 6, HALF_TAP = 10, BYTE_TAP = 22, STAGED_BIN = 20 };

static float cost(const rp_run *r, const rp_box *box) {
    const rp_tensor *x = &r->job->x;
    const ptrdiff_t channels = range_size(r->channels), width = least(channels, x->block);
    const float lines = (float)channels / (float)r->line_channels;
    const float bin_lines = visits(r, width) * (float)ceil_div(width, r->line_channels);
    const float columns = (float)least(axis_cells(&box->x), 2 * axis_taps(&box->x));
    const float tap = lane_size(r) == type_size(x->type) ? TAP
                      : x->type == RP_F16                ? HALF_TAP
                                                         : BYTE_TAP;
    const bool staged = !converts(r) || least(width, r->job->out.block) < r->line_channels;
    const float down = (columns * lines + 1) * tap * (float)box->y.length;
    const float bin = BIN + bin_lines * (TAP * (float)box->x.length + (staged ? STAGED_BIN : 0));
    return (float)axis_bins(&box->y) * (ROW + down + (float)axis_bins(&box->x) * bin);
}

const rp_route rp_direct_route = {"direct", suits, takes, cost, run};
