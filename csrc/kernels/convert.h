/* Converting lines, in place, between a tensor's type and the lanes that the arithmetic uses. */
#ifndef RP_CONVERT_H
#define RP_CONVERT_H

#include "group.h"

/* What a line holds and how lines combine. Armv8.0 has no float16 arithmetic, but the bits of a
 * float16 order as an int16 once those of the negative values are flipped. */
typedef enum { SUM_F32, MAX_F32, MAX_I16, MAX_U8, MAX_I8 } reduction;

INLINE bool has_float_lanes(reduction r) { return r == SUM_F32 || r == MAX_F32; }

/* NaN and -inf become the lowest float32 here, so the loops need no start value. */
INLINE group floor_floats(group g) {
    EACH_VEC (i)
        g.val[i] = vec_max(vec_splat(-FLT_MAX), g.val[i]);
    return g;
}

INLINE void widen_lines(rp_type type, reduction r, int zero, char *lines, ptrdiff_t count) {
    if (type == RP_F32 && r == SUM_F32)
        return;
    vec offset = vec_splat((float)zero);
    for (; count > 0; count--, lines += LINE) {
        group g = group_widen(type, lines, offset);
        group_store(lines, r == MAX_F32 ? floor_floats(g) : g);
    }
}

INLINE void flip_halves(bool entering, char *lines, ptrdiff_t count) {
    for (; count > 0; count--, lines += LINE) {
        group g = group_load(lines);
        EACH_VEC (i)
            g.val[i] = vec_flip_halves(entering ? vec_drop_nan_halves(g.val[i]) : g.val[i]);
        group_store(lines, g);
    }
}

/* Each line starts with elements of `type` and ends up as the lanes of `r`. */
NOINLINE void enter_lanes(rp_type type, reduction r, int zero, char *lines, ptrdiff_t count) {
    if (r == MAX_F32)
        WITH_CONSTANT_TYPE(type, widen_lines, MAX_F32, zero, lines, count);
    else if (r == SUM_F32)
        WITH_CONSTANT_TYPE(type, widen_lines, SUM_F32, zero, lines, count);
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
