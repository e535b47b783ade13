/* The two folds of 8-bit sums, in 16-bit lanes. routes/bytes.c chooses their weights. */
#include "bytes.h"

INLINE void down_taps(int count, rp_type type, bool scaled, const rp_byte_rows *job) {
    const rp_byte_rows r = *job;
    const vec factor = vec_splat_i16(r.factor);
    byte_taps held = hold_taps(count, job);
    char *to = r.to;
    ptrdiff_t steps = r.steps;
    do {
        wide_line sums = sum_bytes(type, count, &held, r.from_step);
        EACH_WIDE (i) {
            vec v = type == RP_U8 ? vec_halve_u16(WIDE(sums, i)) : WIDE(sums, i);
            WIDE(sums, i) = scaled ? vec_mul_q15(v, factor) : v;
        }
        if (scaled && r.resume) {
            wide_line before = {{group_load(to), group_load(to + LINE)}};
            EACH_WIDE (i)
                WIDE(sums, i) = vec_add_i16(WIDE(sums, i), WIDE(before, i));
        }
        to = store_wide(to, sums, r.to_gap);
    } while (--steps);
}

INLINE void down_as(rp_type type, const rp_byte_rows *rows) {
    if (rows->factor)
        WITH_CONSTANT_COUNT(rows->count, down_taps, type, true, rows);
    else
        WITH_CONSTANT_COUNT(rows->count, down_taps, type, false, rows);
}

static void down(rp_type type, const rp_byte_rows *rows) {
    if (type == RP_U8)
        down_as(RP_U8, rows);
    else
        down_as(RP_I8, rows);
}

/* The second fold's sums have 6 bits of fraction, and its weights 15. */
#define SUM_ONE 0x1p6f
#define WEIGHT_ONE 0x1p15f

INLINE void add_tap(int vectors, bool first, group *sums, group line, vec weight) {
    UNROLL for (int i = 0; i < vectors; i++) line.val[i] =
        finished(vec_mul_q15(line.val[i], weight));
    UNROLL for (int i = 0; i < vectors; i++) sums->val[i] =
        first ? line.val[i] : vec_add_i16(sums->val[i], line.val[i]);
}

/* `count` is the bin's taps, or 0 if that is not a constant. */
INLINE void across_bin(int count, int vectors, rp_byte_scaling s, rp_fold f) {
    const int held = count ? count : BYTE_TAPS;
    const vec bias = vec_round_i16(
        s.biased ? s.offset * total_weight(f.taps, count ? count : f.length) + s.zero : 0);
    const char *from[BYTE_TAPS];
    vec weights[BYTE_TAPS];
    vec_round_each(held, &f.taps->weight, s.factor, weights);
    UNROLL for (int t = 0; t < held; t++) from[t] = f.from + f.taps[t].cell * f.from_cell;
    do {
        group lines[BYTE_TAPS], sums;
        UNROLL for (int t = 0; t < held; t++) {
            lines[t] = load_vectors(vectors, from[t]);
            from[t] = stepped(from[t], f.from_step);
        }
        finish_loads();
        UNROLL for (int t = 0; t < held; t++) add_tap(vectors, t == 0, &sums, lines[t], weights[t]);
        for (const rp_tap *tap = f.taps + held;
             !count && tap < f.taps + f.length && tap->cell != tap[-1].cell; tap++)
            add_tap(vectors, false, &sums, load_vectors(vectors, f.from + tap->cell * f.from_cell),
                    vec_round_i16(tap->weight * s.factor));
        f.from += f.from_step;
        UNROLL for (int i = 0; i < vectors * s.biased; i++) sums.val[i] =
            vec_add_i16(sums.val[i], bias);
        store_q6(s.type, f.to, vectors, sums.val);
        f.to = stepped(f.to, f.to_step);
    } while (next_step(held, &f, &s.last, from));
}

INLINE void across_vectors(int vectors, rp_byte_scaling s, const rp_fold *f) {
    if (f->length > BYTE_TAPS)
        across_bins(0, vectors, s, f);
    else
        WITH_CONSTANT_COUNT(f->length, across_bins, vectors, s, f);
}

#define DEFINE_ACROSS(name, result, is_biased)                                                     \
    NOINLINE void name(const rp_fold *f, const rp_byte_scaling *s) {                               \
        const rp_byte_scaling fixed = {.type = result,                                             \
                                       .last = s->last,                                            \
                                       .biased = is_biased,                                        \
                                       .factor = s->factor * (SUM_ONE * WEIGHT_ONE),               \
                                       .offset = s->offset * SUM_ONE,                              \
                                       .zero = s->zero * SUM_ONE};                                 \
        WITH_CONSTANT_VECTORS(s->width, across_vectors, fixed, f);                                 \
    }

DEFINE_ACROSS(to_unsigned, RP_U8, false)
DEFINE_ACROSS(to_signed, RP_I8, false)
DEFINE_ACROSS(biased_to_unsigned, RP_U8, true)
DEFINE_ACROSS(biased_to_signed, RP_I8, true)

static void across(const rp_fold *f, const rp_byte_scaling *s) {
    if (s->type == RP_U8)
        (s->biased ? biased_to_unsigned : to_unsigned)(f, s);
    else
        (s->biased ? biased_to_signed : to_signed)(f, s);
}

void PER_BACKEND(rp_init_bytes)(rp_loops *loops) { loops->bytes = (rp_byte_loops){down, across}; }
