/* The denominator of a softmax. */
#ifndef RP_BOXES_SOFTMAX_H
#define RP_BOXES_SOFTMAX_H

#include "core/base.h"

typedef float quad __attribute__((vector_size(QUAD * sizeof(float))));
typedef uint32_t quad_bits __attribute__((vector_size(sizeof(quad))));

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

#endif
