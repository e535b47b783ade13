/* Transposes and requantization in plain C. */
#include "lines.h"

INLINE ptrdiff_t block_side(ptrdiff_t size) {
    (void)size;
    return 4;
}

INLINE void transpose_block(ptrdiff_t size, char *restrict to, ptrdiff_t to_pitch,
                            const char *restrict from, ptrdiff_t from_pitch) {
    UNROLL for (ptrdiff_t i = 0; i < block_side(size); i++) {
        UNROLL for (ptrdiff_t j = 0; j < block_side(size); j++)
            memcpy(to + i * to_pitch + j * size, from + j * from_pitch + i * size, (size_t)size);
    }
}

INLINE void group_store_bytes(rp_type type, char *p, group g, int zero) {
    /* Floats this large have no fraction, so adding it rounds to nearest, ties to even. */
    const vec shift = vec_splat(0x1.8p23f);
    float low = (float)((type == RP_U8 ? 0 : INT8_MIN) - zero);
    for (int part = 0; part < 4; part++) {
        vec v = vec_min(vec_splat(low + 255), vec_max(vec_splat(low), g.val[part]));
        v = vec_sub(vec_add(v, shift), shift);
        EACH_LANE (i)
            p[VEC_FLOATS * part + i] = (char)((int)v.lane[i] + zero);
    }
}

INLINE void translate_lines(char *restrict lines, ptrdiff_t count, const uint8_t *restrict table) {
    for (ptrdiff_t i = 0; i < count * LINE; i++)
        lines[i] = (char)table[(uint8_t)lines[i]];
}
