/* The hot loop: reducing lines along one axis of a box.
 *
 * Max pooling and RoIAlign both run it twice, down the rows and then across the columns. A bin's
 * addresses and weights stay in registers while the loop walks the other axis. */
#ifndef RP_FOLD_H
#define RP_FOLD_H

#include "convert.h"
#include "pooling/bins.h"
#include "prefetch.h"

/* For each of `bins` and each of `steps`:
 *     to[bin * to_bin + step * to_step] = reduce over t < length of
 *     from[taps[bin * length + t].cell * from_cell + step * from_step]
 * In each kind of fold two of the four strides are constants, and are left unset: see
 * with_constant_strides.
 */
typedef struct {
    const rp_tap *taps;
    ptrdiff_t length, bins, steps;
    const char *from;
    ptrdiff_t from_cell, from_step;
    char *to;
    ptrdiff_t to_bin, to_step;
    uintptr_t output_distance; /* see fetch_output */
    bool resume;               /* `to` holds the result of earlier taps; length is then 1 */
    /* Only when `from` is the map itself: */
    const char *map_end;
    ptrdiff_t lookahead; /* bytes from a tap to what is worth prefetching */
    int zero;
} fold;

enum { MOST_FOLDED = 6, RESUMED_FOLDED = 4 };

/* Where lines come from: scratch, where they are ready, or the map, as elements of `type`. */
typedef struct {
    bool map;
    bool across; /* taps and bins are neighbouring lines; otherwise steps are */
    rp_type type;
} origin;

INLINE fold with_constant_strides(origin o, fold f) {
    if (o.across) {
        f.from_cell = f.to_bin = LINE;
    } else {
        f.from_step = o.map ? LINE_FLOATS * type_size(o.type) : LINE;
        f.to_step = LINE;
    }
    return f;
}

INLINE group fetch(origin o, const char *p, const char *map_end, vec zero) {
    if (!o.map)
        return group_load(p);
    char last[LINE];
    if (__builtin_expect(map_end - p < LINE_FLOATS * type_size(o.type), 0)) {
        memset(last, 0, LINE);
        p = memcpy(last, p, (size_t)(map_end - p));
    }
    return group_widen(o.type, p, zero);
}

INLINE vec vec_begin(reduction r, vec v, vec weight) {
    return r == SUM_F32 ? vec_mul(v, weight) : r == RAW_F32 ? vec_max(vec_splat(-FLT_MAX), v) : v;
}

INLINE vec vec_combine(reduction r, vec total, vec v, vec weight) {
    switch (r) {
    case SUM_F32: return vec_mul_add(total, v, weight);
    case MAX_I16: return vec_max_i16(total, v);
    case MAX_U8: return vec_max_u8(total, v);
    case MAX_I8: return vec_max_i8(total, v);
    default: return vec_max(total, v);
    }
}

INLINE group begin(reduction r, group g, vec weight) {
    EACH_VEC (i)
        g.val[i] = vec_begin(r, g.val[i], weight);
    return g;
}

INLINE group combine(reduction r, group total, group g, vec weight) {
    EACH_VEC (i)
        total.val[i] = vec_combine(r, total.val[i], g.val[i], weight);
    return total;
}

/* Folds `count` taps of one bin. */
INLINE void fold_bin(reduction r, origin o, int count, bool resume, fold f, const rp_tap *taps,
                     char *to) {
    const vec zero = vec_splat((float)f.zero);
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
            lines[t] = fetch(o, from[t], f.map_end, zero);
            if (o.map)
                __builtin_prefetch(from[t] + f.lookahead);
            from[t] = stepped(from[t], f.from_step);
        }
        group total = resume ? group_load(to) : lines[0];
        finish_loads();
        if (!resume)
            total = begin(r, total, weights[0]);
        UNROLL for (int t = !resume; t < count; t++) total =
            combine(r, total, lines[t], weights[t]);
        group_store(to, total);
        if (o.across)
            fetch_output(to, f.output_distance);
        to += f.to_step;
    } while (--steps);
}

/* Folds `count` taps of every bin, starting at tap `first`. About half of a box's bins are short,
 * and end in a repeated tap that can be left out. */
INLINE void fold_taps(reduction r, origin o, int count, bool resume, const fold *job,
                      ptrdiff_t first) {
    const fold f = with_constant_strides(o, *job);
    const bool trims = has_float_lanes(r) && !o.map && !resume && count > 2;
    const rp_tap *taps = f.taps + first;
    char *to = f.to;
    for (ptrdiff_t bins = f.bins; bins > 0; bins--, taps += f.length, to += f.to_bin) {
        if (MANY_VARIANTS && trims && taps[count - 1].cell == taps[count - 2].cell)
            fold_bin(r, o, count - 1, resume, f, taps, to);
        else
            fold_bin(r, o, count, resume, f, taps, to);
    }
}

INLINE void fold_as(reduction r, origin o, const fold *f) {
    if (!o.map && !o.across && f->resume) {
        fold_taps(r, o, 1, true, f, 0);
        return;
    }
    if (o.map && !MANY_VARIANTS) {
        fold_taps(r, o, 1, false, f, 0);
        for (ptrdiff_t t = 1; t < f->length; t++)
            fold_taps(r, o, 1, true, f, t);
        return;
    }
    ptrdiff_t done = f->length;
    if (done > MOST_FOLDED)
        done -= ceil_div(done - MOST_FOLDED, RESUMED_FOLDED) * RESUMED_FOLDED;
    switch (done) {
    case 1: fold_taps(r, o, 1, false, f, 0); break;
    case 2: fold_taps(r, o, 2, false, f, 0); break;
    case 3: fold_taps(r, o, 3, false, f, 0); break;
    case 4: fold_taps(r, o, 4, false, f, 0); break;
    case 5: fold_taps(r, o, 5, false, f, 0); break;
    default: fold_taps(r, o, 6, false, f, 0); break;
    }
    for (; done < f->length; done += RESUMED_FOLDED)
        fold_taps(r, o, RESUMED_FOLDED, true, f, done);
}

/* Folds runs of neighbouring lines of scratch. In every fold, `steps` is at least 1. */
NOINLINE void fold_down(reduction r, const fold *f) {
    const origin scratch = {.across = false};
    if (r == SUM_F32)
        fold_as(SUM_F32, scratch, f);
    else if (r == RAW_F32)
        fold_as(RAW_F32, scratch, f);
    else
        WITH_CONSTANT_MAXIMUM(r, fold_as, scratch, f);
}

/* Folds the results of fold_down, whose reduction was `r`, into staged bins. */
NOINLINE void fold_across(reduction r, const fold *f) {
    const origin folded = {.across = true};
    if (r == SUM_F32)
        fold_as(SUM_F32, folded, f);
    else
        WITH_CONSTANT_MAXIMUM(r, fold_as, folded, f);
}

INLINE void fold_map_as(rp_type type, reduction r, const fold *f) {
    fold_as(r, (origin){.map = true, .type = type}, f);
}

/* Folds the map itself, 16 elements a step, into float lanes. */
NOINLINE void fold_map(reduction r, rp_type type, const fold *f) {
    if (r == SUM_F32)
        WITH_CONSTANT_TYPE(type, fold_map_as, SUM_F32, f);
    else
        WITH_CONSTANT_TYPE(type, fold_map_as, RAW_F32, f);
}

#endif
