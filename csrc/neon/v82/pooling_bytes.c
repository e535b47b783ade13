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
        to = store_wide(to, sums, r.to_gap);
    } while (--steps);
}

static void down(rp_type type, const rp_byte_rows *rows) {
    if (type == RP_U8)
        WITH_CONSTANT_COUNT(rows->count, down_taps, RP_U8, rows);
    else
        WITH_CONSTANT_COUNT(rows->count, down_taps, RP_I8, rows);
}

INLINE void across_bin(int count, int vectors, rp_byte_scaling s, rp_fold f) {
    const float16x4_t each =
        vcvt_f16_f32(vmulq_n_f32(vld2q_f32((const float *)f.taps).val[1], s.factor));
    const float16x8_t weights[] = {vdupq_lane_f16(each, 0), vdupq_lane_f16(each, 1),
                                   vdupq_lane_f16(each, 2), vdupq_lane_f16(each, 3)};
    const char *from[BYTE_TAPS];
    UNROLL for (int t = 0; t < count; t++) from[t] = f.from + f.taps[t].cell * f.from_cell;
    do {
        group lines[BYTE_TAPS];
        UNROLL for (int t = 0; t < count; t++) {
            lines[t] = load_vectors(vectors, from[t]);
            from[t] = stepped(from[t], f.from_step);
        }
        finish_loads();
        float16x8_t sums[GROUP_VECS];
        UNROLL for (int t = 0; t < count; t++) {
            UNROLL for (int i = 0; i < vectors; i++) {
                float16x8_t v = AS(f16, lines[t].val[i]);
                sums[i] = t ? vfmaq_f16(sums[i], v, weights[t]) : vmulq_f16(v, weights[t]);
            }
        }
        uint8x16_t bytes[2];
        UNROLL for (int i = 0; i < vectors; i += 2) {
            uint16x8_t low = vreinterpretq_u16_f16(sums[i]),
                       high = vreinterpretq_u16_f16(sums[i + (vectors > 1)]);
            uint8x16_t v = vqrshrn_high_n_u16(vqrshrn_n_u16(low, 3), high, 3);
            bytes[i / 2] = s.type == RP_U8 ? v : veorq_u8(v, vdupq_n_u8(128));
        }
        store_narrowed(f.to, vectors, bytes);
        f.to = stepped(f.to, f.to_step);
    } while (next_step(count, &f, &s.last, from));
}

INLINE void across_vectors(int vectors, rp_type type, const rp_fold *f, const rp_byte_scaling *s) {
    const rp_byte_scaling fixed = {.type = type, .last = s->last, .factor = 8 * s->factor};
    WITH_CONSTANT_COUNT(f->length, across_bins, vectors, fixed, f);
}

/* Takes at most BYTE_TAPS taps, and no bias. */
static void across(const rp_fold *f, const rp_byte_scaling *s) {
    if (s->type == RP_U8)
        WITH_CONSTANT_VECTORS(s->width, across_vectors, RP_U8, f, s);
    else
        WITH_CONSTANT_VECTORS(s->width, across_vectors, RP_I8, f, s);
}

void rp_init_bytes_v82(rp_loops *loops) { loops->half_bytes = (rp_byte_loops){down, across}; }
