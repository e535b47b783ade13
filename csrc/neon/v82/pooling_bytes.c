/* 8-bit sums whose second fold is in float16 lanes. The larger Armv8.2 cores multiply those four
 * times as fast as they do 16-bit integers.
 *
 * The bits of a float16 below 2^11 count in equal steps, so an 11-bit integer needs no conversion,
 * in or out. Both folds therefore work on bytes made unsigned: the first leaves its sums divided by
 * 32, and the second its results times 8. */
#include "pooling/loops/bytes.h"

INLINE void down_taps(int count, rp_type type, const rp_byte_rows *job) {
    const rp_byte_rows r = *job;
    int total = 0;
    UNROLL for (int t = 0; t < count; t++) total += r.weights[t];
    const uint16x8_t offset = vdupq_n_u16((uint16_t)(128 * total));
    byte_taps held = hold_taps(count, job);
    char *to = r.to;
    ptrdiff_t steps = r.steps;
    do {
        wide_line sums = sum_bytes(type, count, &held, r.from_step);
        EACH_WIDE (i) {
            uint16x8_t v = AS(u16, WIDE(sums, i));
            WIDE(sums, i) = FROM(u16, vrshrq_n_u16(type == RP_U8 ? v : vaddq_u16(v, offset), 5));
        }
        to = store_wide(to, sums, r.to_step);
    } while (--steps);
}

static void down(rp_type type, const rp_byte_rows *rows) {
    if (type == RP_U8)
        WITH_CONSTANT_COUNT(rows->count, down_taps, RP_U8, rows);
    else
        WITH_CONSTANT_COUNT(rows->count, down_taps, RP_I8, rows);
}

INLINE void across_bin(int count, rp_type type, bool lines, float factor, rp_fold f) {
    const int vectors = lines ? GROUP_VECS : 1;
    const char *from[BYTE_TAPS];
    float16x8_t weights[BYTE_TAPS];
    UNROLL for (int t = 0; t < count; t++) {
        from[t] = f.from + f.taps[t].cell * f.from_cell;
        weights[t] = vdupq_n_f16((float16_t)(f.taps[t].weight * factor));
    }
    do {
        float16x8_t sums[2 * GROUP_VECS];
        UNROLL for (int t = 0; t < count; t++) {
            wide_line line = load_lanes(lines, from + t, f.from_step);
            finish_loads();
            UNROLL for (int i = 0; i < 2 * vectors; i++) {
                float16x8_t v = AS(f16, WIDE(line, i));
                sums[i] = t ? vfmaq_f16(sums[i], v, weights[t]) : vmulq_f16(v, weights[t]);
            }
        }
        group bytes;
        UNROLL for (int i = 0; i < vectors; i++) {
            uint8x16_t v = vqrshrn_high_n_u16(vqrshrn_n_u16(vreinterpretq_u16_f16(sums[2 * i]), 3),
                                              vreinterpretq_u16_f16(sums[2 * i + 1]), 3);
            bytes.val[i] = FROM(u8, type == RP_U8 ? v : veorq_u8(v, vdupq_n_u8(128)));
        }
        if (lines)
            group_store(f.to, bytes);
        else
            vec_store(f.to, bytes.val[0]);
        f.to = stepped(f.to, f.to_step);
    } while (--f.steps);
}

INLINE void across_bins(int count, rp_type type, bool lines, float factor, const rp_fold *job) {
    for (rp_fold f = *job; f.bins > 0; f.bins--, f.taps += f.length, f.to += f.to_bin) {
        if (count > 2 && f.taps[count - 1].cell == f.taps[count - 2].cell)
            across_bin(count - 1, type, lines, factor, f);
        else
            across_bin(count, type, lines, factor, f);
    }
}

INLINE void across_as(rp_type type, const rp_fold *f, const rp_byte_scaling *s) {
    if (s->lines)
        WITH_CONSTANT_COUNT(f->length, across_bins, type, true, 8 * s->factor, f);
    else
        WITH_CONSTANT_COUNT(f->length, across_bins, type, false, 8 * s->factor, f);
}

/* Takes at most BYTE_TAPS taps, and no bias. */
static void across(const rp_fold *f, const rp_byte_scaling *s) {
    if (s->type == RP_U8)
        across_as(RP_U8, f, s);
    else
        across_as(RP_I8, f, s);
}

void rp_init_bytes_v82(rp_loops *loops) { loops->half_bytes = (rp_byte_loops){down, across}; }
