/* From the ways that networks write a box to its corners. */
#include "boxes/decode.h"

/* log(1000 / 16): no box grows to more than 62.5 times its prior. */
#define LARGEST_LOG_SIZE 4.1351666f
/* Linear sizes stop here, where a corner is still finite. */
#define LARGEST_SIZE (FLT_MAX / 2)

/* A row's two numbers for one axis: a corner or centre, and then a corner or size. */
typedef struct {
    float first, second;
} extent;

INLINE float value_at(const rp_coding *coding, ptrdiff_t row, int column) {
    float raw = (float)read_value(coding->values.type, matrix_at(&coding->values, row, column));
    return (raw - (float)coding->zero) * coding->scale;
}

INLINE extent around(float centre, float size) {
    return (extent){centre - size / 2, centre + size / 2};
}

INLINE extent from_prior(const rp_coding *coding, ptrdiff_t row, int axis, extent delta) {
    const float *prior = coding->priors + 4 * row + axis;
    const float *variance =
        coding->variances + coding->variance_step * row + (axis ^ coding->y_first);
    float side = prior[2] - prior[0], size = delta.second * variance[2];
    if (coding->form == RP_EXP)
        size = expf(clamp_float(size, -INFINITY, LARGEST_LOG_SIZE));
    return around((prior[0] + side / 2) + delta.first * variance[0] * side,
                  clamp_float(size * side, -LARGEST_SIZE, LARGEST_SIZE));
}

INLINE extent corners_of(const rp_coding *coding, ptrdiff_t row, int axis) {
    int column = axis ^ coding->y_first;
    extent e = {value_at(coding, row, column), value_at(coding, row, column + 2)};
    switch (coding->form) {
    case RP_XYXY: return e;
    case RP_XYWH: return (extent){e.first, e.first + e.second};
    case RP_CXCYWH: return around(e.first, e.second);
    default: return from_prior(coding, row, axis, e);
    }
}

void rp_decode_boxes(const rp_coding *coding, const int64_t *rows, ptrdiff_t count, float *boxes) {
    const rp_coding copy = *coding; /* which the stores cannot alias */
    for (ptrdiff_t i = 0; i < count; i++, boxes += 4)
        for (int axis = 0; axis < 2; axis++) {
            extent corners = corners_of(&copy, rows ? rows[i] : i, axis);
            boxes[axis] = corners.first;
            boxes[axis + 2] = corners.second;
        }
}
