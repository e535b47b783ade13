/* The vector layer in Armv8.0 NEON. simd.h says what each operation must do. */
#include <arm_neon.h>

#include "core/elements.h"

enum { VEC_FLOATS = 4 };
typedef float32x4_t vec;
typedef float32x4x4_t group;

#define AS(lanes, v) vreinterpretq_##lanes##_f32(v)
#define FROM(lanes, ...) vreinterpretq_f32_##lanes((__VA_ARGS__))

INLINE group group_load(const char *p) { return vld1q_f32_x4((const float *)p); }
INLINE void group_store(char *p, group g) { vst1q_f32_x4((float *)p, g); }
INLINE void prefetch_plane(const char *p) { __builtin_prefetch(p); }

/* The compiler would put each load just before its use, where an in-order core waits for it. */
INLINE void finish_loads(void) { __asm__ volatile("" ::: "memory"); }

INLINE vec finished(vec v) {
    __asm__ volatile("" : "+w"(v));
    return v;
}

/* Hiding the sum keeps it in its own register, where the load or store can update it for free. */
INLINE char *stepped(const char *p, ptrdiff_t bytes) {
    char *next = (char *)p + bytes;
    __asm__("" : "+r"(next));
    return next;
}

INLINE vec vec_load(const char *p) { return FROM(u8, vld1q_u8((const uint8_t *)p)); }
INLINE void vec_store(char *p, vec v) { vst1q_u8((uint8_t *)p, AS(u8, v)); }
INLINE vec vec_splat(float v) { return vdupq_n_f32(v); }
INLINE vec vec_splat_int(int32_t v) { return FROM(s32, vdupq_n_s32(v)); }
INLINE vec vec_of(const float *v) { return (vec){v[0], v[1], v[2], v[3]}; }
INLINE float half_to_float(const char *p) { return (float)READ_AS(__fp16, p); }

INLINE vec vec_add(vec a, vec b) { return vaddq_f32(a, b); }
INLINE vec vec_add_int(vec a, vec b) { return FROM(s32, vaddq_s32(AS(s32, a), AS(s32, b))); }
INLINE vec vec_sub(vec a, vec b) { return vsubq_f32(a, b); }
INLINE vec vec_mul(vec a, vec b) { return vmulq_f32(a, b); }
INLINE vec vec_div(vec a, vec b) { return vdivq_f32(a, b); }
INLINE vec vec_mul_add(vec sum, vec a, vec b) { return vfmaq_f32(sum, a, b); }
INLINE vec vec_min(vec a, vec b) { return vminnmq_f32(a, b); }
INLINE vec vec_max(vec a, vec b) { return vmaxnmq_f32(a, b); }
INLINE vec vec_max_i16(vec a, vec b) { return FROM(s16, vmaxq_s16(AS(s16, a), AS(s16, b))); }
INLINE vec vec_max_u8(vec a, vec b) { return FROM(u8, vmaxq_u8(AS(u8, a), AS(u8, b))); }
INLINE vec vec_max_i8(vec a, vec b) { return FROM(s8, vmaxq_s8(AS(s8, a), AS(s8, b))); }
#ifdef __ARM_FEATURE_FP16_VECTOR_ARITHMETIC
INLINE vec vec_max_f16(vec a, vec b) { return FROM(f16, vmaxnmq_f16(AS(f16, a), AS(f16, b))); }
#endif

INLINE vec vec_above(vec a, vec b) { return FROM(u32, vcgtq_f32(a, b)); }
INLINE vec vec_at_least(vec a, vec b) { return FROM(u32, vcgeq_f32(a, b)); }
INLINE vec vec_or(vec a, vec b) { return FROM(u32, vorrq_u32(AS(u32, a), AS(u32, b))); }
INLINE vec vec_select(vec mask, vec yes, vec no) { return vbslq_f32(AS(u32, mask), yes, no); }
INLINE unsigned vec_bits(vec mask) {
    return vaddvq_u32(vandq_u32(AS(u32, mask), (uint32x4_t){1, 2, 4, 8}));
}

INLINE vec vec_splat_i16(int v) { return FROM(s16, vdupq_n_s16((int16_t)v)); }
INLINE vec vec_round_i16(float v) {
    return FROM(s16, vdupq_lane_s16(vreinterpret_s16_s32(vcvtn_s32_f32(vdup_n_f32(v))), 0));
}
INLINE vec vec_add_i16(vec a, vec b) { return FROM(s16, vqaddq_s16(AS(s16, a), AS(s16, b))); }
INLINE vec vec_mul_q15(vec a, vec b) { return FROM(s16, vqrdmulhq_s16(AS(s16, a), AS(s16, b))); }
INLINE vec vec_halve_u16(vec v) { return FROM(u16, vrshrq_n_u16(AS(u16, v), 1)); }
INLINE vec vec_byte_weight(int weight) {
    vec v = FROM(u8, vdupq_n_u8((uint8_t)weight));
    __asm__("" : "+w"(v)); /* or its two halves would each get a register */
    return v;
}

INLINE void vec_mul_bytes(rp_type type, bool add, vec bytes, vec weight, vec *sums) {
#define PRODUCTS(narrow, wide)                                                                     \
    __typeof__(AS(narrow, bytes)) b = AS(narrow, bytes), w = AS(narrow, weight);                   \
    sums[0] = FROM(                                                                                \
        wide, add ? vmlal_##narrow(AS(wide, sums[0]), vget_low_##narrow(b), vget_low_##narrow(w))  \
                  : vmull_##narrow(vget_low_##narrow(b), vget_low_##narrow(w)));                   \
    sums[1] =                                                                                      \
        FROM(wide, add ? vmlal_high_##narrow(AS(wide, sums[1]), b, w) : vmull_high_##narrow(b, w))
    if (type == RP_U8) {
        PRODUCTS(u8, u16);
    } else {
        PRODUCTS(s8, s16);
    }
#undef PRODUCTS
}

/* Stores the bytes that 1, 2 or 4 vectors of 16-bit lanes have become. */
INLINE void store_narrowed(char *p, int count, const uint8x16_t *bytes) {
    if (count == 1)
        vst1_u8((uint8_t *)p, vget_low_u8(bytes[0]));
    else if (count == 2)
        vst1q_u8((uint8_t *)p, bytes[0]);
    else
        vst1q_u8_x2((uint8_t *)p, ((uint8x16x2_t){{bytes[0], bytes[1]}}));
}

INLINE void vec_round_each(int count, const float *floats, float factor, vec *rounded) {
    int32x4_t whole = vcvtnq_s32_f32(vmulq_n_f32(vld2q_f32(floats - 1).val[1], factor));
    int16x8_t lanes = vreinterpretq_s16_s32(whole);
    const int16x8_t each[] = {vdupq_laneq_s16(lanes, 0), vdupq_laneq_s16(lanes, 2),
                              vdupq_laneq_s16(lanes, 4), vdupq_laneq_s16(lanes, 6)};
    UNROLL for (int i = 0; i < count; i++) rounded[i] = FROM(s16, each[i]);
}

INLINE void store_q6(rp_type type, char *p, int count, const vec *v) {
    uint8x16_t bytes[2];
    UNROLL for (int i = 0; i < count; i += 2) {
        int16x8_t low = AS(s16, v[i]), high = AS(s16, v[i + (count > 1)]);
        bytes[i / 2] =
            type == RP_U8 ? vqrshrun_high_n_s16(vqrshrun_n_s16(low, 6), high, 6)
                          : vreinterpretq_u8_s8(vqrshrn_high_n_s16(vqrshrn_n_s16(low, 6), high, 6));
    }
    store_narrowed(p, count, bytes);
}

/* A key is the magnitude, negated if the sign is set. Two instructions undo that. */
INLINE vec vec_halves_to_keys(vec v) {
    int16x8_t size = vandq_s16(AS(s16, v), vdupq_n_s16(0x7fff)), sign = vshrq_n_s16(AS(s16, v), 15);
    uint16x8_t nan = vcgtq_s16(size, vdupq_n_s16(0x7c00));
    return FROM(s16, vbslq_s16(nan, vdupq_n_s16(-0x7c00), vsubq_s16(veorq_s16(size, sign), sign)));
}

/* Of vbslq with a constant mask, Clang would make three instructions. Inserting the four signs
 * together spares an in-order core the wait for each magnitude. */
INLINE group group_keys_to_halves(group keys) {
    group g;
    UNROLL for (int i = 0; i < 4; i++) g.val[i] = FROM(s16, vabsq_s16(AS(s16, keys.val[i])));
    __asm__("bit %0.16b, %4.16b, %8.16b\n\tbit %1.16b, %5.16b, %8.16b\n\t"
            "bit %2.16b, %6.16b, %8.16b\n\tbit %3.16b, %7.16b, %8.16b"
            : "+&w"(g.val[0]), "+&w"(g.val[1]), "+&w"(g.val[2]), "+&w"(g.val[3])
            : "w"(keys.val[0]), "w"(keys.val[1]), "w"(keys.val[2]), "w"(keys.val[3]),
              "w"(vdupq_n_u16(0x8000)));
    return g;
}

/* A table lookup wants the index of each of a float's four bytes. */
INLINE vec vec_shuffle_of(const int32_t *i) {
    int32x4_t lanes = {i[0], i[1], i[2], i[3]};
    return FROM(s32, vmlaq_n_s32(vdupq_n_s32(0x03020100), lanes, 0x04040404));
}
INLINE vec vec_shuffle(int count, const vec *from, vec how) {
#define TABLE(i) AS(u8, from[i])
    switch (count) {
    case 1: return FROM(u8, vqtbl1q_u8(TABLE(0), AS(u8, how)));
    case 2: return FROM(u8, vqtbl2q_u8((uint8x16x2_t){{TABLE(0), TABLE(1)}}, AS(u8, how)));
    case 3:
        return FROM(u8, vqtbl3q_u8((uint8x16x3_t){{TABLE(0), TABLE(1), TABLE(2)}}, AS(u8, how)));
    default:
        return FROM(
            u8, vqtbl4q_u8((uint8x16x4_t){{TABLE(0), TABLE(1), TABLE(2), TABLE(3)}}, AS(u8, how)));
    }
#undef TABLE
}

INLINE int16x8_t less_zero(rp_type type, uint8x8_t bytes, int zero) {
    return type == RP_U8 ? vreinterpretq_s16_u16(vsubl_u8(bytes, vdup_n_u8((uint8_t)zero)))
                         : vsubl_s8(vreinterpret_s8_u8(bytes), vdup_n_s8((int8_t)zero));
}
INLINE vec low_floats(int16x8_t v) { return vcvtq_f32_s32(vmovl_s16(vget_low_s16(v))); }
INLINE vec high_floats(int16x8_t v) { return vcvtq_f32_s32(vmovl_high_s16(v)); }

/* With no zero point to subtract, one lookup spreads four bytes over the lanes. */
#define PLAIN_BYTES(type, zero) (type == RP_U8 && __builtin_constant_p(zero) && zero == 0)
INLINE vec four_floats(uint8x16_t bytes, uint32_t first) {
    const uint32x4_t lanes = (uint32x4_t){0, 1, 2, 3} + (0xffffff00 + first);
    return vcvtq_f32_u32(vreinterpretq_u32_u8(vqtbl1q_u8(bytes, vreinterpretq_u8_u32(lanes))));
}

INLINE vec vec_widen(rp_type type, const char *p, int zero) {
    if (PLAIN_BYTES(type, zero))
        return four_floats(vreinterpretq_u8_u32((uint32x4_t){READ_AS(uint32_t, p)}), 0);
    if (type == RP_F32)
        return vec_load(p);
    if (type == RP_F16)
        return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8((const uint8_t *)p)));
    return low_floats(less_zero(type, vreinterpret_u8_u32(vdup_n_u32(READ_AS(uint32_t, p))), zero));
}

INLINE group group_widen(rp_type type, const char *p, int zero) {
    if (type == RP_F32)
        return group_load(p);
    if (PLAIN_BYTES(type, zero)) {
        const uint8x16_t b = AS(u8, vec_load(p));
        return (group){
            {four_floats(b, 0), four_floats(b, 4), four_floats(b, 8), four_floats(b, 12)}};
    }
    if (type != RP_F16) {
        const int16x8_t a = less_zero(type, vld1_u8((const uint8_t *)p), zero);
        const int16x8_t b = less_zero(type, vld1_u8((const uint8_t *)p + 8), zero);
        return (group){{low_floats(a), high_floats(a), low_floats(b), high_floats(b)}};
    }
    uint16x8x2_t bits = vld1q_u16_x2((const uint16_t *)p);
    float16x8_t a = vreinterpretq_f16_u16(bits.val[0]), b = vreinterpretq_f16_u16(bits.val[1]);
    return (group){{vcvt_f32_f16(vget_low_f16(a)), vcvt_high_f32_f16(a),
                    vcvt_f32_f16(vget_low_f16(b)), vcvt_high_f32_f16(b)}};
}

INLINE void group_store_halves(char *p, group g) {
    float16x8_t a = vcvt_high_f16_f32(vcvt_f16_f32(g.val[0]), g.val[1]);
    float16x8_t b = vcvt_high_f16_f32(vcvt_f16_f32(g.val[2]), g.val[3]);
    vst1q_u16_x2((uint16_t *)p,
                 ((uint16x8x2_t){{vreinterpretq_u16_f16(a), vreinterpretq_u16_f16(b)}}));
}
