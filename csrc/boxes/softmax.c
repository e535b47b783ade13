/* The candidates of scores that go through a softmax. */
#include "boxes/selector.h"
#include "core/quad.h"

/* Above this, float32 is too coarse to order the results of a softmax. */
#define NEARLY_CERTAIN 0.999

/* For x <= 0, within 2e-7 of exp(x), relatively; 0 below -87, and NaN for NaN. With x = n ln 2 + r,
 * it is 2^n times the Taylor series of exp(r). */
INLINE quad exponentials(quad x) {
    const float rounder = 0x1.8p23f, ln2_head = 0x1.62e4p-1f, ln2_tail = 0x1.7f7d1cp-20f;
    const quad_bits vanishes = (quad_bits)(x < -87.0f);
    x = (quad)((quad_bits)x & ~vanishes);
    const quad shifted = x * 0x1.715476p0f + rounder, n = shifted - rounder;
    const quad r = (x - n * ln2_head) - n * ln2_tail, r2 = r * r;
    const quad upper = (r * (1 / 120.0f) + 1 / 24.0f) + r2 * (r * (1 / 5040.0f) + 1 / 720.0f);
    const quad series = (r + r2 * ((r * (1 / 6.0f) + 0.5f) + r2 * upper)) + 1.0f;
    return series * (quad)((((quad_bits)shifted + 127) << 23) & ~vanishes);
}

/* The sum of exp(logit - peak). There is room to pad the logits to a multiple of four. */
INLINE double sum_of_exponentials(double *logits, ptrdiff_t count, double peak, bool in_float64) {
    double total = 0;
    if (in_float64) {
        for (ptrdiff_t i = 0; i < count; i++)
            total += exp(logits[i] - peak);
        return total;
    }
    for (ptrdiff_t i = count; i % QUAD; i++)
        logits[i] = -INFINITY;
    for (const double *p = logits; p < logits + count; p += QUAD) {
        quad e =
            exponentials((quad){(float)p[0], (float)p[1], (float)p[2], (float)p[3]} - (float)peak);
        total += (e[0] + e[1]) + (e[2] + e[3]);
    }
    return total;
}

INLINE void read_logits(rp_type type, selector *s, const tile *t, uint32_t row) {
    const rp_matrix m = t->scores;
    rp_anchor_values values = s->level->scores;
    values.type = type;
    for (ptrdiff_t c = 0; c < m.columns; c++)
        s->logits[c] = real_value(&values, matrix_at(&m, row, c));
}

static void judge_softmax(selector *s, const tile *t, uint32_t row) {
    const rp_selection *job = s->job;
    const rp_type type = t->scores.type;
    const ptrdiff_t classes = job->classes, background = job->background;
    double *logits = s->logits;
    if (type == RP_F32)
        read_logits(RP_F32, s, t, row);
    else
        read_logits(type, s, t, row);

    ptrdiff_t best = background == 0;
    double best_logit = -INFINITY;
    for (ptrdiff_t c = 0; c < classes; c++)
        if (logits[c] > best_logit && c != background)
            best_logit = logits[best = c];
    const ptrdiff_t top = background >= 0 && logits[background] > best_logit ? background : best;
    const double peak = logits[top];
    if (!isfinite(peak) || best_logit - peak < s->lead_over_peak)
        return;
    /* The peak's own term, which is 1, would round away the others. */
    logits[top] = -INFINITY;
    const double total = 1 + sum_of_exponentials(logits, classes, peak, type == RP_F64);
    logits[top] = peak;

    const ptrdiff_t stop = job->multi_label ? classes : best + 1;
    for (ptrdiff_t c = job->multi_label ? 0 : best; c < stop; c++) {
        const double lead = logits[c] - peak;
        if (lead < s->lead_over_peak || c == background)
            continue;
        const double exact = (type == RP_F64 ? exp(lead) : expf((float)lead)) / total;
        const double score = rounded(exact, type);
        const double rank = job->rank_by_logit && score > NEARLY_CERTAIN ? exact : score;
        const uint32_t position = position_of(s, t, row, (uint32_t)c);
        if (passes(s, score, (uint32_t)c) && can_place(&s->list, rank, position))
            add_candidate(&s->list, rank, position);
    }
}

void rp_select_by_softmax(selector *s, const tile *t) {
    const bool ruling_out = s->job->background >= 0 && s->lead_over_background > -INFINITY;
    const ptrdiff_t count = ruling_out ? s->loops->leading(&t->scores, s->job->background,
                                                           s->lead_over_background, s->rows)
                                       : t->scores.rows;
    interrupted(s->list.interrupt, (int64_t)t->scores.rows * t->scores.columns);
    for (ptrdiff_t i = 0; i < count; i++) {
        if (interrupted(s->list.interrupt, 8 * (int64_t)t->scores.columns))
            return;
        judge_softmax(s, t, ruling_out ? s->rows[i] : (uint32_t)i);
    }
}
