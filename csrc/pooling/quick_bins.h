/* The taps of the usual axes, four bins at a time: all of the bins are on the map, and a sum has
 * one or two samples a bin. Each function returns false for any other axis.
 *
 * The float32 expressions are those of bins.c. They win on the `edge` workload, on few channels,
 * and on crop_and_resize in the `regions` suite. */
#ifndef RP_POOLING_QUICK_BINS_H
#define RP_POOLING_QUICK_BINS_H

#include "bins.h"
#include "core/elements.h"
#include "core/quad.h"

/* Stores four taps, given their cells and their weights or places. Bins are stored in order, and
 * the workspace has room after a box's taps, so a bin that has fewer does no harm. */
INLINE void store_taps(rp_tap *to, int_quad cells, int_quad values) {
    int_quad pairs[] = {{cells[0], values[0], cells[1], values[1]},
                        {cells[2], values[2], cells[3], values[3]}};
    memcpy(to, pairs, sizeof pairs[0]), memcpy(to + 2, pairs + 1, sizeof pairs[1]);
}

/* Caffe's bins, for a box of `step` cells a bin from the cell `origin` on. */
INLINE bool quick_runs(int32_t origin, float step, int32_t size, int32_t bins, rp_draft draft,
                       rp_axis *axis) {
    if (origin < 0 || origin + (int32_t)((float)(bins - 1) * step) >= size)
        return false;
    int32_t *firsts = (int32_t *)draft.taps, *lasts = firsts + bins + QUAD;
    int_quad longest = all_of(0), shortest = all_of(0);
    for (int32_t bin = 0; bin < bins; bin += 4) {
        const quad here = CONVERT(quad, smaller(IOTA + bin, all_of(bins - 1))),
                   end = (here + 1) * step;
        const int_quad first = CONVERT(int_quad, here * step), whole = CONVERT(int_quad, end);
        const int_quad last =
            smaller(whole - 1 - (CONVERT(quad, whole) < end), all_of(size - 1 - origin));
        longest = larger(longest, last - first);
        shortest |= last - first;
        memcpy(firsts + bin, &first, sizeof first), memcpy(lasts + bin, &last, sizeof last);
    }
    if (largest((shortest < 0) & 1)[0])
        return false;
    const int32_t length = largest(longest)[0] + 1;
    rp_tap *to = axis->taps;
    for (int32_t bin = 0; bin < bins; bin++, to += length) {
        int32_t t = 0;
        do {
            const int_quad cells = smaller(IOTA + (firsts[bin] + t), all_of(lasts[bin]));
            store_taps(to + t, cells, cells + (origin + 1));
        } while ((t += 4) < length);
    }
    *axis = (rp_axis){axis->taps, 0, bins, length, origin, origin + lasts[bins - 1] + 1};
    return true;
}

/* Bins of at most 2 samples, given the first bin. */
INLINE bool quick_samples(rp_bin_samples s, float gain, int32_t size, int32_t bins, rp_draft draft,
                          rp_axis *axis) {
    const float origin = s.origin, step = s.step, to_first = (0.5f * step) / (float)s.count,
                to_last = (((float)s.count - 0.5f) * step) / (float)s.count;
    if (!(step >= 0 && origin + to_first >= -1 &&
          (origin + (float)(bins - 1) * step) + to_last <= (float)size))
        return false;
    /* Floats that are not negative order as their bits do, and the others come before them. */
    const int_quad zero = all_of(0), edge = all_of((int32_t)float_bits((float)(size - 1)));
    const int32_t low = (int32_t)clamp_float(origin + to_first, 0, (float)(size - 1));
    const float share = gain / 2;
    rp_tap(*const drafts)[4] = (rp_tap(*)[4])draft.taps;
    int_quad longest = zero, highest = zero, skips = zero;
    for (int32_t bin = 0; bin < bins; bin += 4) {
        const quad start = origin + CONVERT(quad, smaller(IOTA + bin, all_of(bins - 1))) * step;
        const quad a = (quad)smaller(larger((int_quad)(start + to_first), zero), edge);
        const quad b = (quad)smaller(larger((int_quad)(start + to_last), zero), edge);
        const int_quad first = CONVERT(int_quad, a), second = CONVERT(int_quad, b),
                       gap = second - first;
        const quad past_a = a - CONVERT(quad, first), past_b = b - CONVERT(quad, second);
        const int_quad same = gap == 0, next = gap == 1, apart = gap > 1;
        const quad w1 = past_a + only(same, past_b) + only(next, 1 - past_b);
        const quad weights[] = {(1 - past_a) + only(same, 1 - past_b), w1,
                                only(next, past_b) + only(apart, 1 - past_b), only(apart, past_b)};
        /* A last tap without weight becomes padding. One between others is left to bins.c. */
        int_quad cells[4] = {first - low};
        cells[1] = cells[0] - (w1 > 0);
        cells[2] = choose_ints(apart, second - low, cells[1] - (weights[2] > 0));
        cells[3] = cells[2] - (weights[3] > 0);
        skips |= apart & (w1 == 0);
        longest = larger(longest, 1 - (w1 > 0) - (weights[2] > 0) - (weights[3] > 0));
        highest = larger(highest, cells[3]);
        int_quad taps[4][2];
        UNROLL for (int t = 0; t < 4; t++)
            store_taps((rp_tap *)taps[t], cells[t], (int_quad)(weights[t] * share));
        UNROLL for (int i = 0; i < 8; i++) {
            const int_quad x = taps[i % 2 * 2][i / 4], y = taps[i % 2 * 2 + 1][i / 4];
            const int_quad two =
                i / 2 % 2 ? (int_quad){x[2], x[3], y[2], y[3]} : (int_quad){x[0], x[1], y[0], y[1]};
            memcpy(&drafts[bin + i / 2][i % 2 * 2], &two, sizeof two);
        }
    }
    const int32_t length = largest(longest | (skips & 8))[0];
    if (length > 4)
        return false;
    for (int32_t bin = 0; bin < bins; bin++)
        memcpy(axis->taps + bin * length, drafts[bin], sizeof drafts[bin]);
    *axis = (rp_axis){axis->taps, 0, bins, length, low, low + largest(highest)[0] + 1};
    return true;
}

/* A crop's bilinear samples, of which the last is at `last` itself. */
INLINE bool quick_crop(float first, float step, float last, float gain, int32_t size, int32_t bins,
                       rp_axis *axis) {
    const float highest = fmaxf(first + (float)(bins - 2) * step, last);
    if (!(bins > 1 && step >= 0 && last >= first && first >= 0 && highest <= (float)(size - 1)))
        return false;
    const int32_t low = (int32_t)first;
    int_quad between = all_of(0);
    for (int32_t bin = 0; bin < bins; bin += 4) {
        const quad at = choose(IOTA + bin < bins - 1, first + CONVERT(quad, IOTA + bin) * step,
                               (quad){last, last, last, last});
        const int_quad cell = CONVERT(int_quad, at);
        const quad past = at - CONVERT(quad, cell);
        const int_quad a = cell - low, b = a - (past > 0);
        const int_quad v = (int_quad)((1 - past) * gain), w = (int_quad)(past * gain);
        between |= past > 0;
        UNROLL for (int i = 0; i < 4; i += 2)
            store_taps(axis->taps + 2 * (bin + i), (int_quad){a[i], b[i], a[i + 1], b[i + 1]},
                       (int_quad){v[i], w[i], v[i + 1], w[i + 1]});
    }
    *axis = (rp_axis){axis->taps, 0, bins, 2, low, round_up(highest) + 1};
    return largest(between & 1)[0];
}

#endif
