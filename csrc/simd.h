/* Arithmetic on a group: one line of 64 bytes, held in as many vectors as that takes.
 *
 * A backend's vector.h provides the following. No pointer is aligned beyond its elements.
 *
 *   vec, VEC_FLOATS, group          a register, its float lanes, and a line of them in `val`
 *   cache_bytes                     how much L2 one of several threads can count on
 *   MANY_VARIANTS                   whether the rarer loops get a copy for each number of taps
 *   vec_load, vec_store, group_load, group_store
 *   group_stream, end_streaming     a store to an aligned line that need not stay in the cache
 *   FETCHES_OUTPUT                  whether to prefetch the output where a loop has time for it
 *   streams_slowly                  whether streaming is so slow that this beats it
 *   FETCHES_IN_BURSTS               whether many lines may be prefetched at once, between boxes
 *   fetch_plane                     a prefetch of one of many planes that are read side by side
 *   finish_loads                    keeps the loads above it ahead of the arithmetic below
 *   stepped                         a pointer that has just been used, moved on by some bytes
 *   vec_splat, vec_splat_int, vec_of
 *   vec_load_quads                  for each four lanes, the 16 bytes at an offset of their own
 *   vec_pick                        to each lane, as a float, byte n of its 16, given n - 256
 *   vec_store_quads                 the first four lanes at `p`, and the last four some bytes on
 *   vec_shuffle, vec_shuffle_of     to each lane, a float of up to 4 vectors, given its index
 *   SHUFFLE_COST                    the instructions that it takes for each of them
 *   vec_add, _sub, _mul, _div, _mul_add  float32; the last may or may not be fused
 *   vec_min, vec_max                float32; they give the first operand where the second is NaN
 *   vec_max_i16, _u8, _i8, vec_add_int
 *   vec_above, vec_at_least         comparisons, false for NaN. Their masks are for vec_or,
 * vec_and, vec_select, and vec_bits, which sets bit i for lane i vec_halves_to_keys float16, with
 * NaN as -inf, to an int16 of the same order group_keys_to_halves            the way back; 0 gives
 * 0 vec_widen, half_to_float        VEC_FLOATS elements, or one, to float32 vec_store_halves
 * float32 to float16
 *
 * Its blocks.h provides:
 *
 *   block_side, transpose_block     the transpose of a square of 1-, 2- or 4-byte elements
 *   group_store_bytes               rint(v) + zero, saturated to 8 bits
 *   translate_lines                 each byte through a table of 256 */
#ifndef RP_SIMD_H
#define RP_SIMD_H

#include "core/cpu.h"
#include "vector.h"

#include "blocks.h"

enum { GROUP_VECS = LINE_FLOATS / VEC_FLOATS, QUADS = VEC_FLOATS / QUAD };

#define EACH_VEC(i) UNROLL for (int i = 0; i < GROUP_VECS; i++)

INLINE group group_of(vec v) {
    group g;
    EACH_VEC (i)
        g.val[i] = v;
    return g;
}

/* Reads 16 elements as floats, less the zero point if they are 8-bit. */
INLINE group group_widen(rp_type type, const char *p, vec zero) {
    if (type == RP_F32)
        return group_load(p);
    group g;
    EACH_VEC (i) {
        g.val[i] = vec_widen(type, p + i * VEC_FLOATS * type_size(type));
        if (type != RP_F16)
            g.val[i] = vec_sub(g.val[i], zero);
    }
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
