/* Sums from 8 bits to 8 bits in integer lanes, on a channels-last or blocked map where it lies. It
 * wins on the `roi_align_int8` suite.
 *
 * The first fold multiplies bytes by 8-bit weights q, in place of the true ones w, which include
 * the gain. The second has 15-bit weights, and makes up for the scale s = sum(w) / sum(q).
 *
 * A result is within 1 of the rounded exact one if it is within 1 of the exact one before rounding.
 * The errors q * s - w add up to nothing, and a byte is within 127.5 of the middle of its range, so
 * the first fold is off by at most 127.5 * sum(|q * s - w|). `weight_budget` is what all the other
 * roundings leave for that, and each row's weights are checked against it. A row that fails, or
 * that has many taps, is summed a few taps at a time, each group with a scale of its own. A lone
 * tap has no error, so that always ends. */
#include "core/quad.h"
#include "in_place.h"

/* Any more would take the second fold's weights past 1. */
#define MOST_GAIN 1.84f
/* Scales to try for a group of taps, before a smaller group is. Its weights then add up to at least
 * 124 if signed, and 237 if unsigned, whose sums are halved. */
enum { TRIES = 4 };

/* Sums that are added up, or folded across together, are first brought to this scale. It is above
 * that of any group, and its rounding, with that of the factor, costs at most one step of it. */
INLINE float common_scale(const rp_operator *op) { return op->gain / 118; }

/* What turns a scale into the factor that brings its sums to the common one. */
INLINE float to_common(const rp_job *job) {
    return (job->x.type == RP_U8 ? 0x1p16f : 0x1p15f) / common_scale(job->op);
}

INLINE int rounded_factor(float factor) { return (int)most((int)(factor + 0.5f), 1); }

/* Each tap of the second fold rounds a weight and a product, by 1/128 each. The rest is for the
 * bias, the halving of unsigned sums, and float32's own errors. */
INLINE float weight_budget(const rp_box *box) { return 0.97f - (float)box->x.length / 64; }

/* In float16 lanes, each tap rounds by 1/16, and all the weights together by 1/8. The first fold's
 * sums are rounded to multiples of 32, which is 16/127 at worst. */
INLINE float half_budget(const rp_box *box) { return 0.73f - (float)box->x.length / 16; }

/* Chooses 8-bit weights for some taps, and returns their error. A sum must then be multiplied by
 * `*scale`. */
INLINE float weigh_group(ptrdiff_t count, float limit, const rp_tap *taps, float budget,
                         rp_byte_rows *rows, float *scale) {
    const quad weights = only(IOTA < (int32_t)count, (quad){taps[0].weight, taps[1].weight,
                                                            taps[2].weight, taps[3].weight});
    const float total = total_of(weights)[0], heaviest = ((quad)largest((int_quad)weights))[0];
    /* The largest weight is made whole. They add up to 256 at most, so that sums fit 16 bits. */
    const float fitting = 254.5f * (heaviest / total);
    float top = (float)(int)(fitting < limit ? fitting : limit);
    for (int tries = TRIES;; top--) {
        const int_quad whole = CONVERT(int_quad, weights * (top / heaviest) + 0.5f);
        const float step = total / total_of(CONVERT(quad, whole))[0];
        const quad errors = CONVERT(quad, whole) * step - weights;
        const float error = 127.5f * total_of(only(all_of(INT32_MAX), errors))[0];
        if (error <= budget || --tries == 0) {
            memcpy(rows->weights, &whole, sizeof whole);
            rows->count = (int)count;
            *scale = step;
            return error;
        }
    }
}

INLINE float largest_weight(rp_type type) { return type == RP_U8 ? UINT8_MAX : INT8_MAX; }

/* Sums one step from copies of its lines, which the map's end may have cut short. */
NOINLINE void sum_copied_step(const rp_tensor *x, const rp_byte_loops *loops, rp_byte_rows one,
                              ptrdiff_t step) {
    char lines[BYTE_TAPS][LINE];
    for (int t = 0; t < one.count; t++)
        one.rows[t] = last_line(x, one.rows[t] + step * one.from_step, lines[t]);
    one.to += step * (one.to_gap + LINE);
    one.steps = 1;
    loops->down(x->type, &one);
}

NOINLINE void sum_strip(const rp_tensor *x, const rp_byte_loops *loops, const rp_strip *s,
                        const rp_tap *taps, rp_byte_rows *rows, char *to) {
    for (ptrdiff_t walk = 0; walk < s->walks; walk++) {
        const char *last = NULL;
        for (int t = 0; t < rows->count; t++)
            last = rows->rows[t] = s->from + walk * LINE + taps[t].cell * x->row_stride;
        rows->to = to + walk * 2 * LINE;
        rows->steps = s->steps;
        while (rows->steps > 0 && (rows->steps - 1) * s->from_step + LINE > x->end - last)
            sum_copied_step(x, loops, *rows, --rows->steps);
        if (rows->steps > 0)
            loops->down(x->type, rows);
    }
}

NOINLINE void sum_used_columns(const rp_run *r, const rp_byte_loops *loops, const rp_box *box,
                               const rp_strip *s, const rp_tap *taps, rp_byte_rows *rows,
                               char *to) {
    const rp_tensor *x = &r->job->x;
    rp_strip part = *s;
    for (const rp_tap *tap = box->x.taps, *end = tap + axis_taps(&box->x); tap < end;) {
        const ptrdiff_t column = aim_at_used_columns(&part, s->from, x->cell_stride, &tap, end);
        sum_strip(x, loops, &part, taps, rows, to + 2 * column * s->cell_pitch);
    }
}

/* Leaves a row at the common scale. Each group has a share of the budget. */
NOINLINE void sum_in_groups(const rp_run *r, const rp_box *box, const rp_strip *s,
                            const rp_tap *taps, ptrdiff_t length, rp_byte_rows rows, char *to) {
    const float rounding = common_scale(r->job->op), limit = largest_weight(r->job->x.type);
    float weight_left = total_weight(taps, length), scale;
    float left = weight_budget(box) - rounding * (float)length;
    for (ptrdiff_t t = 0; t < length; t += rows.count) {
        for (ptrdiff_t count = least(length - t, BYTE_TAPS);; count--) {
            const float weight = total_weight(taps + t, count),
                        share = left * fminf(weight / weight_left, 1);
            const float error = weigh_group(count, limit, taps + t, share, &rows, &scale);
            if (error <= share || count == 1) {
                left += rounding * (float)(count - 1) - error;
                weight_left -= weight;
                break;
            }
        }
        rows.factor = rounded_factor(scale * to_common(r->job));
        rows.resume = t > 0;
        /* Runs of used columns can overlap, and would be added twice, so all are summed. */
        sum_strip(&r->job->x, &r->loops.bytes, s, taps + t, &rows, to);
    }
}

/* The most channels that a step of the second fold can take. Only the fewest can overshoot. */
INLINE ptrdiff_t step_width(const rp_run *r, ptrdiff_t channels) {
    return channels >= LINE / 2   ? LINE / 2
           : channels >= LINE / 4 ? LINE / 4
                                  : 2 * r->loops.vector_floats;
}

static bool stores_exactly(const rp_run *r, const rp_strip *s) {
    return s->width >= step_width(r, s->width);
}

/* Where the steps go from plane to plane or from row to row, each step's worth of the channels
 * takes a fold of its own. The last is the narrowest that will do. */
NOINLINE void sum_other_channels(const rp_run *r, const rp_byte_loops *loops, const rp_fold *first,
                                 rp_byte_scaling scaling, ptrdiff_t width) {
    for (ptrdiff_t next = scaling.width; next < width; next += scaling.width) {
        scaling.width = least(scaling.width, step_width(r, 2 * (width - next) - 1));
        rp_fold f = *first;
        const ptrdiff_t channel = least(next, width - scaling.width);
        f.from += 2 * channel;
        f.to += channel;
        loops->across(&f, &scaling);
    }
}

/* With `stacked`, rows are brought to the common scale and folded across several at a time. */
INLINE void pool_rows_as(bool stacked, const rp_run *r, const rp_box *box, rp_range band,
                         const rp_strip *s, const rp_target *target, char *to) {
    const rp_operator *op = r->job->op;
    const rp_tensor *x = &r->job->x;
    const ptrdiff_t unit = step_width(r, s->width);
    const bool biased = box->overhangs || op->gain != 1 || op->input_zero != op->output_zero;
    const bool halves = !stacked && r->loops.half_bytes.down && !biased &&
                        x->type == r->job->out.type && box->x.length <= BYTE_TAPS;
    const rp_byte_loops *const usual = halves ? &r->loops.half_bytes : &r->loops.bytes;
    const float budget =
        halves ? half_budget(box) : weight_budget(box) - stacked * common_scale(op);
    const float rescale = stacked ? to_common(r->job) : halves ? 32 : x->type == RP_U8 ? 2 : 1;
    const float limit = largest_weight(x->type);
    const bool sparse = has_unused_columns(s, &box->x), by_channels = !stacked && s->planes == 1;
    /* A row is then one walk, which stays clear of the map's end: 5% of the `edge` workload. */
    const bool plain =
        !sparse && s->walks == 1 &&
        (axis_cells(&box->y) - 1) * x->row_stride + (s->steps - 1) * s->from_step + LINE <=
            x->end - s->from;
    rp_fold f = fold_across(r, box, s, target, sizeof(int16_t), unit);
    rp_byte_scaling scaling = {.type = r->job->out.type,
                               .width = unit,
                               .last = by_channels && s->width > unit ? s->width & (unit - 1) : 0,
                               .biased = biased,
                               .factor = common_scale(op),
                               .offset = -op->gain * (float)op->input_zero,
                               .zero = (float)op->output_zero};
    rp_byte_rows rows = {
        .steps = s->steps, .from_step = s->from_step, .to_gap = 2 * s->to_step - LINE};
    char *folded = r->w.tiles;
    const ptrdiff_t pitch = 2 * s->steps * s->to_step;
    const char *full = folded + (least(FOLDED_LINES, r->w.tile_lines) - 1) * LINE - pitch;
    if (stacked) {
        f.steps = 0;
        f.from_step = pitch;
        f.to_step = target->to_row;
    }
    const rp_tap *taps = bin_taps(&box->y, band.start);
    for (ptrdiff_t left = range_size(band); left > 0; left--, taps += box->y.length) {
        const ptrdiff_t length = distinct_taps(taps, box->y.length);
        const rp_byte_loops *loops = usual;
        float scale;
        if (!stacked && taps->weight == 0) { /* an empty row */
            to += target->to_row;
            continue;
        }
        if (length > BYTE_TAPS ||
            !(weigh_group(length, limit, taps, budget, &rows, &scale) <= budget)) {
            sum_in_groups(r, box, s, taps, length, rows, folded);
            scaling.factor = common_scale(op);
            loops = &r->loops.bytes;
        } else {
            if (stacked)
                rows.factor = rounded_factor(scale * rescale);
            else
                scaling.factor = scale * rescale;
            if (plain) {
                UNROLL for (int t = 0; t < BYTE_TAPS; t++) {
                    if (t == 0 || t < length)
                        rows.rows[t] = s->from + taps[t].cell * x->row_stride;
                }
                rows.to = folded;
                loops->down(x->type, &rows);
            } else if (sparse) {
                sum_used_columns(r, loops, box, s, taps, &rows, folded);
            } else {
                sum_strip(x, loops, s, taps, &rows, folded);
            }
        }
        if (stacked && (f.steps++, folded += pitch) <= full && left > 1)
            continue;
        if (!stacked && biased)
            scaling.offset = -total_weight(taps, length) * (float)op->input_zero;
        f.to = to;
        to += (stacked ? f.steps : 1) * target->to_row;
        loops->across(&f, &scaling);
        if (!by_channels && s->width > unit)
            sum_other_channels(r, loops, &f, scaling, s->width);
        if (stacked) {
            f.steps = 0;
            folded = r->w.tiles;
        }
    }
}

/* With few channels, stacking sets up each column of bins once for all its rows, which wins on
 * `crops` and `sweep_int8`. It rounds once more, so it depends on the whole map's channels, not on
 * the window's. Each row's weights must add up to the gain. */
static void pool_rows(const rp_run *r, const rp_box *box, rp_range band, const rp_strip *s,
                      const rp_target *target, char *to) {
    const rp_tensor *x = &r->job->x;
    if (x->channels < LINE && x->block == x->channels && axis_bins(&box->y) > 2 &&
        !box->overhangs && !box->has_empty_bins)
        pool_rows_as(true, r, box, band, s, target, to);
    else
        pool_rows_as(false, r, box, band, s, target, to);
}

static void run(const rp_run *r, ptrdiff_t count) {
    rp_pool_in_place(r, &(rp_in_place){LINE, sizeof(int16_t), NO_LANES, stores_exactly, pool_rows},
                     count);
}

/* With a gain that is all but nothing, the smallest weights would underflow. */
static bool suits(const rp_run *r) {
    const rp_job *job = r->job;
    return r->on_tiles == SUM_F32 && type_size(job->x.type) == 1 && type_size(job->out.type) == 1 &&
           least(job->x.block, job->x.channels) > 1 && job->op->gain <= MOST_GAIN &&
           job->op->gain >= 0x1p-20f;
}

static bool takes(const rp_run *r, const rp_box *box) {
    return has_taps(box) && weight_budget(box) > common_scale(r->job->op) * (float)box->y.length;
}

const rp_route rp_bytes_route = {"bytes", suits, takes, NULL, run};
