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

void rp_read_box_values(const rp_head *head, int64_t anchor, float values[4]) {
    const rp_anchor_place place = place_of_anchor(head->grids, (uint32_t)anchor);
    const rp_anchor_values *boxes = &head->levels[place.level].boxes;
    rp_read_values(boxes, anchor_at(boxes, place), 4, values);
}
