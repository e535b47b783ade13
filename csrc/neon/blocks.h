/* Transposes and requantization in Armv8.0 NEON. */

INLINE ptrdiff_t block_side(ptrdiff_t size) { return 16 / size; }

INLINE void zip(ptrdiff_t size, vec a, vec b, vec *low, vec *high) {
    if (size == 4) {
        *low = vzip1q_f32(a, b);
        *high = vzip2q_f32(a, b);
    } else if (size == 2) {
        *low = FROM(u16, vzip1q_u16(AS(u16, a), AS(u16, b)));
        *high = FROM(u16, vzip2q_u16(AS(u16, a), AS(u16, b)));
    } else {
        *low = FROM(u8, vzip1q_u8(AS(u8, a), AS(u8, b)));
        *high = FROM(u8, vzip2q_u8(AS(u8, a), AS(u8, b)));
    }
}

/* A perfect shuffle of n rows, done log2(n) times, transposes them. Stores of one lane from four
 * registers would be fewer instructions, but llvm-mca has them slower on out-of-order cores. */
INLINE void transpose_block(ptrdiff_t size, char *to, ptrdiff_t to_pitch, const char *from,
                            ptrdiff_t from_pitch) {
    const ptrdiff_t side = block_side(size);
    vec rows[16], zipped[16];
    UNROLL for (ptrdiff_t i = 0; i < side; i++) rows[i] = vec_load(from + i * from_pitch);
    UNROLL for (ptrdiff_t round = 1; round < side; round *= 2) {
        UNROLL for (ptrdiff_t i = 0; i < side / 2; i++)
            zip(size, rows[i], rows[i + side / 2], &zipped[2 * i], &zipped[2 * i + 1]);
        UNROLL for (ptrdiff_t i = 0; i < side; i++) rows[i] = zipped[i];
    }
    UNROLL for (ptrdiff_t i = 0; i < side; i++) vec_store(to + i * to_pitch, rows[i]);
}

INLINE int16x8_t round_pair(vec low, vec high, int zero) {
    int16x8_t rounded = vqmovn_high_s32(vqmovn_s32(vcvtnq_s32_f32(low)), vcvtnq_s32_f32(high));
    return vqaddq_s16(rounded, vdupq_n_s16((int16_t)zero));
}

INLINE void group_store_bytes(rp_type type, char *p, group g, int zero) {
    int16x8_t low = round_pair(g.val[0], g.val[1], zero);
    int16x8_t high = round_pair(g.val[2], g.val[3], zero);
    if (type == RP_U8)
        vst1q_u8((uint8_t *)p, vqmovun_high_s16(vqmovun_s16(low), high));
    else
        vst1q_s8((int8_t *)p, vqmovn_high_s16(vqmovn_s16(low), high));
}

/* The table takes 16 registers. Each lookup leaves the lanes that are beyond its quarter alone. */
INLINE void translate_lines(char *restrict lines, ptrdiff_t count, const uint8_t *restrict table) {
    uint8x16x4_t quarters[4];
    UNROLL for (int q = 0; q < 4; q++) quarters[q] = vld1q_u8_x4(table + 64 * q);
    for (char *p = lines; p < lines + count * LINE; p += 2 * sizeof(vec)) {
        uint8x16_t a = AS(u8, vec_load(p)), b = AS(u8, vec_load(p + sizeof(vec)));
        uint8x16_t new_a = vqtbl4q_u8(quarters[0], a), new_b = vqtbl4q_u8(quarters[0], b);
        UNROLL for (int q = 1; q < 4; q++) {
            uint8x16_t start = vdupq_n_u8((uint8_t)(64 * q));
            new_a = vqtbx4q_u8(new_a, quarters[q], vsubq_u8(a, start));
            new_b = vqtbx4q_u8(new_b, quarters[q], vsubq_u8(b, start));
        }
        vec_store(p, FROM(u8, new_a));
        vec_store(p + sizeof(vec), FROM(u8, new_b));
    }
}
