/* Reading a few of a head's values, whatever their type. */
#ifndef RP_HEADS_VALUES_H
#define RP_HEADS_VALUES_H

#include "head.h"

/* Runs `call(type, ...)` with an output's type as a compile-time constant. */
#define WITH_OUTPUT_TYPE(type, call, ...)                                                          \
    do {                                                                                           \
        switch (type) {                                                                            \
        case RP_F32: call(RP_F32, __VA_ARGS__); break;                                             \
        case RP_F16: call(RP_F16, __VA_ARGS__); break;                                             \
        case RP_U8: call(RP_U8, __VA_ARGS__); break;                                               \
        case RP_I8: call(RP_I8, __VA_ARGS__); break;                                               \
        case RP_U16: call(RP_U16, __VA_ARGS__); break;                                             \
        case RP_I16: call(RP_I16, __VA_ARGS__); break;                                             \
        default: call(RP_F64, __VA_ARGS__); break;                                                 \
        }                                                                                          \
    } while (0)

INLINE float raw_value(rp_type type, const char *p) { return (float)read_value(type, p); }

INLINE float sigmoid_of(float logit) { return 1 / (1 + expf(-logit)); }

/* Dequantizes `count` values from `first` on. */
void rp_read_values(const rp_anchor_values *values, const char *first, ptrdiff_t count, float *out);

/* Left, top, right and bottom: the mean bin under a softmax over each side's `bins` logits. */
void rp_expected_sides(const rp_head_level *level, const char *first, ptrdiff_t bins,
                       float sides[4]);

#endif
