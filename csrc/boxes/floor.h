/* A threshold moved into the domain of raw values, so that a scan compares them as integers.
 *
 * A float reaches a positive floor if its bits do as a signed integer, and any other floor if they
 * are at most the floor's as an unsigned one. Some NaNs reach a floor too. A float64 is judged by
 * its upper half. */
#ifndef RP_BOXES_FLOOR_H
#define RP_BOXES_FLOOR_H

#include "boxes/anchor_values.h"

typedef enum {
    AT_LEAST_U8,
    AT_LEAST_I8,
    AT_LEAST_U16,
    AT_LEAST_I16,
    AT_MOST_U16,
    AT_LEAST_I32,
    AT_MOST_U32,
} rp_comparison;

typedef struct {
    rp_comparison comparison;
    uint32_t bits;
    int offset; /* of the bytes to compare, within a value */
} rp_floor;

/* Returns a floor that every value which means more than `bound` reaches. At a bound of minus
 * infinity, every number does. */
rp_floor rp_floor_above(const rp_anchor_values *values, double bound);

INLINE ptrdiff_t compared_size(rp_comparison comparison) {
    return comparison <= AT_LEAST_I8 ? 1 : comparison <= AT_MOST_U16 ? 2 : 4;
}

INLINE bool reaches(rp_comparison comparison, const char *p, uint32_t bits) {
    switch (comparison) {
    case AT_LEAST_U8: return READ_AS(uint8_t, p) >= (uint8_t)bits;
    case AT_LEAST_I8: return READ_AS(int8_t, p) >= (int8_t)bits;
    case AT_LEAST_U16: return READ_AS(uint16_t, p) >= (uint16_t)bits;
    case AT_LEAST_I16: return READ_AS(int16_t, p) >= (int16_t)bits;
    case AT_MOST_U16: return READ_AS(uint16_t, p) <= (uint16_t)bits;
    case AT_LEAST_I32: return READ_AS(int32_t, p) >= (int32_t)bits;
    default: return READ_AS(uint32_t, p) <= bits;
    }
}

#endif
