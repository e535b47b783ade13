/* The vector layer in AVX2, FMA and F16C. simd.h says what each operation must do. */
#include <immintrin.h>

#include "core/elements.h"

enum { VEC_FLOATS = 8 };
typedef __m256 vec;

#define INTS(v) _mm256_castps_si256(v)
#define FLOATS(v) _mm256_castsi256_ps(v)

INLINE __m128i load_128(const void *p) { return _mm_loadu_si128((const __m128i *)p); }
INLINE void store_128(void *p, __m128i v) { _mm_storeu_si128((__m128i *)p, v); }

INLINE vec vec_load(const char *p) { return _mm256_loadu_ps((const float *)p); }
INLINE void vec_store(char *p, vec v) { _mm256_storeu_ps((float *)p, v); }
INLINE vec vec_splat(float v) { return _mm256_set1_ps(v); }
INLINE vec vec_splat_int(int32_t v) { return FLOATS(_mm256_set1_epi32(v)); }
INLINE vec vec_of(const float *v) {
    return _mm256_setr_ps(v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]);
}

/* A permute reads the low three bits of an index. The next goes to the top, for a blend. */
INLINE vec vec_shuffle_of(const int32_t *i) {
    __m256i lanes = _mm256_setr_epi32(i[0], i[1], i[2], i[3], i[4], i[5], i[6], i[7]);
    return FLOATS(_mm256_or_si256(lanes, _mm256_slli_epi32(lanes, 28)));
}
INLINE vec vec_shuffle(int count, const vec *from, vec how) {
    vec picked[4];
    UNROLL for (int i = 0; i < count; i++) picked[i] = _mm256_permutevar8x32_ps(from[i], INTS(how));
    UNROLL for (int i = 1; i < count; i += 2) picked[i - 1] =
        _mm256_blendv_ps(picked[i - 1], picked[i], how);
    vec later_two = FLOATS(_mm256_slli_epi32(INTS(how), 27));
    return count > 2 ? _mm256_blendv_ps(picked[0], picked[2], later_two) : picked[0];
}

INLINE float half_to_float(const char *p) { return _cvtsh_ss(READ_AS(uint16_t, p)); }

/* Only as far as L2, which can wait for more lines at once than L1. */
INLINE void prefetch_plane(const char *p) { __builtin_prefetch(p, 0, 2); }

INLINE vec vec_add(vec a, vec b) { return _mm256_add_ps(a, b); }
INLINE vec vec_add_int(vec a, vec b) { return FLOATS(_mm256_add_epi32(INTS(a), INTS(b))); }
INLINE vec vec_sub(vec a, vec b) { return _mm256_sub_ps(a, b); }
INLINE vec vec_mul(vec a, vec b) { return _mm256_mul_ps(a, b); }
INLINE vec vec_div(vec a, vec b) { return _mm256_div_ps(a, b); }
INLINE vec vec_mul_add(vec sum, vec a, vec b) { return _mm256_fmadd_ps(a, b, sum); }
/* These two instructions return their second operand when either is NaN. */
INLINE vec vec_min(vec a, vec b) { return _mm256_min_ps(b, a); }
INLINE vec vec_max(vec a, vec b) { return _mm256_max_ps(b, a); }
INLINE vec vec_max_i16(vec a, vec b) { return FLOATS(_mm256_max_epi16(INTS(a), INTS(b))); }
INLINE vec vec_max_u8(vec a, vec b) { return FLOATS(_mm256_max_epu8(INTS(a), INTS(b))); }
INLINE vec vec_max_i8(vec a, vec b) { return FLOATS(_mm256_max_epi8(INTS(a), INTS(b))); }

INLINE vec vec_above(vec a, vec b) { return _mm256_cmp_ps(a, b, _CMP_GT_OQ); }
INLINE vec vec_at_least(vec a, vec b) { return _mm256_cmp_ps(a, b, _CMP_GE_OQ); }
INLINE vec vec_or(vec a, vec b) { return _mm256_or_ps(a, b); }
INLINE vec vec_select(vec mask, vec yes, vec no) { return _mm256_blendv_ps(no, yes, mask); }
INLINE unsigned vec_bits(vec mask) { return (unsigned)_mm256_movemask_ps(mask); }

INLINE vec vec_splat_i16(int v) { return FLOATS(_mm256_set1_epi16((int16_t)v)); }
INLINE vec vec_round_i16(float v) {
    return FLOATS(_mm256_broadcastw_epi16(_mm_cvtps_epi32(_mm_set1_ps(v))));
}
INLINE vec vec_add_i16(vec a, vec b) { return FLOATS(_mm256_adds_epi16(INTS(a), INTS(b))); }
INLINE vec vec_mul_q15(vec a, vec b) { return FLOATS(_mm256_mulhrs_epi16(INTS(a), INTS(b))); }
INLINE vec vec_halve_u16(vec v) {
    return FLOATS(_mm256_avg_epu16(INTS(v), _mm256_setzero_si256()));
}
INLINE vec vec_byte_weight(int weight) { return vec_splat_i16(weight); }

INLINE void vec_mul_bytes(rp_type type, bool add, vec bytes, vec weight, vec *sums) {
    __m128i halves[] = {_mm256_castsi256_si128(INTS(bytes)),
                        _mm256_extracti128_si256(INTS(bytes), 1)};
    UNROLL for (int i = 0; i < 2; i++) {
        __m256i wide =
            type == RP_U8 ? _mm256_cvtepu8_epi16(halves[i]) : _mm256_cvtepi8_epi16(halves[i]);
        wide = _mm256_mullo_epi16(wide, INTS(weight));
        sums[i] = FLOATS(add ? _mm256_add_epi16(INTS(sums[i]), wide) : wide);
    }
}

INLINE void vec_round_each(int count, const float *floats, float factor, vec *rounded) {
    UNROLL for (int i = 0; i < count; i++) rounded[i] = vec_round_i16(floats[2 * i] * factor);
}

INLINE void store_q6(rp_type type, char *p, int count, const vec *v) {
    const vec scale = vec_splat_i16(1 << (15 - 6));
    __m256i a = INTS(vec_mul_q15(v[0], scale)), b = INTS(vec_mul_q15(v[count - 1], scale));
    __m256i bytes = type == RP_U8 ? _mm256_packus_epi16(a, b) : _mm256_packs_epi16(a, b);
    bytes = _mm256_permute4x64_epi64(bytes, 0xd8);
    if (count == 1)
        store_128(p, _mm256_castsi256_si128(bytes));
    else
        vec_store(p, FLOATS(bytes));
}

/* A key has the bits of a negative magnitude flipped, which is its own inverse. */
INLINE vec flip_negatives(vec v) {
    return FLOATS(_mm256_xor_si256(INTS(v), _mm256_srli_epi16(_mm256_srai_epi16(INTS(v), 15), 1)));
}

INLINE vec vec_halves_to_keys(vec v) {
    __m256i size = _mm256_and_si256(INTS(v), _mm256_set1_epi16(0x7fff));
    __m256i nan = _mm256_cmpgt_epi16(size, _mm256_set1_epi16(0x7c00));
    __m256i numbers = _mm256_blendv_epi8(INTS(v), _mm256_set1_epi16((int16_t)0xfc00), nan);
    return flip_negatives(FLOATS(numbers));
}

INLINE vec vec_widen(rp_type type, const char *p, int zero) {
    if (type == RP_F32)
        return vec_load(p);
    if (type == RP_F16)
        return _mm256_cvtph_ps(load_128(p));
    __m128i bytes = _mm_cvtsi64_si128(READ_AS(int64_t, p));
    __m256i wide = type == RP_U8 ? _mm256_cvtepu8_epi32(bytes) : _mm256_cvtepi8_epi32(bytes);
    return _mm256_cvtepi32_ps(_mm256_sub_epi32(wide, _mm256_set1_epi32(zero)));
}

INLINE void store_halves(char *p, vec v) {
    store_128(p, _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}
