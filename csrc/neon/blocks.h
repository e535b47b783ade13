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

/* Of the second step's intrinsics, Clang would make moves of lanes, or slower interleaving stores.
 */
INLINE void transpose_four(vec *v) {
    const vec pairs[] = {vtrn1q_f32(v[0], v[1]), vtrn2q_f32(v[0], v[1]), vtrn1q_f32(v[2], v[3]),
                         vtrn2q_f32(v[2], v[3])};
    UNROLL for (int i = 0; i < 2; i++) {
        __asm__("trn1 %0.2d, %1.2d, %2.2d" : "=w"(v[i]) : "w"(pairs[i]), "w"(pairs[i + 2]));
        __asm__("trn2 %0.2d, %1.2d, %2.2d" : "=w"(v[i + 2]) : "w"(pairs[i]), "w"(pairs[i + 2]));
    }
}

INLINE void transpose_floats(bool to_lines, char *planes, ptrdiff_t pitch, char *lines) {
    group cells[4];
    UNROLL for (int i = 0; i < 4 && !to_lines; i++) {
        cells[i] = group_load(lines);
        lines = stepped(lines, LINE);
    }
    UNROLL for (int q = 0; q < 4; q++) {
        vec v[4];
        UNROLL for (int i = 0; i < 4; i++) v[i] =
            to_lines ? vec_load(planes + (4 * q + i) * pitch) : cells[i].val[q];
        transpose_four(v);
        UNROLL for (int i = 0; i < 4; i++) {
            if (to_lines)
                cells[i].val[q] = v[i];
            else
                vec_store(planes + (4 * q + i) * pitch, v[i]);
        }
    }
    UNROLL for (int i = 0; i < 4 && to_lines; i++) {
        vec_store(lines + i * LINE, cells[i].val[0]),
            vec_store(lines + i * LINE + 16, cells[i].val[1]);
        vec_store(lines + i * LINE + 32, cells[i].val[2]),
            vec_store(lines + i * LINE + 48, cells[i].val[3]);
    }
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
