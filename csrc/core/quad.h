/* Four lanes in the compilers' own vectors, for code that is compiled once for all the backends. */
#ifndef RP_CORE_QUAD_H
#define RP_CORE_QUAD_H

#include "core/base.h"

typedef float quad __attribute__((vector_size(16)));
typedef int32_t int_quad __attribute__((vector_size(16)));
typedef uint32_t quad_bits __attribute__((vector_size(16)));

#define CONVERT(type, v) __builtin_convertvector(v, type)
#define IOTA ((int_quad){0, 1, 2, 3})

INLINE int_quad all_of(int32_t v) { return (int_quad){v, v, v, v}; }
INLINE int_quad choose_ints(int_quad mask, int_quad yes, int_quad no) {
    return (mask & yes) | (~mask & no);
}
INLINE quad choose(int_quad mask, quad yes, quad no) {
    return (quad)choose_ints(mask, (int_quad)yes, (int_quad)no);
}
INLINE quad only(int_quad mask, quad v) { return (quad)(mask & (int_quad)v); }
INLINE int_quad smaller(int_quad a, int_quad b) { return choose_ints(a < b, a, b); }
INLINE int_quad larger(int_quad a, int_quad b) { return choose_ints(a > b, a, b); }

/* These give their result in every lane. */
INLINE int_quad largest(int_quad v) {
    v = larger(v, (int_quad){v[2], v[3], v[0], v[1]});
    return larger(v, (int_quad){v[1], v[0], v[3], v[2]});
}
INLINE quad total_of(quad v) {
    v += (quad){v[2], v[3], v[0], v[1]};
    return v + (quad){v[1], v[0], v[3], v[2]};
}

#endif
