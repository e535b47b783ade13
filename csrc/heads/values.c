/* Dequantizing a few values. */
#include "values.h"

INLINE void read_values(rp_type type, rp_anchor_values values, const char *first, ptrdiff_t count,
                        float *out) {
    for (ptrdiff_t i = 0; i < count; i++)
        out[i] =
            (raw_value(type, first + i * values.value_stride) - (float)values.zero) * values.scale;
}

void rp_read_values(const rp_anchor_values *values, const char *first, ptrdiff_t count,
                    float *out) {
    WITH_OUTPUT_TYPE(values->type, read_values, *values, first, count, out);
}
