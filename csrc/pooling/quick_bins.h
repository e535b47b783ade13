/* The taps of the usual axes, four bins at a time: all of the bins are on the map, and a sum has
 * one or two samples a bin. Each function returns false, having planned nothing, for any other
 * axis.
 *
 * The float32 expressions are those of bins.c. They win on the `edge` workload, and on few
 * channels. */
#ifndef RP_POOLING_QUICK_BINS_H
#define RP_POOLING_QUICK_BINS_H

#include "bins.h"
#include "core/elements.h"

/* The compilers' own vectors, so that this needs no copy for each backend. */
typedef float floats __attribute__((vector_size(16)));
typedef int32_t ints __attribute__((vector_size(16)));

enum { MOST_QUICK_BINS = 32 };

#define TO(type, v) __builtin_convertvector(v, type)
static const ints IOTA = {0, 1, 2, 3};

INLINE ints choose(ints mask, ints yes, ints no) { return (mask & yes) | (~mask & no); }
INLINE ints smaller(ints a, ints b) { return choose(a < b, a, b); }
INLINE ints larger(ints a, ints b) { return choose(a > b, a, b); }
INLINE ints all_of(int32_t v) { return (ints){v, v, v, v}; }
INLINE floats only(ints mask, floats v) { return (floats)(mask & (ints)v); }
INLINE int32_t largest(ints v) {
    v = larger(v, (ints){v[2], v[3], v[0], v[1]});
    return larger(v, (ints){v[1], v[0], v[3], v[2]})[0];
}

/* Stores four taps, given their cells and their weights or places. Bins are stored in order, and
 * the workspace has room after a box's taps, so a bin that has fewer does no harm. */
INLINE void store_taps(rp_tap *to, ints cells, ints values) {
    ints pairs[] = {{cells[0], values[0], cells[1], values[1]},
                    {cells[2], values[2], cells[3], values[3]}};
    memcpy(to, pairs, sizeof pairs[0]), memcpy(to + 2, pairs + 1, sizeof pairs[1]);
}

/* Caffe's bins, for a box of `step` cells a bin from the cell `origin` on. */
INLINE bool quick_runs(int32_t origin, float step, int32_t size, int32_t bins, rp_axis *axis) {
    if (bins > MOST_QUICK_BINS || origin < 0 ||
        origin + (int32_t)((float)(bins - 1) * step) >= size)
        return false;
    int32_t firsts[MOST_QUICK_BINS], lasts[MOST_QUICK_BINS];
    ints longest = all_of(0), shortest = all_of(0);
    for (int32_t bin = 0; bin < bins; bin += 4) {
        const floats here = TO(floats, smaller(IOTA + bin, all_of(bins - 1))),
                     end = (here + 1) * step;
        const ints first = TO(ints, here * step), whole = TO(ints, end);
        const ints last = smaller(whole - 1 - (TO(floats, whole) < end), all_of(size - 1 - origin));
        longest = larger(longest, last - first), shortest |= last - first;
        memcpy(firsts + bin, &first, sizeof first), memcpy(lasts + bin, &last, sizeof last);
    }
    if (largest((shortest < 0) & 1))
        return false;
    const int32_t length = largest(longest) + 1;
    rp_tap *to = axis->taps;
    for (int32_t bin = 0; bin < bins; bin++, to += length) {
        int32_t t = 0;
        do {
            const ints cells = smaller(IOTA + (firsts[bin] + t), all_of(lasts[bin]));
            store_taps(to + t, cells, cells + (origin + 1));
        } while ((t += 4) < length);
    }
    *axis = (rp_axis){axis->taps, 0, bins, length, origin, origin + lasts[bins - 1] + 1};
    return true;
}

/* Bins of `count` samples, at most 2, that start at `origin` and are `step` cells long. */
INLINE bool quick_samples(float origin, float step, int32_t count, float gain, int32_t size,
                          int32_t bins, rp_axis *axis) {
    const float to_first = (0.5f * step) / (float)count,
                to_last = (((float)count - 0.5f) * step) / (float)count;
    if (bins > MOST_QUICK_BINS || !(step >= 0 && origin + to_first >= -1 &&
                                    (origin + (float)(bins - 1) * step) + to_last <= (float)size))
        return false;
    /* Floats that are not negative order as their bits do, and the others come before them. */
    const ints zero = all_of(0), edge = all_of((int32_t)float_bits((float)(size - 1)));
    const int32_t low = (int32_t)clamp_float(origin + to_first, 0, (float)(size - 1));
    const float share = gain / 2;
    rp_tap drafts[MOST_QUICK_BINS][4];
    ints longest = zero, highest = zero, skips = zero;
    for (int32_t bin = 0; bin < bins; bin += 4) {
        const floats start = origin + TO(floats, smaller(IOTA + bin, all_of(bins - 1))) * step;
        const floats a = (floats)smaller(larger((ints)(start + to_first), zero), edge);
        const floats b = (floats)smaller(larger((ints)(start + to_last), zero), edge);
        const ints first = TO(ints, a), second = TO(ints, b), gap = second - first;
        const floats past_a = a - TO(floats, first), past_b = b - TO(floats, second);
        const ints same = gap == 0, next = gap == 1, apart = gap > 1;
        const floats w1 = past_a + only(same, past_b) + only(next, 1 - past_b);
        const floats weights[] = {(1 - past_a) + only(same, 1 - past_b), w1,
                                  only(next, past_b) + only(apart, 1 - past_b),
                                  only(apart, past_b)};
        /* A last tap without weight becomes padding. One between others is left to bins.c. */
        ints cells[4] = {first - low};
        cells[1] = cells[0] - (w1 > 0);
        cells[2] = choose(apart, second - low, cells[1] - (weights[2] > 0));
        cells[3] = cells[2] - (weights[3] > 0);
        skips |= apart & (w1 == 0);
        longest = larger(longest, 1 - (w1 > 0) - (weights[2] > 0) - (weights[3] > 0)),
        highest = larger(highest, cells[3]);
        ints taps[4][2];
        UNROLL for (int t = 0; t < 4; t++)
            store_taps((rp_tap *)taps[t], cells[t], (ints)(weights[t] * share));
        UNROLL for (int i = 0; i < 8; i++) {
            const ints x = taps[i % 2 * 2][i / 4], y = taps[i % 2 * 2 + 1][i / 4];
            const ints two =
                i / 2 % 2 ? (ints){x[2], x[3], y[2], y[3]} : (ints){x[0], x[1], y[0], y[1]};
            memcpy(&drafts[bin + i / 2][i % 2 * 2], &two, sizeof two);
        }
    }
    const int32_t length = largest(longest | (skips & 8));
    if (length > 4)
        return false;
    for (int32_t bin = 0; bin < bins; bin++)
        memcpy(axis->taps + bin * length, drafts[bin], sizeof drafts[bin]);
    *axis = (rp_axis){axis->taps, 0, bins, length, low, low + largest(highest) + 1};
    return true;
}

#endif
