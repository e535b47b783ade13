/* A network's output for a grid of anchors, described where it lies. */
#ifndef RP_BOXES_ANCHOR_VALUES_H
#define RP_BOXES_ANCHOR_VALUES_H

#include "core/elements.h"

/* Some values for each anchor of a level, each meaning scale * (value - zero). Strides are in
 * bytes. Nothing needs to be aligned. */
typedef struct {
    const char *data;
    rp_type type;
    float scale; /* positive; 1 for floats */
    int zero;    /* 0 for floats */
    ptrdiff_t row_stride, column_stride, slot_stride, value_stride;
} rp_anchor_values;

typedef struct {
    ptrdiff_t level, row, column, slot;
} rp_anchor_place;

/* Where an anchor's first value is. */
INLINE const char *anchor_at(const rp_anchor_values *values, rp_anchor_place place) {
    return values->data + place.row * values->row_stride + place.column * values->column_stride +
           place.slot * values->slot_stride;
}

/* The meaning of a raw value: in float32, unless it is a float64. */
INLINE double dequantized(const rp_anchor_values *values, double raw) {
    return values->type == RP_F64 ? raw : ((float)raw - (float)values->zero) * values->scale;
}

INLINE double real_value(const rp_anchor_values *values, const char *p) {
    return dequantized(values, read_value(values->type, p));
}

#endif
