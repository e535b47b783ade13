/* The reductions of loops.h, on vectors and on lines. */
#ifndef RP_POOLING_LOOPS_REDUCE_H
#define RP_POOLING_LOOPS_REDUCE_H

#include "pooling/loops.h"
#include "simd.h"

INLINE vec vec_begin(reduction r, vec v, vec weight) {
    switch (r) {
    case SUM_F32: return vec_mul(v, weight);
    case RAW_F32: return vec_max(vec_splat(-FLT_MAX), v);
#ifdef __ARM_FEATURE_FP16_VECTOR_ARITHMETIC
    case RAW_F16: return vec_max_f16(vec_splat_i16(0xfc00), v);
#endif
    default: return v;
    }
}

INLINE vec vec_combine(reduction r, vec total, vec v, vec weight) {
    switch (r) {
    case SUM_F32: return vec_mul_add(total, v, weight);
#ifdef __ARM_FEATURE_FP16_VECTOR_ARITHMETIC
    case RAW_F16:
    case MAX_F16: return vec_max_f16(total, v);
#endif
    case MAX_KEYS: return vec_max_i16(total, v);
    case MAX_U8: return vec_max_u8(total, v);
    case MAX_I8: return vec_max_i8(total, v);
    default: return vec_max(total, v);
    }
}

INLINE group begin(reduction r, group g, vec weight) {
    EACH_VEC (i)
        g.val[i] = vec_begin(r, g.val[i], weight);
    return g;
}

INLINE group combine(reduction r, group total, group g, vec weight) {
    EACH_VEC (i)
        total.val[i] = vec_combine(r, total.val[i], g.val[i], weight);
    return total;
}

#endif
