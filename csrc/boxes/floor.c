#include "boxes/floor.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a float64's upper half comes second");

/* The values of a type are numbered in rising order: an integer by itself, and a float by the bits
 * of its magnitude, negated if it is negative. */
typedef struct {
    int32_t first, last;
    rp_comparison if_positive, otherwise;
    uint32_t sign; /* a float's sign bit */
} numbering;

static numbering numbering_of(rp_type type) {
    switch (type) {
    case RP_U8: return (numbering){0, UINT8_MAX, AT_LEAST_U8, AT_LEAST_U8, 0};
    case RP_I8: return (numbering){INT8_MIN, INT8_MAX, AT_LEAST_I8, AT_LEAST_I8, 0};
    case RP_U16: return (numbering){0, UINT16_MAX, AT_LEAST_U16, AT_LEAST_U16, 0};
    case RP_I16: return (numbering){INT16_MIN, INT16_MAX, AT_LEAST_I16, AT_LEAST_I16, 0};
    case RP_F16: return (numbering){-0x7c00, 0x7c00, AT_LEAST_I16, AT_MOST_U16, 0x8000};
    case RP_F32: return (numbering){-0x7f800000, 0x7f800000, AT_LEAST_I32, AT_MOST_U32, 1u << 31};
    default: return (numbering){-0x7ff00000, 0x7ff00000, AT_LEAST_I32, AT_MOST_U32, 1u << 31};
    }
}

static uint32_t bits_of(const numbering *n, int32_t number) {
    return n->sign && number <= 0 ? n->sign | (uint32_t)-number : (uint32_t)number;
}

/* The largest raw value that has this number, which is below the last. */
static double largest_numbered(rp_type type, const numbering *n, int32_t number) {
    uint32_t bits = bits_of(n, number);
    uint64_t wide = number < 0 ? (uint64_t)bits << 32 : (uint64_t)number << 32 | UINT32_MAX;
    switch (type) {
    case RP_F16: return half_value((uint16_t)bits);
    case RP_F32: return bits_float(bits);
    case RP_F64: return READ_AS(double, &wide);
    default: return number;
    }
}

rp_floor rp_floor_above(const rp_anchor_values *values, double bound) {
    const numbering n = numbering_of(values->type);
    int32_t low = n.first, high = bound == -INFINITY ? low : n.last;
    while (low < high) {
        int32_t middle = (int32_t)(low + ((int64_t)high - low) / 2);
        if (dequantized(values, largest_numbered(values->type, &n, middle)) > bound)
            high = middle;
        else
            low = middle + 1;
    }
    return (rp_floor){low > 0 ? n.if_positive : n.otherwise, bits_of(&n, low),
                      values->type == RP_F64 ? 4 : 0};
}
