/* Small helpers that every C file uses. */
#ifndef RP_BASE_H
#define RP_BASE_H

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Loop nests are written once and take their variant as constant arguments of an INLINE function;
 * a NOINLINE function fixes the constants and is where one copy of the code lives. */
#define NOINLINE static __attribute__((noinline))
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
/* Instrumenting every copy would take minutes, to check the same source. */
#define INLINE static inline
#define UNROLL
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")
#endif

/* Runs a statement with `value` as the compile-time constant `name`. The statement is compiled for
 * each value from `first` to `last`; any other value counts as `last`. A `break` or `continue`
 * in it would only end the macro. */
#define WITH_CONSTANT(name, value, first, last, ...)                                               \
    do {                                                                                           \
        _Static_assert((last) <= 6, "WITH_CONSTANT needs more cases");                             \
        const ptrdiff_t name##_is = (value);                                                       \
        CONSTANT_CASE(0, name, first, last, __VA_ARGS__)                                           \
        CONSTANT_CASE(1, name, first, last, __VA_ARGS__)                                           \
        CONSTANT_CASE(2, name, first, last, __VA_ARGS__)                                           \
        CONSTANT_CASE(3, name, first, last, __VA_ARGS__)                                           \
        CONSTANT_CASE(4, name, first, last, __VA_ARGS__)                                           \
        CONSTANT_CASE(5, name, first, last, __VA_ARGS__)                                           \
        CONSTANT_CASE(6, name, first, last, __VA_ARGS__)                                           \
    } while (0)
#define CONSTANT_CASE(n, name, first, last, ...)                                                   \
    if (n == (last) || ((first) <= n && n < (last) && name##_is == n)) {                           \
        const int name = n;                                                                        \
        __VA_ARGS__;                                                                               \
        break;                                                                                     \
    }

/* A cache line: the unit of every tile, and of the arithmetic on it. */
enum { LINE = 64, LINE_FLOATS = 16 };
/* The smallest page, which is also one way of an L1 cache. */
enum { PAGE = 4096 };
/* The floats in the narrowest vector. */
enum { QUAD = 4 };

INLINE ptrdiff_t least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
INLINE ptrdiff_t most(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }
INLINE ptrdiff_t clamp(ptrdiff_t v, ptrdiff_t low, ptrdiff_t high) {
    return least(most(v, low), high);
}
/* NaN passes through. */
INLINE float clamp_float(float v, float low, float high) {
    return v < low ? low : v > high ? high : v;
}
INLINE ptrdiff_t ceil_div(ptrdiff_t a, ptrdiff_t b) { return (a + b - 1) / b; }

INLINE void prefetch_bytes(const char *p, ptrdiff_t bytes) {
    for (ptrdiff_t i = 0; i < bytes; i += LINE)
        __builtin_prefetch(p + i);
}

#endif
