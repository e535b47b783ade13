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
        to = store_wide(to, sums, r.to_step);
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

#define EACH_LANES(i, s) UNROLL for (int i = 0; i < 2 + (s).lines * (2 * GROUP_VECS - 2); i++)

INLINE void add_tap(rp_byte_scaling s, bool first, wide_line *sums, wide_line line, vec weight) {
    EACH_LANES (i, s)
        WIDE(line, i) = vec_mul_q15(WIDE(line, i), weight);
    EACH_LANES (i, s)
        WIDE(*sums, i) = first ? WIDE(line, i) : vec_add_i16(WIDE(*sums, i), WIDE(line, i));
}

/* `count` is the bin's taps, or 0 if that is not a constant. */
INLINE void across_bin(int count, rp_byte_scaling s, rp_fold f, const rp_tap *taps, char *to) {
    const ptrdiff_t length = count ? count : distinct_taps(taps, f.length);
    const vec bias = vec_round_i16(s.biased ? s.offset * weight_of(taps, length) + s.zero : 0);
    const char *from[BYTE_TAPS];
    vec weights[BYTE_TAPS];
    const int held = count ? count : BYTE_TAPS - 1;
    UNROLL for (int t = 0; t < held; t++) {
        from[t] = f.from + taps[t].cell * f.from_cell;
        weights[t] = vec_round_i16(taps[t].weight * s.factor);
    }
    do {
        wide_line sums;
        UNROLL for (int t = 0; t < held; t++) {
            wide_line line = load_lanes(s.lines, from + t, f.from_step);
            finish_loads();
            add_tap(s, t == 0, &sums, line, weights[t]);
        }
        for (ptrdiff_t t = held; t < length; t++) {
            const char *p = f.from + taps[t].cell * f.from_cell;
            add_tap(s, false, &sums, load_lanes(s.lines, &p, LINE),
                    vec_round_i16(taps[t].weight * s.factor));
        }
        f.from += f.from_step;
        EACH_LANES (i, s)
            WIDE(sums, i) = s.biased ? vec_add_i16(WIDE(sums, i), bias) : WIDE(sums, i);
        if (s.lines) {
            group bytes;
            EACH_VEC (i)
                bytes.val[i] = vec_narrow_q6(s.type, WIDE(sums, 2 * i), WIDE(sums, 2 * i + 1));
            group_store(to, bytes);
        } else {
            vec_store(to, vec_narrow_q6(s.type, WIDE(sums, 0), WIDE(sums, 1)));
        }
        to = stepped(to, f.to_step);
    } while (--f.steps);
}

INLINE void across_bins(int count, rp_byte_scaling s, const rp_fold *job) {
    rp_fold f = *job;
    for (; f.bins > 0; f.bins--, f.taps += f.length, f.to += f.to_bin) {
        if (count > 2 && f.taps[count - 1].cell == f.taps[count - 2].cell)
            across_bin(count - 1, s, f, f.taps, f.to);
        else
            across_bin(count, s, f, f.taps, f.to);
    }
}

INLINE void across_as(rp_type type, bool lines, bool biased, const rp_fold *f,
                      const rp_byte_scaling *s) {
    const rp_byte_scaling fixed = {type,
                                   lines,
                                   biased,
                                   s->factor * (SUM_ONE * WEIGHT_ONE),
                                   s->offset * SUM_ONE,
                                   s->zero * SUM_ONE};
    if (f->length > BYTE_TAPS)
        across_bins(0, fixed, f);
    else
        WITH_CONSTANT_COUNT(f->length, across_bins, fixed, f);
}

#define DEFINE_ACROSS(name, type, lines)                                                           \
    NOINLINE void name(const rp_fold *f, const rp_byte_scaling *s) {                               \
        if (s->biased)                                                                             \
            across_as(type, lines, true, f, s);                                                    \
        else                                                                                       \
            across_as(type, lines, false, f, s);                                                   \
    }

DEFINE_ACROSS(unsigned_lines, RP_U8, true)
DEFINE_ACROSS(unsigned_vectors, RP_U8, false)
DEFINE_ACROSS(signed_lines, RP_I8, true)
DEFINE_ACROSS(signed_vectors, RP_I8, false)

static void across(const rp_fold *f, const rp_byte_scaling *s) {
    if (s->type == RP_U8)
        (s->lines ? unsigned_lines : unsigned_vectors)(f, s);
    else
        (s->lines ? signed_lines : signed_vectors)(f, s);
}

void PER_BACKEND(rp_init_bytes)(rp_loops *loops) { loops->bytes = (rp_byte_loops){down, across}; }
