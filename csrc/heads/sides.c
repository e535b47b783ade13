/* Distances that are given as a distribution over bins (DFL). A box's four sides are the four lanes
 * of a vector, whatever the strides.
 *
 * Bins are visited from the last to the first. Adding up the running total then counts bin i
 * i times, with no multiplication. */
#include "core/quad.h"
#include "values.h"

/* 2^x for x <= 0, within 3e-7 relatively, and at least 2^-120. NaN passes through. */
INLINE quad power_of_two(quad x) {
    const quad lowest = {-120, -120, -120, -120};
    const float rounder = 0x1.8p23f + 127; /* leaves the biased exponent in the low bits */
    x = choose(x < lowest, lowest, x);
    quad whole = x + rounder, r = x - (whole - rounder);
    quad high = 0.0555074262f + r * (0.00967545975f + r * 0.00132669704f);
    quad fraction = 1 + r * (0.693146949f + r * (0.240221218f + r * high));
    return fraction * (quad)((quad_bits)whole << 23);
}

INLINE void gather_bins(rp_type type, const char *p, ptrdiff_t step, ptrdiff_t bins, quad *out) {
    const ptrdiff_t side = bins * step;
    for (ptrdiff_t i = 0; i < bins; i++) {
        const char *bin = p + i * step;
        out[i] = (quad){raw_value(type, bin), raw_value(type, bin + side),
                        raw_value(type, bin + 2 * side), raw_value(type, bin + 3 * side)};
    }
}

static quad by_polynomial(const rp_anchor_values *values, const char *first, ptrdiff_t bins) {
    quad logits[RP_MAX_SIDE_BINS], total = {0}, weighted = {0};
    quad peak = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
    WITH_OUTPUT_TYPE(values->type, gather_bins, first, values->value_stride, bins, logits);
    for (ptrdiff_t i = 0; i < bins; i++)
        peak = choose(logits[i] > peak, logits[i], peak);
    const float to_base_two = values->scale * 1.44269504f;
    for (ptrdiff_t i = bins - 1; i >= 0; i--) {
        weighted += total;
        total += power_of_two((logits[i] - peak) * to_base_two);
    }
    return weighted / total;
}

INLINE quad by_table(const float *table, const uint8_t *first, ptrdiff_t step, ptrdiff_t bins) {
    const ptrdiff_t side = bins * step;
    quad total = {0}, weighted = {0};
    for (ptrdiff_t i = bins - 1; i >= 0; i--) {
        const uint8_t *bin = first + i * step;
        weighted += total;
        total += (quad){table[*bin], table[bin[side]], table[bin[2 * side]], table[bin[3 * side]]};
    }
    return weighted / total;
}

void rp_expected_sides(const rp_head_level *level, const char *first, ptrdiff_t bins,
                       float sides[4]) {
    quad means = level->exponentials ? by_table(level->exponentials, (const uint8_t *)first,
                                                level->boxes.value_stride, bins)
                                     : by_polynomial(&level->boxes, first, bins);
    memcpy(sides, &means, sizeof means);
}
