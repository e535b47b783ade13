/* Single elements: their sizes, addresses and values. */
#ifndef RP_ELEMENTS_H
#define RP_ELEMENTS_H

#include "base.h"

/* For the types that a tensor can have. */
INLINE ptrdiff_t type_size(rp_type type) {
    return type == RP_U8 || type == RP_I8 ? 1 : type == RP_F16 ? 2 : 4;
}

INLINE ptrdiff_t pixel_bytes(const rp_tensor *t) { return t->block * type_size(t->type); }
INLINE ptrdiff_t plane_bytes(const rp_tensor *t) { return t->height * t->width * pixel_bytes(t); }
INLINE ptrdiff_t image_bytes(const rp_tensor *t) {
    return t->channels * t->height * t->width * type_size(t->type);
}

/* The position of a channel within its block. Most tensors need no division for it. */
INLINE ptrdiff_t lane_in_block(const rp_tensor *t, ptrdiff_t channel) {
    return t->block == 1 ? 0 : channel < t->block ? channel : channel % t->block;
}

/* Where a channel's first cell is. Its other cells follow at intervals of pixel_bytes. */
INLINE char *channel_at(const rp_tensor *t, ptrdiff_t image, ptrdiff_t channel) {
    ptrdiff_t lane = lane_in_block(t, channel);
    ptrdiff_t index = (image * t->channels + channel - lane) * t->height * t->width + lane;
    return t->data + index * type_size(t->type);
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
    do {                                                                                           \
        switch (type) {                                                                            \
        case RP_F32: call(RP_F32, __VA_ARGS__); break;                                             \
        case RP_F16: call(RP_F16, __VA_ARGS__); break;                                             \
        case RP_U8: call(RP_U8, __VA_ARGS__); break;                                               \
        default: call(RP_I8, __VA_ARGS__); break;                                                  \
        }                                                                                          \
    } while (0)

#endif
