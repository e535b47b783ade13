/* Converting lines, in place, between a tensor's type and the lanes that the arithmetic uses. */
#ifndef RP_CONVERT_H
#define RP_CONVERT_H

#include "simd.h"

/* What a line holds and how lines combine. Armv8.0 has no float16 arithmetic, but the bits of a
 * float16 order as an int16 once the negative values are flipped. */
typedef enum {
    SUM_F32,
    RAW_F32, /* a maximum of floats as the map has them, which skips NaN and is at least -FLT_MAX */
    MAX_F32, /* a maximum of such maxima, which needs no start value */
    MAX_I16,
    MAX_U8,
    MAX_I8,
} reduction;

/* What combines the results of `r`. */
INLINE reduction second_pass(reduction r) { return r == RAW_F32 ? MAX_F32 : r; }

/* Runs `call(r, ...)` with second_pass(r), a maximum, as a compile-time constant. */
#define WITH_CONSTANT_MAXIMUM(r, call, ...)                                                        \
    do {                                                                                           \
        switch (r) {                                                                               \
        case MAX_I16: call(MAX_I16, __VA_ARGS__); break;                                           \
        case MAX_U8: call(MAX_U8, __VA_ARGS__); break;                                             \
        case MAX_I8: call(MAX_I8, __VA_ARGS__); break;                                             \
        default: call(MAX_F32, __VA_ARGS__); break;                                                \
        }                                                                                          \
    } while (0)

INLINE bool has_float_lanes(reduction r) { return r == SUM_F32 || second_pass(r) == MAX_F32; }

INLINE void widen_lines(rp_type type, int zero, char *lines, ptrdiff_t count) {
    vec offset = vec_splat((float)zero);
    for (; count > 0 && type != RP_F32; count--, lines += LINE)
        group_store(lines, group_widen(type, lines, offset));
}

INLINE group group_halves_to_keys(group g) {
    EACH_VEC (i)
        g.val[i] = vec_halves_to_keys(g.val[i]);
    return g;
}

INLINE void flip_halves(bool entering, char *lines, ptrdiff_t count) {
    for (char *end = lines + count * LINE; lines < end; lines = stepped(lines, LINE)) {
        group g = group_load(lines);
        group_store(lines, entering ? group_halves_to_keys(g) : group_keys_to_halves(g));
    }
}

/* Each line starts with elements of `type` and ends up as the lanes of `r`. */
NOINLINE void enter_lanes(rp_type type, reduction r, int zero, char *lines, ptrdiff_t count) {
    if (has_float_lanes(r))
        WITH_CONSTANT_TYPE(type, widen_lines, zero, lines, count);
    else if (r == MAX_I16)
        flip_halves(true, lines, count);
}

INLINE void narrow_lines(rp_type type, int zero, char *lines, ptrdiff_t count) {
    for (ptrdiff_t n = 0; n < count && type != RP_F32; n++) {
        group g = group_load(lines + n * LINE);
        char *to = lines + n * LINE_FLOATS * type_size(type);
        if (type == RP_F16) {
            EACH_VEC (i)
                vec_store_halves(to + i * VEC_FLOATS * 2, g.val[i]);
        } else {
            group_store_bytes(type, to, g, zero);
        }
    }
}

/* Turns the lanes of `r` into elements of `type`. Narrowed floats close up: the return value is the
 * bytes that a line has become. `table` is null unless 8-bit results are to be requantized. */
NOINLINE ptrdiff_t leave_lanes(rp_type type, reduction r, int zero, const uint8_t *table,
                               char *lines, ptrdiff_t count) {
    ptrdiff_t bytes = LINE;
    if (has_float_lanes(r)) {
        WITH_CONSTANT_TYPE(type, narrow_lines, zero, lines, count);
        bytes = LINE_FLOATS * type_size(type);
    } else if (r == MAX_I16) {
        flip_halves(false, lines, count);
    }
    if (table)
        translate_lines(lines, ceil_div(count * bytes, LINE), table);
    return bytes;
}

#endif
