/* Single elements: their sizes, addresses and values. */
#ifndef RP_ELEMENTS_H
#define RP_ELEMENTS_H

#include "core/tensor.h"

/* For every type but RP_LONG_DOUBLE. */
INLINE ptrdiff_t type_size(rp_type type) {
    switch (type) {
    case RP_U8:
    case RP_I8: return 1;
    case RP_F16:
    case RP_U16:
    case RP_I16: return 2;
    case RP_F64:
    case RP_U64:
    case RP_I64: return 8;
    default: return 4;
    }
}

/* The position of a channel within its block. Most tensors need no division for it. */
INLINE ptrdiff_t lane_in_block(const rp_tensor *t, ptrdiff_t channel) {
    return t->block == 1 ? 0 : channel < t->block ? channel : channel % t->block;
}

/* Where a channel's first cell is. */
INLINE char *channel_at(const rp_tensor *t, ptrdiff_t image, ptrdiff_t channel) {
    ptrdiff_t plane = t->block == 1 ? channel : channel < t->block ? 0 : channel / t->block;
    return t->data + image * t->image_stride + plane * t->plane_stride +
           (channel - plane * t->block) * type_size(t->type);
}

INLINE uint32_t float_bits(float v) {
    uint32_t bits;
    memcpy(&bits, &v, sizeof bits);
    return bits;
}

INLINE float bits_float(uint32_t bits) {
    float v;
    memcpy(&v, &bits, sizeof v);
    return v;
}

/* Exact, and without an instruction for it. */
INLINE float half_value(uint16_t half) {
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, size = half & 0x7fffu;
    if (size < 0x0400)
        return bits_float(sign | float_bits((float)size * 0x1p-24f));
    uint32_t rebias = size < 0x7c00 ? 127 - 15 : 255 - 31;
    return bits_float(sign | ((size << 13) + (rebias << 23)));
}

/* Rounds to nearest, ties to even. */
static inline uint16_t half_bits(float v) {
    uint32_t sign = float_bits(v) >> 16 & 0x8000, size = float_bits(v) & 0x7fffffff, half;
    if (isnan(v))
        half = 0x7e00;
    else if (fabsf(v) >= 65520)
        half = 0x7c00;
    else if (fabsf(v) < 0x1p-14f) /* floats near 0.5 are spaced as subnormal halves are */
        half = float_bits(fabsf(v) + 0.5f) - float_bits(0.5f);
    else
        half = (size - ((127u - 15) << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    return (uint16_t)(sign | half);
}

#define READ_AS(c_type, p) (*(c_type *)memcpy(&(c_type){0}, p, sizeof(c_type)))

INLINE double read_value(rp_type type, const char *p) {
    switch (type) {
    case RP_F32: return READ_AS(float, p);
    case RP_F16: return half_value(READ_AS(uint16_t, p));
    case RP_U8: return READ_AS(uint8_t, p);
    case RP_I8: return READ_AS(int8_t, p);
    case RP_F64: return READ_AS(double, p);
    case RP_LONG_DOUBLE: return (double)READ_AS(long double, p);
    case RP_U16: return READ_AS(uint16_t, p);
    case RP_I16: return READ_AS(int16_t, p);
    case RP_U32: return READ_AS(uint32_t, p);
    case RP_I32: return READ_AS(int32_t, p);
    case RP_U64: return (double)READ_AS(uint64_t, p);
    default: return (double)READ_AS(int64_t, p);
    }
}

INLINE const char *matrix_at(const rp_matrix *m, ptrdiff_t row, ptrdiff_t column) {
    return m->data + row * m->row_stride + column * m->column_stride;
}

/* Runs `call(type, ...)` with a tensor's type as a compile-time constant. */
#define WITH_CONSTANT_TYPE(type, call, ...)                                                        \
    WITH_CONSTANT(type_, type, RP_F32, RP_I8, call((rp_type)type_, __VA_ARGS__))

#endif
