/* The vector layer in plain C. simd.h says what each operation must do. */
#include "core/elements.h"

enum { VEC_FLOATS = 4 };
/* Written out lane by lane, they would be most of the time that the package takes to compile. */
enum { MANY_VARIANTS = false };
typedef struct {
    float lane[VEC_FLOATS];
} vec;
typedef struct {
    vec val[4];
} group;

#define EACH_LANE(i) UNROLL for (int i = 0; i < VEC_FLOATS; i++)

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
        for (size_t i = 0; i < sizeof x / sizeof *x; i++) {                                        \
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

/* The smallest L2 on the boards that we aim at, which all the cores of a cluster share. */
INLINE ptrdiff_t cache_bytes(int sharers) { return 512 * 1024 / sharers; }

INLINE group group_load(const char *p) {
    return (group){{vec_load(p), vec_load(p + 16), vec_load(p + 32), vec_load(p + 48)}};
}
INLINE void group_store(char *p, group g) {
    UNROLL for (int i = 0; i < 4; i++) vec_store(p + 16 * i, g.val[i]);
}
INLINE void group_stream(char *p, group g) { group_store(p, g); }
INLINE void finish_loads(void) {}
INLINE char *stepped(const char *p, ptrdiff_t bytes) { return (char *)p + bytes; }
INLINE void end_streaming(void) {}
enum { FETCHES_OUTPUT = false };
INLINE bool streams_slowly(void) { return false; }
enum { FETCHES_IN_BURSTS = false };
INLINE void fetch_plane(const char *p) { __builtin_prefetch(p); }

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
LANEWISE(vec_and, uint32_t, a &b)
LANEWISE(vec_or, uint32_t, a | b)
LANEWISE(flip_where_negative, int16_t, a < 0 ? a ^ b : a)
LANEWISE(replace_nan_halves, uint16_t, (a & 0x7fff) > 0x7c00 ? b : a)

INLINE vec vec_mul_add(vec sum, vec a, vec b) { return vec_add(sum, vec_mul(a, b)); }

/* A key has the bits of a negative magnitude flipped, which is its own inverse. */
INLINE vec flip_negatives(vec v) { return flip_where_negative(v, vec_splat_int(0x7fff7fff)); }
INLINE vec vec_halves_to_keys(vec v) {
    return flip_negatives(replace_nan_halves(v, vec_splat_int((int32_t)0xfc00fc00)));
}

INLINE group group_keys_to_halves(group g) {
    UNROLL for (int i = 0; i < LINE_FLOATS / VEC_FLOATS; i++) g.val[i] = flip_negatives(g.val[i]);
    return g;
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
NOINLINE vec widen_halves(const char *p) { return widen_lanes(RP_F16, p); }

INLINE vec vec_load_quads(const char *p, const int32_t *offsets) {
    return vec_load(p + offsets[0]);
}
INLINE vec vec_pick(vec bytes, vec which) {
    vec picked;
    EACH_LANE (i)
        picked.lane[i] = ((const uint8_t *)&bytes)[READ_AS(int32_t, which.lane + i) + 256];
    return picked;
}

INLINE void vec_store_quads(char *p, ptrdiff_t to_last, vec v) {
    (void)to_last;
    vec_store(p, v);
}

INLINE vec vec_shuffle_of(const int32_t *lanes) { return READ_AS(vec, lanes); }
enum { SHUFFLE_COST = 6 };
INLINE vec vec_shuffle(int count, const vec *from, vec how) {
    (void)count;
    vec picked;
    EACH_LANE (i)
        picked.lane[i] =
            READ_AS(float, (const char *)from + READ_AS(uint32_t, how.lane + i) * sizeof(float));
    return picked;
}

INLINE vec vec_widen(rp_type type, const char *p) {
    return type == RP_F16 ? widen_halves(p) : widen_lanes(type, p);
}

INLINE void vec_store_halves(char *p, vec v) {
    EACH_LANE (i)
        memcpy(p + 2 * i, &(uint16_t){half_bits(v.lane[i])}, 2);
}
