/* Converting sampled pixels and storing them, and the table of all the NEON frame kernels. */
#include "neon/frames_kernels.h"

/* Colour */

INLINE uint8x16_t to_levels(int16x8_t low, int16x8_t high) {
    return vqrshrun_high_n_s16(vqrshrun_n_s16(low, 6), high, 6);
}

/* Sixteen pixels from their luma, and their chroma as (value - 128) * 256. */
INLINE uint8x16x3_t color_of(rp_yuv_weights w, uint8x16_t y, const int16x8_t *a,
                             const int16x8_t *b) {
    uint8x16_t gain = vdupq_n_u8(w.luma);
    uint16x8_t scaled[2] = {vmull_u8(vget_low_u8(y), vget_low_u8(gain)), vmull_high_u8(y, gain)};
    int16x8_t first[2], green[2], third[2];
    UNROLL
    for (int h = 0; h < 2; h++) {
        int16x8_t luma = vreinterpretq_s16_u16(vhsubq_u16(scaled[h], vdupq_n_u16(w.black)));
        first[h] = vqaddq_s16(luma, vqrdmulhq_n_s16(a[h], w.first_a));
        green[h] = vaddq_s16(vaddq_s16(luma, vqrdmulhq_n_s16(a[h], w.green_a)),
                             vqrdmulhq_n_s16(b[h], w.green_b));
        third[h] = vqaddq_s16(luma, vqrdmulhq_n_s16(b[h], w.third_b));
    }
    return (uint8x16x3_t){{to_levels(first[0], first[1]), to_levels(green[0], green[1]),
                           to_levels(third[0], third[1])}};
}

INLINE void widen_chroma(uint8x16_t chroma, int16x8_t *halves) {
    int8x16_t centred = vreinterpretq_s8_u8(veorq_u8(chroma, vdupq_n_u8(128)));
    halves[0] = vshll_n_s8(vget_low_s8(centred), 8);
    halves[1] = vshll_high_n_s8(centred, 8);
}

INLINE void convert_yuv(bool paired, rp_yuv_weights weights, const uint8_t *y, const uint8_t *a,
                        const uint8_t *b, ptrdiff_t count, uint8_t *out) {
    for (ptrdiff_t i = 0; i < count; i += 16, out += 48) {
        uint8x16x2_t chroma =
            paired ? vld2q_u8(a + 2 * i) : (uint8x16x2_t){{vld1q_u8(a + i), vld1q_u8(b + i)}};
        int16x8_t wide_a[2], wide_b[2];
        widen_chroma(chroma.val[0], wide_a);
        widen_chroma(chroma.val[1], wide_b);
        vst3q_u8(out, color_of(weights, vld1q_u8(y + i), wide_a, wide_b));
    }
}

static void yuv_to_color(const rp_yuv_weights *weights, const uint8_t *y, const uint8_t *a,
                         const uint8_t *b, ptrdiff_t count, uint8_t *out) {
    if (b)
        convert_yuv(false, *weights, y, a, b, count, out);
    else
        convert_yuv(true, *weights, y, a, b, count, out);
}

/* The sums of sixteen pixels by the high or the low bytes of the weights. */
INLINE uint16x8x2_t weigh(uint8x16x3_t rgb, int shift) {
    const int weights[3] = {GRAY_RED, GRAY_GREEN, GRAY_BLUE};
    uint16x8x2_t sums = {{vdupq_n_u16(0), vdupq_n_u16(0)}};
    UNROLL
    for (int c = 0; c < 3; c++) {
        uint8x16_t weight = vdupq_n_u8((uint8_t)(weights[c] >> shift));
        sums.val[0] = vmlal_u8(sums.val[0], vget_low_u8(rgb.val[c]), vget_low_u8(weight));
        sums.val[1] = vmlal_high_u8(sums.val[1], rgb.val[c], weight);
    }
    return sums;
}

static void rgb_to_gray(const uint8_t *rgb, ptrdiff_t count, uint8_t *out) {
    for (ptrdiff_t i = 0; i < count; i += 16, rgb += 48) {
        uint8x16x3_t pixels = vld3q_u8(rgb);
        uint16x8x2_t coarse = weigh(pixels, 8), fine = weigh(pixels, 0);
        uint8x8_t low = vrshrn_n_u16(vsraq_n_u16(coarse.val[0], fine.val[0], 8), 8);
        vst1q_u8(out + i, vrshrn_high_n_u16(low, vsraq_n_u16(coarse.val[1], fine.val[1], 8), 8));
    }
}

/* Storing */

typedef struct {
    /* Of each channel, or, when channels are interleaved, of the vectors that start with it. */
    float32x4_t mean[3], gain[3];
    int16x8_t zero_point;
    uint8x16_t flip;
} constants;

INLINE constants constants_of(bool planar, const rp_encoding *encoding) {
    constants k = {.zero_point = vdupq_n_s16(encoding->zero_point),
                   .flip = vdupq_n_u8(encoding->flip)};
    const float *mean = encoding->mean, *gain = encoding->gain;
    UNROLL
    for (int c = 0; c < 3; c++) {
        int next = planar ? c : (c + 1) % 3, last = planar ? c : (c + 2) % 3;
        k.mean[c] = (float32x4_t){mean[c], mean[next], mean[last], mean[c]};
        k.gain[c] = (float32x4_t){gain[c], gain[next], gain[last], gain[c]};
    }
    return k;
}

/* Stores sixteen levels, the first of which is of `channel`. */
INLINE void store_vector(rp_store_rule rule, bool planar, const constants *k, int channel,
                         uint8x16_t levels, char *out) {
    if (rule == STORE_BYTES) {
        vst1q_u8((uint8_t *)out, veorq_u8(levels, k->flip));
        return;
    }
    float16x8_t scaled[2] = {vreinterpretq_f16_u16(vmovl_u8(vget_low_u8(levels))),
                             vreinterpretq_f16_u16(vmovl_high_u8(levels))};
    float32x4x4_t values;
    UNROLL
    for (int v = 0; v < 4; v++) {
        int c = planar ? channel : (channel + v) % 3;
        float32x4_t wide =
            v % 2 ? vcvt_high_f32_f16(scaled[v / 2]) : vcvt_f32_f16(vget_low_f16(scaled[v / 2]));
        values.val[v] = vmulq_f32(vsubq_f32(wide, k->mean[c]), k->gain[c]);
    }
    if (rule == STORE_FLOATS) {
        vst1q_f32_x4((float *)out, values);
    } else if (rule == STORE_HALVES) {
        UNROLL
        for (int h = 0; h < 2; h++) {
            float16x4_t low = vcvt_f16_f32(values.val[2 * h]);
            vst1q_u16((uint16_t *)out + 8 * h,
                      vreinterpretq_u16_f16(vcvt_high_f16_f32(low, values.val[2 * h + 1])));
        }
    } else {
        int16x8_t steps[2];
        UNROLL
        for (int h = 0; h < 2; h++) {
            int16x4_t low = vqmovn_s32(vcvtnq_s32_f32(values.val[2 * h]));
            steps[h] = vqaddq_s16(vqmovn_high_s32(low, vcvtnq_s32_f32(values.val[2 * h + 1])),
                                  k->zero_point);
        }
        int8x16_t bytes = vqmovn_high_s16(vqmovn_s16(steps[0]), steps[1]);
        vst1q_u8((uint8_t *)out, veorq_u8(vreinterpretq_u8_s8(bytes), k->flip));
    }
}

/* Stores 48 levels at a time, of which there are at least that many. The last step goes back over
 * some, so as to end with them. */
INLINE void store_levels(rp_store_rule rule, bool planar, const rp_encoding *encoding,
                         const uint8_t *levels, ptrdiff_t count, char *out) {
    const constants k = constants_of(planar, encoding);
    ptrdiff_t size = rule == STORE_FLOATS ? 4 : rule == STORE_HALVES ? 2 : 1;
    ptrdiff_t gap = planar ? encoding->plane_bytes : 16 * size, advance = (planar ? 16 : 48) * size;
    const uint8_t *end = levels + count;
    for (ptrdiff_t steps = count / 48; steps; steps = levels < end) {
        ptrdiff_t back = most(levels + 48 - end, 0);
        levels -= back, out -= (planar ? back / 3 : back) * size;
        char *outs[3] = {out, out + gap, out + 2 * gap};
        out += steps * advance;
        for (; steps; steps--, levels += 48) {
            uint8x16x3_t vectors = planar ? vld3q_u8(levels) : vld1q_u8_x3(levels);
            UNROLL
            for (int c = 0; c < 3; c++) {
                store_vector(rule, planar, &k, c, vectors.val[c], outs[c]);
                outs[c] += advance;
                KEEP_POINTER(outs[c]);
            }
        }
    }
}

INLINE void store_by(rp_store_rule rule, const rp_encoding *encoding, const uint8_t *levels,
                     ptrdiff_t count, char *out) {
    if (encoding->plane_bytes)
        store_levels(rule, true, encoding, levels, count, out);
    else
        store_levels(rule, false, encoding, levels, count, out);
}

static void store(const rp_encoding *encoding, const uint8_t *pixels, ptrdiff_t count, char *out) {
    ptrdiff_t levels = count * encoding->channels;
    if (levels < 48) {
        rp_plain_frame_kernels.store(encoding, pixels, count, out);
        return;
    }
    switch (encoding->rule) {
    case STORE_BYTES: store_by(STORE_BYTES, encoding, pixels, levels, out); break;
    case STORE_QUANTIZED: store_by(STORE_QUANTIZED, encoding, pixels, levels, out); break;
    case STORE_HALVES: store_by(STORE_HALVES, encoding, pixels, levels, out); break;
    case STORE_FLOATS: store_by(STORE_FLOATS, encoding, pixels, levels, out); break;
    }
}

const rp_frame_kernels rp_neon_frame_kernels = {
    rp_neon_plan_resize,  rp_neon_resize, rp_neon_trace, rp_neon_gather,
    rp_neon_blend_border, yuv_to_color,   rgb_to_gray,   store,
};
