/* The vector layer in plain C. simd.h says what each operation must do. */
#include "core/elements.h"

enum { VEC_FLOATS = 4 };
typedef struct {
    float lane[VEC_FLOATS];
} vec;

#define EACH_LANE(i) UNROLL for (int i = 0; i < VEC_FLOATS; i++)
/* A loop over narrow lanes is left for the compiler to vectorize. Unrolled first, the copies of
 * such loops would be a sixth of the wheel. */
#define ROLLED _Pragma("GCC unroll 1")

/* These define an operation on two vectors by an expression in their lanes `a` and `b`. */
#define FLOATWISE(name, expression)                                                                \
    INLINE vec name(vec left, vec right) {                                                         \
        EACH_LANE (i) {                                                                            \
            float a = left.lane[i], b = right.lane[i];                                             \
            left.lane[i] = (expression);                                                           \
        }                                                                                          \
        return left;                                                                               \
    }

#define LANEWISE(name, type, expression)                                                           \
    INLINE vec name(vec left, vec right) {                                                         \
        type x[sizeof(vec) / sizeof(type)], y[sizeof(vec) / sizeof(type)];                         \
        memcpy(x, &left, sizeof x);                                                                \
        memcpy(y, &right, sizeof y);                                                               \
        ROLLED for (size_t i = 0; i < sizeof x / sizeof *x; i++) {                                 \
            type a = x[i], b = y[i];                                                               \
            x[i] = (type)(expression);                                                             \
        }                                                                                          \
        return READ_AS(vec, x);                                                                    \
    }

INLINE vec vec_load(const char *p) { return READ_AS(vec, p); }
INLINE void vec_store(char *p, vec v) { memcpy(p, &v, sizeof v); }
INLINE vec vec_splat(float v) { return (vec){{v, v, v, v}}; }
INLINE vec vec_splat_int(int32_t v) { return READ_AS(vec, ((int32_t[]){v, v, v, v})); }
INLINE vec vec_of(const float *v) { return (vec){{v[0], v[1], v[2], v[3]}}; }
INLINE float half_to_float(const char *p) { return half_value(READ_AS(uint16_t, p)); }

INLINE void prefetch_plane(const char *p) { __builtin_prefetch(p); }

FLOATWISE(vec_add, a + b)
FLOATWISE(vec_sub, a - b)
FLOATWISE(vec_mul, a *b)
FLOATWISE(vec_div, a / b)
FLOATWISE(vec_min, b < a ? b : a)
FLOATWISE(vec_max, b > a ? b : a)
LANEWISE(vec_max_i16, int16_t, b > a ? b : a)
LANEWISE(vec_max_u8, uint8_t, b > a ? b : a)
LANEWISE(vec_max_i8, int8_t, b > a ? b : a)
FLOATWISE(vec_above, a > b)
FLOATWISE(vec_at_least, a >= b)
LANEWISE(vec_add_int, uint32_t, a + b)
LANEWISE(vec_or, uint32_t, a | b)
LANEWISE(flip_where_negative, int16_t, a < 0 ? a ^ b : a)
LANEWISE(replace_nan_halves, uint16_t, (a & 0x7fff) > 0x7c00 ? b : a)

LANEWISE(vec_add_i16, int16_t, clamp(a + b, INT16_MIN, INT16_MAX))
LANEWISE(vec_mul_q15, int16_t, (a * b + (1 << 14)) >> 15)
LANEWISE(average_u16, uint16_t, (a + b + 1) >> 1)

INLINE vec vec_splat_i16(int v) { return vec_splat_int((int32_t)((uint16_t)v * 0x10001u)); }
INLINE vec vec_round_i16(float v) { return vec_splat_i16((int)(v + copysignf(0.5f, v))); }
INLINE vec vec_halve_u16(vec v) { return average_u16(v, vec_splat(0)); }
INLINE vec vec_byte_weight(int weight) { return vec_splat_i16(weight); }

INLINE void vec_mul_bytes(rp_type type, bool add, vec bytes, vec weight, vec *sums) {
    uint16_t lanes[sizeof(vec)] = {0}, factor = READ_AS(uint16_t, &weight);
    const uint8_t *from = (const uint8_t *)&bytes;
    if (add)
        memcpy(lanes, sums, sizeof lanes);
    ROLLED for (size_t i = 0; i < sizeof(vec); i++) lanes[i] +=
        (uint16_t)((type == RP_U8 ? from[i] : (int8_t)from[i]) * factor);
    memcpy(sums, lanes, sizeof lanes);
}

INLINE void vec_round_each(int count, const float *floats, float factor, vec *rounded) {
    UNROLL for (int i = 0; i < count; i++) rounded[i] = vec_round_i16(floats[2 * i] * factor);
}

INLINE void store_q6(rp_type type, char *p, int count, const vec *v) {
    const int first = type == RP_U8 ? 0 : INT8_MIN;
    int16_t lanes[LINE / 2];
    memcpy(lanes, v, (size_t)count * sizeof(vec));
    ROLLED for (int i = 0; i < count * 2 * VEC_FLOATS; i++) p[i] =
        (char)clamp((lanes[i] + 32) >> 6, first, first + UINT8_MAX);
}

INLINE vec vec_mul_add(vec sum, vec a, vec b) { return vec_add(sum, vec_mul(a, b)); }

/* A key has the bits of a negative magnitude flipped, which is its own inverse. */
INLINE vec flip_negatives(vec v) { return flip_where_negative(v, vec_splat_int(0x7fff7fff)); }
INLINE vec vec_halves_to_keys(vec v) {
    return flip_negatives(replace_nan_halves(v, vec_splat_int((int32_t)0xfc00fc00)));
}

INLINE vec vec_select(vec mask, vec yes, vec no) {
    EACH_LANE (i)
        no.lane[i] = mask.lane[i] != 0 ? yes.lane[i] : no.lane[i];
    return no;
}

INLINE unsigned vec_bits(vec mask) {
    unsigned bits = 0;
    EACH_LANE (i)
        bits |= (unsigned)(mask.lane[i] != 0) << i;
    return bits;
}

INLINE vec widen_lanes(rp_type type, const char *p) {
    vec v;
    EACH_LANE (i)
        v.lane[i] = (float)read_value(type, p + i * type_size(type));
    return v;
}

/* Out of line, because copies of its branches in every loop take minutes to compile on a board. */
NOINLINE __attribute__((unused)) vec widen_halves(const char *p) { return widen_lanes(RP_F16, p); }

INLINE vec vec_shuffle_of(const int32_t *lanes) { return READ_AS(vec, lanes); }
INLINE vec vec_shuffle(int count, const vec *from, vec how) {
    (void)count;
    vec picked;
    EACH_LANE (i)
        picked.lane[i] =
            READ_AS(float, (const char *)from + READ_AS(uint32_t, how.lane + i) * sizeof(float));
    return picked;
}

INLINE vec vec_widen(rp_type type, const char *p, int zero) {
    if (type_size(type) > 1)
        return type == RP_F16 ? widen_halves(p) : vec_load(p);
    return vec_sub(widen_lanes(type, p), vec_splat((float)zero));
}

NOINLINE __attribute__((unused)) void store_halves(char *p, vec v) {
    EACH_LANE (i)
        memcpy(p + 2 * i, &(uint16_t){half_bits(v.lane[i])}, 2);
}
