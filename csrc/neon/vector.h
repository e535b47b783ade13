/* The vector layer in Armv8.0 NEON. simd.h says what each operation must do. */
#include <arm_neon.h>

#include "core/elements.h"

enum { VEC_FLOATS = 4 };
enum { MANY_VARIANTS = true };
typedef float32x4_t vec;
typedef float32x4x4_t group;

#define AS(lanes, v) vreinterpretq_##lanes##_f32(v)
#define FROM(lanes, ...) vreinterpretq_f32_##lanes((__VA_ARGS__))

/* The smallest L2 on the boards that we aim at, which all the cores of a cluster share. */
INLINE ptrdiff_t cache_bytes(int sharers) { return 512 * 1024 / sharers; }

INLINE group group_load(const char *p) { return vld1q_f32_x4((const float *)p); }
INLINE void group_store(char *p, group g) { vst1q_f32_x4((float *)p, g); }
/* Cortex-A cores stop allocating by themselves once they see whole lines written in order. */
INLINE void group_stream(char *p, group g) { group_store(p, g); }
INLINE void end_streaming(void) {}
/* Reading the output first would double its traffic, on a narrow bus that all the cores share. */
enum { FETCHES_OUTPUT = false };
INLINE bool streams_slowly(void) { return false; }
/* A little core can wait for only a few lines, and would stall on a burst. */
enum { FETCHES_IN_BURSTS = false };
INLINE void fetch_plane(const char *p) { __builtin_prefetch(p); }

/* The compiler would put each load just before its use, where an in-order core waits for it. */
INLINE void finish_loads(void) { __asm__ volatile("" ::: "memory"); }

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

INLINE vec vec_above(vec a, vec b) { return FROM(u32, vcgtq_f32(a, b)); }
INLINE vec vec_at_least(vec a, vec b) { return FROM(u32, vcgeq_f32(a, b)); }
INLINE vec vec_or(vec a, vec b) { return FROM(u32, vorrq_u32(AS(u32, a), AS(u32, b))); }
INLINE vec vec_and(vec a, vec b) { return FROM(u32, vandq_u32(AS(u32, a), AS(u32, b))); }
INLINE vec vec_select(vec mask, vec yes, vec no) { return vbslq_f32(AS(u32, mask), yes, no); }
INLINE unsigned vec_bits(vec mask) {
    return vaddvq_u32(vandq_u32(AS(u32, mask), (uint32x4_t){1, 2, 4, 8}));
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

INLINE vec vec_load_quads(const char *p, const int32_t *offsets) {
    return vec_load(p + offsets[0]);
}
INLINE vec vec_pick(vec bytes, vec which) {
    return vcvtq_f32_u32(vreinterpretq_u32_u8(vqtbl1q_u8(AS(u8, bytes), AS(u8, which))));
}

INLINE void vec_store_quads(char *p, ptrdiff_t to_last, vec v) {
    (void)to_last;
    vec_store(p, v);
}

/* A table lookup wants the index of each of a float's four bytes. */
INLINE vec vec_shuffle_of(const int32_t *i) {
    int32x4_t lanes = {i[0], i[1], i[2], i[3]};
    return FROM(s32, vmlaq_n_s32(vdupq_n_s32(0x03020100), lanes, 0x04040404));
}
enum { SHUFFLE_COST = 1 };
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

INLINE vec vec_widen(rp_type type, const char *p) {
    if (type == RP_F32)
        return vec_load(p);
    if (type == RP_F16)
        return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8((const uint8_t *)p)));
    uint8x8_t bytes = vreinterpret_u8_u32(vdup_n_u32(READ_AS(uint32_t, p)));
    if (type == RP_U8)
        return vcvtq_f32_u32(vmovl_u16(vget_low_u16(vmovl_u8(bytes))));
    return vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_u8(bytes)))));
}

INLINE void vec_store_halves(char *p, vec v) {
    vst1_u8((uint8_t *)p, vreinterpret_u8_f16(vcvt_f16_f32(v)));
}
