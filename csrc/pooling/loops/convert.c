/* Converting lines, in place, between a tensor's type and the lanes that the arithmetic uses. */
#include "pooling/loops.h"
#include "simd.h"

INLINE void widen_lines(rp_type type, int zero, char *lines, ptrdiff_t count) {
    for (; count > 0 && type != RP_F32; count--, lines += LINE)
        group_store(lines, group_widen(type, lines, zero));
}

INLINE void flip_halves(bool entering, char *lines, ptrdiff_t count) {
    for (char *end = lines + count * LINE; lines < end; lines = stepped(lines, LINE)) {
        group g = group_load(lines), keys;
        EACH_VEC (i)
            keys.val[i] = vec_halves_to_keys(g.val[i]);
        group_store(lines, entering ? keys : group_keys_to_halves(g));
    }
}

static void enter_lanes(rp_type type, reduction r, int zero, char *lines, ptrdiff_t count) {
    if (has_float_lanes(r))
        WITH_CONSTANT_TYPE(type, widen_lines, zero, lines, count);
    else if (r == MAX_KEYS)
        flip_halves(true, lines, count);
}

INLINE void narrow_lines(rp_type type, int zero, char *lines, ptrdiff_t count) {
    for (ptrdiff_t n = 0; n < count && type != RP_F32; n++) {
        group g = group_load(lines + n * LINE);
        char *to = lines + n * LINE_FLOATS * type_size(type);
        if (type == RP_F16)
            group_store_halves(to, g);
        else
            group_store_bytes(type, to, g, zero);
    }
}

static ptrdiff_t leave_lanes(rp_type type, reduction r, int zero, const uint8_t *table, char *lines,
                             ptrdiff_t count) {
    ptrdiff_t bytes = LINE;
    if (has_float_lanes(r)) {
        WITH_CONSTANT_TYPE(type, narrow_lines, zero, lines, count);
        bytes = LINE_FLOATS * type_size(type);
    } else if (r == MAX_KEYS) {
        flip_halves(false, lines, count);
    }
    if (table)
        translate_lines(lines, ceil_div(count * bytes, LINE), table);
    return bytes;
}

void PER_BACKEND(rp_init_convert)(rp_loops *loops) {
    loops->enter_lanes = enter_lanes;
    loops->leave_lanes = leave_lanes;
}
