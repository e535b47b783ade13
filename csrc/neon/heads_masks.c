/* Masks in NEON: 8-bit prototypes summed exactly in integers, and enlarging by table lookups. */
#include <arm_neon.h>

#include "heads/mask_loops.h"
#include "neon/pointers.h"

/* The channels whose coefficients fill a register, and the most whose sum fits 32 bits. */
enum { CHANNELS = 8, MOST_CHANNELS = 1 << 14 };

INLINE int16x8_t widen(bool is_signed, uint8x8_t bytes) {
    return is_signed ? vmovl_s8(vreinterpret_s8_u8(bytes)) : vreinterpretq_s16_u16(vmovl_u8(bytes));
}

/* 8 or 16 adjacent cells, through all the planes. */
INLINE void sum_planes(bool is_signed, int cells, const rp_mask_window *w, const int16_t *whole,
                       const uint8_t *p, float *out) {
    const int32x4_t bias = vdupq_n_s32((int32_t)w->bias);
    int32x4_t sums[4] = {bias, bias, bias, bias};
    for (const int16_t *end = whole + w->channels; whole < end; whole += CHANNELS) {
        const int16x8_t coefficients = vld1q_s16(whole);
        uint8x16_t bytes[CHANNELS];
        UNROLL for (int c = 0; c < CHANNELS; c++) {
            bytes[c] = cells > 8 ? vld1q_u8(p) : vcombine_u8(vld1_u8(p), vdup_n_u8(0));
            p += w->prototypes.value_stride;
            KEEP_POINTER(p);
        }
        UNROLL for (int c = 0; c < CHANNELS; c++) {
            const int16x8_t factor = vdupq_n_s16(coefficients[c]);
            UNROLL for (int i = 0; i < cells / 4; i += 2) {
                int16x8_t v = widen(is_signed, i ? vget_high_u8(bytes[c]) : vget_low_u8(bytes[c]));
                sums[i] = vmlal_s16(sums[i], vget_low_s16(v), vget_low_s16(factor));
                sums[i + 1] = vmlal_high_s16(sums[i + 1], v, factor);
            }
        }
    }
    UNROLL for (int i = 0; i < cells / 4; i++) vst1q_f32(out + 4 * i, vcvtq_f32_s32(sums[i]));
}

/* 8 cells, each with its channels adjacent. */
INLINE void sum_pixels(bool is_signed, const rp_mask_window *w, const int16_t *whole,
                       const uint8_t *first, float *out) {
    int32x4_t sums[8] = {0};
    for (ptrdiff_t c = 0; c < w->channels; c += CHANNELS) {
        const int16x8_t coefficients = vld1q_s16(whole + c);
        const uint8_t *p = first + c;
        UNROLL for (int i = 0; i < 8; i++) {
            int16x8_t v = widen(is_signed, vld1_u8(p));
            p += w->prototypes.column_stride;
            KEEP_POINTER(p);
            sums[i] = vmlal_s16(sums[i], vget_low_s16(v), vget_low_s16(coefficients));
            sums[i] = vmlal_high_s16(sums[i], v, coefficients);
        }
    }
    UNROLL for (int i = 0; i < 8; i += 4) {
        int32x4_t totals =
            vpaddq_s32(vpaddq_s32(sums[i], sums[i + 1]), vpaddq_s32(sums[i + 2], sums[i + 3]));
        vst1q_f32(out + i, vaddq_f32(vcvtq_f32_s32(totals), vdupq_n_f32(w->bias)));
    }
}

INLINE void sum_window(bool is_signed, const rp_mask_window w, const int16_t *whole) {
    for (ptrdiff_t row = 0; row < w.rows; row++) {
        const uint8_t *first = (const uint8_t *)w.prototypes.data + row * w.prototypes.row_stride;
        float *out = w.logits + row * w.pitch;
        ptrdiff_t x = 0;
        if (w.prototypes.column_stride == 1) {
            for (; x + 16 <= w.columns; x += 16)
                sum_planes(is_signed, 16, &w, whole, first + x, out + x);
            if (x < w.columns)
                sum_planes(is_signed, 8, &w, whole, first + x, out + x);
        } else {
            for (; x < w.columns; x += 8)
                sum_pixels(is_signed, &w, whole, first + x * w.prototypes.column_stride, out + x);
        }
    }
}

bool rp_neon_sum_prototypes(const rp_mask_window *w, int16_t *whole) {
    const rp_anchor_values *v = &w->prototypes;
    if (type_size(v->type) != 1 || (v->column_stride != 1 && v->value_stride != 1) ||
        w->columns % WINDOW_STEP || w->channels % CHANNELS || w->channels > MOST_CHANNELS)
        return false;
    for (ptrdiff_t c = 0; c < w->channels; c++)
        whole[c] = (int16_t)w->coefficients[c];
    if (v->type == RP_I8)
        sum_window(true, *w, whole);
    else
        sum_window(false, *w, whole);
    return true;
}

/* The taps of NEON_STRIP pixels. Each four of them lie among four adjacent cells. */
typedef struct {
    ptrdiff_t first[4];
    uint8x16_t left[4], right[4];
    float32x4_t weights[4];
} strip;

INLINE strip strip_at(const rp_mask_taps *x, ptrdiff_t at) {
    strip s;
    UNROLL for (int i = 0; i < 4; i++) {
        const int32_t *cells = x->cells + at + 4 * i;
        int32x4_t lanes = vsubq_s32(vld1q_s32(cells), vdupq_n_s32(*cells));
        s.first[i] = *cells;
        s.left[i] = vreinterpretq_u8_s32(vmlaq_n_s32(vdupq_n_s32(0x03020100), lanes, 0x04040404));
        s.right[i] = vaddq_u8(s.left[i], vdupq_n_u8(4));
        s.weights[i] = vld1q_f32(x->weights + at + 4 * i);
    }
    return s;
}

INLINE float32x4x4_t enlarge_row(const strip *s, const float *logits) {
    float32x4x4_t row;
    UNROLL for (int i = 0; i < 4; i++) {
        uint8x16_t cells = vreinterpretq_u8_f32(vld1q_f32(logits + s->first[i]));
        float32x4_t left = vreinterpretq_f32_u8(vqtbl1q_u8(cells, s->left[i]));
        float32x4_t right = vreinterpretq_f32_u8(vqtbl1q_u8(cells, s->right[i]));
        row.val[i] = vfmaq_f32(left, vsubq_f32(right, left), s->weights[i]);
    }
    return row;
}

/* A byte of all ones for each positive value. */
INLINE uint8x16_t positive(float32x4x4_t v) {
    uint16x8_t m[4];
    UNROLL for (int i = 0; i < 4; i++) m[i] = vreinterpretq_u16_u32(vcgtzq_f32(v.val[i]));
    return vuzp1q_u8(vreinterpretq_u8_u16(vuzp1q_u16(m[0], m[1])),
                     vreinterpretq_u8_u16(vuzp1q_u16(m[2], m[3])));
}

INLINE uint8x16_t as_bools(uint8x16_t mask) { return vshrq_n_u8(mask, 7); }

/* Writes the same pixels to `rows` rows, and returns the row after them. */
INLINE uint8_t *repeat(uint8_t *out, ptrdiff_t width, ptrdiff_t rows, uint8x16_t pixels) {
    for (; rows >= 4; rows -= 4) {
        UNROLL for (int i = 0; i < 4; i++) {
            vst1q_u8(out, pixels);
            out += width;
            KEEP_POINTER(out);
        }
    }
    for (; rows > 0; rows--, out += width)
        vst1q_u8(out, pixels);
    return out;
}

/* Goes down the mask a strip at a time, so that an enlarged row of cells stays in registers.
 * Between rows of the same signs, as everywhere but on the outline, nothing is left to interpolate.
 */
void rp_neon_enlarge_mask(const rp_mask_window *window, const rp_mask_taps taps[2], int32_t *starts,
                          uint8_t *pixels) {
    const rp_mask_window w = *window;
    const rp_mask_taps x = taps[0], y = taps[1];
    /* The rows of pixels from starts[r] to starts[r + 1] lie between rows r and r + 1 of cells. */
    ptrdiff_t rows = 0;
    for (ptrdiff_t i = 0; i < y.count; i++)
        while (rows <= y.cells[i])
            starts[rows++] = (int32_t)i;
    starts[rows] = (int32_t)y.count;

    for (ptrdiff_t next = 0; next < x.count; next += NEON_STRIP) {
        const ptrdiff_t at = least(next, x.count - NEON_STRIP); /* the last strip overlaps */
        const strip s = strip_at(&x, at);
        const float *logits = w.logits;
        uint8_t *out = pixels + at;
        float32x4x4_t below = enlarge_row(&s, logits);
        for (ptrdiff_t row = 0; row < rows; row++) {
            const uint8x16_t signs = positive(below);
            const ptrdiff_t first = row;
            for (; row < rows; row++) {
                below = enlarge_row(&s, logits += w.pitch);
                if (vmaxvq_u32(vreinterpretq_u32_u8(veorq_u8(positive(below), signs))))
                    break;
            }
            out = repeat(out, x.count, starts[row] - starts[first], as_bools(signs));
            if (row == rows)
                break;

            const float32x4x4_t above = enlarge_row(&s, logits - w.pitch);
            for (ptrdiff_t i = starts[row], end = starts[row + 1]; i < end; i++, out += x.count) {
                float32x4x4_t between;
                UNROLL for (int k = 0; k < 4; k++) {
                    float32x4_t rise = vsubq_f32(below.val[k], above.val[k]);
                    between.val[k] = vfmaq_n_f32(above.val[k], rise, y.weights[i]);
                }
                vst1q_u8(out, as_bools(positive(between)));
            }
        }
    }
}
