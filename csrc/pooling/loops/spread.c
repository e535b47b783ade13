/* The transpose of a fold that sums: each bin is added to the cells of its taps. */
#include "pooling/loops.h"
#include "simd.h"

enum { MOST_SPREAD = 4 };

INLINE void spread_taps(int count, const rp_spread *s, const rp_tap *taps, const char *from) {
    char *to[MOST_SPREAD];
    vec weights[MOST_SPREAD];
    UNROLL for (int t = 0; t < count; t++) {
        to[t] = s->to + (taps[t].cell - s->cells.start) * s->to_cell;
        weights[t] = vec_splat(taps[t].weight);
    }
    for (ptrdiff_t steps = s->steps; steps > 0; steps--) {
        group bin = group_load(from), sums[MOST_SPREAD];
        from = stepped(from, s->from_step);
        UNROLL for (int t = 0; t < count; t++) sums[t] = group_load(to[t]);
        finish_loads();
        UNROLL for (int t = 0; t < count; t++) {
            EACH_VEC (i)
                sums[t].val[i] = vec_mul_add(sums[t].val[i], bin.val[i], weights[t]);
        }
        UNROLL for (int t = 0; t < count; t++) {
            group_store(to[t], sums[t]);
            to[t] = stepped(to[t], s->to_step);
        }
    }
}

static void spread(const rp_spread *job) {
    const rp_spread s = *job;
    for (ptrdiff_t bin = 0; bin < s.bins; bin++) {
        const rp_tap *tap = s.taps + bin * s.length, *end = tap + distinct_taps(tap, s.length);
        const char *from = s.from + bin * s.from_bin;
        if (tap->weight == 0) /* an empty bin */
            continue;
        while (tap < end && tap->cell < s.cells.start)
            tap++;
        while (tap < end && end[-1].cell >= s.cells.stop)
            end--;
        for (; end - tap >= MOST_SPREAD; tap += MOST_SPREAD)
            spread_taps(MOST_SPREAD, &s, tap, from);
        if (tap < end)
            WITH_CONSTANT(count, end - tap, 1, MOST_SPREAD - 1, spread_taps(count, &s, tap, from));
    }
}

void PER_BACKEND(rp_init_spread)(rp_loops *loops) { loops->spread = spread; }
