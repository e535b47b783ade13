/* The hot loop: reducing lines along one axis of a box.
 *
 * Max pooling and RoIAlign both run it twice, down the rows and then across the columns. A bin's
 * addresses and weights stay in registers while the loop walks the other axis. */
#ifndef RP_POOLING_LOOPS_FOLD_H
#define RP_POOLING_LOOPS_FOLD_H

#include "reduce.h"

enum { RESUMED_FOLDED = 4 };

/* The constants of one copy of the loop. A type of RP_F32 stands for lines that need no conversion.
 */
typedef struct {
    reduction r;
    rp_type from, to;
    int zero;
} variant;

/* Folds `count` taps of one bin. */
INLINE void fold_bin(variant v, int count, bool resume, rp_fold f, const rp_tap *taps, char *to) {
    const char *from[MOST_FOLDED];
    vec weights[MOST_FOLDED];
    UNROLL for (int t = 0; t < count; t++) {
        from[t] = f.from + taps[t].cell * f.from_cell;
        weights[t] = vec_splat(taps[t].weight);
    }
    ptrdiff_t steps = f.steps;
    do {
        group lines[MOST_FOLDED];
        UNROLL for (int t = 0; t < count; t++) {
            lines[t] = group_widen(v.from, from[t], v.zero);
            from[t] = stepped(from[t], f.from_step);
        }
        group total = resume ? group_load(to) : lines[0];
        finish_loads();
        if (!resume)
            total = begin(v.r, total, weights[0]);
        UNROLL for (int t = !resume; t < count; t++) {
            total = combine(v.r, total, lines[t], weights[t]);
        }
        if (v.to == RP_F16)
            group_store_halves(to, total);
        else
            group_store(to, total);
        to = stepped(to, f.to_step);
    } while (--steps);
}

/* Folds `count` taps of every bin, starting at tap `first`. About half of a box's bins are short,
 * and end in a repeated tap that can be left out: that wins on the `roi_align` suite. */
INLINE void fold_taps(variant v, int count, bool resume, const rp_fold *job, ptrdiff_t first) {
    const rp_fold f = *job;
    const rp_tap *taps = f.taps + first;
    char *to = f.to;
    for (ptrdiff_t bins = f.bins; bins > 0; bins--, taps += f.length, to += f.to_bin) {
        if (count > 2 && taps[count - 1].cell == taps[count - 2].cell)
            fold_bin(v, count - 1, resume, f, taps, to);
        else
            fold_bin(v, count, resume, f, taps, to);
    }
}

/* For loops that are too rare to be worth a copy for each number of taps. */
INLINE void fold_tap_by_tap(variant v, const rp_fold *f) {
    if (!f->resume)
        fold_taps(v, 1, false, f, 0);
    for (ptrdiff_t t = !f->resume; t < f->length; t++)
        fold_taps(v, 1, true, f, t);
}

INLINE void fold_as(variant v, const rp_fold *f) {
    if (v.to == RP_F32 && f->resume) {
        fold_taps(v, 1, true, f, 0);
        return;
    }
    ptrdiff_t done = f->length;
    if (done > MOST_FOLDED)
        done -= ceil_div(done - MOST_FOLDED, RESUMED_FOLDED) * RESUMED_FOLDED;
    WITH_CONSTANT(count, done, 1, MOST_FOLDED, fold_taps(v, count, false, f, 0));
    for (; v.to == RP_F32 && done < f->length; done += RESUMED_FOLDED)
        fold_taps(v, RESUMED_FOLDED, true, f, done);
}

#define DEFINE_FOLD(r)                                                                             \
    static void fold_##r(const rp_fold *f) { fold_as((variant){r, RP_F32, RP_F32, 0}, f); }

#endif
