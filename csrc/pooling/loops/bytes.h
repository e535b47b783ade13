/* The weighted sum of some rows of bytes, which both forms of the 8-bit loops start from. */
#ifndef RP_POOLING_LOOPS_BYTES_H
#define RP_POOLING_LOOPS_BYTES_H

#include "pooling/loops.h"
#include "simd.h"

/* What a line of bytes becomes in 16-bit lanes. */
typedef struct {
    group half[2];
} wide_line;

#define EACH_WIDE(i) UNROLL for (int i = 0; i < 2 * GROUP_VECS; i++)
#define WIDE(line, i) (line).half[(i) / GROUP_VECS].val[(i) % GROUP_VECS]

typedef struct {
    const char *from[BYTE_TAPS];
    vec weights[BYTE_TAPS];
} byte_taps;

INLINE byte_taps hold_taps(int count, const rp_byte_rows *rows) {
    byte_taps held;
    UNROLL for (int t = 0; t < count; t++) {
        held.from[t] = rows->rows[t];
        held.weights[t] = vec_byte_weight(rows->weights[t]);
    }
    return held;
}

/* Sums a line of each row, and moves on by a step. */
INLINE wide_line sum_bytes(rp_type type, int count, byte_taps *held, ptrdiff_t step) {
    group lines[BYTE_TAPS];
    UNROLL for (int t = 0; t < count; t++) {
        lines[t] = group_load(held->from[t]);
        held->from[t] = stepped(held->from[t], step);
    }
    finish_loads();
    wide_line sums;
    UNROLL for (int t = 0; t < count; t++) {
        EACH_VEC (i)
            vec_mul_bytes(type, t > 0, lines[t].val[i], held->weights[t], &WIDE(sums, 2 * i));
    }
    return sums;
}

/* Returns where the next wide line goes: `gap` bytes after the start of this one's second half. */
INLINE char *store_wide(char *p, wide_line line, ptrdiff_t gap) {
    group_store(p, line.half[0]);
    p = stepped(p, LINE);
    group_store(p, line.half[1]);
    return stepped(p, gap);
}

/* Loads the first `count` vectors of a line. */
INLINE group load_vectors(int count, const char *p) {
    if (count == GROUP_VECS)
        return group_load(p);
    group line;
    UNROLL for (int i = 0; i < count; i++) line.val[i] = vec_load(p + i * sizeof(vec));
    return line;
}

/* Whether a bin of the second fold has another step. For the last, shorter one, it moves back. */
INLINE bool next_step(int count, rp_fold *f, ptrdiff_t *last, const char **from) {
    if (__builtin_expect(--f->steps, 1))
        return true;
    if (!*last)
        return false;
    const ptrdiff_t back = f->to_step - *last;
    UNROLL for (int t = 0; t < count; t++) from[t] -= 2 * back;
    f->from -= 2 * back;
    f->to -= back;
    f->steps = 1;
    *last = 0;
    return true;
}

/* Runs `call(vectors, ...)` with the vectors that `width` 16-bit lanes fill as a constant. */
#define WITH_CONSTANT_VECTORS(width, call, ...)                                                    \
    ((width) == LINE / 2   ? call(GROUP_VECS, __VA_ARGS__)                                         \
     : (width) == LINE / 4 ? call(GROUP_VECS / 2, __VA_ARGS__)                                     \
                           : call(1, __VA_ARGS__))

/* The second fold, given how to make one bin. A `count` of 0 is any number of taps. */
INLINE void across_bin(int count, int vectors, rp_byte_scaling s, rp_fold f);

INLINE void across_bins(int count, int vectors, rp_byte_scaling s, const rp_fold *job) {
    rp_fold f = *job;
    do {
        if (count > 2 && f.taps[count - 1].cell == f.taps[count - 2].cell)
            across_bin(count - 1, vectors, s, f);
        else
            across_bin(count, vectors, s, f);
        f.taps += count ? count : f.length;
        f.to += f.to_bin;
    } while (--f.bins);
}

/* Runs `call(count, ...)` with a count from 1 to BYTE_TAPS as a compile-time constant. */
#define WITH_CONSTANT_COUNT(count, call, ...)                                                      \
    WITH_CONSTANT(count_, count, 1, BYTE_TAPS, call(count_, __VA_ARGS__))

#endif
