/* Sums from 8 bits to 8 bits in integer lanes, on a channels-last or blocked map where it lies.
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
#include "in_place.h"

/* Any more would take the second fold's weights past 1. */
#define MOST_GAIN 1.9f
/* Groups are brought to a common scale, at which all of a row's weights add up to this. */
#define COMMON_TOTAL 125.0f
/* Scales to try for a group of taps, before a smaller group is. */
enum { TRIES = 4 };

/* The rounding of a group to the common scale, with that of its factor. */
INLINE float group_error(const rp_operator *op) { return op->gain / COMMON_TOTAL; }

/* Each tap of the second fold rounds a weight and a product, by 1/128 each. The rest is for the
 * bias, the halving of unsigned sums, and float32's own errors. */
INLINE float weight_budget(const rp_box *box) { return 0.97f - (float)box->x.length / 64; }

/* In float16 lanes, each tap rounds by 1/16, and all the weights together by 1/8. The first fold's
 * sums are rounded to multiples of 32, which is 16/127 at worst. */
INLINE float half_budget(const rp_box *box) { return 0.73f - (float)box->x.length / 16; }

/* Chooses 8-bit weights for some taps, and returns their error. A sum must then be multiplied by
 * `*scale`. */
INLINE float round_weights(int count, float limit, const rp_tap *taps, float budget,
                           rp_byte_rows *rows, float *scale) {
    float weights[BYTE_TAPS], total = taps->weight, largest = total;
    UNROLL for (int t = 0; t < count; t++) weights[t] = taps[t].weight;
    UNROLL for (int t = 1; t < count; t++) {
        total += weights[t];
        largest = weights[t] > largest ? weights[t] : largest;
    }
    /* The largest weight is made whole, and they add up to 256 at most, so that sums fit 16 bits.
     */
    const float fitting = 254.5f * (largest / total);
    float top = (float)(int)(fitting < limit ? fitting : limit);
    rows->count = count;
    for (int tries = TRIES;; top--) {
        float gain = top / largest, error = 0;
        int whole[BYTE_TAPS], sum = 0;
        UNROLL for (int t = 0; t < count; t++) sum += whole[t] = (int)(weights[t] * gain + 0.5f);
        const float step = total / (float)sum;
        UNROLL for (int t = 0; t < count; t++) error += fabsf((float)whole[t] * step - weights[t]);
        if (127.5f * error <= budget || --tries == 0) {
            UNROLL for (int t = 0; t < count; t++) rows->weights[t] = whole[t];
            *scale = step;
            return 127.5f * error;
        }
    }
}

INLINE float weigh_group(ptrdiff_t count, float limit, const rp_tap *taps, float budget,
                         rp_byte_rows *rows, float *scale) {
    switch (count) {
    case 1: return round_weights(1, limit, taps, budget, rows, scale);
    case 2: return round_weights(2, limit, taps, budget, rows, scale);
    case 3: return round_weights(3, limit, taps, budget, rows, scale);
    default: return round_weights(4, limit, taps, budget, rows, scale);
    }
}

INLINE float largest_weight(rp_type type) { return type == RP_U8 ? UINT8_MAX : INT8_MAX; }

/* Sums one step from copies of its lines, which the map's end may have cut short. */
NOINLINE void sum_copied_step(const rp_tensor *x, const rp_byte_loops *loops, rp_byte_rows one,
                              ptrdiff_t step) {
    char lines[BYTE_TAPS][LINE];
    for (int t = 0; t < one.count; t++)
        one.rows[t] = last_line(x, one.rows[t] + step * one.from_step, lines[t]);
    one.to += step * (one.to_gap + LINE), one.steps = 1;
    loops->down(x->type, &one);
}

NOINLINE void sum_strip(const rp_tensor *x, const rp_byte_loops *loops, const rp_strip *s,
                        const rp_tap *taps, rp_byte_rows *rows, char *to) {
    for (ptrdiff_t walk = 0; walk < s->walks; walk++) {
        const char *last = NULL;
        for (int t = 0; t < rows->count; t++)
            last = rows->rows[t] = s->from + walk * LINE + taps[t].cell * x->row_stride;
        rows->to = to + walk * 2 * LINE, rows->steps = s->steps;
        while (rows->steps > 0 && (rows->steps - 1) * s->from_step + LINE > x->end - last)
            sum_copied_step(x, loops, *rows, --rows->steps);
        if (rows->steps > 0)
            loops->down(x->type, rows);
    }
}

NOINLINE void sum_used_columns(const rp_run *r, const rp_byte_loops *loops, const rp_box *box,
                               const rp_strip *s, const rp_tap *taps, rp_byte_rows *rows) {
    const rp_tensor *x = &r->job->x;
    rp_strip part = *s;
    for (const rp_tap *tap = box->x.taps, *end = tap + axis_taps(&box->x); tap < end;) {
        const rp_range columns = next_columns(&tap, end);
        aim_strip(&part, s->from + columns.start * x->cell_stride, range_size(columns));
        sum_strip(x, loops, &part, taps, rows, r->w.tiles + 2 * columns.start * s->cell_pitch);
    }
}

INLINE float total_weight(const rp_tap *taps, ptrdiff_t count) {
    float total = 0;
    for (ptrdiff_t t = 0; t < count; t++)
        total += taps[t].weight;
    return total;
}

/* Returns what the folded row must be multiplied by. Each group has a share of the budget. */
NOINLINE float sum_in_groups(const rp_run *r, const rp_box *box, const rp_strip *s,
                             const rp_tap *taps, ptrdiff_t length, rp_byte_rows rows) {
    const rp_type type = r->job->x.type;
    float weight_left = total_weight(taps, length), scale;
    const float common = weight_left / COMMON_TOTAL, rounding = group_error(r->job->op);
    float left = weight_budget(box) - rounding * (float)length;
    for (ptrdiff_t t = 0; t < length; t += rows.count) {
        for (ptrdiff_t count = least(length - t, BYTE_TAPS);; count--) {
            const float weight = total_weight(taps + t, count),
                        share = left * fminf(weight / weight_left, 1);
            const float error =
                weigh_group(count, largest_weight(type), taps + t, share, &rows, &scale);
            if (error <= share || count == 1) {
                left += rounding * (float)(count - 1) - error, weight_left -= weight;
                break;
            }
        }
        rows.factor =
            (int)most((int)(scale / common * (type == RP_U8 ? 0x1p16f : 0x1p15f) + 0.5f), 1);
        rows.resume = t > 0;
        /* Runs of used columns can overlap, and would be added twice, so all are summed. */
        sum_strip(&r->job->x, &r->loops.bytes, s, taps + t, &rows, r->w.tiles);
    }
    return common;
}

/* The channels in a step of the second fold. A narrow strip is one step, which may overshoot it. */
INLINE ptrdiff_t step_width(const rp_run *r, const rp_strip *s) {
    if (s->width > LINE / 4)
        return LINE / 2;
    return s->planes > 1 || s->width > LINE / 8 ? LINE / 4 : 2 * r->loops.vector_floats;
}

static bool stores_exactly(const rp_run *r, const rp_strip *s) {
    return s->width >= step_width(r, s);
}

/* The steps go from plane to plane, so each further step's worth of a block takes a fold of its
 * own. */
NOINLINE void sum_rest_of_planes(const rp_byte_loops *loops, const rp_fold *first,
                                 const rp_byte_scaling *scaling, ptrdiff_t width) {
    for (ptrdiff_t next = scaling->width; next < width; next += scaling->width) {
        rp_fold f = *first;
        const ptrdiff_t channel = least(next, width - scaling->width);
        f.from += 2 * channel, f.to += channel;
        loops->across(&f, scaling);
    }
}

static void pool_rows(const rp_run *r, const rp_box *box, rp_range band, const rp_strip *s,
                      const rp_target *target, char *to) {
    const rp_operator *op = r->job->op;
    const rp_tensor *x = &r->job->x;
    const ptrdiff_t unit = step_width(r, s);
    const bool biased = box->overhangs || op->gain != 1 || op->input_zero != op->output_zero;
    const bool halves = r->loops.half_bytes.down && !biased && x->type == r->job->out.type &&
                        box->x.length <= BYTE_TAPS;
    const rp_byte_loops *const usual = halves ? &r->loops.half_bytes : &r->loops.bytes;
    const float budget = halves ? half_budget(box) : weight_budget(box);
    const float shrunk = halves ? 32 : x->type == RP_U8 ? 2 : 1, limit = largest_weight(x->type);
    const bool sparse = has_unused_columns(s, &box->x),
               wide_planes = s->planes > 1 && s->width > unit;
    /* A row is then one walk, which stays clear of the map's end. */
    const bool plain =
        !sparse && s->walks == 1 &&
        (axis_cells(&box->y) - 1) * x->row_stride + (s->steps - 1) * s->from_step + LINE <=
            x->end - s->from;
    rp_fold f = fold_across(r, box, s, target, sizeof(int16_t), unit);
    rp_byte_scaling scaling = {.type = r->job->out.type,
                               .width = unit,
                               .last =
                                   s->planes == 1 && s->width > unit ? s->width & (unit - 1) : 0,
                               .biased = biased,
                               .zero = (float)op->output_zero};
    rp_byte_rows rows = {.steps = s->steps,
                         .from_step = s->from_step,
                         .to = r->w.tiles,
                         .to_gap = 2 * s->to_step - LINE};
    const rp_tap *taps = bin_taps(&box->y, band.start);
    for (ptrdiff_t left = range_size(band); left > 0;
         left--, taps += box->y.length, to += target->to_row) {
        const ptrdiff_t length = distinct_taps(taps, box->y.length);
        const rp_byte_loops *loops = usual;
        float scale;
        if (taps->weight == 0) /* an empty row */
            continue;
        if (length > BYTE_TAPS ||
            !(weigh_group(length, limit, taps, budget, &rows, &scale) <= budget)) {
            scaling.factor = sum_in_groups(r, box, s, taps, length, rows);
            loops = &r->loops.bytes;
        } else {
            scaling.factor = scale * shrunk;
            if (plain) {
                UNROLL for (int t = 0; t < BYTE_TAPS; t++) rows.rows[t] =
                    s->from + taps[least(t, length - 1)].cell * x->row_stride;
                loops->down(x->type, &rows);
            } else if (sparse) {
                sum_used_columns(r, loops, box, s, taps, &rows);
            } else {
                sum_strip(x, loops, s, taps, &rows, r->w.tiles);
            }
        }
        if (biased)
            scaling.offset = -total_weight(taps, length) * (float)op->input_zero;
        f.to = to;
        loops->across(&f, &scaling);
        if (wide_planes)
            sum_rest_of_planes(loops, &f, &scaling, s->width);
    }
}

static void run(const rp_run *r, ptrdiff_t count) {
    rp_pool_in_place(
        r, &(rp_in_place){LINE, sizeof(int16_t), REDUCTIONS, stores_exactly, pool_rows}, count);
}

/* With a gain that is all but nothing, the smallest weights would underflow. */
static bool suits(const rp_run *r) {
    const rp_job *job = r->job;
    return r->on_tiles == SUM_F32 && type_size(job->x.type) == 1 && type_size(job->out.type) == 1 &&
           job->x.block > 1 && job->op->gain <= MOST_GAIN && job->op->gain >= 0x1p-20f;
}

static bool takes(const rp_run *r, const rp_box *box) {
    return has_taps(box) && weight_budget(box) > group_error(r->job->op) * (float)box->y.length;
}

static float cost(const rp_run *r, const rp_box *box) { return (void)r, (void)box, 0; }

const rp_route rp_bytes_route = {"bytes", suits, takes, cost, run};
