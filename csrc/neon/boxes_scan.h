/* The scan's innermost test in NEON: one maximum or minimum for every 16 bytes. */
#ifndef RP_NEON_BOXES_SCAN_H
#define RP_NEON_BOXES_SCAN_H

#include "boxes/floor.h"
#include "simd.h"

#define ON_BYTES(operation, lanes, a, b)                                                           \
    FROM(lanes, operation##_##lanes(AS(lanes, a), AS(lanes, b)))

/* In each lane, the value that is more likely to reach a floor. */
INLINE vec likelier(rp_comparison comparison, vec a, vec b) {
    switch (comparison) {
    case AT_LEAST_U8: return ON_BYTES(vmaxq, u8, a, b);
    case AT_LEAST_I8: return ON_BYTES(vmaxq, s8, a, b);
    case AT_LEAST_U16: return ON_BYTES(vmaxq, u16, a, b);
    case AT_LEAST_I16: return ON_BYTES(vmaxq, s16, a, b);
    case AT_MOST_U16: return ON_BYTES(vminq, u16, a, b);
    case AT_LEAST_I32: return ON_BYTES(vmaxq, s32, a, b);
    default: return ON_BYTES(vminq, u32, a, b);
    }
}

INLINE bool any_lane_reaches(rp_comparison comparison, vec v, uint32_t bits) {
    switch (comparison) {
    case AT_LEAST_U8: return vmaxvq_u8(AS(u8, v)) >= (uint8_t)bits;
    case AT_LEAST_I8: return vmaxvq_s8(AS(s8, v)) >= (int8_t)bits;
    case AT_LEAST_U16: return vmaxvq_u16(AS(u16, v)) >= (uint16_t)bits;
    case AT_LEAST_I16: return vmaxvq_s16(AS(s16, v)) >= (int16_t)bits;
    case AT_MOST_U16: return vminvq_u16(AS(u16, v)) <= (uint16_t)bits;
    case AT_LEAST_I32: return vmaxvq_s32(AS(s32, v)) >= (int32_t)bits;
    default: return vminvq_u32(AS(u32, v)) <= bits;
    }
}

INLINE bool any_reaches(rp_comparison comparison, const char *p, ptrdiff_t stride, int rows,
                        int bytes, uint32_t bits) {
    if (bytes < LINE) {
        vec best = vec_load(p);
        UNROLL for (int row = 1; row < rows; row++) {
            p = stepped(p, stride);
            best = likelier(comparison, best, vec_load(p));
        }
        return any_lane_reaches(comparison, best, bits);
    }
    group best = group_load(p);
    UNROLL for (int row = 1; row < rows; row++) {
        p = stepped(p, stride);
        group next = group_load(p);
        EACH_VEC (i)
            best.val[i] = likelier(comparison, best.val[i], next.val[i]);
    }
    vec all = likelier(comparison, likelier(comparison, best.val[0], best.val[1]),
                       likelier(comparison, best.val[2], best.val[3]));
    return any_lane_reaches(comparison, all, bits);
}

#endif
