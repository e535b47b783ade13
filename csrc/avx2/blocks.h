/* Transposes and requantization in AVX2. */
#include "scalar/lines.h"

INLINE ptrdiff_t block_side(ptrdiff_t size) { return size == 1 ? 16 : 8; }

#define ZIP(half, size, a, b)                                                                      \
    (size == 4   ? _mm256_unpack##half##_epi32(a, b)                                               \
     : size == 2 ? _mm256_unpack##half##_epi16(a, b)                                               \
                 : _mm256_unpack##half##_epi8(a, b))

/* Transposes each 128-bit half of `count` registers on its own, by perfect shuffles. */
INLINE void transpose_halves(ptrdiff_t size, __m256i *rows, ptrdiff_t count) {
    __m256i zipped[16];
    UNROLL for (ptrdiff_t round = 1; round < count; round *= 2) {
        UNROLL for (ptrdiff_t i = 0; i < count; i++) {
            __m256i a = rows[i / 2], b = rows[(i + count) / 2];
            zipped[i] = i % 2 ? ZIP(hi, size, a, b) : ZIP(lo, size, a, b);
        }
        UNROLL for (ptrdiff_t i = 0; i < count; i++) rows[i] = zipped[i];
    }
}

/* The loads do the step that would cross halves: a register takes a row from each half of the
 * block. Floats need two such rounds. Narrower rows come out as two rows to a register. */
INLINE void transpose_block(ptrdiff_t size, char *to, ptrdiff_t to_pitch, const char *from,
                            ptrdiff_t from_pitch) {
    const ptrdiff_t half = block_side(size) / 2, parts = size == 4 ? 2 : 1;
    UNROLL for (ptrdiff_t part = 0; part < parts; part++) {
        __m256i rows[8];
        UNROLL for (ptrdiff_t i = 0; i < half; i++) {
            const char *p = from + i * from_pitch + 16 * part;
            rows[i] = _mm256_set_m128i(load_128(p + half * from_pitch), load_128(p));
        }
        transpose_halves(size, rows, half);
        UNROLL for (ptrdiff_t i = 0; i < half; i++) {
            if (size == 4) {
                vec_store(to + (half * part + i) * to_pitch, FLOATS(rows[i]));
            } else {
                __m256i two = _mm256_permute4x64_epi64(rows[i], 0xd8);
                store_128(to + 2 * i * to_pitch, _mm256_castsi256_si128(two));
                store_128(to + (2 * i + 1) * to_pitch, _mm256_extracti128_si256(two, 1));
            }
        }
    }
}

/* The conversion sends overflow to INT32_MIN, which is only right for negative values. */
INLINE __m256i round_saturating(vec v) { return _mm256_cvtps_epi32(vec_min(vec_splat(1024), v)); }

INLINE void group_store_bytes(rp_type type, char *p, group g, int zero) {
    __m256i words = _mm256_packs_epi32(round_saturating(g.val[0]), round_saturating(g.val[1]));
    words = _mm256_adds_epi16(words, _mm256_set1_epi16((int16_t)zero));
    __m128i low = _mm256_castsi256_si128(words), high = _mm256_extracti128_si256(words, 1);
    __m128i bytes = type == RP_U8 ? _mm_packus_epi16(low, high) : _mm_packs_epi16(low, high);
    store_128(p, _mm_shuffle_epi32(bytes, 0xd8));
}

/* A shuffle looks up 16 entries, and gives zero where the index has its top bit set. */
INLINE void translate_lines(char *restrict lines, ptrdiff_t count, const uint8_t *restrict table) {
    for (char *p = lines; p < lines + count * LINE; p += sizeof(vec)) {
        __m256i index = INTS(vec_load(p)), found = _mm256_setzero_si256();
        for (int start = 0; start < 256; start += 16) {
            __m256i entries = _mm256_broadcastsi128_si256(load_128(table + start));
            __m256i within = _mm256_adds_epu8(index, _mm256_set1_epi8(0x70));
            found = _mm256_or_si256(found, _mm256_shuffle_epi8(entries, within));
            index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
        }
        vec_store(p, FLOATS(found));
    }
}
