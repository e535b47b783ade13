/* The vector layer: everything that a backend must provide. A file that includes this is compiled
 * once for each backend, with that backend's folder on the include path.
 *
 * Its vector.h and blocks.h define these, and then each operation that is declared below:
 *
 *   vec         a register. Each operation says what it takes the lanes to be; by default, float32
 *   VEC_FLOATS  how many float32 lanes a vec has
 *   group       a line of 64 bytes, in the array of vecs `val`
 *
 * No pointer need be aligned beyond its elements. */
#ifndef RP_SIMD_H
#define RP_SIMD_H

#include "core/cpu.h"
#include "vector.h"

enum { GROUP_VECS = LINE_FLOATS / VEC_FLOATS, QUADS = VEC_FLOATS / QUAD };

#define EACH_VEC(i) UNROLL for (int i = 0; i < GROUP_VECS; i++)

#include "blocks.h"

/* Loads and stores. */
INLINE vec vec_load(const char *p);
INLINE void vec_store(char *p, vec v);
INLINE group group_load(const char *p);
INLINE void group_store(char *p, group g);
INLINE char *stepped(const char *p, ptrdiff_t bytes); /* p + bytes, in a register of its own */
INLINE void finish_loads(void); /* keeps the loads above it ahead of the arithmetic below */
INLINE vec finished(vec v);     /* v, having been worked out before anything below */
INLINE void prefetch_plane(const char *p); /* for one of many planes that are read side by side */

/* Making vectors. */
INLINE vec vec_splat(float v);
INLINE vec vec_splat_int(int32_t v);
INLINE vec vec_of(const float *lanes);

/* Arithmetic. vec_mul_add may be fused. vec_min and vec_max give `a` where `b` is NaN. */
INLINE vec vec_add(vec a, vec b);
INLINE vec vec_sub(vec a, vec b);
INLINE vec vec_mul(vec a, vec b);
INLINE vec vec_div(vec a, vec b);
INLINE vec vec_mul_add(vec sum, vec a, vec b);
INLINE vec vec_min(vec a, vec b);
INLINE vec vec_max(vec a, vec b);
INLINE vec vec_add_int(vec a, vec b); /* int32 */
INLINE vec vec_max_i16(vec a, vec b);
INLINE vec vec_max_u8(vec a, vec b);
INLINE vec vec_max_i8(vec a, vec b);

/* Comparisons, which are false for NaN, and what takes their masks. */
INLINE vec vec_above(vec a, vec b);
INLINE vec vec_at_least(vec a, vec b);
INLINE vec vec_or(vec a, vec b);
INLINE vec vec_select(vec mask, vec yes, vec no);
INLINE unsigned vec_bits(vec mask); /* bit i for lane i */

/* Fixed point, in 16-bit lanes. */
INLINE vec vec_splat_i16(int v);
INLINE vec vec_round_i16(float v); /* the nearest int16, in every lane */
/* vec_round_i16(factor * floats[2 * i]) for each i below `count`, which is at most 4. */
INLINE void vec_round_each(int count, const float *floats, float factor, vec *rounded);
INLINE vec vec_add_i16(vec a, vec b);   /* saturating */
INLINE vec vec_mul_q15(vec a, vec b);   /* a * b / 2^15, rounded; b is not negative */
INLINE vec vec_halve_u16(vec v);        /* rounded up */
INLINE vec vec_byte_weight(int weight); /* for vec_mul_bytes; it fits the bytes' type */
/* Sets the two vecs of `sums` to the 8-bit lanes times a weight, or adds that to them. */
INLINE void vec_mul_bytes(rp_type type, bool add, vec bytes, vec weight, vec *sums);
/* Stores v / 64, rounded and saturated to 8 bits, for each lane of 1 vec or of an even number. */
INLINE void store_q6(rp_type type, char *p, int count, const vec *v);

/* Conversions. A key is an int16 that orders as its float16 does, with NaN as -inf; 0 is 0.
 * `zero` is within the range of an 8-bit type. */
INLINE vec vec_widen(rp_type type, const char *p, int zero); /* to floats, less `zero` if 8-bit */
INLINE group group_widen(rp_type type, const char *p, int zero);
INLINE float half_to_float(const char *p);
INLINE void group_store_halves(char *p, group g);
INLINE void group_store_bytes(rp_type type, char *p, group g, int zero); /* rint(v) + zero */
INLINE vec vec_halves_to_keys(vec v);
INLINE group group_keys_to_halves(group keys);

/* Moving lanes. A shuffle takes each lane from one of `count` vecs, at most 4, by its index. */
INLINE vec vec_shuffle_of(const int32_t *indices);
INLINE vec vec_shuffle(int count, const vec *from, vec how);
INLINE ptrdiff_t block_side(ptrdiff_t size); /* of the square that transpose_block takes */
INLINE void transpose_block(ptrdiff_t size, char *to, ptrdiff_t to_pitch, const char *from,
                            ptrdiff_t from_pitch);
INLINE void translate_lines(char *lines, ptrdiff_t count, const uint8_t *table); /* of 256 bytes */

/* Runs a statement with a zero point as `name`. A camera's uint8 has none, and gets a copy in which
 * that is a constant, so that widening need not subtract it. That wins on the `crops` suite. */
#define WITH_ZERO(name, type, zero, ...)                                                           \
    do {                                                                                           \
        const int zero_ = (zero);                                                                  \
        WITH_CONSTANT(none_, (type) == RP_U8 && zero_ == 0, 0, 1,                                  \
                      const int name = none_ ? 0 : zero_;                                          \
                      __VA_ARGS__);                                                                \
    } while (0)

INLINE group group_of(vec v) {
    group g;
    EACH_VEC (i)
        g.val[i] = v;
    return g;
}

/* Bit i is set if lane i of the mask is. Made for masks that are mostly clear. */
INLINE unsigned group_bits(group mask) {
    vec any = mask.val[0];
    EACH_VEC (i)
        any = vec_or(any, mask.val[i]);
    unsigned bits = 0;
    if (vec_bits(any)) {
        EACH_VEC (i)
            bits |= vec_bits(mask.val[i]) << i * VEC_FLOATS;
    }
    return bits;
}

#endif
