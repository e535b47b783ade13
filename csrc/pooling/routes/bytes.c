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
#include "direct.h"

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

/* Chooses 8-bit weights for some taps. Returns their error, and sets what a sum must be multiplied
 * by. */
INLINE float round_weights(rp_type type, int count, const rp_tap *taps, float budget,
                           rp_byte_rows *rows, float *scale) {
    float total = 0, largest = 0;
    UNROLL for (int t = 0; t < count; t++) {
        total += taps[t].weight;
        largest = taps[t].weight > largest ? taps[t].weight : largest;
    }
    /* The largest weight is made whole, and they add up to 256 at most, so that sums fit 16 bits.
     */
    const float limit = type == RP_U8 ? UINT8_MAX : INT8_MAX, fitting = 254.5f * (largest / total);
    float top = (float)(int)(fitting < limit ? fitting : limit);
    for (int tries = TRIES;; top--) {
        float whole[BYTE_TAPS], sum = 0, error = 0, gain = top / largest;
        UNROLL for (int t = 0; t < count; t++) {
            rows->weights[t] = (int)(taps[t].weight * gain + 0.5f);
            sum += whole[t] = (float)rows->weights[t];
        }
        *scale = total / sum;
        UNROLL for (int t = 0; t < count; t++) error += fabsf(whole[t] * *scale - taps[t].weight);
        if (127.5f * error <= budget || --tries == 0)
            return 127.5f * error;
    }
}

static float weigh_group(rp_type type, const rp_tap *taps, ptrdiff_t count, float budget,
                         rp_byte_rows *rows, float *scale) {
    switch (rows->count = (int)count) {
    case 1: return round_weights(type, 1, taps, budget, rows, scale);
    case 2: return round_weights(type, 2, taps, budget, rows, scale);
    case 3: return round_weights(type, 3, taps, budget, rows, scale);
    default: return round_weights(type, 4, taps, budget, rows, scale);
    }
}

/* Sums one step from copies of its lines, which the map's end may have cut short. */
NOINLINE void sum_copied_step(const rp_tensor *x, const rp_byte_loops *loops, rp_byte_rows one,
                              ptrdiff_t step) {
    char lines[BYTE_TAPS][LINE];
    for (int t = 0; t < one.count; t++)
        one.rows[t] = last_line(x, one.rows[t] + step * one.from_step, lines[t]);
    one.to += step * one.to_step, one.steps = 1;
    loops->down(x->type, &one);
}

INLINE void sum_strip(const rp_tensor *x, const rp_byte_loops *loops, const rp_strip *s,
                      const rp_tap *taps, rp_byte_rows *rows, char *to) {
    rows->from_step = s->from_step, rows->to_step = 2 * s->to_step;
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

static void sum_group(const rp_run *r, const rp_byte_loops *loops, const rp_box *box,
                      const rp_strip *s, const rp_tap *taps, rp_byte_rows *rows) {
    rp_strip part;
    if (!has_unused_columns(r, s, &box->x))
        sum_strip(&r->job->x, loops, s, taps, rows, r->w.tiles);
    else
        for (ptrdiff_t tap = 0, offset; rp_next_columns(r, s, &box->x, &tap, &part, &offset);)
            sum_strip(&r->job->x, loops, &part, taps, rows, r->w.tiles + 2 * offset);
}

/* Returns what the folded row must be multiplied by. Each group has a share of the budget. */
NOINLINE float sum_in_groups(const rp_run *r, const rp_box *box, const rp_strip *s,
                             const rp_tap *taps, ptrdiff_t length, float total) {
    const rp_type type = r->job->x.type;
    const float common = total / COMMON_TOTAL, rounding = group_error(r->job->op);
    float left = weight_budget(box) - rounding * (float)length, weight_left = total, scale;
    rp_byte_rows rows;
    for (ptrdiff_t t = 0; t < length; t += rows.count) {
        for (ptrdiff_t count = least(length - t, BYTE_TAPS);; count--) {
            float weight = 0;
            for (ptrdiff_t i = 0; i < count; i++)
                weight += taps[t + i].weight;
            float share = left * fminf(weight / weight_left, 1),
                  error = weigh_group(type, taps + t, count, share, &rows, &scale);
            if (error <= share || count == 1) {
                left += rounding * (float)(count - 1) - error, weight_left -= weight;
                break;
            }
        }
        rows.factor =
            (int)most((int)(scale / common * (type == RP_U8 ? 0x1p16f : 0x1p15f) + 0.5f), 1);
        rows.resume = t > 0;
        /* The parts of a strip can overlap, and would be added twice, so it is summed whole. */
        sum_strip(&r->job->x, &r->loops.bytes, s, taps + t, &rows, r->w.tiles);
    }
    return common;
}

static ptrdiff_t narrowest(const rp_run *r, const rp_box *box) {
    return (void)box, r->loops.vector_floats * (ptrdiff_t)sizeof(float);
}

/* Channels go a line at a time where they can, and otherwise a vector at a time. */
INLINE void sum_across(const rp_run *r, const rp_byte_loops *loops, const rp_box *box,
                       const rp_strip *s, const rp_target *target, rp_byte_scaling *scaling) {
    const ptrdiff_t vector = narrowest(r, box), width = strip_width(s);
    for (ptrdiff_t left = width; left > 0;) { /* from the end, since staged lines are overshot */
        const ptrdiff_t odd = left % LINE,
                        unit = odd && (odd <= LINE / 2 || left < LINE) ? vector : LINE;
        ptrdiff_t units = left % unit || s->planes > 1 ? 1 : (odd ? odd : left) / unit;
        const ptrdiff_t first = (left - 1) / unit * unit - (units - 1) * unit;
        rp_fold f = fold_across(r, box, s, target, 2,
                                target->staged ? first : least(first, width - unit), unit, units);
        scaling->lines = unit == LINE;
        loops->across(&f, scaling);
        left = first;
    }
}

static void pool_row(const rp_run *r, const rp_box *box, ptrdiff_t row, const rp_strip *s,
                     const rp_target *target) {
    const rp_operator *op = r->job->op;
    const rp_type type = r->job->x.type;
    const rp_tap *taps = bin_taps(&box->y, row);
    const ptrdiff_t length = distinct_taps(taps, box->y.length);
    float total = 0, scale;
    for (ptrdiff_t t = 0; t < length; t++)
        total += taps[t].weight;
    if (total == 0) /* an empty bin */
        return;
    rp_byte_scaling scaling = {.type = r->job->out.type,
                               .biased = box->overhangs || op->gain != 1 ||
                                         op->input_zero != op->output_zero,
                               .offset = -total * (float)op->input_zero,
                               .zero = (float)op->output_zero};
    const bool halves = r->loops.half_bytes.down && !scaling.biased && scaling.type == type &&
                        box->x.length <= BYTE_TAPS;
    const float budget = halves ? half_budget(box) : weight_budget(box);
    const rp_byte_loops *loops = halves ? &r->loops.half_bytes : &r->loops.bytes;
    rp_byte_rows rows = {0};
    if (length <= BYTE_TAPS && weigh_group(type, taps, length, budget, &rows, &scale) <= budget) {
        sum_group(r, loops, box, s, taps, &rows);
        scaling.factor = scale * (halves ? 32 : type == RP_U8 ? 2 : 1);
    } else {
        scaling.factor = sum_in_groups(r, box, s, taps, length, total);
        loops = &r->loops.bytes;
    }
    sum_across(r, loops, box, s, target, &scaling);
}

static void run(const rp_run *r, ptrdiff_t count) {
    rp_pool_directly(r, &(rp_direct){LINE, sizeof(int16_t), REDUCTIONS, narrowest, pool_row},
                     count);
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
