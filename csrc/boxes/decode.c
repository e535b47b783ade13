#include "boxes/decode.h"

/* log(1000 / 16): no box grows to more than 62.5 times its prior. */
#define LARGEST_LOG_SIZE 4.135166556742356
/* Linear sizes stop here, where a corner is still finite. */
#define LARGEST_SIZE (FLT_MAX / 2)
/* No detector that works in fractions of the image puts a centre this far out. */
#define FARTHEST_FRACTION 2

/* The arithmetic is written once. Rounding each step of it gives float32's result exactly, and the
 * compiler then works in float32. */
#define STEP(value) (wide ? (double)(value) : (double)(float)(value))

/* A row's two numbers for one axis: a corner or centre, and then a corner or size. */
typedef struct {
    double first, second;
} extent;

INLINE double clamped(double v, double low, double high) {
    return v < low ? low : v > high ? high : v;
}

INLINE extent around(bool wide, double centre, double size) {
    return (extent){STEP(centre - STEP(size / 2)), STEP(centre + STEP(size / 2))};
}

INLINE extent corners_of(bool wide, rp_box_form form, extent e) {
    switch (form) {
    case RP_CORNERS: return e.second < e.first ? (extent){e.second, e.first} : e;
    case RP_XYWH: return (extent){e.first, STEP(e.first + e.second)};
    case RP_CXCYWH: return around(wide, e.first, e.second);
    default: return e;
    }
}

INLINE extent moved(bool wide, rp_box_form form, extent prior, extent delta, extent variance) {
    const double side = STEP(prior.second - prior.first);
    const double centre = STEP(prior.first + STEP(side / 2));
    const double shift = STEP(STEP(delta.first * variance.first) * side);
    double size = STEP(delta.second * variance.second);
    if (form == RP_EXP) {
        size = clamped(size, -INFINITY, STEP(LARGEST_LOG_SIZE));
        size = wide ? exp(size) : expf((float)size);
    }
    size = clamped(STEP(size * side), -LARGEST_SIZE, LARGEST_SIZE);
    return around(wide, STEP(centre + shift), STEP(size));
}

NOINLINE void read_any_four(rp_type type, const char *p, ptrdiff_t stride, double *four) {
    for (int i = 0; i < 4; i++)
        four[i] = read_value(type, p + i * stride);
}

/* Reads four numbers as an extent along x and one along y. */
INLINE void read_extents(bool wide, rp_type type, const char *p, ptrdiff_t stride, bool y_first,
                         extent *xy) {
    if (type == RP_F32) {
        UNROLL for (int axis = 0; axis < 2; axis++) {
            const char *first = axis == y_first ? p : p + stride;
            xy[axis] = (extent){READ_AS(float, first), READ_AS(float, first + 2 * stride)};
        }
        return;
    }
    double four[4];
    read_any_four(type, p, stride, four);
    UNROLL for (int axis = 0; axis < 2; axis++) xy[axis] =
        (extent){STEP(four[axis ^ y_first]), STEP(four[(axis ^ y_first) + 2])};
}

INLINE const char *box_at(const rp_coding *c, uint32_t anchor, const int64_t *class_index) {
    rp_anchor_place place = {.column = (ptrdiff_t)anchor};
    if (c->by_class) {
        place.slot = (ptrdiff_t)(*class_index - (*class_index > c->missing_class));
    } else if (c->rows > 1 || c->slots > 1) {
        const uint32_t cell = anchor / (uint32_t)c->slots, columns = (uint32_t)c->columns;
        place = (rp_anchor_place){0, (ptrdiff_t)(cell / columns), (ptrdiff_t)(cell % columns),
                                  (ptrdiff_t)(anchor % (uint32_t)c->slots)};
    }
    return anchor_at(&c->values, place);
}

INLINE void decode(bool wide, const rp_coding *c, uint32_t anchor, const char *p, extent *box) {
    read_extents(wide, c->values.type, p, c->values.value_stride, c->y_first, box);
    if (c->values.scale != 1 || c->values.zero != 0) {
        UNROLL for (int axis = 0; axis < 2; axis++) box[axis] = (extent){
            dequantized(&c->values, box[axis].first), dequantized(&c->values, box[axis].second)};
    }
    if (c->form < RP_EXP) {
        UNROLL for (int axis = 0; axis < 2; axis++) box[axis] =
            corners_of(wide, c->form, box[axis]);
        return;
    }
    extent prior[2], variance[2];
    read_extents(wide, c->priors.type, matrix_at(&c->priors, (ptrdiff_t)anchor, 0),
                 c->priors.column_stride, c->prior_y_first, prior);
    read_extents(wide, c->variances.type, matrix_at(&c->variances, (ptrdiff_t)anchor, 0),
                 c->variances.column_stride, c->y_first, variance);
    UNROLL for (int axis = 0; axis < 2; axis++) box[axis] = moved(
        wide, c->form, corners_of(wide, c->prior_form, prior[axis]), box[axis], variance[axis]);
}

INLINE void count_box(extent x, extent y, rp_box_counts *counts) {
    if (x.second > x.first && y.second > y.first) {
        const bool far = fabs(x.first + x.second) > 2 * FARTHEST_FRACTION ||
                         fabs(y.first + y.second) > 2 * FARTHEST_FRACTION;
        counts->upright++;
        counts->far += far;
        counts->near += !far;
    } else {
        counts->inverted += x.second < x.first || y.second < y.first;
    }
}

INLINE void finish(bool wide, const rp_coding *c, extent *box) {
    bool dropped = false;
    UNROLL for (int axis = 0; axis < 2; axis++) {
        const double gain = STEP(c->gain[axis]), end = STEP(c->extent[axis]);
        extent e = {STEP(box[axis].first * gain), STEP(box[axis].second * gain)};
        dropped |= !isfinite(e.first) || !isfinite(e.second);
        if (end > 0)
            e = (extent){clamped(e.first, 0, end), clamped(e.second, 0, end)};
        dropped |= c->min_size > 0 && STEP(e.second - e.first) < STEP(c->min_size);
        box[axis] = e;
    }
    if (dropped)
        box[0].first = NAN;
}

INLINE void decode_all(bool wide, const rp_coding *coding, const int64_t *anchors,
                       const int64_t *classes, ptrdiff_t count, void *boxes,
                       rp_box_counts *counts) {
    const rp_coding c = *coding; /* which the stores cannot alias */
    rp_box_counts sums = *counts;
    for (ptrdiff_t i = 0; i < count; i++) {
        const uint32_t anchor = (uint32_t)anchors[i];
        extent box[2];
        decode(wide, &c, anchor, box_at(&c, anchor, classes + i), box);
        count_box(box[0], box[1], &sums);
        if (c.finishes)
            finish(wide, &c, box);
        const double corners[4] = {box[0].first, box[1].first, box[0].second, box[1].second};
        UNROLL for (int k = 0; k < 4; k++) {
            if (wide)
                ((double *)boxes)[4 * i + k] = corners[k];
            else
                ((float *)boxes)[4 * i + k] = (float)corners[k];
        }
    }
    *counts = sums;
}

void rp_decode_boxes(const rp_coding *coding, const int64_t *anchors, const int64_t *classes,
                     ptrdiff_t count, bool in_float64, void *boxes, rp_box_counts *counts) {
    if (in_float64)
        decode_all(true, coding, anchors, classes, count, boxes, counts);
    else
        decode_all(false, coding, anchors, classes, count, boxes, counts);
}
